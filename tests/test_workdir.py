"""`avlearn init`, and the workflow as a module of another."""

import shlex
import subprocess
import sys

import numpy as np
import pytest
import yaml
from helpers import REPOSITORY, tree

from avlearn import cli


def snakemake(folder, *arguments):
    ran = subprocess.run([sys.executable, "-m", "snakemake", *arguments], cwd=folder, capture_output=True, text=True)
    assert ran.returncode == 0, ran.stderr[-4000:]
    return ran.stdout + ran.stderr


def test_init_writes_a_directory_whose_printed_command_is_valid(tmp_path, capsys):
    videos = tree(tmp_path / "my: 'clips' #1", *(f"{label}/{n}.mp4" for label in "abcd" for n in range(2)))
    arguments = ["init", str(tmp_path / "a dir"), "--videos", str(videos)]
    assert cli.main(arguments) == 0
    summary, (_, folder), (_, *command) = (shlex.split(line) for line in capsys.readouterr().out.splitlines())
    assert " ".join(summary).startswith("my_clips_1 has 8 clips in 4 classes")
    assert command == ["all", "models/my_clips_1_2phase/ridge", "--cores", "all"]
    assert yaml.safe_load((tmp_path / "a dir/config.yaml").read_text())["datasets"]["my_clips_1"]["root"] == str(videos)
    for targets in (command, []):
        assert "store/index/my_clips_1.json" in snakemake(folder, *targets, "--dry-run")
    assert cli.main(arguments) == 2
    assert "already has Snakefile" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--videos", "nowhere"], "does not exist"),
        (["--videos", "v", "--positive", "fihgt"], "did you mean 'fight'"),
        (["--videos", "v/fight"], "has no label"),
    ],
)
def test_init_writes_nothing_after_a_mistake(tmp_path, monkeypatch, capsys, options, message):
    monkeypatch.chdir(tree(tmp_path, "v/fight/1.mp4", "v/calm/1.mp4"))
    assert cli.main(["init", "work", *options]) == 2
    assert message in capsys.readouterr().err
    assert not (tmp_path / "work").exists()


def test_another_snakefile_uses_the_workflow_as_a_module(tmp_path):
    for number in range(8):
        (tmp_path / f"cnn/{number % 2}").mkdir(parents=True, exist_ok=True)
        np.save(tmp_path / f"cnn/{number % 2}/{number}.npy", np.array([number % 2, 1 - number % 2, number / 99]))
    settings = {"methods": ["ridge"], "datasets": {"mine": {"root": ".", "npy": {"image": "cnn"}}}}
    (tmp_path / "config.yaml").write_text(yaml.safe_dump({"other": 1, "avlearn": settings}))
    (tmp_path / "Snakefile").write_text((REPOSITORY / "docs/examples/Snakefile").read_text())
    snakemake(tmp_path, "--cores", "2")
    assert (tmp_path / "accuracy.txt").read_text() == "100.0"


def test_help_imports_nothing_heavy():
    check = "import sys, avlearn.cli; assert not {'numpy', 'pydantic', 'torch'} & set(sys.modules)"
    assert subprocess.run([sys.executable, "-c", check]).returncode == 0
