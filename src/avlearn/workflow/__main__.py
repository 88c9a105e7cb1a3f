"""`python -m avlearn.workflow JOB --threads N --log FILE`: what every rule runs.

JOB is JSON that names a function of this package and its arguments.
"""

import argparse
import json
import logging
import sys
from importlib import import_module
from pathlib import Path

from avlearn.errors import UserError

log = logging.getLogger("avlearn")


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("job", type=json.loads)
    parser.add_argument("--threads", type=int, default=1)
    parser.add_argument("--log", type=Path, required=True)
    arguments = parser.parse_args()

    to_file, to_terminal = logging.FileHandler(arguments.log, "w", "utf-8"), logging.StreamHandler()
    to_file.setFormatter(logging.Formatter("%(levelname)s %(message)s"))
    to_terminal.setLevel(logging.INFO)
    log.handlers, log.propagate = [to_file, to_terminal], False
    log.setLevel(logging.DEBUG)

    job = arguments.job
    # Snakemake reruns a job for reasons that do not touch its content-addressed result.
    if job.get("unless") and Path(job["unless"]).exists():
        return 0
    module, _, function = job["call"].partition(".")
    try:
        getattr(import_module(f"avlearn.workflow.{module}"), function)(**job["arguments"], threads=arguments.threads)
    except (UserError, OSError) as error:
        log.debug("where it was raised:", exc_info=True)
        log.error("%s", error)
        return 1
    except Exception:
        log.exception("%s failed", job["call"])
        return 1
    return 0


if __name__ == "__main__":
    sys.exit(main())
