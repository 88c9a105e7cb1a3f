"""Each kind of change, and the exact jobs that it runs. The rows run in order, each on what the last one left."""

import os
import re
import shutil
from collections import Counter

import pytest
from helpers import REPOSITORY, TINY, Workdir, tiny_backbone

from avlearn import synthetic

RESULTS, FEATURES = "results/toy_1phase.json", "features/toy.zarr"
CLASSES = ["stripes", "dots", "rings"]
PLAN, VIEW, REPORTS = "index plan", "features", "data_report results"


def write_video(work, label, number, picture=None):
    synthetic.write_clip(work.folder / "videos" / label / f"{number}.mp4", picture or label, "hum", seconds=0.1)


@pytest.fixture(scope="module")
def work(tmp_path_factory):
    folder = tmp_path_factory.mktemp("reruns")
    work = Workdir(folder / "work", methods=["replay"], training=dict(TINY), datasets={"toy": {"root": "videos"}})
    work.config |= {"features": {"image": [tiny_backbone(work.folder)]}, "compute": {"precision": "float32"}}
    for label in CLASSES:
        for number in range(3):
            write_video(work, label, number)
    return work


def setting(**values):
    return lambda work: work.config.update(values)


def clone(work):
    work.checkout = work.folder.parent / "clone"
    for name in ("src/avlearn", "workflow", "profiles", "envs"):
        shutil.copytree(REPOSITORY / name, work.checkout / name, copy_function=shutil.copy)
    shutil.copy(REPOSITORY / "Snakefile", work.checkout)


def edit(file, old="", new="EDITED = True\n"):
    def change(work):
        text = (path := work.checkout / "src/avlearn" / file).read_text()
        assert old in text
        path.write_text(text.replace(old, new) if old else text + new)

    return change


def together(*changes):
    return lambda work: [change(work) for change in changes]


def touch_videos(work):
    for path in work.folder.glob("videos/*/*"):
        os.utime(path)


def move_everything(work):
    work.folder = work.folder.rename(work.folder.with_name("moved"))


def move_dataset(work):
    shutil.move(work.folder / "videos", work.folder / "elsewhere")
    (work.folder / "videos").symlink_to("elsewhere")
    work.config["datasets"]["toy"]["root"] = str(work.folder / "elsewhere")


def replace_with_older(work):
    write_video(work, "dots", 1, "grid")
    os.utime(work.folder / "videos/dots/1.mp4", (0, 0))


def relabel(work):
    (work.folder / "videos/dots/0.mp4").rename(work.folder / "videos/rings/was dots.mp4")


def planned_batch(work):
    return work.folder / "store/features" / work.read("store/plans/features/toy.json")["batch_names"][0]


def damage_batch(work):
    (chunk,) = planned_batch(work).glob("data.zarr/tiny-*/c.*")
    chunk.write_bytes(chunk.read_bytes()[:-9] + bytes(9))
    assert "Problems: 1" in work.command("verify")[1]


def damage_view(work):
    (work.folder / FEATURES / "seconds/c.0").unlink()
    assert work.command("verify")[0] == 1


def remove(path):
    return lambda work: shutil.rmtree(work.folder / path)


def new_split(work):
    work.config["datasets"]["toy"]["split"] = {"seed": 4}


def second_backbone(work):
    work.config["features"]["image"].append(tiny_backbone(work.folder, "other", 2))


# What changes; the target; the jobs that run; the clips and backbones extracted; what `avlearn status` says first.
ROWS = {
    "the first run": (
        setting(),
        RESULTS,
        f"weights {PLAN} extract {VIEW} base_phase increments {REPORTS}",
        (9, 1),
        "not been indexed",
    ),
    "a new clone, device and core count": (
        together(clone, setting(compute={"precision": "float32", "device": "cpu"})),
        RESULTS,
        "",
        None,
        "seed 0: done",
    ),
    "unrelated code and a docstring": (
        together(edit("cli/learn.py"), edit("methods/had.py"), edit("methods/fitting.py", "The one", "The")),
        RESULTS,
        "",
        None,
        None,
    ),
    "touched videos": (touch_videos, RESULTS, PLAN, None, "None has changed"),
    "a moved working directory and dataset": (
        together(move_everything, move_dataset),
        RESULTS,
        PLAN,
        None,
        "tiny: done",
    ),
    "a method's setting": (
        setting(variants={"replay": {"exemplars_per_class": 1}}),
        RESULTS,
        "increments results",
        None,
        "a change in the memory and exemplars_per_class",
    ),
    "a method's code": (
        edit("methods/replay.py"),
        RESULTS,
        "increments results",
        None,
        None,
    ),
    "the report's code": (edit("report/summary.py", "AIA interval", "AIA range"), RESULTS, "results", None, None),
    "a method, with the plan deleted": (
        together(remove("store/plans"), setting(methods=["ridge"])),
        RESULTS,
        f"plan {VIEW} increments {REPORTS}",
        None,
        "has not been trained",
    ),
    "a seed": (setting(seeds=[0, 1]), RESULTS, "increments results", None, "seed 0: done"),
    "a label": (
        together(relabel, setting(seeds=[0])),
        RESULTS,
        f"{PLAN} {VIEW} increments {REPORTS}",
        None,
        "a change in the clips, labels or split",
    ),
    "a deleted batch": (
        lambda work: shutil.rmtree(planned_batch(work)),
        RESULTS,
        f"plan extract {VIEW} {REPORTS}",
        (9, 1),
        "pending for 9 of 9",
    ),
    "nothing, after that": (setting(), RESULTS, "", None, None),
    "a damaged view": (damage_view, RESULTS, f"plan {VIEW} {REPORTS}", None, None),
    "a phase": (setting(), "phases/toy_1phase/ridge/seed0/phase1", "phase", None, None),
    "the split, with only that phase asked for": (
        new_split,
        "phases/toy_1phase/ridge/seed0/phase1",
        f"{PLAN} {VIEW} data_report increments phase",
        None,
        "In another split",
    ),
    "a damaged batch": (damage_batch, FEATURES, f"plan extract {VIEW}", (9, 1), "deleted or damaged"),
    "a new video, with Snakemake's records lost": (
        together(remove(".snakemake"), lambda work: write_video(work, "dots", 7)),
        FEATURES,
        f"weights {PLAN} extract {VIEW}",
        (1, 1),
        "New: 1",
    ),
    "a video replaced by an older one": (
        replace_with_older,
        FEATURES,
        f"{PLAN} extract {VIEW}",
        (1, 1),
        "Changed: 1 (dots/1.mp4)",
    ),
    "a weight file": (
        lambda work: tiny_backbone(work.folder, seed=1),
        FEATURES,
        f"weights plan extract {VIEW}",
        (10, 1),
        "its weights, settings or version changed",
    ),
    "another backbone": (
        second_backbone,
        FEATURES,
        f"weights plan extract {VIEW}",
        (10, 1),
        "other: pending for every clip",
    ),
    "the decoder's version": (
        edit("media/grid.py", "DECODE_VERSION = 1", "DECODE_VERSION = 2"),
        FEATURES,
        f"weights weights {PLAN} extract {VIEW}",
        (10, 2),
        None,
    ),
}


@pytest.mark.parametrize("row", ROWS)
def test_a_change_runs_exactly_what_depends_on_it(work, row):
    change, target, jobs, extracted, foreseen = ROWS[row]
    change(work)
    before = work.batches()
    said = work.command("status")[1] if foreseen else ""
    assert (foreseen or "") in said
    if row == "a method's code":  # `status` runs from this checkout, which has not been edited
        said = "pending, after a change in the code of avlearn.methods.replay"
    assert work.run(target, cores=3 if "core count" in row else 2) == Counter(jobs.split())
    assert ("Nothing to be done" in work.output) == (not jobs)
    if "increments" in jobs and (change := re.search(r"pending, after (.*)", said)):
        assert work.output.index(f"again, after {change[1]}.") < work.output.index("Train the methods")
    else:
        assert " again, after" not in work.output
    new = [(len(spec["clips"]), len(spec["products"])) for name, spec in work.batches().items() if name not in before]
    assert new == ([extracted] if extracted else [])


def test_clean_shows_then_removes_only_what_is_unused(work):
    before, used = set(work.batches()), set(work.read("store/plans/features/toy.json")["batch_names"])
    status, listing = work.command("clean")
    assert (status, set(work.batches())) == (0, before)
    assert {name for name in before if name in listing} == before - used != set()
    assert "Freed" in work.command("clean", "--yes")[1]
    assert set(work.batches()) == used
    assert work.run(FEATURES) == {}
    (work.folder / "store/plans/features/toy.json").rename(work.folder / "store/plans/features/other.json")
    assert (work.command("clean", "--yes")[0], set(work.batches())) == (2, used)


def test_datasets_in_one_command_extract_shared_clips_once_on_gpus_of_their_own(tmp_path):
    work = Workdir(tmp_path, features={"image": tiny_backbone(tmp_path)})
    for number in range(6):
        write_video(work, "dots", number)
    for name, numbers in {"first": range(4), "second": range(2, 6)}.items():
        (tmp_path / f"{name}.csv").write_text("path,label\n" + "".join(f"videos/dots/{n}.mp4,x\n" for n in numbers))
    work.config["datasets"] = {name: {"root": ".", "table": f"{name}.csv"} for name in ("first", "second")}
    work.run("store/plans/features/first.json", "store/plans/features/second.json")
    work.run("features/first.zarr", "features/second.zarr", environment={"CUDA_VISIBLE_DEVICES": "6,7"})
    assert sorted(len(spec["clips"]) for spec in work.batches().values()) == [2, 4]
    logs = "".join(log.read_text() for log in tmp_path.glob("logs/extract/*.log"))
    assert sorted(re.findall(r"holding GPU (\d)", logs)) == ["6", "7"]
    assert logs.count("with 1 threads") == 2
