"""The usual way to get the `paper` preset's features: ffmpeg to JPEG and WAV, PIL, and eager float32.

It shares no code with avlearn, so it also serves as the tests' oracle.
"""

import subprocess
import tempfile
from pathlib import Path

import av
import cv2
import numpy as np
import soundfile
import torch
import torchvision
from PIL import Image
from torchvggish import torchvggish, vggish_input
from torchvision.models import ResNet152_Weights
from torchvision.models.video import R2Plus1D_18_Weights
from torchvision.transforms.functional import pil_to_tensor


def load_networks(features: dict[str, dict[str, str]], device: str = "cpu") -> dict[str, torch.nn.Module]:
    networks = {
        "vggish": torchvggish.VGG(torchvggish.make_layers(), postprocess=False),
        "resnet152": torchvision.models.resnet152(),
        "r2plus1d_18": torchvision.models.video.r2plus1d_18(),
    }
    for entry in features.values():
        networks[entry["model"]].load_state_dict(torch.load(entry["weights"], weights_only=True))
    networks["vggish"].embeddings[-1] = torch.nn.Identity()  # the port's last ReLU, which TensorFlow's lacks
    networks["resnet152"].fc = networks["r2plus1d_18"].fc = torch.nn.Identity()
    return {name: network.eval().to(device) for name, network in networks.items()}


def through_files(video: Path, threads: int) -> tuple[list[Image.Image], np.ndarray]:
    import imageio_ffmpeg

    with tempfile.TemporaryDirectory() as folder:
        ffmpeg = [imageio_ffmpeg.get_ffmpeg_exe(), "-v", "error", "-threads", str(threads), "-i", video]
        pictures = ["-vf", "fps=8", "-q:v", "2", f"{folder}/%05d.jpg"]
        subprocess.run([*ffmpeg, *pictures, "-ac", "1", "-ar", "16000", f"{folder}/sound.wav"], check=True)
        files = sorted(Path(folder).glob("*.jpg"))
        images = [Image.open(files[int((slot + 0.5) * len(files) / 80)]).convert("RGB") for slot in range(80)]
        return images, soundfile.read(f"{folder}/sound.wav")[0]


def through_opencv(video: Path, threads: int) -> tuple[list[Image.Image], np.ndarray]:
    """For a host without the ffmpeg program. OpenCV reads no sound, so PyAV does."""
    capture, images, grabbed = cv2.VideoCapture(str(video), cv2.CAP_FFMPEG, [cv2.CAP_PROP_N_THREADS, threads]), [], 0
    for slot in range(80):
        while grabbed <= (slot + 0.5) * capture.get(cv2.CAP_PROP_FRAME_COUNT) / 80:
            capture.grab()
            grabbed += 1
        images.append(Image.fromarray(cv2.cvtColor(capture.retrieve()[1], cv2.COLOR_BGR2RGB)))
    with av.open(str(video)) as container:
        resampler = av.AudioResampler("s16", "mono", 16000)
        parts = [part.to_ndarray()[0] for frame in container.decode(audio=0) for part in resampler.resample(frame)]
    return images, np.concatenate(parts) / 32768


DECODERS = {"ffmpeg": through_files, "opencv": through_opencv}


def read_inputs(video: Path, threads: int, decoder: str = "ffmpeg") -> dict[str, torch.Tensor]:
    """Each network's inputs for a clip of about 10 s that has sound."""
    (images, sound), rate = DECODERS[decoder](video, threads), 16000
    seconds = np.pad(sound, (0, 10 * rate))[: 10 * rate].reshape(10, rate)[:, 200:]
    stacks = torch.stack([pil_to_tensor(image) for image in images]).unflatten(0, (10, 8))
    return {
        "vggish": torch.cat([vggish_input.waveform_to_examples(second, rate) for second in seconds]).detach(),
        "resnet152": torch.stack(list(map(ResNet152_Weights.IMAGENET1K_V1.transforms(), images))),
        "r2plus1d_18": R2Plus1D_18_Weights.KINETICS400_V1.transforms()(stacks),
    }


@torch.inference_mode()
def run(network: torch.nn.Module, inputs: torch.Tensor, batch_size: int) -> torch.Tensor:
    device = next(network.parameters()).device
    return torch.cat([network(batch.to(device, non_blocking=True)) for batch in inputs.split(batch_size)]).cpu()


def extract(networks: dict, inputs: dict[str, torch.Tensor], batch_sizes: dict[str, int]) -> dict[str, torch.Tensor]:
    """[10, features] for each network."""
    return {
        name: run(network, inputs[name], batch_sizes[name]).unflatten(0, (10, -1)).mean(1)
        for name, network in networks.items()
    }
