"""Choosing where to compute."""

from collections.abc import Iterator
from contextlib import contextmanager

import torch

from avlearn.errors import UserError


def choose_devices(setting: str = "auto") -> list[torch.device]:
    """Every visible GPU, or else the CPU."""
    if setting != "cpu" and torch.cuda.is_available():
        return [torch.device("cuda", number) for number in range(torch.cuda.device_count())]
    if setting == "cuda":
        raise UserError("The device is set to cuda, but torch sees no GPU. Set it to auto or cpu.")
    return [torch.device("cpu")]


def describe(devices: list[torch.device]) -> str:
    return ", ".join(f"{d} ({torch.cuda.get_device_name(d)})" if d.type == "cuda" else "cpu" for d in devices)


@contextmanager
def tensor_cores(device: torch.device) -> Iterator[None]:
    """On a GPU, multiply float32 matrices in TF32. Its rounding is far below the noise of training."""
    before = torch.backends.cuda.matmul.allow_tf32
    torch.backends.cuda.matmul.allow_tf32 = before or device.type == "cuda"
    try:
        yield
    finally:
        torch.backends.cuda.matmul.allow_tf32 = before
