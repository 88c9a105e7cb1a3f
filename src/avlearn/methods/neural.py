"""The one training loop. A method that trains the network overrides `loss`, and perhaps a hook."""

import copy
import math
from collections.abc import Iterator
from typing import Any, TypeVar

import torch
from torch import Tensor
from torch.nn.functional import cross_entropy, normalize

from avlearn import watchdog
from avlearn.config.methods import Training
from avlearn.devices import onednn_products, tensor_cores
from avlearn.errors import UserError
from avlearn.methods.learner import Learner, Tensors
from avlearn.models.classifier import Classifier
from avlearn.models.clips import Clips, nest, unnest
from avlearn.progress import progress

S = TypeVar("S", bound=Training)


def class_means(features: Tensor, labels: Tensor, classes: int) -> Tensor:
    """Each class's mean feature, as [classes, width]. It is zero for a class with no rows."""
    sums = features.new_zeros(classes, features.shape[1]).index_add_(0, labels, features)
    return sums / labels.bincount(minlength=classes).clamp(min=1)[:, None]


class NeuralLearner(Learner[S]):
    """A method that trains the shared network. It has the training loop, so a subclass needs only a `loss`.

    Attributes:
        model: The network that is being trained. Calling it on `Clips` gives an `Output`.
        old_model: A frozen copy of the network, as the previous phase left it.
        old_classes: How many classes `old_model` knows.
    """

    model: Classifier
    old_model: Classifier
    old_classes = 0

    def loss(self, batch: Clips) -> Tensor:
        """The loss of an incremental phase. It is called at each step, with one batch of clips."""
        return self.base_loss(batch)

    def base_loss(self, batch: Clips) -> Tensor:
        """The loss on one batch in the base phase: plain cross-entropy, which is Eq. 2 of the HAD paper.

        A built-in method that overrides this must have `shares_base = False` in its settings.
        """
        return cross_entropy(self.model(batch).logits, batch.labels)

    def before_phase(self, clips: Clips, capacity: int) -> Clips:
        """Return the clips to train on, given the phase's own. The head already has rows for the new classes."""
        return clips

    def after_phase(self, clips: Clips, capacity: int) -> None:
        """Keep whatever later phases need from this phase's own clips, such as up to `capacity` exemplars."""

    @classmethod
    def trains_plain_base(cls) -> bool:
        """Whether the base phase is sure to be the shared one. A user's hooks may change it."""
        return all(getattr(cls, hook).__module__.startswith("avlearn.") for hook in ("base_loss", "before_phase"))

    def _learn(self, clips: Clips, classes: int, capacity: int, base: Tensors | None) -> None:
        with onednn_products(self.device):
            if base:
                self._load_network(base)
            else:
                with self.seeded("network"):
                    self._prepare_network(clips, classes)
            with self.seeded("before"):
                training = self.before_phase(clips, capacity)
            if not base:
                with self.seeded("training"), tensor_cores(self.device):
                    self._fit(training)
            with self.seeded("after"), torch.no_grad():
                self.after_phase(clips, capacity)

    def _prepare_network(self, clips: Clips, classes: int) -> None:
        if self.phase == 0 or self.sees_all_clips:
            self.model = Classifier(self.streams, self.settings).to(self.device).eval()
        if self.settings.standardize:
            self.model.standardize_like(clips)
        self.old_model = copy.deepcopy(self.model).requires_grad_(False)
        self.old_classes = self.model.head.classes
        self.model.head.grow(classes)
        if self.settings.head_init == "class_means":
            means = class_means(normalize(self.model.embed(clips)), clips.labels, classes)
            self.model.head.imprint(means[self.old_classes :])
        elif self.settings.head_init == "similar" and self.old_classes:
            probabilities = self.old_model.head(self.old_model.embed(clips)).softmax(1)
            self.model.head.start_from_similar(class_means(probabilities, clips.labels, classes)[self.old_classes :])

    def parameter_groups(self) -> list[dict[str, Any]]:
        """The parameters that Adam trains, in groups that may each have their own learning rate."""
        return [{"params": list(self.model.parameters())}]

    def _fit(self, clips: Clips) -> None:
        settings = self.settings
        per_epoch = math.ceil(len(clips) / settings.batch_size)
        epochs = max(settings.epochs, math.ceil(settings.min_steps / per_epoch))
        optimizer = torch.optim.Adam(self.parameter_groups(), settings.learning_rate, fused=True)
        loss_of = self.loss if self.old_classes else self.base_loss
        self.model.train()
        steps = progress(self._batches(len(clips), epochs), f"phase {self.phase}", "step", epochs * per_epoch)
        total: Tensor | float = 0.0
        for step, rows in enumerate(watchdog.steps(steps), 1):
            optimizer.zero_grad()
            loss = loss_of(clips[rows])
            loss.backward()
            optimizer.step()
            total = total + loss.detach()
            if step % per_epoch == 0:  # reading it at every step would stall a GPU
                self.record(f"loss/phase{self.phase}", float(total) / per_epoch, step // per_epoch)
                total = 0.0
        self.model.eval().zero_grad()
        if not all(parameter.isfinite().all() for parameter in self.model.parameters()):
            raise UserError(f"Training diverged in phase {self.phase}. Lower learning_rate, or set standardize.")

    def _batches(self, clips: int, epochs: int) -> Iterator[Tensor]:
        for _ in range(epochs):
            yield from torch.randperm(clips, device=self.device).split(self.settings.batch_size)

    @torch.no_grad()
    def scores(self, clips: Clips) -> Tensor:
        return self.model.head(self.model.embed(clips))

    def weights(self) -> Tensors:
        return nest("network", self.model.state_dict())

    def restore(self, weights: Tensors, carried: Tensors) -> None:
        self._load_network(weights)

    def _load_network(self, weights: Tensors) -> None:
        with self.seeded("restore"):
            self.model = Classifier(self.streams, self.settings).to(self.device).eval()
            self.model.head.grow(len(weights["network.head.weight"]))
        self.model.load_state_dict(unnest("network", weights))
