"""The method, settings and backbones that `learn` is asked for."""

from dataclasses import dataclass
from typing import Any

from avlearn.config.features import COMMANDS_PRESET
from avlearn.config.methods import MethodSettings, ReplaySettings
from avlearn.config.methods.registry import METHODS
from avlearn.config.plugins import is_plugin, method_class, settings_class
from avlearn.config.schema import Compute, Config
from avlearn.errors import UserError, unknown
from avlearn.extractors.backbone import Backbone, backbones_for, usable_backbones
from avlearn.extractors.resolve import resolve
from avlearn.extractors.weights import announce_downloads
from avlearn.teaching.model import Model

RIDGES = ("ridge", "ridge_names")  # in a lesson, the first stands for the second wherever names can be read
TEACHABLE = [
    name
    for name, (_, schema) in METHODS.items()
    if name in RIDGES or (issubclass(schema, ReplaySettings) and not schema.increments_train_cnn)
]


def _is_teachable(method: str) -> bool:
    return not method_class(method).sees_all_clips if is_plugin(method) else method in TEACHABLE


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
        if not _is_teachable(method := self.method or "ridge"):
            if method in METHODS or is_plugin(method):
                raise UserError(f"{method} is for experiments only. Choose from: {', '.join(TEACHABLE)}.")
            raise unknown("method", method, TEACHABLE)
        config = Config.parse({"features": self.features or COMMANDS_PRESET})
        schema = settings_class("ridge_names" if method in RIDGES else method)
        # The three-stream methods keep no exemplars in experiments, but a model in use must not forget.
        exemplars = (
            {"exemplars_per_class": config.exemplars_per_class} if keeps_no_exemplars(schema.model_construct()) else {}
        )
        settings = schema.parse(exemplars | (self.settings or {}), "settings")
        if settings.needs_activations:
            raise UserError("`train_cnn` is for the workflow, which stores what enters the backbones' last layers.")
        if getattr(settings, "keep_epoch", "last") != "last":
            raise UserError("`keep_epoch` is for the workflow, as a lesson has no validation clips.")
        announce_downloads((choice for _, choice in config.features.choices()), compute.weights_folder)
        backbones = [resolve(choice, stream, compute.weights_folder) for stream, choice in config.features.choices()]
        if method == "ridge":
            if any(backbone.has_text_side for backbone in usable_backbones(settings, backbones)):
                return "ridge_names", settings, backbones_for(settings, backbones)
            settings = settings_class(method).parse(settings.model_dump(exclude={"name_weight"}))
        return method, settings, backbones_for(settings, backbones)

    def kept_from(self, old: Model) -> tuple[str, MethodSettings, list[Backbone]]:
        """Repeating the old model's choices is fine; changing them would need the old videos."""
        learner, method, backbones = old.learner, old.description.method, old.description.backbones
        if learner.sees_all_clips or not (is_plugin(method) or method in TEACHABLE):
            raise UserError(f"This model was made by {method}, which is for experiments only.")
        named = {choice.name(stream) for stream, choice in Config.parse({"features": self.features}).features.choices()}
        kept = learner.settings.model_dump()
        for what, changed in {
            f"method ({method})": self.method not in (None, method, "ridge" if method in RIDGES else None)
            and not (is_plugin(method) and is_plugin(self.method or "")),
            "features": self.features is not None and not named >= {backbone.name for backbone in backbones},
            "settings": type(learner.settings).parse(kept | (self.settings or {}), "settings").model_dump() != kept,
            "seed": self.seed not in (None, learner.seed),
        }.items():
            if changed:
                raise UserError(
                    f"A model keeps its {what} when it is taught more. Leave that option out, or start anew."
                )
        return method, learner.settings, backbones
