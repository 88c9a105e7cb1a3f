"""Running one job, with its lock, its log and its watchdog."""

import argparse
import inspect
import json
import logging
from importlib import import_module
from pathlib import Path
from typing import Any

from pydantic import validate_call

from avlearn import watchdog
from avlearn.errors import DamagedStore, UserError
from avlearn.hashing import digest
from avlearn.jobs.gpus import own_gpu
from avlearn.jobs.reporting import reporting
from avlearn.locks import holding
from avlearn.startup import lasting_objects
from avlearn.store import paths

log = logging.getLogger("avlearn")


def run(name: str, job: dict[str, Any], threads: int) -> None:
    arguments, named, made = job["arguments"], job["named"], job.get("unless")
    # A job can outlive a killed Snakemake, and meet its twin from the next start.
    with holding("doing the same work", paths.lock(digest(made or [name, arguments, named]))):
        if made and Path(made).exists():
            return
        with own_gpu(named.get("device", "cpu") != "cpu"):
            with lasting_objects():
                entry = import_module(f"avlearn.jobs.{name}").main
            cores = {"threads": threads} if "threads" in inspect.signature(entry).parameters else {}
            validate_call(entry)(*arguments, **named, **cores)


def run_command(command: list[str]) -> int:
    parser = argparse.ArgumentParser(prog="python -m avlearn.jobs")
    parser.add_argument("name")
    parser.add_argument("job", type=json.loads)
    parser.add_argument("--threads", type=int, default=1)
    parser.add_argument("--log", type=Path, required=True)
    arguments = parser.parse_args(command)

    with reporting(arguments.name, arguments.log):
        try:
            with watchdog.watched(arguments.log):
                run(arguments.name, arguments.job, arguments.threads)
        except DamagedStore as error:
            error.set_aside()
            log.error("%s Run the same command to make it again.", error)
        except (UserError, OSError) as error:
            log.debug("where it was raised:", exc_info=True)
            log.error("%s", error)
        except KeyboardInterrupt:
            log.error("The run was interrupted. The same command goes on from what it saved.")
        except Exception:
            log.exception("The job %s failed.", arguments.name)
        else:
            return 0
    return 1
