"""The base of the methods that train the network. One overrides `loss`, and perhaps a hook."""

import copy
from collections import defaultdict
from dataclasses import replace
from typing import Any

import torch
from torch import Tensor
from torch.nn.functional import cross_entropy, normalize

from avlearn.config.methods import Training
from avlearn.devices import onednn_products, tensor_cores
from avlearn.methods import own_parts
from avlearn.methods.fitting import EndPhase, fit
from avlearn.methods.learner import Learner, Tensors
from avlearn.methods.loss_log import Terms, as_scalars
from avlearn.models.classifier import BLOCK_CLIPS, Classifier, Output
from avlearn.models.clips import Clips, nest, unnest
from avlearn.models.tail import Tails

OLD_SNIPPETS = "old snippets"
NOT_OWN = ("model", "old_model", "epoch_curves")


def class_means(features: Tensor, labels: Tensor, classes: int) -> Tensor:
    """Each class's mean feature, as [classes, width]. It is zero for a class with no rows."""
    sums = features.new_zeros(classes, features.shape[1]).index_add_(0, labels, features)
    return sums / labels.bincount(minlength=classes).clamp(min=1)[:, None]


class NeuralLearner[S: Training](Learner[S]):
    """A method that trains the shared network. It has the training loop, so a subclass needs only a `loss`.

    Modules and parameters that a subclass keeps as attributes, of itself or of `model`, are moved to the device,
    trained and saved with the network.

    Attributes:
        model: The network that is being trained. Calling it on `Clips` gives an `Output`.
        old_model: A frozen copy of the network, as the previous phase left it.
        old_classes: How many classes `old_model` knows.
    """

    model: Classifier
    old_model: Classifier
    old_classes = 0
    logged_terms: dict[str, Tensor]  # of the latest step

    def __setattr__(self, name: str, value: Any) -> None:
        if hasattr(self, "device"):
            own_parts.move(value, self.device)
        super().__setattr__(name, value)

    def loss(self, batch: Clips) -> Tensor | Terms:
        """The loss of an incremental phase. It is called at each step, with one batch of clips.

        It may be a dict of named terms, which are added up. Each is then logged, plotted and checked by its name.
        """
        return self.base_loss(batch)

    def summed(self, terms: Terms) -> Tensor:
        """The sum of these terms, which are logged as those that `loss` returns are. A subclass can add to a sum."""
        scalars = as_scalars(terms, self.device)
        self.logged_terms = getattr(self, "logged_terms", {}) | {name: term.detach() for name, term in scalars.items()}
        return torch.stack(list(scalars.values())).sum()

    def base_loss(self, batch: Clips) -> Tensor:
        """The loss on one batch in the base phase: plain cross-entropy, which is Eq. 2 of the HAD paper.

        A built-in method that overrides this must have `shares_base = False` in its settings.
        """
        return cross_entropy(self.model(batch).logits, batch.labels)

    def before_phase(self, clips: Clips, capacity: int) -> Clips:
        """Return the clips to train on, given the phase's own. The head already has rows for the new classes."""
        return clips

    def after_step(self) -> None:
        """Called without gradients after each change of the weights."""

    def keep_old_classifiers(self) -> None:
        """For `after_step`, where the old classes' rows of the head get no gradient. Weight decay would move them."""
        for now, old in zip(self.model.head.parameters(), self.old_model.head.parameters(), strict=True):
            if self.settings.weight_decay and now.ndim:
                now[: self.old_classes] = old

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
        hooks = (cls.base_loss, cls.before_phase, cls.after_step)
        return all(hook.__module__.startswith("avlearn.") for hook in hooks)

    @classmethod
    def is_built_in(cls) -> bool:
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
            own_parts.move(self.all_parts(), self.device)
            if not base:
                with self.seeded("training"), tensor_cores(self.device):
                    self._fit(
                        training if trains_cnn else self.model.tails.without_activations(training),
                        end_phase=lambda learner: learner._end_phase(clips, capacity, trains_cnn),
                    )
            self._end_phase(clips, capacity, trains_cnn)

    def _end_phase(self, clips: Clips, capacity: int, has_trained_cnn: bool) -> None:
        self._set_training(False)
        with self.seeded("after"), torch.no_grad():
            self.after_phase(self._as_the_cnns_now_see(clips) if has_trained_cnn else clips, capacity)
        self._set_training(False)  # for modules that the hook has made

    def _own_attributes(self) -> dict[str, Any]:
        """Those that hold modules or parameters of a subclass's own."""
        attributes = {name: value for name, value in vars(self).items() if name not in NOT_OWN}
        return {name: value for name, value in attributes.items() if any(own_parts.parts_in(value))}

    def all_parts(self) -> dict[str, Any]:
        return {"model": self.model, **self._own_attributes()}

    def _set_training(self, is_training: bool) -> None:
        own_parts.set_training(self._own_attributes(), is_training)
        self.model.train(is_training)

    def _as_the_cnns_now_see(self, clips: Clips) -> Clips:
        """The stored features are those of the pretrained CNNs. Activations are kept only to be trained on again."""
        clips = self.model.tails.refreshed(clips)
        return clips if self.settings.increments_train_cnn else self.model.tails.without_activations(clips)

    def _build_network(self, tails: Tensors) -> None:
        self.model = Classifier(self.streams, self.settings, tails).eval()
        self._plain = own_parts.PlainNetwork(self.model)

    def _prepare_network(self, clips: Clips, classes: int, is_first: bool) -> None:
        if is_first:
            self._build_network(self.pretrained)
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
        """The network's parameters, in groups that may each have their own learning rate."""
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

    def _fit(self, clips: Clips, end_phase: EndPhase) -> None:
        self._set_training(True)
        fit(self, clips, end_phase)

    @torch.no_grad()
    def scores(self, clips: Clips) -> Tensor:
        return self.model.head(self.model.embed(clips))

    def weights(self) -> Tensors:
        network = self.model.state_dict(keep_vars=True)
        if self.is_built_in():
            return nest("network", {name: tensor.detach() for name, tensor in network.items()})
        attributes, in_network = self._own_attributes(), set(network.values())
        own = {name: tensor for name, tensor in own_parts.tensors_in(attributes).items() if tensor not in in_network}
        # Copies, as a file cannot hold tensors that share their memory.
        weights = {name: x.detach().clone() for name, x in (nest("network", network) | nest("own", own)).items()}
        at_first = self.untaught()._own_attributes() if attributes else {}
        made_later = {
            name: value
            for name, value in attributes.items()
            if name not in at_first or not own_parts.can_fill(at_first[name], value)
        }
        blueprint = self._plain.blueprint(made_later)
        return weights if blueprint is None else weights | {"blueprint": blueprint}

    def restore(self, weights: Tensors, carried: Tensors) -> None:
        self._load_network(weights)
        own_parts.move(self._own_attributes(), self.device)
        own_parts.fill(self._own_attributes(), unnest("own", weights))
        self._set_training(False)

    def _load_network(self, weights: Tensors) -> None:
        # A base phase that trained no CNN has no tails, and a model's file needs no pretrained ones.
        state = nest("tails", self.pretrained) | unnest("network", weights)
        with self.seeded("restore"):
            self._build_network(unnest("tails", state))
            self.model.head.grow(len(state["head.weight"]))
        if "blueprint" in weights and not self.is_built_in():
            for name, value in self._plain.rebuild(weights["blueprint"]).items():
                setattr(self, name, value)
        self.model.to(self.device).load_state_dict(state)
