"""A new environment outside the checkout, from a wheel and from a git URL. `make test-install` runs this."""

import json
import os
import shutil
import subprocess
import sys

import pytest
from helpers import REPOSITORY

from avlearn import synthetic


@pytest.mark.install
@pytest.mark.parametrize("source", ["wheel", "git"])
def test_an_installed_copy_takes_videos_to_results_and_a_prediction(tmp_path, source):
    environment = {key: value for key, value in os.environ.items() if key != "PYTHONPATH"}

    def run(*command):
        ran = subprocess.run(command, cwd=tmp_path, env=environment, capture_output=True, text=True)
        assert ran.returncode == 0, ran.stderr[-4000:]
        return ran.stdout

    package = f"git+{REPOSITORY.as_uri()}"  # its last commit
    if source == "wheel":
        run(sys.executable, "-m", "pip", "wheel", "--no-deps", REPOSITORY)
        (package,) = tmp_path.glob("*.whl")
    run(sys.executable, "-m", "venv", "new")
    run("new/bin/pip", "install", "--no-compile", "--constraint", REPOSITORY / "envs/constraints.txt", package)
    for picture in ("stripes", "dots"):
        for number in range(4):
            synthetic.write_clip(tmp_path / f"videos/{picture}/{number}.mp4", picture, "hum", seconds=1)
    synthetic.write_clip(tmp_path / "unseen.mp4", "dots", "hum", seconds=1)

    advice = run("new/bin/avlearn", "init", "work", "--videos", "videos")
    run("bash", "-ec", advice.partition("\n")[2])
    assert json.loads((tmp_path / "work/results/videos_1phase.json").read_text())["methods"]["ridge"]["fia"] == 100
    assert (tmp_path / "work/results/report.html").exists()
    line = run("new/bin/avlearn", "predict", "work/models/videos_1phase/ridge", "unseen.mp4", "--json")
    assert json.loads(line)["label"] == "dots"
    shutil.rmtree(tmp_path / "new")  # 6 GB
