"""What a transformers processor does to a picture, found by running it on test pictures.

Its settings alone do not say: ConvNeXt's crops only under 384 pixels, EfficientNet's divides by the deviation
twice, ViViT's subtracts one, and MobileViT's swaps red and blue.
"""

from collections.abc import Iterator
from typing import Any, Literal

import numpy as np
import torch
from PIL import Image

from avlearn.errors import UserError
from avlearn.extractors.backbone import Pixels
from avlearn.media.grid import Geometry

INTERPOLATIONS: dict[int, Literal["bilinear", "bicubic", "point", "lanczos"]] = {
    Image.Resampling.BILINEAR: "bilinear",
    Image.Resampling.BICUBIC: "bicubic",
    Image.Resampling.NEAREST: "point",
    Image.Resampling.LANCZOS: "lanczos",
}
WIDE, TALL = (360, 640, 3), (480, 320, 3)
MAX_MEAN_ERROR = 1.0  # in levels of 255; two resizers round differently


def measure_pixels(model: str, processor: Any, frames: int) -> tuple[Pixels, bool]:
    """The preprocessing that reproduces the processor's, and whether the network takes blue first."""
    resample = Image.Resampling(Image.Resampling.BILINEAR if processor.resample is None else processor.resample)
    if resample not in INTERPOLATIONS:
        raise UserError(
            f"{model} is not supported: its processor resizes with the {resample.name.lower()} filter, and avlearn "
            f"has only these: {', '.join(INTERPOLATIONS.values())}. timm may have the same architecture."
        )
    random = np.random.default_rng(0)
    pictures = [random.integers(256, size=shape, dtype=np.uint8) for shape in (WIDE, TALL)]
    wide, tall = (_processed(model, processor, picture) for picture in pictures)
    if wide.shape == tall.shape:
        mean, std, channels = _colours(model, processor)
        levels = [255 * (output[..., channels] * std + mean) for output in (wide, tall)]
        for resize in _possible_resizes(model, processor):
            geometry = Geometry(resize, wide.shape[:2], INTERPOLATIONS[resample])
            if all(_gives(geometry, resample, *pair) for pair in zip(pictures, levels, strict=True)):
                return Pixels(geometry=geometry, frames=frames, mean=mean, std=std), channels[0] == 2
    raise _unmatched(model, processor)


def _unmatched(model: str, processor: Any) -> UserError:
    return UserError(
        f"{model} is not supported: avlearn resizes a frame, crops its centre to one size and normalises it, "
        f"and that does not reproduce this model's {type(processor).__name__}."
    )


def _processed(model: str, processor: Any, picture: np.ndarray, **options: bool) -> np.ndarray:
    """[H, W, 3]. A list of one picture is a batch to a processor of images, and a video to one of videos."""
    try:
        outputs = processor([picture], return_tensors="pt", **options)
    except (ValueError, TypeError) as error:
        raise UserError(f"The {type(processor).__name__} of {model} fails on a picture: {error}") from None
    values = outputs.get("pixel_values", outputs.get("pixel_values_videos"))
    if values is None or values.ndim < 4 or values.shape[:-2].numel() != 3:  # patches or tiles
        raise _unmatched(model, processor)
    return np.asarray(values.flatten(0, -3).movedim(0, -1).double())


def _colours(model: str, processor: Any) -> tuple[tuple[float, ...], tuple[float, ...], list[int]]:
    """The mean and deviation of red, green and blue, and the output's channel for each."""

    def centre(colour: tuple[int, int, int]) -> np.ndarray:
        output = _processed(model, processor, np.full(WIDE, colour, np.uint8))
        return output[output.shape[0] // 2, output.shape[1] // 2]

    black, white, red = centre((0, 0, 0)), centre((255, 255, 255)), centre((255, 0, 0))
    channels = [2, 1, 0] if (red - black).argmax() == 2 else [0, 1, 2]
    std = 1 / (white - black)[channels]
    return _as_stated(-black[channels] * std, processor.image_mean), _as_stated(std, processor.image_std), channels


def _as_stated(measured: np.ndarray, stated: Any) -> tuple[float, ...]:
    """These numbers are part of a backbone's id, so they must not hold the measurement's rounding errors."""
    if stated is not None and np.allclose(measured, stated, rtol=1e-5, atol=1e-6):
        return tuple(np.broadcast_to(stated, 3).tolist())
    return tuple(float(f"{round(value, 6) + 0:.5g}") for value in measured.tolist())


def _possible_resizes(model: str, processor: Any) -> Iterator[int | tuple[int, int]]:
    wide, tall = (
        _processed(model, processor, np.zeros(shape, np.uint8), do_center_crop=False).shape[:2]
        for shape in (WIDE, TALL)
    )
    yield wide if wide == tall else min(wide)
    if share := getattr(processor, "crop_pct", None):  # ConvNeXt's crop is part of its resizing step
        yield int(min(wide) / share)


def _gives(geometry: Geometry, resample: Image.Resampling, picture: np.ndarray, expected: np.ndarray) -> bool:
    from torchvision.transforms.v2.functional import resize
    from transformers.image_utils import pil_torch_interpolation_mapping

    size = geometry.resize
    height, width = (
        [size * side // min(picture.shape[:2]) for side in picture.shape[:2]] if isinstance(size, int) else size
    )
    top, left = (height - geometry.crop[0]) // 2, (width - geometry.crop[1]) // 2
    if min(top, left) < 0:  # the processor adds a border
        return False
    planes = resize(
        torch.from_numpy(picture).movedim(-1, 0), [height, width], pil_torch_interpolation_mapping[resample]
    )
    cropped = planes.movedim(0, -1).numpy()[top : top + geometry.crop[0], left : left + geometry.crop[1]]
    return bool(np.abs(cropped - expected).mean() <= MAX_MEAN_ERROR)
