"""The method, settings and backbones that `learn` is asked for."""

from dataclasses import dataclass
from typing import Any

from avlearn.config.methods import MethodSettings, ReplaySettings
from avlearn.config.methods.registry import METHODS
from avlearn.config.schema import Compute, Config
from avlearn.errors import UserError, unknown
from avlearn.extractors.backbone import Backbone, backbones_for
from avlearn.extractors.resolve import resolve
from avlearn.teaching.model import Model

TEACHABLE = [
    name
    for name, (_, schema) in METHODS.items()
    if name == "ridge" or (issubclass(schema, ReplaySettings) and not schema.increments_train_cnn)
]


def keeps_no_exemplars(settings: MethodSettings) -> bool:
    return isinstance(settings, ReplaySettings) and settings.exemplars_per_class == 0


@dataclass(frozen=True)
class Choices:
    """None for what the user left open."""

    method: str | None
    features: str | dict[str, Any] | None
    settings: dict[str, Any] | None
    memory: int | None
    seed: int | None

    def for_new_model(self, compute: Compute) -> tuple[str, MethodSettings, list[Backbone]]:
        if (method := self.method or "ridge") not in TEACHABLE:
            if method in METHODS:
                raise UserError(f"{method} is for experiments only. Choose from: {', '.join(TEACHABLE)}.")
            raise unknown("method", method, TEACHABLE)
        config, schema = Config.parse({"features": self.features}), METHODS[method][1]
        # The three-stream methods keep no exemplars in experiments, but a model in use must not forget.
        exemplars = {"exemplars_per_class": config.exemplars_per_class} if keeps_no_exemplars(schema()) else {}
        settings = schema.parse(exemplars | (self.settings or {}), "settings")
        if settings.needs_activations:
            raise UserError("`train_cnn` is for the workflow, which stores what enters the backbones' last layers.")
        backbones = [resolve(choice, stream, compute.weights_folder) for stream, choice in config.features.choices()]
        return method, settings, backbones_for(settings, backbones)

    def kept_from(self, old: Model) -> tuple[str, MethodSettings, list[Backbone]]:
        """Repeating the old model's choices is fine; changing them would need the old videos."""
        learner, method, backbones = old.learner, old.description.method, old.description.backbones
        if method not in TEACHABLE:
            raise UserError(f"This model was made by {method}, which is for experiments only.")
        named = {choice.name(stream) for stream, choice in Config.parse({"features": self.features}).features.choices()}
        kept = learner.settings.model_dump()
        for what, changed in {
            f"method ({method})": self.method not in (None, method),
            "features": self.features is not None and not named >= {backbone.name for backbone in backbones},
            "settings": type(learner.settings).parse(kept | (self.settings or {}), "settings").model_dump() != kept,
            "seed": self.seed not in (None, learner.seed),
        }.items():
            if changed:
                raise UserError(
                    f"A model keeps its {what} when it is taught more. Leave that option out, or start anew."
                )
        return method, learner.settings, backbones
