"""Class-incremental audio-visual video recognition. docs/models.md shows how to use this API."""

from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, Any

from avlearn.errors import UserError

if TYPE_CHECKING:
    from avlearn.teaching.detector import Detector
    from avlearn.teaching.editing import edit
    from avlearn.teaching.estimator import IncrementalRidge
    from avlearn.teaching.evaluation import evaluate
    from avlearn.teaching.event_stream import Events, events
    from avlearn.teaching.finding import Event
    from avlearn.teaching.hits import Hit
    from avlearn.teaching.learning import learn
    from avlearn.teaching.model import Model
    from avlearn.teaching.prediction import Prediction, predict
    from avlearn.teaching.review import Review
    from avlearn.teaching.searching import search

__version__ = "0.2.0"
__all__ = [
    "Detector",
    "Event",
    "Events",
    "Hit",
    "IncrementalRidge",
    "Model",
    "Prediction",
    "Review",
    "UserError",
    "edit",
    "evaluate",
    "events",
    "learn",
    "predict",
    "search",
    "snakefile",
]

# Most of these import torch, which the Snakefile and `--help` must not wait for.
_LAZY = {
    "Detector": "detector",
    "IncrementalRidge": "estimator",
    "learn": "learning",
    "Model": "model",
    "Prediction": "prediction",
    "predict": "prediction",
    "edit": "editing",
    "evaluate": "evaluation",
    "Event": "finding",
    "Events": "event_stream",
    "events": "event_stream",
    "Review": "review",
    "Hit": "hits",
    "search": "searching",
}


def snakefile() -> str:
    """The path of avlearn's Snakefile, for Snakemake's `include:` or `module`, in a checkout or an installed copy."""
    package = Path(__file__).parent
    return str((package / "pipeline" if (package / "pipeline").is_dir() else package.parents[1]) / "Snakefile")


def __getattr__(name: str) -> Any:
    if name not in _LAZY:
        raise AttributeError(f"module 'avlearn' has no attribute '{name}'")
    return getattr(import_module(f"avlearn.teaching.{_LAZY[name]}"), name)
