"""`python -m avlearn.jobs NAME JOB --threads N --log FILE` calls `main` in this package's file NAME.

JOB is JSON with its arguments, which are converted to the types that `main` declares. One that takes `threads`
is given its cores, and one that takes `device` may be given a GPU.
"""

import sys

from avlearn.jobs import warm_start

if __name__ == "__main__":
    if (status := warm_start.run(sys.argv[1:])) is None:
        from avlearn.jobs.runner import run_command

        status = run_command(sys.argv[1:])
    sys.exit(status)
