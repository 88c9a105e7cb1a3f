"""No live run loses its locks, no wait is silent or endless, and no store needs a lock."""

import errno
import fcntl
import json
import os
import random
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from avlearn import locks, watchdog
from avlearn.errors import UserError
from avlearn.files import read_json
from avlearn.store import batch as batch_module
from avlearn.store import invocation
from avlearn.store.arrays import check_whole
from avlearn.store.batch import BatchWriter
from avlearn.store.ledger import Ledger
from avlearn.store.reader import BatchReader

RUN = """
import pathlib, sys
from avlearn.store import invocation
with invocation.at_work(invocation.WORKFLOW):
    invocation.SNAKEMAKE_LOCKS.mkdir()
    for kind in ("input", "output"):
        (invocation.SNAKEMAKE_LOCKS / f"0.{kind}.lock").touch()
    print(flush=True)
    sys.stdin.read()
"""


def unsupported(*arguments):
    raise OSError(errno.ENOSYS, "Function not implemented")


FLOCKS = {"working": fcntl.flock, "doing nothing": lambda *arguments: None, "refused": unsupported}


@pytest.fixture
def run(tmp_path, monkeypatch):
    """A process that holds the directory as a start of Snakemake does."""
    monkeypatch.chdir(tmp_path)
    with subprocess.Popen([sys.executable, "-c", RUN], stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        process.stdout.readline()
        yield process


def rewrite_record(age=0, **changes):
    (file,) = invocation.RECORDS.iterdir()
    written = file.stat().st_mtime - age
    file.write_text(json.dumps(read_json(file) | changes))
    os.utime(file, (written - 0.01,) * 2)


def locks_after_a_start():
    with invocation.at_work(invocation.WORKFLOW):
        return sorted(lock.name for lock in invocation.SNAKEMAKE_LOCKS.iterdir())


@pytest.mark.parametrize("flock", FLOCKS)
def test_a_live_runs_locks_stay_and_a_killed_ones_go(run, monkeypatch, flock):
    monkeypatch.setattr(fcntl, "flock", FLOCKS[flock])
    assert len(locks_after_a_start()) == 2
    with pytest.raises(UserError, match=f"in use by the workflow .process {run.pid} "), invocation.at_work("clean"):
        pass
    for kind in ("input", "output"):  # of another workflow, which keeps no record
        (invocation.SNAKEMAKE_LOCKS / f"1.{kind}.lock").touch()
    run.kill()
    os.waitid(os.P_PID, run.pid, os.WEXITED | os.WNOWAIT)  # so that it is still listed, as a zombie
    assert locks_after_a_start() == ["1.input.lock", "1.output.lock"]


@pytest.mark.parametrize(
    ("record", "flock", "kept"),
    [
        ({"kernel": "other", "host": "login2"}, "working", 2),
        ({"kernel": "other", "host": "login2", "age": 1e9}, "working", 2),
        ({"kernel": "other"}, "working", 2),  # a namesake, as this machine has not been restarted since
        ({"kernel": "other", "age": 1e9}, "working", 0),
        ({"machine": "container", "host": "container"}, "working", 0),
        ({"machine": "container", "host": "container"}, "doing nothing", 2),
    ],
)
def test_locks_from_elsewhere_go_only_if_their_run_is_sure_to_be_dead(run, monkeypatch, record, flock, kept):
    run.kill()
    run.wait()
    rewrite_record(**record)
    monkeypatch.setattr(fcntl, "flock", FLOCKS[flock])
    assert len(locks_after_a_start()) == kept


def test_a_live_run_in_another_container_keeps_its_locks(run):
    rewrite_record(machine="container", pid=2**22 + 1)
    assert len(locks_after_a_start()) == 2


def test_a_wait_is_announced_and_lasts_only_while_the_holder_makes_progress(tmp_path, monkeypatch):
    monkeypatch.setenv("AVLEARN_STALL_MINUTES", str(0.4 / 60))
    monkeypatch.setattr(locks.log, "warning", lambda *words: said.append(words[0] % words[1:]))
    said, lock, done = [], tmp_path / "lock", threading.Event()
    with locks.holding("", lock), open(os.devnull, "wb") as pipe:  # noqa: PTH123
        threading.Thread(target=watchdog._report, args=[pipe.fileno(), 0.05, done]).start()
        threading.Timer(1.2, done.set).start()
        started = time.monotonic()
        with pytest.raises(UserError, match="is busy, and has made no progress"), locks.holding("busy", lock):
            pass
    assert time.monotonic() - started > 1.2
    assert said == ["Waiting for another job, which is busy."]


@pytest.mark.parametrize("seed", range(4))
def test_twins_that_fill_one_batch_and_are_killed_at_random_leave_it_whole(tmp_path, monkeypatch, seed):
    monkeypatch.setattr(batch_module, "FLUSH_SECONDS", 0)
    clips = [str(number) for number in range(8)]
    (batch,) = Ledger(tmp_path, "features").cover(clips, ["p", "t"], 100)

    def job(number):
        pick = random.Random(10 * seed + number)

        def records(first):
            for row in range(first, len(clips)):
                time.sleep(pick.random() / 50)
                if pick.random() < 0.2:
                    raise KeyboardInterrupt
                yield {"seconds": row + 1.0, "p": np.full(3, row, "f2"), "t": np.full((row + 1, 2), row, "f2")}

        while not batch.data.exists():
            try:
                writer = BatchWriter(batch.data, clips, ["t"])
                writer.write(records(writer.written))
            except KeyboardInterrupt:
                continue

    with ThreadPoolExecutor(3) as pool:
        list(pool.map(job, range(3)))
    check_whole(batch.data)
    reader = BatchReader([batch])
    assert reader.read(clips, "p")[:, 0].tolist() == (reader.read(clips, "seconds") - 1).tolist() == list(range(8))
    assert [steps[:, 0].tolist() for steps in reader.read_timelines(clips, "t")] == [[n] * (n + 1) for n in range(8)]
