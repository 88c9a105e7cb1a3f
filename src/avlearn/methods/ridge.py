"""Ridge regression, which keeps no exemplars. Any sequence of phases gives the same result as one fit on all clips."""

import torch
from torch import Tensor

from avlearn.config.methods.ridge import RidgeSettings
from avlearn.methods.learner import Learner, Tensors
from avlearn.methods.ridge_design import Design
from avlearn.methods.ridge_selection import choose_settings
from avlearn.methods.ridge_statistics import Statistics, score
from avlearn.models.clips import Clips

BLOCK_CLIPS = 1024


class Ridge(Learner[RidgeSettings]):
    calibration_folds = 4
    usual_sharpness = 10.0

    def _learn(self, clips: Clips, classes: int, capacity: int, base: Tensors | None) -> None:
        if self.phase == 0:
            self.settings = choose_settings(self.settings, clips, self.streams, self.seed)
            self.design = Design(self.streams, self.settings, self.device)
            self.statistics = Statistics.empty(sum(block.width for block in self.design.blocks), self.device)
        for block in clips.blocks(BLOCK_CLIPS):
            self.statistics.add(self.design.rows(block), block.labels, block.has_sound, classes)
        moments = self.statistics.moments(self.design.blocks)
        self.centre, self.head = moments.centre, moments.solve(self.design.blocks, self.settings.penalty or 0)

    def scores(self, clips: Clips) -> Tensor:
        return torch.cat(
            [
                score(self.design.rows(block), block.has_sound, self.design.blocks, self.centre, self.head)
                for block in clips.blocks(BLOCK_CLIPS)
            ]
        )

    def weights(self) -> Tensors:
        return {
            "centre": self.centre,
            "head": self.head,
            "directions": self.design.directions,
            "shifts": self.design.shifts,
        }

    def carried(self) -> Tensors:
        return dict(vars(self.statistics))

    def restore(self, weights: Tensors, carried: Tensors) -> None:
        self.design = Design(self.streams, self.settings, self.device)
        self.centre, self.head, self.design.directions, self.design.shifts = (
            weights[name].to(self.device) for name in ("centre", "head", "directions", "shifts")
        )
        if carried:
            self.statistics = Statistics(**{name: value.to(self.device, copy=True) for name, value in carried.items()})
