"""Choosing where to compute, and with which kernels."""

import logging
import warnings
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from functools import cache

import torch

from avlearn import nvidia
from avlearn.errors import UserError
from avlearn.phrases import in_words

log = logging.getLogger(__name__)

LONGEST_CPU_SECONDS = 3600
INSISTING = (
    "To use the CPU all the same, set `compute: {device: cpu}` in config.yaml, or give a command `--device cpu`."
)


def _usable_gpus() -> list[torch.device]:
    with warnings.catch_warnings(action="ignore"):  # `nvidia.diagnose` says it better
        numbers = range(torch.cuda.device_count() if torch.cuda.is_available() else 0)
        return [
            torch.device("cuda", number)
            for number in numbers
            if torch.version.hip or nvidia.has_kernels(torch.cuda.get_device_capability(number))
        ]


@cache
def _passed_over() -> str | None:
    """A message that says why a GPU in this machine goes unused, and how to mend that."""
    return None if nvidia.is_hidden() or _usable_gpus() else nvidia.diagnose()


@cache
def _warn_once(message: str) -> None:
    log.warning("%s", message)


def choose_devices(setting: str = "auto") -> list[torch.device]:
    """Every visible GPU that torch can use, or else the CPU."""
    if setting == "cpu":
        return [torch.device("cpu")]
    if gpus := _usable_gpus():
        if unfit := torch.cuda.device_count() - len(gpus):
            _warn_once(f"Leaving out {unfit} of the GPUs, as this build of torch has no code for that model.")
        return gpus
    cause = _passed_over()
    if setting == "cuda":
        raise UserError(cause or "The device is set to cuda, but torch sees no GPU. Set it to auto or cpu.")
    if cause and nvidia.is_granted():
        raise UserError(f"{cause}\nThis job was granted a GPU, so it stops here. {INSISTING}")
    if cause or nvidia.is_granted():
        _warn_once(f"{cause or 'This job was granted a GPU, but the machine shows none.'}\nGoing on with the CPU.")
    return [torch.device("cpu")]


def check_cpu_time(setting: str, seconds: float) -> None:
    """Stop work that would take long only because a card cannot be used."""
    if setting == "auto" and seconds > LONGEST_CPU_SECONDS and (cause := _passed_over()):
        raise UserError(f"{cause}\nOn the CPU this work would take {in_words(seconds)}, so it stops here. {INSISTING}")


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


def keep_to_one_thread() -> int:
    """For the calling thread, and those that have not used torch yet. Returns the count that it had.

    After each operation, torch's further threads spin for a while, on cores that decoding and the networks need.
    """
    before = torch.get_num_threads()  # asking first keeps a later change by another thread from reaching this one
    torch.set_num_threads(1)
    return before


@contextmanager
def on_one_thread() -> Iterator[None]:
    before = keep_to_one_thread()
    try:
        yield
    finally:
        torch.set_num_threads(before)
