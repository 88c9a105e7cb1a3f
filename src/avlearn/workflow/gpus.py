"""Giving each job on a workstation a GPU of its own. Imports no torch, which reads its devices once."""

import logging
import os
import shutil
import subprocess
import time
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import cycle

from filelock import FileLock, Timeout

from avlearn import watchdog
from avlearn.workflow.invocation import STATE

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
    for name in cycle(os.environ[SHARED].split(",")):
        try:
            held = FileLock(STATE / "locks" / f"gpu-{name.replace('/', '_')}").acquire(blocking=False)
        except Timeout:
            with watchdog.waiting():
                time.sleep(0.05)
            continue
        with held:
            log.debug("holding GPU %s", name)
            os.environ["CUDA_VISIBLE_DEVICES"] = name
            yield
        return
