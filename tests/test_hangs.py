"""Nothing waits for ever: a process's first inference, and the watch on a job's progress."""

import os
import signal
import subprocess
import sys
import time

import pytest

FIRST_INFERENCE = """
import sys, threading, torch
from concurrent.futures import ThreadPoolExecutor
from avlearn.extractors.cpu import CpuRunner

class InStep(ThreadPoolExecutor):
    def map(self, function, rows):
        gate = threading.Barrier(len(rows))
        return super().map(lambda row: (gate.wait(), function(row))[1], rows)

sys.setswitchinterval(1e-6)
assert CpuRunner("first", torch.nn.ReLU, InStep(8), 8)(-torch.ones(8, 4), "float32").sum() == 0
"""


def test_threads_that_make_the_first_inference_together_all_finish():
    # Only the first start converts the network, which makes an inference on one thread along the way.
    for _ in range(4):
        subprocess.run([sys.executable, "-c", FIRST_INFERENCE], check=True, timeout=60)


JOB = """
import ctypes, sys, threading, time
from avlearn import watchdog
from avlearn.jobs import runner

def compute(seconds):
    end = time.monotonic() + seconds
    while time.monotonic() < end:
        pass

def deadlock():
    threading.Event().wait()

def holding_the_interpreter():
    mutex = ctypes.create_string_buffer(64)
    for _ in range(2):
        ctypes.PyDLL(None).pthread_mutex_lock(mutex)

def spinning_in_a_step():
    for _ in watchdog.steps(range(2)):
        compute(600)

def healthy():
    print(flush=True)
    for _ in watchdog.steps(range(25)):
        time.sleep(0.1)
    with watchdog.waiting():
        time.sleep(2.5)
    compute(2.5)

watchdog.WORK_SECONDS = 0.05
runner.run = lambda name, job, threads: globals()[name]()
sys.exit(runner.run_command(sys.argv[1:]))
"""


def start(call, log):
    command = [sys.executable, "-c", JOB, call, "{}", "--log", log]
    environment = os.environ | {"AVLEARN_STALL_MINUTES": str(1.5 / 60)}
    return subprocess.Popen(command, env=environment, stdout=subprocess.PIPE, start_new_session=True)


@pytest.mark.parametrize("call", ["deadlock", "holding_the_interpreter", "spinning_in_a_step"])
def test_a_stalled_job_fails_with_its_stacks_in_its_log(call, tmp_path):
    with start(call, tmp_path / "job.log") as job:
        assert job.wait() != 0
    log = (tmp_path / "job.log").read_text()
    assert log.startswith("ERROR A job made no progress for 0.025 minutes")
    assert f" in {call}\n" in log
    assert (tmp_path / "job.stalled").read_text() == log


def test_a_job_that_steps_waits_computes_or_is_suspended_is_left_alone(tmp_path):
    with start("healthy", tmp_path / "job.log") as job:
        job.stdout.readline()
        os.killpg(job.pid, signal.SIGSTOP)
        time.sleep(2)
        os.killpg(job.pid, signal.SIGCONT)
        assert job.wait() == 0
    assert not (tmp_path / "job.log").read_text()


SIGNAL_STACK = """
import ctypes, gc
from avlearn.extractors.cpu import CpuRunner

def signal_stack():
    stack = (ctypes.c_size_t * 3)()
    ctypes.CDLL(None).sigaltstack(None, stack)
    return stack[0]

runners = [CpuRunner("first", None, None, 1)]
in_use = signal_stack()
runners += [CpuRunner(name, None, None, 1) for name in ("second", "third")]
while runners:
    assert signal_stack() == in_use
    del runners[0]
    gc.collect()
assert signal_stack() == in_use
"""


def test_networks_that_come_and_go_leave_no_freed_stack_for_signals():
    subprocess.run([sys.executable, "-c", SIGNAL_STACK], check=True)
