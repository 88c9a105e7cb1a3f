"""Opening a classifier or a detector for use."""

import os
from typing import TYPE_CHECKING

from avlearn.errors import UserError
from avlearn.extractors.resolve import check_computable
from avlearn.files import PathLike
from avlearn.teaching.model import Model
from avlearn.teaching.model_file import model_kind

if TYPE_CHECKING:
    from avlearn.teaching.detector import Detector

type Predictor = Model | Detector
KNOWN = 0.5  # the usual threshold on a classifier's probability that a clip is of any of its classes


def load_model(path: PathLike, method: str | None = None) -> Predictor:
    if model_kind(path) != "detector":
        return Model.load(path, method=method)
    from avlearn.teaching.detector import Detector  # scikit-learn takes a second to import

    return Detector.load(path)


def ready(model: "Predictor | PathLike", method: str | None) -> Predictor:
    """Loaded if it is a file, and refused if its features cannot be computed."""
    loaded = load_model(model, method) if isinstance(model, str | os.PathLike) else model
    for backbone in loaded.description.backbones:
        check_computable(backbone)
    return loaded


def checked_threshold(threshold: float | None) -> float | None:
    if threshold is not None and not 0 <= threshold <= 1:
        raise UserError("A threshold is a probability between 0 and 1.")
    return threshold


def threshold_of(model: Predictor, given: float | None) -> float:
    if given is not None:
        return given
    return KNOWN if isinstance(model, Model) else model.description.threshold


def check_knows_unknown(model: Predictor) -> None:
    if isinstance(model, Model) and not model.can_tell_unknown:
        raise UserError(
            "This model cannot tell its classes from other footage, because it has no record of how clips that it "
            "had not seen were scored. avlearn 0.2.0 kept none, and a lesson of only one or two clips for each class "
            "gives too little. Learn it again from its videos, or teach it some more clips with --from."
        )
