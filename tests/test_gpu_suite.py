import re
import subprocess
import sys

import psutil
from gpu_suite import Step, run_all
from helpers import REPOSITORY

from avlearn import synthetic


def test_the_steps_go_on_past_a_failure_and_a_hang(tmp_path):
    scripts = {
        "fails": "print('rate 1'); raise ValueError('no good')",
        "hangs": "import subprocess as s; child = s.Popen(['sleep', '600']); print('rate', child.pid); child.wait()",
        "works": "print('noise'); print('rate  3')",
    }
    for name, script in scripts.items():
        (tmp_path / name).write_text(script)
    rows = run_all([Step(name, 1, str(tmp_path / name), "^rate.*") for name in scripts], 4, tmp_path / "logs")
    assert [row[1] for row in rows] == ["failed (1)", "out of time", "done"]
    assert (rows[0][3], rows[2][3]) == ("rate 1\nValueError: no good", "rate 3")
    child = int(rows[1][3].split()[1])
    assert not psutil.pid_exists(child) or psutil.Process(child).status() == psutil.STATUS_ZOMBIE


def test_the_feeding_benchmark_reaches_its_figures(tmp_path):
    synthetic.write_clip(tmp_path / "clip.mp4", "dots", "hum", seconds=0.5)
    command = [sys.executable, REPOSITORY / "benchmarks/feeding.py", tmp_path / "clip.mp4", "--rounds", "1"]
    assert re.search(r"Core time: \d+\.\d ms a clip", subprocess.check_output(command, text=True))
