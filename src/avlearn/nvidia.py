"""Why torch cannot use a machine's NVIDIA card, and what would cure that."""

import os
import shutil
import subprocess
from importlib.metadata import version
from pathlib import Path
from typing import NamedTuple

import torch

PCI_DEVICES = Path("/sys/bus/pci/devices")
NVIDIA, DISPLAY_CONTROLLER = "0x10de", "0x03"
NO_DEVICES = 6  # nvidia-smi's exit status where a scheduler hides every card


class Build(NamedTuple):
    """One of torch's builds for Linux, with the driver and the compute capabilities that it needs."""

    tag: str
    driver: int
    oldest: float
    newest: float
    last_releases: tuple[str, ...] = ()  # of PACKAGES, if later ones do not have this build


PACKAGES = ("torch", "torchvision", "torchaudio")
BUILDS = {  # by CUDA's version
    "13": Build("cu132", 580, 7.5, float("inf")),
    "12": Build("cu126", 525, 5.0, 9.0, ("2.14.1", "0.29.1", "2.11.1")),
}


def is_hidden() -> bool:
    """Whether the user has asked CUDA to see no card."""
    return os.environ.get("CUDA_VISIBLE_DEVICES", "0").strip() in ("", "-1", "NoDevFiles")


def is_granted() -> bool:
    """Whether a scheduler has set a GPU aside for this job."""
    is_job = any(name in os.environ for name in ("SLURM_JOB_ID", "PBS_JOBID", "LSB_JOBID", "SGE_TASK_ID"))
    names = ("SLURM_JOB_GPUS", "SLURM_STEP_GPUS", "CUDA_VISIBLE_DEVICES")
    return is_job and not is_hidden() and any(os.environ.get(name) for name in names)


def has_kernels(capability: tuple[int, int]) -> bool:
    """torch counts a card as available even if it was built with no code for it."""
    major, minor = capability
    built = [name.rstrip("af").split("_") for name in torch.cuda.get_arch_list()]
    return any(int(code) <= 10 * major + minor and (kind != "sm" or int(code) // 10 == major) for kind, code in built)


def _ask(fields: str) -> subprocess.CompletedProcess[str]:
    command = ["nvidia-smi", f"--query-gpu={fields}", "--format=csv,noheader"]
    try:
        return subprocess.run(command, capture_output=True, text=True, timeout=60)
    except subprocess.TimeoutExpired:
        return subprocess.CompletedProcess(command, 1, "no answer within a minute", "")


def _is_on_the_bus() -> bool:
    return any(
        (card / "vendor").read_text().startswith(NVIDIA) and (card / "class").read_text().startswith(DISPLAY_CONTROLLER)
        for card in PCI_DEVICES.glob("*")
    )


def diagnose() -> str | None:
    """For a machine on which torch has found no GPU to use. None if it has no NVIDIA card."""
    if not shutil.which("nvidia-smi"):
        advice = f"Install driver {BUILDS['13'].driver} or later or, in a container, start that with `--gpus all`."
        return (
            f"This machine has an NVIDIA card, but no driver for it is in sight. {advice}" if _is_on_the_bus() else None
        )
    answer = _ask("name,driver_version")
    if answer.returncode == NO_DEVICES or (answer.returncode and not _is_on_the_bus()):
        return None
    if answer.returncode:
        said = (answer.stdout + answer.stderr).strip().partition("\n")[0]
        return f"The NVIDIA driver does not work: nvidia-smi says '{said}'. Restart the machine, or install it again."
    cards = [line.rsplit(", ", 1) for line in answer.stdout.splitlines() if ", " in line]
    if not cards:
        return None
    # Drivers before 510 do not know this field.
    stated = _ask("compute_cap").stdout.partition("\n")[0].strip()
    card, driver = cards[0]
    return _explain(card, driver, float(stated) if stated.replace(".", "", 1).isdecimal() else None)


def _explain(card: str, driver: str, capability: float | None) -> str:
    installed, driver_number = BUILDS.get((torch.version.cuda or "").partition(".")[0]), int(driver.partition(".")[0])
    suited = [build for build in BUILDS.values() if capability is None or build.oldest <= capability <= build.newest]
    if not torch.version.cuda:
        cause = "this build of torch has no CUDA"
    elif installed and installed not in suited:
        cause = f"this build of torch has no code for its compute capability, {capability}"
    elif installed and driver_number < installed.driver:
        cause = f"its driver is {driver}, and this build of torch needs {installed.driver} or later"
    else:
        visible = os.environ.get("CUDA_VISIBLE_DEVICES")
        check = f"Check CUDA_VISIBLE_DEVICES, which is '{visible}'. " if visible else ""
        return f"torch cannot use the {card}. {check}`python -c 'import torch; torch.ones(1).cuda()'` shows why."
    if fitting := [build for build in suited if build.driver <= driver_number]:
        cure = f"Install a build that fits:\n  {_install_command(fitting[0])}"
    elif suited:
        cure = f"Update the driver to {suited[0].driver} or later"
        cure += "." if suited[0] == installed else f", and then run:\n  {_install_command(suited[0])}"
    else:
        cure = "No build of torch that avlearn works with supports this card."
    return f"torch cannot use the {card}: {cause}. {cure}"


def _install_command(build: Build) -> str:
    releases = build.last_releases or [version(name).partition("+")[0] for name in PACKAGES]
    pins = (f"{name}=={release}+{build.tag}" for name, release in zip(PACKAGES, releases, strict=True))
    return f"pip install {' '.join(pins)} --index-url https://download.pytorch.org/whl/{build.tag}"
