"""Choosing ridge's open settings by cross-validation on the first phase's training clips."""

from functools import lru_cache
from typing import Any

import torch
from torch import Tensor
from torch.nn.functional import cross_entropy

from avlearn.config.methods.ridge import RidgeSettings
from avlearn.errors import UserError, unknown
from avlearn.methods.calibration import ENOUGH_CLIPS, Calibration
from avlearn.methods.folds import held_out_folds
from avlearn.methods.ridge_design import Design
from avlearn.methods.ridge_statistics import Moments, Statistics, score
from avlearn.models.clips import Clips, FeatureStream

# The first value of each is where the search starts, and stays without clear evidence.
CANDIDATES: dict[str, list[Any]] = {
    "normalize": ["sqrt", "unit", "none"],
    "pooling": ["mean", "max", "mean_std"],
    "random_features": [0, 512, 2048],
    "penalty": [2.0, 0.1, 0.5, 8.0, 30.0],
}
STREAM_WEIGHTS = {"picture": [1.0, 0.25, 0.5, 2.0], "sound": [0.5, 0.1, 0.25, 1.0, 2.0]}
FOLDS = 5
MAX_CLIPS = 1000
MIN_HELD_OUT = 20
# To replace the settings so far, others must lower the log-loss by this much and by this many standard errors.
MIN_GAIN, MIN_STANDARD_ERRORS = 0.01, 2.0


class CrossValidation:
    def __init__(self, clips: Clips, streams: list[FeatureStream], seed: int) -> None:
        self.clips, self._streams = clips, streams
        self._folds: list[Tensor] = []
        for held in held_out_folds(clips, FOLDS, seed):
            if held.any() and sum(int(fold.sum()) for fold in self._folds) < ENOUGH_CLIPS:
                self._folds.append(held)
        self.held_out = sum(int(fold.sum()) for fold in self._folds)
        self._prepared = lru_cache(2)(self._prepare)

    def design(self, settings: RidgeSettings) -> Design:
        return Design(self._streams, settings, self.clips.labels.device)

    def _prepare(self, structure: str) -> tuple[Tensor, list[int], list[Moments]]:
        """What the penalty and the weights do not change."""
        design = self.design(RidgeSettings.model_validate_json(structure))
        parts = design.rows(self.clips).split([block.width for block in design.blocks], dim=1)
        # With fewer clips than columns, a basis of the clips' span gives the same scores from a smaller system.
        parts = tuple(torch.linalg.qr(part.T, mode="r").R.T if part.shape[1] > len(part) else part for part in parts)
        rows, widths = torch.cat(parts, dim=1), [part.shape[1] for part in parts]
        blocks = [block._replace(width=width) for block, width in zip(design.blocks, widths, strict=True)]
        moments = []
        for held in self._folds:
            statistics, kept = Statistics.empty(rows.shape[1], rows.device), self.clips[~held]
            statistics.add(rows[~held], kept.labels, kept.has_sound, int(self.clips.labels.max()) + 1)
            moments.append(statistics.moments(blocks))
        return rows, widths, moments

    def losses(self, settings: RidgeSettings) -> Tensor:
        """Each held-out group's summed log-loss, at the best temperature, over the mean size of a group."""
        neutral = {"penalty": None, "stream_weights": {stream.name: 1.0 for stream in self._streams}}
        rows, widths, moments = self._prepared(settings.model_copy(update=neutral).model_dump_json())
        blocks = [block._replace(width=w) for block, w in zip(self.design(settings).blocks, widths, strict=True)]
        scores = torch.cat(
            [
                score(
                    rows[held], self.clips.has_sound[held], blocks, fit.centre, fit.solve(blocks, settings.penalty or 0)
                )
                for held, fit in zip(self._folds, moments, strict=True)
            ]
        )
        labels, groups = (
            torch.cat([part[held] for held in self._folds]) for part in (self.clips.labels, self.clips.groups)
        )
        calibration = Calibration()
        calibration.add(scores, labels)
        losses = cross_entropy(calibration.sharpness() * scores, labels, reduction="none")
        by_group = groups.unique(return_inverse=True)[1].bincount(losses)
        return by_group * len(by_group) / len(losses)


def choose_settings(given: RidgeSettings, clips: Clips, streams: list[FeatureStream], seed: int) -> RidgeSettings:
    """Fill in what `given` leaves open, in one pass over the settings."""
    fixed_weights = given.stream_weights or {}
    for name in fixed_weights.keys() - {stream.name for stream in streams}:
        raise UserError(f"stream_weights: {unknown('stream', name, [stream.name for stream in streams])}")
    validation = CrossValidation(_sample(clips, seed), streams, seed)

    def changed(settings: RidgeSettings, change: dict[str, Any]) -> RidgeSettings:
        weights = (settings.stream_weights or {}) | change.get("stream_weights", {})
        settings = settings.model_copy(update=change | {"stream_weights": weights})
        if given.bandwidth is None:
            spread = validation.design(settings).spread(validation.clips) if settings.random_features else None
            settings = settings.model_copy(update={"bandwidth": spread})
        return settings

    steps = {
        key: [{key: value} for value in values] for key, values in CANDIDATES.items() if getattr(given, key) is None
    }
    weight_steps = [
        [{"stream_weights": {stream.name: weight}} for weight in STREAM_WEIGHTS[stream.modality]]
        for stream in streams
        if stream.name not in fixed_weights
    ]
    start = {key: CANDIDATES[key][0] for key in steps}
    best = changed(
        given, start | {"stream_weights": {s.name: STREAM_WEIGHTS[s.modality][0] for s in streams} | fixed_weights}
    )
    if validation.held_out < MIN_HELD_OUT or not (steps or weight_steps):
        return best

    best_losses = validation.losses(best)
    for step in [*weight_steps, *steps.values()]:
        trials = [changed(best, change) for change in step[1:]]
        clear = [(trial, losses) for trial in trials if _clearly_lower(losses := validation.losses(trial), best_losses)]
        best, best_losses = min(clear, key=lambda pair: pair[1].mean().item(), default=(best, best_losses))
    return best


def _clearly_lower(losses: Tensor, than: Tensor) -> bool:
    gains = than - losses
    return len(gains) > 2 and gains.mean().item() > max(
        MIN_GAIN, MIN_STANDARD_ERRORS * gains.std().item() / len(gains) ** 0.5
    )


def _sample(clips: Clips, seed: int) -> Clips:
    if len(clips) <= MAX_CLIPS:
        return clips
    rows = torch.randperm(len(clips), generator=torch.Generator().manual_seed(seed))[:MAX_CLIPS]
    return clips[rows.sort().values.to(clips.labels.device)]
