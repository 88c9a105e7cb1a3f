"""From a backbone's name to its full record, fetching its weights."""

from pathlib import Path
from typing import Any, Literal

from avlearn.config.features import MOTION_STREAMS, WITHOUT_NETWORK, BackboneChoice, Stream
from avlearn.errors import UserError, unknown
from avlearn.extractors.backbone import Backbone
from avlearn.extractors.families import FAMILIES
from avlearn.extractors.weights import URLS, find_weights, hub_file
from avlearn.files import read_json
from avlearn.media.grid import DECODE_VERSION, FLOW_VERSION


def resolve(
    choice: BackboneChoice, stream: Stream, folder: Path, precision: Literal["auto", "float32"] = "auto"
) -> Backbone:
    is_builtin = choice.model in (*URLS, *WITHOUT_NETWORK)
    if not is_builtin and "/" not in choice.model:
        choice = choice.model_copy(update={"model": _timm_repo(choice.model)})

    def read_config(*filenames: str) -> dict[str, Any]:
        config: dict[str, Any] = read_json(hub_file(choice.model, filenames, folder))
        return config

    kind: Stream = "image" if stream in MOTION_STREAMS else stream
    family = choice.model if is_builtin else _hub_family(read_config("config.json"), kind)
    extractor = FAMILIES[family]
    if extractor.stream not in (kind, stream):
        raise UserError(f"{choice.model} belongs under `{extractor.stream}`, not `{stream}`.")
    try:
        pixels, architecture = extractor.describe(choice.model, read_config)
    except KeyError as key:
        raise UserError(f"{choice.model} is no encoder for `{stream}`: its config has no {key}.") from None
    if choice.frames:
        if pixels is None or stream in MOTION_STREAMS:
            raise UserError(f"`frames` does not apply to {choice.model} under `{stream}`.")
        pixels.frames = choice.frames
    if choice.clip_frames:
        if pixels is None or stream != "image":
            raise UserError(f"`clip_frames` applies only under `image`, and {choice.model} is under `{stream}`.")
        pixels.frames, pixels.clip_frames = 1, choice.clip_frames
    _, sha256, official = (None, "", True) if family in WITHOUT_NETWORK else find_weights(choice, folder)
    return Backbone(
        choice=choice,
        stream=stream,
        family=family,
        version=current_version(family, stream, architecture),
        sha256=sha256,
        official=official,
        precision=precision,
        pixels=pixels,
        architecture=architecture,
    )


def current_version(family: str, stream: Stream, architecture: dict[str, Any]) -> tuple[int, ...]:
    own = FAMILIES[family].version + len(FAMILIES[family].corrections(architecture))
    return DECODE_VERSION, own, *([FLOW_VERSION] if stream in MOTION_STREAMS else [])


def check_computable(backbone: Backbone) -> None:
    """Refuse a record, as from a model file, whose features this release would compute differently."""
    if family := FAMILIES.get(backbone.family):
        if backbone.version == current_version(backbone.family, backbone.stream, backbone.architecture):
            return
        if since := family.corrections(backbone.architecture)[backbone.version[1] - family.version :]:
            raise UserError(
                f"This model must be learnt again. The release of avlearn that made it computed wrong features with "
                f"{backbone.choice.model}: it {' and '.join(since)}. The right ones do not fit what the model learnt.\n"
                "Run `avlearn learn` on its videos without --from, or run the workflow that made it again."
            )
    raise UserError(f"This release of avlearn cannot compute the recorded features of {backbone.name}.")


def _hub_family(config: dict[str, Any], stream: Stream) -> str:
    if "architecture" in config:
        return "timm"
    if "model_type" not in config or "auto_map" in config:
        raise UserError("Only hub models that timm or transformers itself implements can be backbones.")
    return str(config["model_type"]) if config["model_type"] in FAMILIES else stream


def _timm_repo(name: str) -> str:
    import timm

    try:
        config = timm.get_pretrained_cfg(name)
    except RuntimeError:  # an unknown tag
        config = None
    if config is None or not config.hf_hub_id:
        raise unknown("backbone", name, [*URLS, *timm.list_pretrained()])
    return str(config.hf_hub_id)
