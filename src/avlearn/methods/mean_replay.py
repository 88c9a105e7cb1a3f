"""avlearn's own method without exemplars: new clips are moved onto the old classes' mean features, and rehearsed.

The moving is FeTrIL's (Petit et al. 2023), which trains only a classifier on it. Here it trains the whole network.
"""

import torch
from torch import Tensor
from torch.nn.functional import cross_entropy

from avlearn.config.methods.raised import MeanReplaySettings
from avlearn.methods.learner import Tensors
from avlearn.methods.losses import kl_terms
from avlearn.methods.neural import NeuralLearner, class_means
from avlearn.models.classifier import BLOCK_CLIPS
from avlearn.models.clips import Clips, nest, unnest


class MeanReplay(NeuralLearner[MeanReplaySettings]):
    means: Tensors = {}
    spreads: Tensors = {}

    def before_phase(self, clips, capacity):
        classes = self.model.head.classes
        inputs = self.model.inputs(clips)
        means, spreads = {}, {}
        for name, x in inputs.items():
            m = class_means(x.mean(1), clips.labels, classes)
            v = class_means((x - m[clips.labels, None]).square().mean(1), clips.labels, classes)
            if self.old_classes:
                m[: self.old_classes], v[: self.old_classes] = self.means[name], self.spreads[name]
            means[name], spreads[name] = m, v
        self.means, self.spreads = means, spreads
        return clips

    def epochs(self):
        return self.settings.increment_epochs if self.old_classes else self.settings.epochs

    def loss(self, batch):
        s, old, classes = self.settings, self.old_classes, self.model.head.classes
        inputs, B = self.model.inputs(batch), len(batch)
        src = torch.arange(B).repeat(s.copies)
        target = torch.randint(classes if s.onto == "all" else old, (len(src),))
        moved = {}
        for name, x in inputs.items():
            r = (x - self.means[name][batch.labels, None])[src]
            v = self.spreads[name]
            v = v + s.shrink * v.mean()
            r = r * (v[target] / v[batch.labels[src]]).sqrt()[:, None] * s.widen
            moved[name] = r + self.means[name][target, None]
        logits = self.model({n: torch.cat([inputs[n], moved[n]]) for n in inputs}).logits
        share = (classes - old) / classes * s.real
        loss = share * cross_entropy(logits[:B], batch.labels) + (1 - share) * cross_entropy(logits[B:], target)
        if s.distillation:
            loss = loss + s.distillation * kl_terms(self.old_model(moved).logits / 2, logits[B:, :old] / 2).sum(1).mean()
        return loss
