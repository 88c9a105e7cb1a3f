"""The one training loop. A method that trains the network overrides `loss`, and perhaps a hook."""

import copy
import math
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import torch
from torch import Tensor
from torch.nn.functional import cross_entropy, normalize

from avlearn import watchdog
from avlearn.config.methods import Training
from avlearn.devices import onednn_products, tensor_cores
from avlearn.errors import UserError
from avlearn.methods.learner import Learner, Tensors
from avlearn.methods.replayed_step import ReplayedStep
from avlearn.models.classifier import BLOCK_CLIPS, Classifier, Output
from avlearn.models.clips import Clips, nest, unnest
from avlearn.models.tail import Tails
from avlearn.progress import progress

OLD_SNIPPETS = "old snippets"


def class_means(features: Tensor, labels: Tensor, classes: int) -> Tensor:
    """Each class's mean feature, as [classes, width]. It is zero for a class with no rows."""
    sums = features.new_zeros(classes, features.shape[1]).index_add_(0, labels, features)
    return sums / labels.bincount(minlength=classes).clamp(min=1)[:, None]


class NeuralLearner[S: Training](Learner[S]):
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

    @torch.no_grad()
    def with_old_outputs(self, clips: Clips) -> Clips:
        """The clips, carrying what `old_output` needs. The old model never changes, so once a phase is enough."""
        if OLD_SNIPPETS in clips.features:
            return clips
        snippets = torch.cat([self.old_model(block).snippets for block in clips.blocks(BLOCK_CLIPS)])
        return replace(clips, features=clips.features | {OLD_SNIPPETS: snippets})

    def old_output(self, batch: Clips) -> Output:
        """The same as `old_model(batch)`, and quicker if `before_phase` returned `with_old_outputs(clips)`."""
        return self.old_model.from_snippets(self.with_old_outputs(batch).features[OLD_SNIPPETS])

    @classmethod
    def trains_plain_base(cls) -> bool:
        """Whether the base phase is sure to be the shared one. A user's hooks may change it."""
        return all(getattr(cls, hook).__module__.startswith("avlearn.") for hook in ("base_loss", "before_phase"))

    @classmethod
    def _is_built_in(cls) -> bool:
        """Only then may its steps be replayed, as a user's loss may count, print or branch in Python."""
        return cls.__module__.startswith("avlearn.")

    def _learn(self, clips: Clips, classes: int, capacity: int, base: Tensors | None) -> None:
        is_first = self.phase == 0 or self.sees_all_clips
        trains_cnn = self.settings.train_cnn if is_first else self.settings.increments_train_cnn
        with onednn_products(self.device):
            if not is_first:
                clips = self._as_the_cnns_now_see(clips)
            if base:
                self._load_network(base)
            else:
                with self.seeded("network"):
                    self._prepare_network(clips, classes, is_first)
            with self.seeded("before"):
                training = self.before_phase(clips, capacity)
            if not base:
                with self.seeded("training"), tensor_cores(self.device):
                    self._fit(training if trains_cnn else self.model.tails.without_activations(training))
            if trains_cnn:
                clips = self._as_the_cnns_now_see(clips)
            with self.seeded("after"), torch.no_grad():
                self.after_phase(clips, capacity)

    def _as_the_cnns_now_see(self, clips: Clips) -> Clips:
        """The stored features are those of the pretrained CNNs. Activations are kept only to be trained on again."""
        clips = self.model.tails.refreshed(clips)
        return clips if self.settings.increments_train_cnn else self.model.tails.without_activations(clips)

    def _prepare_network(self, clips: Clips, classes: int, is_first: bool) -> None:
        if is_first:
            self.model = Classifier(self.streams, self.settings, self.pretrained).to(self.device).eval()
        clips = self.model.tails.without_activations(clips)
        if self.settings.standardize:
            self.model.standardize_like(clips)
        self.old_model = copy.deepcopy(self.model).requires_grad_(False)
        self.old_model.tails = Tails([], {})  # the clips' features are already those of its CNNs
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
        rates = {"tails": self.settings.cnn_learning_rate} | self.learning_rates()
        by_rate = defaultdict(list)
        for name, parameter in self.model.named_parameters():
            by_rate[rates.get(name.partition(".")[0], self.settings.learning_rate)].append(parameter)
        return [{"params": parameters, "lr": rate} for rate, parameters in by_rate.items()]

    def learning_rates(self) -> dict[str, float]:
        """For those of the network's parts, such as `fusion` and `head`, that do not learn at `learning_rate`."""
        return {}

    def epochs(self) -> int:
        """How many passes this phase makes over its clips, unless `min_steps` asks for more."""
        return self.settings.epochs

    def _fit(self, clips: Clips) -> None:
        settings = self.settings
        per_epoch = math.ceil(len(clips) / settings.batch_size)
        epochs = max(self.epochs(), math.ceil(settings.min_steps / per_epoch))
        replays = self.device.type == "cuda" and self._is_built_in()
        optimizer = torch.optim.Adam(self.parameter_groups(), settings.learning_rate, fused=True, capturable=replays)
        loss_of = self.loss if self.old_classes else self.base_loss

        def descend(rows: Tensor) -> Tensor:
            optimizer.zero_grad()
            loss = loss_of(clips[rows])
            loss.backward()
            optimizer.step()
            return loss.detach()

        take_step = ReplayedStep(descend, self.device) if replays else descend
        self.model.train()
        steps = progress(self._batches(len(clips), epochs), f"phase {self.phase}", "step", epochs * per_epoch)
        total: Tensor | float = 0.0
        for step, rows in enumerate(watchdog.steps(steps), 1):
            total = total + take_step(rows)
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
        # A base phase that trained no CNN has no tails, and a model's file needs no pretrained ones.
        state = nest("tails", self.pretrained) | unnest("network", weights)
        with self.seeded("restore"):
            self.model = Classifier(self.streams, self.settings, unnest("tails", state)).to(self.device).eval()
            self.model.head.grow(len(state["head.weight"]))
        self.model.load_state_dict(state)
