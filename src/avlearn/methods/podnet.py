"""PODNet (Douillard et al. 2020), with the LSTMs' time × channel outputs in place of convolution maps."""

import torch
from torch import Tensor
from torch.nn.functional import cosine_similarity, normalize

from avlearn.config.methods.three_stream import PODNetSettings
from avlearn.methods.rehearsal import DistillingRehearsal
from avlearn.models.classifier import Output
from avlearn.models.clips import Clips
from avlearn.models.heads import ProxyHead


def nca_loss(logits: Tensor, labels: Tensor, margin: Tensor) -> Tensor:
    """For each clip, the hinge of log Σ over the other classes of exp(logit − own logit + margin)."""
    own = logits.gather(1, labels[:, None])[:, 0]
    return (logits.scatter(1, labels[:, None], -torch.inf).logsumexp(1) - own + margin).relu()


def pooled_outputs_distillation(old: Tensor, new: Tensor) -> Tensor:
    """The distance between squared maps [clips, streams, time, channels], summed along each axis in turn."""

    def pooled(maps: Tensor) -> Tensor:
        return normalize(torch.cat([maps.square().sum(2), maps.square().sum(3)], dim=2), dim=2)

    return (pooled(old) - pooled(new)).norm(dim=2).mean()


class PODNet[S: PODNetSettings](DistillingRehearsal[S]):
    def classification(self, output: Output, labels: Tensor) -> Tensor:
        assert isinstance(self.model.head, ProxyHead)
        return nca_loss(output.logits, labels, self.model.head.scale * self.settings.margin)

    def base_loss(self, batch: Clips) -> Tensor:
        return self.classification(self.model(batch), batch.labels).mean()

    def map_distillation(self, old: Tensor, new: Tensor) -> Tensor:
        return pooled_outputs_distillation(old, new)

    def loss(self, batch: Clips) -> Tensor:
        settings, now, old = self.settings, self.model(batch), self.old_output(batch)
        maps = settings.maps * self.map_distillation(old.snippets, now.snippets)
        flat = settings.flat * (1 - cosine_similarity(old.video, now.video)).mean()
        classes = self.model.head.classes
        weight = (classes / max(classes - self.old_classes, 1)) ** 0.5
        terms = {"classification": self.classification(now, batch.labels).mean(), "maps": weight * maps}
        return self.summed(terms | {"flat": weight * flat} | self.regularization(now))

    def regularization(self, output: Output) -> dict[str, Tensor]:
        return {}
