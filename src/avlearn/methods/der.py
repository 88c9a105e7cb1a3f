"""Dark Experience Replay (Buzzega et al. 2020): matching the logits that exemplars had when they were stored."""

import torch
from torch import Tensor
from torch.nn.functional import cross_entropy, mse_loss

from avlearn.config.methods.baselines import DERSettings
from avlearn.methods.exemplars import reservoir
from avlearn.methods.learner import Tensors
from avlearn.methods.rehearsal import Rehearsal
from avlearn.models.clips import Clips


def widen(logits: Tensor, labels: Tensor, classes: int) -> Tensor:
    """Stored logits [clips, known], with each later class at the mean of the clip's wrong classes.

    That is about where DER's fixed-size head holds unseen classes. Left out, nothing would keep them down.
    """
    wrong = (logits.sum(1, keepdim=True) - logits.gather(1, labels[:, None])) / max(logits.shape[1] - 1, 1)
    return torch.cat([logits, wrong.expand(-1, classes - logits.shape[1])], dim=1)


class DER(Rehearsal[DERSettings]):
    logits: Tensor  # [exemplars, classes]
    seen = 0  # clips offered to the reservoir

    def before_phase(self, clips: Clips, capacity: int) -> Clips:
        if self.memory:
            self.logits = widen(self.logits, self.memory.labels, self.model.head.classes)
        return clips

    def loss(self, batch: Clips) -> Tensor:
        assert self.memory
        rows = self.memory_rows()
        logits, replayed = self.model(batch + self.memory[rows]).logits.split([len(batch), len(rows)])
        stored = self.settings.alpha * mse_loss(replayed, self.logits[rows])
        return self.summed({"classification": cross_entropy(logits, batch.labels), "stored_logits": stored})

    def after_phase(self, clips: Clips, capacity: int) -> None:
        logits = torch.cat([self.logits, self.scores(clips)]) if self.memory else self.scores(clips)
        pool = self.memory + clips if self.memory else clips
        if self.settings.exemplars == "reservoir":
            size = (self.settings.exemplars_per_class or 0) * self.model.head.classes or capacity
            rows = reservoir(len(pool) - len(clips), len(clips), self.seen, size).to(self.device)
        else:
            rows = self.equal_shares(pool, clips, capacity)
        self.memory, self.logits, self.seen = pool[rows], logits[rows], self.seen + len(clips)

    def carried(self) -> Tensors:
        return super().carried() | {"logits": self.logits, "seen": torch.tensor(self.seen)}

    def restore(self, weights: Tensors, carried: Tensors) -> None:
        super().restore(weights, carried)
        self.logits, self.seen = carried["logits"].to(self.device), int(carried["seen"])
