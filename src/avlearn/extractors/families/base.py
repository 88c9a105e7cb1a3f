"""What a family of backbones provides, and the parts that each kind of input shares."""

from abc import ABC, abstractmethod
from pathlib import Path
from typing import Any, ClassVar, Protocol

import numpy as np
import torch
from torch import Tensor, nn

from avlearn.config.features import Stream
from avlearn.errors import UserError
from avlearn.extractors.backbone import Backbone, Pixels
from avlearn.extractors.checkpoints import read_state
from avlearn.media.grid import SNIPPETS, DecodedClip


class ReadConfig(Protocol):
    def __call__(self, *filenames: str) -> dict[str, Any]:
        """The first of these JSON files that a hub model has."""


class Extractor(ABC):
    """Turns a decoded clip into rows for a network, and the network's outputs into 10 snippets."""

    stream: ClassVar[Stream]
    # Part of the stored features' identity. Raise it when a change alters what the family computes.
    version: ClassVar[int] = 1
    # Whether the network may be given the last piece of a timeline padded to 10 s.
    takes_padding: ClassVar[bool] = True

    def __init__(self, backbone: Backbone) -> None:
        self.backbone = backbone

    @classmethod
    def describe(cls, model: str, read_config: ReadConfig) -> tuple[Pixels | None, dict[str, Any]]:
        """The model's preprocessing and architecture."""
        return None, {}

    @classmethod
    def corrections(cls, architecture: dict[str, Any]) -> list[str]:
        """What earlier releases did wrong with this model, oldest first. Each raises `version` for it alone."""
        return []

    @abstractmethod
    def build(self, state: dict[str, Tensor]) -> nn.Module:
        """The network holding these weights."""

    @abstractmethod
    def rows(self, clip: DecodedClip) -> Tensor:
        """The clip as network inputs of one fixed shape, stacked."""

    @abstractmethod
    def snippets(self, outputs: Tensor, clip: DecodedClip) -> Tensor:
        """[10, features] from the network's outputs for `rows(clip)`."""

    def steps(self, outputs: Tensor, clip: DecodedClip) -> Tensor:
        """The features at `backbone.rate` steps a snippet, for a timeline."""
        return self.snippets(outputs, clip)

    def network(self, weights: Path) -> nn.Module:
        try:
            return self.build(read_state(weights)).float().eval().requires_grad_(False)
        except (RuntimeError, KeyError) as error:
            raise UserError(
                f"{weights} is not a state dict of {self.backbone.choice.model}: {str(error)[:300]}"
            ) from None


class Normalized(nn.Module):
    """Takes uint8 [..., H, W, 3], so that transfers are small and the device does the arithmetic."""

    def __init__(self, network: nn.Module, pixels: Pixels) -> None:
        super().__init__()
        self.network = network
        self.mean = nn.Buffer(255 * torch.tensor(pixels.mean))
        self.std = nn.Buffer(255 * torch.tensor(pixels.std))

    def forward(self, frames: Tensor) -> Tensor:
        # Moving the axis leaves the memory channels-last.
        return self.network(((frames.float() - self.mean) / self.std).movedim(-1, 1))


class PictureExtractor(Extractor):
    def __init__(self, backbone: Backbone) -> None:
        super().__init__(backbone)
        assert backbone.pixels
        self.pixels = backbone.pixels
        self.slots = np.array(self.pixels.slots)

    def network(self, weights: Path) -> nn.Module:
        return Normalized(super().network(weights), self.pixels).eval()

    def _stack(self, clip: DecodedClip, slots: np.ndarray) -> Tensor:
        return torch.from_numpy(clip.frames[self.pixels.geometry].stack(slots.tolist()))


class ImageExtractor(PictureExtractor):
    """A row is a frame, and a snippet is its frames' mean. A frame that fills several slots runs once."""

    stream = "image"

    def rows(self, clip: DecodedClip) -> Tensor:
        _, first = np.unique(clip.frame_times[self.slots], return_index=True)
        return self._stack(clip, self.slots[first])

    def steps(self, outputs: Tensor, clip: DecodedClip) -> Tensor:
        _, row_of_slot = np.unique(clip.frame_times[self.slots], return_inverse=True)
        return outputs[torch.from_numpy(row_of_slot)]

    def snippets(self, outputs: Tensor, clip: DecodedClip) -> Tensor:
        return self.steps(outputs, clip).unflatten(0, (SNIPPETS, -1)).mean(1)


class VideoExtractor(PictureExtractor):
    """A row is a snippet's frames."""

    stream = "video"

    def rows(self, clip: DecodedClip) -> Tensor:
        return self._stack(clip, self.slots).unflatten(0, (SNIPPETS, -1))

    def snippets(self, outputs: Tensor, clip: DecodedClip) -> Tensor:
        return outputs


class LastHiddenState(nn.Module):
    def __init__(self, model: nn.Module) -> None:
        super().__init__()
        self.model = model

    def forward(self, inputs: Tensor) -> Tensor:
        return self.model(inputs).last_hidden_state


class SequenceSoundExtractor(Extractor):
    """A row is the clip's 10 s of sound; the network gives evenly spaced steps, averaged per snippet."""

    stream = "audio"

    def snippets(self, outputs: Tensor, clip: DecodedClip) -> Tensor:
        steps = max(1, round(outputs.shape[1] * clip.sound_samples / len(clip.sound)))
        return nn.functional.adaptive_avg_pool1d(outputs[0, :steps].T, SNIPPETS).T
