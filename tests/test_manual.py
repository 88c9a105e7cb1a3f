"""The manual's links, lines, examples and commands, and its site."""

import os
import pkgutil
import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
import yaml
from helpers import REPOSITORY, TINY

import avlearn
from avlearn import cli, demo, synthetic, tutorial

PAGES = [*sorted(REPOSITORY.glob("*.md")), *sorted(REPOSITORY.glob("docs/**/*.md"))]
FENCE = re.compile(r"^```(\w*)\n(.*?)^```$", re.M | re.S)
# Commands that need what this file does not set up, each with the file and the test that run it, or its like.
ELSEWHERE = {
    r"^make test\b": (".ci/run", "make test"),
    r"^mkdocs build": ("tests/test_manual.py", "def test_the_site_builds"),
    r"^pip install": ("tests/test_install.py", "def test_an_installed_copy"),
    r"^benchmarks/gpu_pack.sh": ("tests/test_manual.py", "def test_the_pack_for_a_gpu_host"),
    r"^benchmarks/gpu.sh": ("Makefile", "test-gpu:"),
    r"--workflow-profile slurm": ("tests/test_cluster.py", "def test_slurm_gives_the_local_accuracies"),
    r" download_": ("tests/test_downloads.py", 'run("download_'),
    r"_folds\.json": ("tests/test_folds.py", "_folds.json"),
    r"results/avk100_": ("tests/test_avk100.py", "avk100_5phase"),
    r"_three_stream\.md": ("tests/test_motion_streams.py", "_three_stream.md"),
    r"^snakemake .*studies": ("tests/test_studies.py", 'run("studies")'),
    r"^tensorboard ": ("tests/test_workflow.py", "def test_training_curves_reach_tensorboard"),
}
# Python blocks that are these files, which other tests run.
EXAMPLES = {
    "docs/extending.md": "docs/examples/Snakefile",
    "docs/tutorials/run-a-benchmark.md": "docs/examples/projected_replay.py",
}


def test_the_page_on_the_papers_names_only_code_that_exists():
    names = re.findall(r"`(avlearn(?:\.\w+)+)`", (REPOSITORY / "docs/papers.md").read_text())
    assert len(names) > 20
    assert all(pkgutil.resolve_name(each) for each in names)


def name(page):
    return page.relative_to(REPOSITORY).as_posix()


def blocks(page, *languages):
    return [text for language, text in FENCE.findall(page.read_text()) if language in languages]


def script(page):
    """A page's commands and Python examples in order, as one shell script."""
    lines = []
    for language, text in FENCE.findall(page.read_text()):
        if language == "sh":
            lines += text.splitlines()
        elif language == "console":
            lines += re.findall(r"(?m)^\$ (.*)", text)
        elif language == "python" and name(page) not in EXAMPLES:
            lines.append(f"python -c {shlex.quote(text)}")
    return "\n".join(line for line in lines if not any(re.search(pattern, line) for pattern in ELSEWHERE))


def run(commands, folder):
    environment = os.environ | {"PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"}
    ran = subprocess.run(
        ["bash", "-exc", commands],
        cwd=folder,
        env=environment,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
    )
    assert ran.returncode == 0, ran.stdout[-4000:]
    return ran.stdout


@pytest.mark.parametrize("page", PAGES, ids=name)
def test_links_lead_somewhere_and_make_targets_exist(page):
    text, makefile = page.read_text(), (REPOSITORY / "Makefile").read_text()
    for file, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", FENCE.sub("", text)):
        target = page.parent / file if file else page
        assert target.exists()
        headings = re.findall(r"(?m)^#+ (.*)", FENCE.sub("", target.read_text())) if anchor else []
        assert not anchor or anchor in [
            re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings
        ]
    for target in re.findall(r"`make ([\w-]+)", text) + re.findall(r"(?m)^make ([\w-]+)", "".join(blocks(page, "sh"))):
        assert re.search(rf"(?m)^[\w -]*\b{target}\b[\w -]*:", makefile)


@pytest.mark.parametrize("page", PAGES, ids=name)
def test_lines_of_prose_have_at_most_120_characters(page):
    prose = [line for line in FENCE.sub("", page.read_text()).splitlines() if not line.startswith("|")]
    assert [line for line in prose if len(line) > 120] == []


def test_the_site_builds_with_no_broken_link_and_has_the_api(tmp_path):
    run(f"mkdocs build --strict --site-dir {shlex.quote(str(tmp_path))}", REPOSITORY)
    reference = (tmp_path / "api.html").read_text()
    assert [each for each in avlearn.__all__ if f'id="avlearn.{each}"' not in reference] == []


def test_the_rule_graph_has_every_rule():
    sources = "".join(path.read_text() for path in [REPOSITORY / "Snakefile", *REPOSITORY.glob("workflow/rules/*.smk")])
    rules = set(re.findall(r"(?m)^(?:rule|checkpoint|use rule \w+ as) (\w+)", sources))
    assert rules <= set(re.findall(r"\w+", blocks(REPOSITORY / "docs/architecture.md", "")[0]))


@pytest.mark.parametrize(("page", "example"), EXAMPLES.items())
def test_the_examples_that_are_shown_are_the_tested_files(page, example):
    assert blocks(REPOSITORY / page, "python") == [(REPOSITORY / example).read_text()]


def test_no_command_escapes_the_tests():
    languages = {language for page in PAGES for language, _ in FENCE.findall(page.read_text())}
    assert languages <= {"sh", "console", "python", "yaml", "json", "text", ""}
    assert [file for file, test in ELSEWHERE.values() if test not in (REPOSITORY / file).read_text()] == []


@pytest.fixture
def clone(tmp_path):
    """A fresh clone, in which the environment that runs these tests stands in for what `make install` makes."""
    for part in ("benchmarks", "docs", "envs", "profiles", "workflow"):
        shutil.copytree(REPOSITORY / part, tmp_path / part)
    for part in ("Makefile", "Snakefile", "config.yaml", "pyproject.toml"):
        shutil.copy2(REPOSITORY / part, tmp_path)
    (programs := tmp_path / ".venv/bin").mkdir(parents=True)
    for program in ("python", "snakemake"):
        (programs / program).write_text(f'#!/bin/sh\nexec "{Path(sys.executable).with_name(program)}" "$@"\n')
        (programs / program).chmod(0o755)
    (programs / "activate").touch()
    (tmp_path / ".venv/installed").touch()
    return tmp_path


def shown(page, pattern):
    """What matches in the output that a page shows."""
    found = re.findall(pattern, "".join(blocks(page, "text")), re.M)
    assert found
    return found


@pytest.mark.slow
def test_the_readme_labels_a_folder_and_its_demo_writes_a_report(clone):
    synthetic.write_clip(clone / "videos/a.mp4", "dots", "hum", seconds=2.5)
    assert re.search(
        r"videos/a.mp4 +(applying lipstick|archery|a baby crawling) \d+%", run(script(REPOSITORY / "README.md"), clone)
    )
    assert (clone / "demo/results/report.html").exists()


@pytest.mark.slow
def test_the_first_tutorial_gives_the_answers_that_it_shows(clone):
    page = REPOSITORY / "docs/tutorials/teach-a-model.md"
    output = run(script(page), clone)
    labels, hits = r"(archive/\S+) +([a-z ]+) \d+%.*?(none of these)?$", r"^ 0\.\d+ .*(archive/\S+)$"
    for pattern in (r"^Learnt [26] .*", r"^The accuracy on .*", labels):
        assert re.findall(pattern, output, re.M) == shown(page, pattern)
    assert sorted(re.findall(hits, output, re.M)[:6]) == sorted(shown(page, hits)[:6])
    events = r"^ (0:00:\d\d)\.\d  (0:00:\d\d)\.\d +[\d.]+  (\w+)"
    assert re.findall(events, output, re.M) == shown(page, events)


@pytest.mark.slow
def test_the_second_tutorial_adds_its_method_to_the_table(clone):
    page = REPOSITORY / "docs/tutorials/run-a-benchmark.md"
    output = run(script(page), clone)
    for pattern in (r"^  2phase, projected .*seed 0.*", r"^[| *]*([A-Z][\w+() -]*?)[| *]+\d+\.\d ±"):
        assert re.findall(pattern, output, re.M) == shown(page, pattern)
    assert (clone / "tutorial/benchmark/comparison.pdf").exists()


@pytest.fixture(scope="module")
def work(tmp_path_factory):
    """The files that the other pages' commands name, in a working directory."""
    folder = tmp_path_factory.mktemp("manual")
    assert cli.main(["init", str(folder)]) == 0
    demo.main(folder)
    tutorial.main(folder)
    for clip in [*(f"next_month/checks and hum/{number}.mp4" for number in range(4)), "clip.mp4"]:
        synthetic.write_clip(folder / clip, "checks", "hum", seconds=2.5)
    synthetic.write_clip(folder / "more_clips/alarm.mp4", "rings", "siren", seconds=2.5)
    datasets = {"mine": {"root": "videos"}, "alarms": {"root": "videos", "positive": "rings and siren"}}
    config = {"methods": ["had", "ridge"], "training": TINY, "datasets": datasets}
    (folder / "config.yaml").write_text(yaml.safe_dump(config))
    shutil.copytree(REPOSITORY / "benchmarks", folder / "benchmarks")
    return folder


@pytest.mark.slow
@pytest.mark.parametrize(
    "page",
    [page for page in PAGES if script(page) and name(page) != "README.md" and page.parent.name != "tutorials"],
    ids=name,
)
def test_the_other_pages_commands_run(page, work):
    run(script(page), work)


@pytest.mark.install
def test_the_pack_for_a_gpu_host_is_written(clone):
    run("benchmarks/gpu_pack.sh", clone)
    assert {path.name for path in (clone / "build/gpu").iterdir()} == {"packages.tar.xz", "flow.npz"}
