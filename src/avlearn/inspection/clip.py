"""One clip's frames, flow, sound and features, on one time axis."""

from pathlib import Path
from typing import Any

import numpy as np
import torch

from avlearn.extractors.families.whisper import log_mel
from avlearn.flow.fields import add_flow
from avlearn.flow.pictures import flow_images
from avlearn.media.decoder import Decoder
from avlearn.media.grid import FLOW_GEOMETRY, FLOW_SLOTS, SLOTS, SNIPPETS, DecodedClip, Source
from avlearn.report.figures import figure, short

SHOWN_DIMENSIONS = 40
# Of the flow's 24 frames, the nearest to the middle of each snippet.
SHOWN = [int(np.abs(np.array(FLOW_SLOTS) - (k + 0.5) * SLOTS / SNIPPETS).argmin()) for k in range(SNIPPETS)]


def decode_with_flow(source: Source) -> DecodedClip | None:
    with Decoder({FLOW_GEOMETRY: FLOW_SLOTS}, 1, pairs=True) as decoder:
        (clip,) = add_flow([decoder.decode(source)], torch.device("cpu"))
    return clip if isinstance(clip, DecodedClip) else None


def _media_strips(clip: DecodedClip) -> dict[str, tuple[np.ndarray, dict[str, Any]]]:
    strips: dict[str, tuple[np.ndarray, dict[str, Any]]] = {
        "Frames": (np.hstack([clip.frames[FLOW_GEOMETRY][FLOW_SLOTS[k]] for k in SHOWN]), {}),
        "Flow": (np.hstack(list(flow_images(clip, FLOW_GEOMETRY.crop).numpy()[SHOWN])), {}),
    }
    if clip.has_sound:
        bands = log_mel(torch.from_numpy(clip.sound[: clip.sound_samples]), 80).numpy()
        strips["Sound, 0 to 8 kHz"] = bands[::-1], {"cmap": "magma"}
    return strips


def _feature_strip(steps: np.ndarray) -> tuple[np.ndarray, dict[str, Any]]:
    changes = steps.astype(np.float32) - steps.mean(0, dtype=np.float32)
    shown = changes[:, np.argsort(-changes.var(0))[:SHOWN_DIMENSIONS]].T
    limit = np.percentile(np.abs(shown), 98) or 1
    return shown[np.argsort(shown.argmax(1), kind="stable")], {"cmap": "RdBu_r", "vmin": -limit, "vmax": limit}


def draw_clip(
    file: Path, title: str, seconds: float, clip: DecodedClip | None, features: dict[str, np.ndarray]
) -> None:
    strips = (_media_strips(clip) if clip else {}) | {name: _feature_strip(steps) for name, steps in features.items()}
    note = (
        f"Each heat map has a backbone's {SHOWN_DIMENSIONS} most changing dimensions, in the order of their peaks: red "
        "above their mean over the clip, blue below. Flow's red, green and blue are motion across, down, and speed."
    )
    with figure([file], 10, 1.1 + 0.95 * len(strips), note) as canvas:
        for axes, (name, (image, style)) in zip(
            canvas.subplots(len(strips), 1, sharex=True, squeeze=False)[:, 0], strips.items(), strict=True
        ):
            axes.imshow(
                image,
                extent=(0, seconds, 0, 1),
                aspect="auto",
                **({"interpolation": "nearest"} if style else {}),
                **style,
            )
            axes.set_ylabel(short(name), rotation=0, ha="right", va="center")
            axes.set_yticks([])
            axes.grid(False)
        axes.set_xlabel("Seconds")
        canvas.suptitle(title)
