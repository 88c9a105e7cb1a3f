"""What decides that work is done again, and how the rules reach their jobs."""

import re
import shutil
import subprocess
import sys

import pytest
from helpers import REPOSITORY

from avlearn import extras
from avlearn.dag import code, runs
from avlearn.errors import UserError
from avlearn.methods.curves import curves


@pytest.fixture(scope="module")
def had():
    return runs._code("had")


def code_after(tmp_path, monkeypatch, file, old, new):
    package = shutil.copytree(code.PACKAGE, tmp_path / "avlearn", ignore=shutil.ignore_patterns("__pycache__"))
    text = (package / file).read_text()
    assert old in text
    (package / file).write_text(text.replace(old, new))
    monkeypatch.setattr(code, "PACKAGE", package)
    monkeypatch.setattr(runs, "code_digests", code.code_digests.__wrapped__)
    return runs._code.__wrapped__("had")


@pytest.mark.parametrize(
    ("file", "old", "new"),
    [
        ("methods/fitting.py", "The one training loop:", "The training loop:"),
        ("methods/neural.py", "The loss of an incremental phase.", "An increment's loss."),
        ("methods/loss_log.py", "The weights diverged", "It diverged"),
        ("methods/fitting.py", "def _batches(clips: int, size: int,", "def _batches(clips, size,"),
        ("methods/fitting.py", "import math\n", "import math\nimport os\n"),
        ("methods/phases.py", "over %d classes", "on %d classes"),
        ("methods/exemplars.py", "rows[slot] = row", "rows[slot] = 0"),  # which only `der` uses
        ("devices.py", "LONGEST_CPU_SECONDS = 3600", "LONGEST_CPU_SECONDS = 60"),
        ("progress.py", "delay=3", "delay=9"),
        ("jobs/train.py", "CPU_EPOCH_SECONDS = 0.005", "CPU_EPOCH_SECONDS = 1"),
    ],
)
def test_an_edit_that_cannot_change_a_result_does_not_count(had, tmp_path, monkeypatch, file, old, new):
    assert code_after(tmp_path, monkeypatch, file, old, new) == had


@pytest.mark.parametrize(
    ("file", "old", "new"),
    [
        ("methods/fitting.py", "descent.optimizer.step()", "pass"),
        ("methods/neural.py", "import cross_entropy, normalize", "import nll_loss as cross_entropy, normalize"),
        ("methods/exemplars.py", "total += features", "total -= features"),
        ("methods/exemplars.py", "\n\ndef herd", "\ntorch.manual_seed(1)\n\ndef herd"),
        ("models/classifier.py", "BLOCK_CLIPS = 512", "BLOCK_CLIPS = 512.0"),
        ("models/heads.py", "class ", "class  X: pass\nHEADS = {}\nclass "),
        ("devices.py", '_allowing("high")', '_allowing("medium")'),
        ("hashing.py", "[:15]", "[:14]"),
        ("units.py", "directed=False", "directed=True"),
    ],
)
def test_one_that_can_is_traced_to_its_file(had, tmp_path, monkeypatch, file, old, new):
    after = code_after(tmp_path, monkeypatch, file, old, new)
    assert [module for module in had if had[module] != after.get(module)] == [f"avlearn.{file[:-3].replace('/', '.')}"]


def test_each_job_is_named_by_a_rule_and_called_where_mypy_sees_it():
    rules, dag = (
        "".join(file.read_text() for file in REPOSITORY.glob(files)) for files in ("workflow/*/*", "src/*/dag/*.py")
    )
    jobs = {file.stem for file in code.PACKAGE.glob("jobs/[!_]*.py") if "\ndef main(" in file.read_text()}
    assert jobs == set(re.findall(r'run_job\("(\w+)"\)', rules)) == set(re.findall(r"jobs\.(\w+)\.main,", dag))


def test_jobs_that_run_no_network_start_without_torch():
    jobs = ", ".join(f"avlearn.jobs.{job}" for job in ("index", "plan", "decode", "extract", "features", "data_report"))
    assert (
        subprocess.run([sys.executable, "-c", f"import sys, {jobs}; assert 'torch' not in sys.modules"]).returncode == 0
    )


def test_what_needs_an_extra_names_it(tmp_path, monkeypatch):
    monkeypatch.setattr(extras, "find_spec", lambda module: None)
    with pytest.raises(UserError, match=re.escape("pip install 'avlearn[rar]'")):
        extras.require("rar")
    with curves(tmp_path / "curves") as record:
        record("loss", 1.0, 1)
    assert not list(tmp_path.iterdir())
    hidden = (
        "from avlearn import extras; extras.find_spec = lambda module: None; from snakemake.cli import main; main()"
    )
    command = [sys.executable, "-c", hidden, "-s", REPOSITORY / "Snakefile", "--workflow-profile", "slurm"]
    ran = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert (ran.returncode, ran.stderr.strip().endswith("pip install 'avlearn[slurm]'")) == (1, True), ran.stderr
