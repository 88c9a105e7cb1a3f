"""The three streams' input images: uint8 [24, height, width, 3] for a clip."""

from collections.abc import Callable, Hashable

import torch
from torch import Tensor
from torch.nn.functional import interpolate

from avlearn.flow.fields import decode
from avlearn.flow.regions import action_boxes
from avlearn.media.grid import FLOW_SLOTS, SCENE_GEOMETRY, DecodedClip

BLUR_CELLS = 16  # the surroundings keep this much detail across the frame
FEATHER = 0.04  # the share of the frame over which the blur fades in, so that the box's edge does not show


def _codes(clip: DecodedClip) -> Tensor:
    assert clip.flow is not None
    return torch.from_numpy(clip.flow)


def _scenes(clip: DecodedClip) -> Tensor:
    return torch.from_numpy(clip.frames[SCENE_GEOMETRY].stack(FLOW_SLOTS)).permute(0, 3, 1, 2)


def _resized(images: Tensor, size: tuple[int, int]) -> Tensor:
    return interpolate(images, size, mode="bilinear", antialias=True)


def _once(clip: DecodedClip, key: Hashable, make: Callable[[], Tensor]) -> Tensor:
    if key not in clip.derived:
        clip.derived[key] = make()
    made: Tensor = clip.derived[key]
    return made


def boxes(clip: DecodedClip) -> Tensor:
    return _once(clip, "boxes", lambda: action_boxes(decode(_codes(clip))))


def patches(clip: DecodedClip, size: tuple[int, int]) -> Tensor:
    """Each frame's action box, filling the image."""
    corners = (boxes(clip) * torch.tensor(SCENE_GEOMETRY.crop * 2)).round().long().tolist()
    crops = (
        scene[None, :, top:bottom, left:right]
        for scene, (top, left, bottom, right) in zip(_scenes(clip), corners, strict=True)
    )
    return torch.cat([_resized(crop, size) for crop in crops]).permute(0, 2, 3, 1)


def focal_images(clip: DecodedClip, size: tuple[int, int]) -> Tensor:
    """Each whole frame, blurred outside its action box."""
    sharp, box = _resized(_scenes(clip), size), boxes(clip)
    blurred = interpolate(_resized(sharp, (BLUR_CELLS, BLUR_CELLS)), size, mode="bicubic", antialias=True)

    def inside(axis: int) -> Tensor:
        places = (torch.arange(size[axis]) + 0.5) / size[axis]
        return (1 + torch.minimum(places - box[:, axis, None], box[:, axis + 2, None] - places) / FEATHER).clamp(0, 1)

    mask = inside(0)[:, None, :, None] * inside(1)[:, None, None, :]
    return torch.lerp(blurred.float(), sharp.float(), mask).round().byte().permute(0, 2, 3, 1)


def flow_images(clip: DecodedClip, size: tuple[int, int]) -> Tensor:
    """Motion across, motion down and speed as red, green and blue, on the stored square-root scale."""
    codes = _codes(clip).float()
    speed = torch.hypot(codes[:, :1], codes[:, 1:])
    return _resized((128 + 2 * torch.cat([codes, speed], dim=1)).clamp(0, 255).byte(), size).permute(0, 2, 3, 1)


PICTURES = {"patch": patches, "focal": focal_images, "flow": flow_images}


def pictures_of(clip: DecodedClip, stream: str, size: tuple[int, int]) -> Tensor:
    """Made once for all the backbones of a stream that take this size."""
    return _once(clip, (stream, size), lambda: PICTURES[stream](clip, size))
