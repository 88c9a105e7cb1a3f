"""Choosing where to compute, and with which kernels."""

from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from functools import cache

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
def _allowing(precision: str) -> Iterator[None]:
    before = torch.get_float32_matmul_precision()
    torch.set_float32_matmul_precision(precision)
    try:
        yield
    finally:
        torch.set_float32_matmul_precision(before)


def tensor_cores(device: torch.device) -> AbstractContextManager[None]:
    """On a GPU, multiply float32 matrices in TF32. Its rounding is far below the noise of training."""
    return _allowing("high") if device.type == "cuda" else nullcontext()


@cache
def _onednn_keeps_float32() -> bool:
    fine = torch.full((256, 256), 1 + 2**-20)
    with _allowing("medium"):
        return torch.equal(fine @ torch.eye(256), fine)


def onednn_products(device: torch.device) -> AbstractContextManager[None]:
    """On a CPU, multiply float32 matrices with oneDNN, which on AMD's AVX-512 cores is twice as fast as MKL.

    torch only takes that path where rounding to bfloat16 is allowed. A CPU that would do so keeps to MKL.
    """
    return _allowing("medium") if device.type == "cpu" and _onednn_keeps_float32() else nullcontext()
