"""Giving each job on a workstation a GPU of its own. Imports no torch, which reads its devices once."""

import logging
import os
import shutil
import subprocess
from collections.abc import Iterator
from contextlib import contextmanager

from avlearn.locks import holding
from avlearn.store import paths

log = logging.getLogger(__name__)

SHARED = "AVLEARN_SHARED_GPUS"


def local_gpus() -> list[str]:
    """As `CUDA_VISIBLE_DEVICES` names them."""
    if (visible := os.environ.get("CUDA_VISIBLE_DEVICES")) is not None:
        return [name for name in visible.split(",") if name and not name.startswith("-")]
    if not shutil.which("nvidia-smi"):
        return []
    listed = subprocess.run(["nvidia-smi", "-L"], capture_output=True, text=True).stdout
    return [str(number) for number, _ in enumerate(line for line in listed.splitlines() if line.startswith("GPU "))]


def share(gpus: list[str]) -> None:
    """Have the jobs started from now on divide these among them."""
    os.environ[SHARED] = ",".join(gpus)


@contextmanager
def own_gpu(wanted: bool) -> Iterator[None]:
    """Wait for a shared GPU that no job holds, and hide the others."""
    if not (wanted and os.environ.get(SHARED)):
        yield
        return
    names = {paths.lock(f"gpu-{name.replace('/', '_')}"): name for name in os.environ[SHARED].split(",")}
    with holding("using the GPU", *names) as lock:
        log.debug("holding GPU %s", names[lock])
        os.environ["CUDA_VISIBLE_DEVICES"] = names[lock]
        yield
