"""Models and preprocessors of the transformers library, made from a hub model's JSON. No code from the hub is run."""

import json
import re
from pathlib import Path
from typing import Any

import torch
from torch import Tensor

from avlearn.errors import UserError
from avlearn.extractors.families.base import ReadConfig
from avlearn.files import temporary_folder

# What a checkpoint may lack, because it is then not used.
OPTIONAL_KEYS = ("pooler.", "masked_spec_embed", "num_batches_tracked")
CODE_KEYS = re.compile(
    "^_|implementation|kernel(s|_config)|quantization|auto_map|remote|^backbone$|pretrained(?!_window_sizes$)"
)
PREPROCESSOR_FILES = ("preprocessor_config.json", "video_preprocessor_config.json", "processor_config.json")


def _inert(config: dict[str, Any]) -> dict[str, Any]:
    """A config without the keys that make transformers fetch and run code, as it may come from anyone's model file."""
    return {
        key: _inert(value) if isinstance(value, dict) else value
        for key, value in config.items()
        if not CODE_KEYS.search(key)
    }


def _library() -> Any:
    import transformers

    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    return transformers


def parsed_config(config: dict[str, Any]) -> Any:
    return _library().AutoConfig.for_model(**_inert(config))


def encoder_config(model: str, config: dict[str, Any]) -> Any:
    """The library's config of the encoder. For CLIP and its kin, that is the picture's tower alone."""
    library, kind = _library(), config["model_type"]
    if kind not in library.CONFIG_MAPPING:
        raise UserError(f"{model} is of the type '{kind}', which transformers {library.__version__} does not have.")
    whole = parsed_config(config)
    encoder = getattr(whole, "vision_config", whole)
    if type(encoder) not in library.MODEL_MAPPING or encoder.is_encoder_decoder:
        raise UserError(f"{model} is of the type '{kind}', which transformers cannot load as an encoder alone.")
    return encoder


def load_encoder(config: Any, state: dict[str, Tensor]) -> tuple[Any, bool]:
    """The encoder, and whether the checkpoint holds its pooler."""
    model, report = (
        _library()
        .MODEL_MAPPING[type(config)]
        .from_pretrained(None, config=config, state_dict=state, dtype=torch.float32, output_loading_info=True)
    )
    if lacking := [key for key in report["missing_keys"] if not any(part in key for part in OPTIONAL_KEYS)]:
        raise RuntimeError(f"it lacks {', '.join(sorted(lacking))}")
    return model, not any("pooler." in key for key in report["missing_keys"])


def preprocessor_settings(read_config: ReadConfig, *parts: str) -> dict[str, Any]:
    """A processor of several parts saves them in one file, and the first of `parts` that it has is taken."""
    settings = read_config(*PREPROCESSOR_FILES)
    return next((settings[part] for part in parts if isinstance(settings.get(part), dict)), settings)


def picture_processor(model: str, config: dict[str, Any], settings: dict[str, Any]) -> Any:
    """The processor that the library chooses, whose class has defaults and steps that the settings do not state."""
    library = _library()
    # For a class that it lacks, the library would fall back on the model type's usual one.
    if (named := settings.get("image_processor_type")) and not hasattr(library, named.removesuffix("Fast")):
        raise UserError(f"transformers has no picture processor for {model}: it needs its own, {named}.")
    for_video = "video_processor_type" in settings and "image_processor_type" not in settings
    auto = library.AutoVideoProcessor if for_video else library.AutoImageProcessor
    with temporary_folder() as folder:
        Path(folder, "preprocessor_config.json").write_text(json.dumps(_inert(settings)))
        try:
            processor = auto.from_pretrained(str(folder), config=parsed_config(config), trust_remote_code=False)
        except (ValueError, TypeError, AttributeError, ImportError) as error:
            raise UserError(f"transformers has no picture processor for {model}: {str(error)[:200]}") from None
    if isinstance(processor, library.ConvNextImageProcessor) and processor.crop_pct is None:
        processor.crop_pct = type(processor).crop_pct  # under 384 pixels it would divide by the null
    return processor
