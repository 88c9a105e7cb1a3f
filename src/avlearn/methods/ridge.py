"""Ridge regression, which keeps no exemplars. Any sequence of phases gives the same result as one fit on all clips."""

from collections.abc import Iterable
from dataclasses import replace
from typing import Any, ClassVar

import torch
from torch import Tensor
from torch.nn.functional import pad

from avlearn.config.methods.closed_form import RidgeSettings
from avlearn.errors import UserError
from avlearn.methods.closed_form import BLOCK_CLIPS, ClosedForm
from avlearn.methods.learner import Tensors
from avlearn.methods.ridge_design import Design, Format1Design, natural_bandwidths
from avlearn.methods.ridge_solution import Moments, score, silence_evidence
from avlearn.methods.scatter import Statistics
from avlearn.methods.selection import HeldOut
from avlearn.models.clips import Clips


class Ridge(ClosedForm[RidgeSettings]):
    candidates: ClassVar[dict[str, list[Any]]] = {
        "normalize": ["sqrt", "none"],
        "pooling": ["mean", "max"],
        "random_features": [4096, 0],
        "silence_weight": [0.16],
    }
    is_format_1 = False  # such a model goes on learning by the rule that it was calibrated for

    def begin(self, clips: Clips) -> None:
        settings, names = self.settings, [stream.name for stream in self.streams]
        if isinstance(settings.bandwidth, dict) and settings.bandwidth.keys() != set(names):
            raise UserError(f"bandwidth should be one number, or one for each of {', '.join(names)}.")
        if settings.random_features and settings.bandwidth is None:
            self.settings = settings.model_copy(update={"bandwidth": natural_bandwidths(clips, self.streams, settings)})
        self.design = Design(self.streams, self.settings)
        self.statistics = Statistics.empty(sum(block.width for block in self.design.blocks), self.device)

    def rows(self, clips: Clips) -> Tensor:
        return self.design.rows(clips)

    def fit(self, blocks: Iterable[tuple[Tensor, Clips]], classes: int) -> None:
        self._solve(self.statistics.plus(blocks, classes))

    def take_back(self, clips: Clips) -> None:
        """Undo the learning of these clips. Each must have been learnt, with this label."""
        clips = clips.to(self.device)
        self._solve(self.statistics.minus((self.rows(block), block) for block in clips.blocks(BLOCK_CLIPS)))

    def regroup(self, members: Tensor) -> None:
        """`members` is [new classes, classes], with a 1 where the class becomes part of the new one.

        A class that becomes part of none must have no clips.
        """
        self._solve(self.statistics.regrouped(members.to(self.device)))

    def clips_by_class(self, classes: int) -> Tensor:
        counts = self.statistics.counts.sum(1) if hasattr(self, "statistics") else torch.zeros(0)
        return pad(counts, (0, classes - len(counts))).long()

    def _solve(self, statistics: Statistics) -> None:
        self.statistics = statistics
        if not statistics.counts.any():  # only where names are left to go by
            return
        moments = Moments(self.statistics, self.design.blocks)
        self.centre, self.head = moments.centre, moments.solve(self.design.blocks, self.settings.penalty)
        if self.is_format_1:
            return
        # A class's own clips then score about 1 however many there are, so one temperature suits every phase.
        self.head = self.head * moments.class_size.sqrt()
        hears = any(stream.modality == "sound" for stream in self.streams)
        self.silence = hears * (self.settings.silence_weight or 0) * silence_evidence(self.statistics.counts)

    def classify(self, rows: Tensor, has_sound: Tensor) -> Tensor:
        scores = score(rows, has_sound, self.design.blocks, self.centre, self.head)
        return scores if self.is_format_1 else scores + self.silence[has_sound.long()]

    def held_out_scores(self, settings: RidgeSettings, held_out: HeldOut) -> list[Tensor]:
        """The weights change only the last step, so candidates share the others."""
        clips, key = held_out.clips, settings.model_dump_json(exclude={"stream_weights"})
        if key not in held_out.prepared:
            (begun := self.with_settings(settings)).begin(clips)
            rows, labelled = torch.cat([begun.rows(x) for x in clips.blocks(BLOCK_CLIPS)]), replace(clips, features={})
            sums = (begun.statistics.plus([(rows[~h], labelled[~h])], held_out.classes, False) for h in held_out.folds)
            held_out.prepared[key] = rows, [Moments(each, begun.design.blocks) for each in sums]
        (rows, moments), blocks = held_out.prepared[key], Design(self.streams, settings).blocks
        return [
            score(rows[held], clips.has_sound[held], blocks, fit.centre, fit.solve(blocks, settings.penalty))
            for held, fit in zip(held_out.folds, moments, strict=True)
        ]

    def weights(self) -> Tensors:
        design = self.design
        stored = {"directions": design.directions, "shifts": design.shifts} if isinstance(design, Format1Design) else {}
        return {"centre": self.centre, "head": self.head, **stored} | (
            {} if self.is_format_1 else {"silence": self.silence}
        )

    def carried(self) -> Tensors:
        return self.statistics.tensors()

    def restore(self, weights: Tensors, carried: Tensors) -> None:
        weights = {name: tensor.to(self.device) for name, tensor in weights.items()}
        self.centre, self.head = weights["centre"], weights["head"]
        self.is_format_1 = "silence" not in weights
        if not self.is_format_1:
            self.silence = weights["silence"]
        if len(weights.get("shifts", ())):
            self.design = Format1Design(self.streams, self.settings, weights["directions"], weights["shifts"])
        else:
            self.design = Design(self.streams, self.settings)
        if carried:
            self.statistics = Statistics.from_tensors(carried, self.device)
