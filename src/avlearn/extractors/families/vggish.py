"""VGGish (Hershey et al. 2017), reading the checkpoint format of its PyTorch port."""

from functools import cache

import torch
import torchaudio
from torch import Tensor, nn

from avlearn.extractors.families.base import Extractor
from avlearn.media.grid import SAMPLE_RATE, SNIPPETS, DecodedClip

WINDOW, HOP, FFT = 400, 160, 512
PATCH_FRAMES, BANDS = 96, 64
PATCH_SAMPLES = (PATCH_FRAMES - 1) * HOP + WINDOW


@cache
def _mel_filters() -> Tensor:
    """[257, 64] triangles that are linear in mel; torchaudio's are linear in hertz."""

    def mel(hertz: Tensor) -> Tensor:
        return 1127 * torch.log1p(hertz.double() / 700)

    bins = mel(torch.linspace(0, SAMPLE_RATE / 2, FFT // 2 + 1))
    lowest, highest = mel(torch.tensor([125, 7500]))
    edges = torch.linspace(lowest, highest, BANDS + 2, dtype=torch.float64)
    return (1 - (bins[:, None] - edges[1:-1]).abs() / (edges[1] - edges[0])).clamp(min=0).float()


def log_mel(sound: Tensor) -> Tensor:
    """[..., samples] at 16 kHz to [..., frames, 64]."""
    spectrum = torchaudio.functional.spectrogram(
        sound,
        pad=(FFT - WINDOW) // 2,  # torch centres the window in the FFT frame, and VGGish starts it at sample 0
        window=torch.hann_window(WINDOW),
        n_fft=FFT,
        hop_length=HOP,
        win_length=WINDOW,
        power=None,
        normalized=False,
        center=False,
    )
    magnitude = (spectrum.real.square() + spectrum.imag.square()).sqrt()  # `abs` takes as long as the transform
    return torch.log(magnitude.mT @ _mel_filters() + 0.01)


class VGGishNetwork(nn.Module):
    """[N, patches, 96, 64] to [N, patches, 128]: as in TensorFlow, with no last ReLU, PCA or quantisation."""

    def __init__(self) -> None:
        super().__init__()
        layers: list[nn.Module] = []
        channels = 1
        for block in ([64], [128], [256, 256], [512, 512]):
            for width in block:
                layers += [nn.Conv2d(channels, width, 3, padding=1), nn.ReLU()]
                channels = width
            layers.append(nn.MaxPool2d(2))
        self.features = nn.Sequential(*layers)
        self.embeddings = nn.Sequential(
            nn.Linear(6 * 4 * 512, 4096), nn.ReLU(), nn.Linear(4096, 4096), nn.ReLU(), nn.Linear(4096, 128)
        )

    def forward(self, patches: Tensor) -> Tensor:
        maps = self.features(patches.reshape(-1, 1, PATCH_FRAMES, BANDS))
        return self.embeddings(maps.permute(0, 2, 3, 1).flatten(1)).reshape(-1, patches.shape[1], 128)


class VGGish(Extractor):
    """A row is the clip's ten patches, each centred on its snippet but kept inside the clip."""

    stream = "audio"

    def build(self, state: dict[str, Tensor]) -> nn.Module:
        with torch.device("meta"):
            network = VGGishNetwork()
        network.load_state_dict(state, assign=True)
        return network

    def rows(self, clip: DecodedClip) -> Tensor:
        centres = (2 * torch.arange(SNIPPETS) + 1) * clip.sound_samples // (2 * SNIPPETS)
        starts = (centres - PATCH_SAMPLES // 2).clamp(0, max(0, clip.sound_samples - PATCH_SAMPLES))
        return log_mel(torch.from_numpy(clip.sound).unfold(0, PATCH_SAMPLES, 1)[starts])[None]

    def snippets(self, outputs: Tensor, clip: DecodedClip) -> Tensor:
        return outputs[0]
