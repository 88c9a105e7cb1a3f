"""`python -m avlearn.workflow JOB --threads N --log FILE`: what every rule runs.

JOB is JSON that names a function of this package and its arguments.
"""

import argparse
import json
import logging
import sys
from importlib import import_module
from pathlib import Path
from typing import Any

from filelock import FileLock

from avlearn import watchdog
from avlearn.errors import DamagedStore, UserError
from avlearn.hashing import digest
from avlearn.startup import lasting_imports
from avlearn.workflow.gpus import own_gpu
from avlearn.workflow.invocation import STATE

log = logging.getLogger("avlearn")


def run(job: dict[str, Any], threads: int) -> None:
    # A job can outlive a killed Snakemake, and meet its twin from the next start.
    with watchdog.holding(FileLock(STATE / "locks" / digest(job.get("unless") or job))):
        if job.get("unless") and Path(job["unless"]).exists():
            return
        module, _, function = job["call"].partition(".")
        with own_gpu(job["arguments"].get("device", "cpu") != "cpu"):
            with lasting_imports():
                call = getattr(import_module(f"avlearn.workflow.{module}"), function)
            call(**job["arguments"], threads=threads)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("job", type=json.loads)
    parser.add_argument("--threads", type=int, default=1)
    parser.add_argument("--log", type=Path, required=True)
    arguments = parser.parse_args()

    arguments.log.write_bytes(b"")
    to_file, to_terminal = logging.FileHandler(arguments.log, "a", "utf-8"), logging.StreamHandler()
    to_file.setFormatter(logging.Formatter("%(levelname)s %(message)s"))
    to_terminal.setLevel(logging.INFO)
    log.handlers, log.propagate = [to_file, to_terminal], False
    log.setLevel(logging.DEBUG)

    try:
        with watchdog.watched(arguments.log):
            run(arguments.job, arguments.threads)
    except DamagedStore as error:
        error.set_aside()
        log.error("%s Run the same command to make it again.", error)
    except (UserError, OSError) as error:
        log.debug("where it was raised:", exc_info=True)
        log.error("%s", error)
    except Exception:
        log.exception("%s failed", arguments.job["call"])
    else:
        return 0
    return 1


if __name__ == "__main__":
    sys.exit(main())
