"""The `ridge` method as a scikit-learn classifier, for people who bring their own features."""

from typing import Any, Self

import numpy as np
import torch
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils.multiclass import check_classification_targets, unique_labels
from sklearn.utils.validation import check_consistent_length, check_is_fitted, validate_data

from avlearn.config.methods import MethodSettings
from avlearn.config.methods.closed_form import RidgeSettings
from avlearn.methods.calibration import Calibration
from avlearn.methods.ridge import Ridge
from avlearn.models.clips import Clips, FeatureStream


class IncrementalRidge(ClassifierMixin, BaseEstimator):
    """A classifier that takes new classes at any time and keeps no samples.

    `X` has the shape [samples, features] or [samples, time, features]. Settings that are left as None are chosen
    by cross-validation on the first samples. With the settings fixed, `decision_function` does not depend on how
    the samples were divided among calls of `partial_fit`.

    Args:
        stream_widths: Divides the features into consecutive streams, such as one for each backbone, which are scaled
            separately. By default they are all one stream.
        normalize: What is done to each time step: `sqrt` (signed square roots, then unit length), `unit` or `none`.
        pooling: How the time steps are pooled: `mean`, `max` or `mean_std`.
        random_features: How many random Fourier features to add, which let it draw curved boundaries.
        bandwidth: The distance over which those features change, for all streams or for each.
        stream_weights: How much each stream counts.
        penalty: The ridge penalty. If it is None, it follows from all the samples so far, and stays None.
    """

    classes_: np.ndarray

    def __init__(
        self,
        stream_widths: tuple[int, ...] | None = None,
        *,
        normalize: str | None = None,
        pooling: str | None = None,
        random_features: int | None = None,
        bandwidth: float | tuple[float, ...] | None = None,
        stream_weights: tuple[float, ...] | None = None,
        penalty: float | None = None,
    ) -> None:
        self.stream_widths = stream_widths
        self.normalize = normalize
        self.pooling = pooling
        self.random_features = random_features
        self.bandwidth = bandwidth
        self.stream_weights = stream_weights
        self.penalty = penalty

    def fit(self, X: ArrayLike, y: ArrayLike, groups: ArrayLike | None = None) -> Self:
        """Forget everything and learn these samples. Samples of one group are held out together."""
        for name in ("learner_", "classes_"):
            self.__dict__.pop(name, None)
        return self.partial_fit(X, y, groups=groups)

    def partial_fit(
        self, X: ArrayLike, y: ArrayLike, classes: ArrayLike | None = None, groups: ArrayLike | None = None
    ) -> Self:
        """Learn more samples, of known classes or new ones.

        `classes` may list classes that have no samples yet. They have a probability of 0 until they get some.
        """
        first = not hasattr(self, "learner_")
        features, labels = validate_data(
            self, X, y, reset=first, allow_nd=True, dtype=[np.float64, np.float32, np.float16]
        )
        check_classification_targets(labels)
        check_consistent_length(labels, groups)
        known = unique_labels(labels, *([] if classes is None else [classes]), *([] if first else [self.classes_]))
        if first:
            self.learner_, self.calibration_ = self._new_learner(features), Calibration()
            self.learnt_order_: list[Any] = []
        order = list(dict.fromkeys([*self.learnt_order_, *np.unique(labels).tolist()]))
        numbers = {label: number for number, label in enumerate(order)}
        units = np.arange(len(labels)) if groups is None else np.unique(groups, return_inverse=True)[1]
        clips = self._clips(features, [numbers[label] for label in labels.tolist()], units)
        self.calibration_.teach(self.learner_, clips, len(order), 0)
        self.learnt_order_, self.classes_ = order, known
        return self

    @property
    def settings_(self) -> dict[str, Any]:
        """The settings in use, chosen ones included, in a form that the constructor and `set_params` take."""
        settings = self.learner_.settings.model_dump(exclude={*MethodSettings.model_fields, "silence_weight"})
        return {key: tuple(value.values()) if isinstance(value, dict) else value for key, value in settings.items()}

    def decision_function(self, X: ArrayLike) -> np.ndarray:
        """Scores of shape [samples, classes]. With two classes, each sample's second score minus its first."""
        scores = self._scores(X).numpy()
        return scores[:, 1] - scores[:, 0] if scores.shape[1] == 2 else scores

    def predict_proba(self, X: ArrayLike) -> np.ndarray:
        """Calibrated probabilities of shape [samples, classes], in the order of `classes_`."""
        scores = self._scores(X)
        return self.calibration_.probabilities(scores, self.learner_).numpy()

    def predict(self, X: ArrayLike) -> np.ndarray:
        """The likeliest class of each sample."""
        best = self._scores(X).argmax(1).numpy()
        return np.asarray(self.classes_[best])

    def _scores(self, X: ArrayLike) -> torch.Tensor:
        check_is_fitted(self, "classes_")
        features = validate_data(self, X, reset=False, allow_nd=True, dtype=[np.float64, np.float32, np.float16])
        learnt = self.learner_.scores(self._clips(features, [0] * len(features), np.arange(len(features))))
        scores = learnt.new_full((len(learnt), len(self.classes_)), -torch.inf)
        scores[:, np.searchsorted(self.classes_, self.learnt_order_)] = learnt
        return scores

    def _new_learner(self, features: np.ndarray) -> Ridge:
        streams = [
            FeatureStream(str(n), "picture", width) for n, width in enumerate(self.stream_widths or features.shape[-1:])
        ]
        settings = {name: value for name, value in self.get_params().items() if name != "stream_widths"}
        for key in ("stream_weights", "bandwidth"):
            if np.ndim(values := settings[key]):
                if len(values) != len(streams):
                    raise ValueError(f"{key} has {len(values)} values for {len(streams)} streams")
                settings[key] = {str(n): value for n, value in enumerate(values)}
        if features.ndim == 2:  # there is no time to pool over
            settings["pooling"] = self.pooling or "mean"
        return Ridge(RidgeSettings.parse(settings), streams, seed=0, device=torch.device("cpu"))

    def _clips(self, features: np.ndarray, labels: list[int], groups: np.ndarray) -> Clips:
        widths = [stream.width for stream in self.learner_.streams]
        if features.ndim > 3 or features.shape[-1] != sum(widths):
            raise ValueError(
                f"X should be [samples, {sum(widths)}] or [samples, time, {sum(widths)}], not {features.shape}"
            )
        snippets = torch.from_numpy(np.require(features, requirements=["C", "W"])).view(len(features), -1, sum(widths))
        streams = {str(n): part for n, part in enumerate(snippets.split(widths, dim=2))}
        return Clips(streams, torch.ones(len(features), dtype=torch.bool), torch.tensor(labels), torch.tensor(groups))
