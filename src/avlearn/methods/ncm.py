"""The nearest class mean (Mensink et al. 2013), by cosine."""

from collections.abc import Iterable

from torch import Tensor
from torch.nn.functional import normalize, pad

from avlearn.config.methods.closed_form import JoinedSettings
from avlearn.methods.joined import Joined
from avlearn.methods.learner import Tensors
from avlearn.models.clips import Clips
from avlearn.models.heads import cosines


class NCM(Joined[JoinedSettings]):
    sums: Tensor  # [classes, columns], of rows at unit length

    def begin(self, clips: Clips) -> None:
        super().begin(clips)
        self.sums = self.centre.new_zeros(0, len(self.centre))

    def fit(self, blocks: Iterable[tuple[Tensor, Clips]], classes: int) -> None:
        self.sums = pad(self.sums, (0, 0, 0, classes - len(self.sums)))
        for rows, clips in blocks:
            self.sums.index_put_((clips.labels,), normalize(rows), accumulate=True)

    def classify(self, rows: Tensor, has_sound: Tensor) -> Tensor:
        return cosines(rows, self.sums)

    def weights(self) -> Tensors:
        return super().weights() | {"sums": self.sums}

    def restore(self, weights: Tensors, carried: Tensors) -> None:
        super().restore(weights, carried)
        self.sums = weights["sums"].to(self.device)
