"""The README's and the docs' links, examples and commands."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
import yaml
from helpers import REPOSITORY, TINY

from avlearn import cli, synthetic

PAGES = [REPOSITORY / "README.md", REPOSITORY / "CHANGELOG.md", *sorted(REPOSITORY.glob("docs/*.md"))]
# Commands that need what this file does not set up, and what runs them.
ELSEWHERE = {
    r"^make ": "Makefile",
    r"^(python )?benchmarks/": "Makefile",
    r"^source |pip install": "tests/test_install.py",
    r"--workflow-profile slurm": "tests/test_cluster.py",
    r"download_": "tests/test_downloads.py",
    r"avk100": "tests/test_avk100.py",
    r"studies|kin20": "tests/test_studies.py",
    r"^tensorboard |path/to/Snakefile": "tests/test_workflow.py",
}


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", page.read_text(), re.S)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere_and_make_targets_exist(page):
    text, makefile = page.read_text(), (REPOSITORY / "Makefile").read_text()
    for file, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", text):
        target = page.parent / file if file else page
        headings = re.findall(r"(?m)^#+ (.*)", target.read_text()) if anchor else []
        assert target.exists()
        assert not anchor or anchor in [
            re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings
        ]
    for target in re.findall(r"(?m)(?:`|^)make ([\w-]+)", text):
        assert re.search(rf"(?m)^[\w -]*\b{target}\b[\w -]*:", makefile)


def test_the_rule_graph_has_every_rule_and_the_module_example_is_the_tested_one():
    sources = "".join(path.read_text() for path in [REPOSITORY / "Snakefile", *REPOSITORY.glob("workflow/rules/*.smk")])
    rules = set(re.findall(r"(?m)^(?:rule|checkpoint|use rule \w+ as) (\w+)", sources))
    assert rules <= set(re.findall(r"\w+", blocks(REPOSITORY / "docs/architecture.md", "")[0]))
    assert (REPOSITORY / "docs/examples/Snakefile").read_text() in blocks(REPOSITORY / "docs/extending.md", "python")


@pytest.mark.slow
def test_the_commands_run(tmp_path):
    classes = {"videos": ["archery", "fight", *"abcde"], "new_classes": ["f"], "next_month": ["g"]}
    folders = [tmp_path / folder / label for folder, labels in classes.items() for label in labels]
    for folder, picture in zip(folders, synthetic.PICTURES, strict=False):
        for number in range(3):
            synthetic.write_clip(folder / f"{number}.mp4", picture, "hum", seconds=0.5)
    for name in ("clip.mp4", "more_clips/1.mp4"):
        synthetic.write_clip(tmp_path / name, "dots", "hum", seconds=3)
    assert cli.main(["init", str(tmp_path)]) == 0
    datasets = {"mine": {"root": "videos"}, "cameras": {"root": "videos", "positive": "fight"}}
    (tmp_path / "config.yaml").write_text(
        yaml.safe_dump({"methods": ["had", "ridge"], "training": TINY, "datasets": datasets})
    )
    environment = os.environ | {"PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"}

    for block in (block for page in PAGES for block in blocks(page, "sh")):
        shutil.rmtree(tmp_path / "work", ignore_errors=True)
        lines = [line for line in block.splitlines() if not any(re.search(pattern, line) for pattern in ELSEWHERE)]
        ran = subprocess.run(
            ["bash", "-exc", "\n".join(lines)], cwd=tmp_path, env=environment, capture_output=True, text=True
        )
        assert ran.returncode == 0, ran.stderr[-4000:]
    for block in (
        block for page in ("stores.md", "models.md") for block in blocks(REPOSITORY / "docs" / page, "python")[:1]
    ):
        (tmp_path / "actions.model").unlink(missing_ok=True)
        assert subprocess.run([sys.executable, "-c", block], cwd=tmp_path).returncode == 0
