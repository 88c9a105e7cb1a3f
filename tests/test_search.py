"""Searching settings on validation clips, and the tables for a paper. These need no weights."""

import csv
import os
import shutil
import statistics
import subprocess

import numpy as np
import pytest
from helpers import REPOSITORY, TINY, Workdir

from avlearn.config.schema import Config
from avlearn.errors import UserError

RIVALS = ["lwf", "ssil", "wa", "derpp", "avcil_temporal", "ncm", "fecam", "ranpac"]
CLIPS = {"train": 8, "val": 3, "test": 3}


def write_dataset(folder, splits, seed=0, test_shift=0):
    """Six classes that are hard enough for settings to matter. `test_shift` gives the test clips wrong labels."""
    random, rows = np.random.default_rng(seed), ["path,label,split"]
    centres = random.normal(size=(3, 6, 1, 8))
    for split in splits:
        for number in range(6 * CLIPS[split]):
            for name, own in zip(("sound", "picture", "other"), centres, strict=True):
                (folder / name).mkdir(parents=True, exist_ok=True)
                clip = own[number % 6] + 1.5 * random.normal(size=8) + random.normal(size=(10, 8))
                np.save(folder / f"{name}/{split}{number}.npy", clip)
            rows.append(f"{split}{number},class{(number + test_shift * (split == 'test')) % 6},{split}")
    (folder / "clips.csv").write_text("\n".join(rows))
    npy = {"audio": "sound", "image": ["picture", "other"]}
    return {"root": str(folder), "layout": "table", "npy": npy, "classes_per_phase": 3}


def rows_of(path):
    return list(csv.DictReader(path.read_text().splitlines()))


@pytest.fixture(scope="module")
def work(tmp_path_factory):
    folder = tmp_path_factory.mktemp("search")
    datasets = {"given": write_dataset(folder / "a", CLIPS), "none": write_dataset(folder / "b", ["train", "test"], 1)}
    variants = {
        "tuned": {"method": "replay", "title": "Ours & co", "search": {"learning_rate": [1e-6, 0.01, 0.02]}},
        "narrow": {"method": "ridge", "features": {"image": "other"}, "search": {"penalty": [0.01, 100]}},
        "lwf": {"keep_epoch": "best"},
    }
    datasets["given"]["methods"] = ["tuned", "narrow", "lwf"]
    work = Workdir(
        folder, methods=["tuned", "narrow"], variants=variants, datasets=datasets, seeds=[0, 1], training=TINY
    )
    work.jobs = work.run()
    return work


def test_the_choice_is_the_best_on_validation_clips_and_only_it_has_test_figures(work):
    for dataset in ("given", "none"):
        method = work.read(f"results/{dataset}_1phase.json")["methods"]["tuned"]

        def val_aia(candidate):
            phases = [f"{run['folder']}/phase{k}/phase.json" for run in candidate["runs"] for k in (0, 1)]
            return round(statistics.mean(work.read(phase)["val_accuracy"] for phase in phases), 6)

        candidates = method["search"]["candidates"]
        assert len(set(map(val_aia, candidates))) > 1
        best = max(candidates, key=val_aia)
        assert [run["settings"]["learning_rate"] for run in method["runs"]] == [best["settings"]["learning_rate"]] * 2
        is_reused = [run["folder"] for run in method["runs"]] == [run["folder"] for run in best["runs"]]
        assert is_reused == (dataset == "given")  # the other is trained again, on all its training clips
    runs = rows_of(work.folder / "results/runs.csv")
    assert {(run["role"], bool(run["aia"] or run["fia"])) for run in runs} == {
        ("reported", True),
        ("chosen", False),
        ("tried", False),
    }
    assert len(runs) == 2 * (5 + 2 * 5)
    assert work.jobs["increments"] == 2 * (5 + 1 + 5 + 2)


def test_the_tables_say_what_was_searched_and_which_clips_and_features_were_used(work):
    table = " ".join((work.folder / "results/tables/given_1phase.md").read_text().split())
    assert r"Searched for Ours \& co: learning_rate among 1e-06, 0.01 and 0.02. Chosen: learning_rate 0.0" in table
    assert "on 18 validation clips of given, with those of old classes among them" in table
    assert "For lwf, each phase keeps the epoch that does best on the validation clips of all classes so far" in table
    assert "other for narrow" in table
    assert "held out of the training clips" in " ".join(
        (work.folder / "results/tables/none_1phase.md").read_text().split()
    )
    folder = work.read("results/given_1phase.json")["methods"]["narrow"]["runs"][0]["folder"]
    assert [stream["name"] for stream in work.read(f"{folder}/phase0/phase.json")["streams"]] == ["other"]


def test_the_comparison_has_each_datasets_mean_and_deviation(work):
    rows = {row["Method"]: row for row in rows_of(work.folder / "results/tables/comparison.csv")}
    assert list(rows) == ["Ours & co", "narrow", "LwF"]
    for dataset in ("given", "none"):
        seeds = [run["aia"] for run in work.read(f"results/{dataset}_1phase.json")["methods"]["tuned"]["runs"]]
        mean, deviation = map(float, rows["Ours & co"][f"{dataset}, 1 increment: AIA"].split(" ± "))
        assert (mean, deviation) == pytest.approx((np.mean(seeds), np.std(seeds, ddof=1)), abs=0.06)
    assert rows["LwF"]["none, 1 increment: FIA"] == ""
    assert (work.folder / "results/figures/given_1phase_losses.png").stat().st_size > 10_000


def test_nothing_is_done_twice_and_a_new_value_trains_only_its_own_runs(work):
    assert not work.run()
    work.config["variants"]["narrow"]["search"]["penalty"].append(3)
    status = work.command("status", "given")[1]
    assert "narrow with penalty 3, seed 1: pending" in status
    assert "narrow with penalty 100, seed 1: done" in status
    assert work.run("results/given_1phase.json") == {"increments": 2, "choose": 1, "results": 1}


def test_a_search_goes_on_when_only_its_twin_datasets_store_is_made_again(work):
    (work.folder / "results/none.val_data.json").unlink()
    os.utime(work.folder / "store/plans/features/none.val.json")
    assert work.run("results/none_1phase.json")["choose"] == 1
    assert len(work.read("results/none_1phase.json")["methods"]["narrow"]["search"]["candidates"]) == 3


def test_a_phase_follows_the_choice(work):
    for values in ([0.01], [100]):
        work.config["variants"]["probe"] = {"method": "ridge", "search": {"penalty": values}}
        work.run(phase := "phases/given_1phase/probe/seed0/phase1")
        assert [work.read(f"{phase}/phase.json")["settings"]["penalty"]] == values


def test_a_value_that_diverges_is_named_and_no_candidate_shows_its_test_accuracy(work):
    work.config["variants"]["probe"] = {"method": "finetune", "optimizer": "sgd", "search": {"learning_rate": [1e30]}}
    assert work.attempt("phases/given_1phase/probe/seed0/phase1") != 0
    assert "Training probe (learning_rate 1e+30) with seed" in work.output
    assert "in phase 0, epoch 1" in work.output
    events = work.folder.glob("logs/tensorboard/given/1phase/*/*")
    assert {file.parent.name.partition("_")[0] for file in events if b"accuracy/test" in file.read_bytes()} == {"lwf"}


def test_changing_the_test_labels_changes_no_choice(work):
    def state():
        documents = [work.read(f"results/{name}_1phase.json")["methods"].values() for name in ("given", "none")]
        methods = [method for own in documents for method in own]
        searches = [method["search"] for method in methods if method["search"]]
        runs = [run for method in methods for run in method["runs"]]
        return (
            [[run["val_aia"] for each in search["candidates"] for run in each["runs"]] for search in searches],
            [run["settings"] for run in runs],  # with those that ridge chooses by itself
            [(work.folder / run["folder"] / "phase1/model.safetensors").read_bytes() for run in runs],
        ), [run["aia"] for run in runs]

    work.run("results/comparison.tex")
    choices, accuracy = state()
    write_dataset(work.folder / "a", CLIPS, test_shift=1)
    write_dataset(work.folder / "b", ["train", "test"], 1, test_shift=2)
    assert work.run("results/comparison.tex")["choose"] == 4
    assert state()[0] == choices
    assert statistics.mean(state()[1]) < statistics.mean(accuracy) - 20


def test_the_second_tutorials_method_is_tuned_and_compared_with_eight_rivals(tmp_path):
    source = REPOSITORY / "docs/examples/projected_replay.py"
    assert len(source.read_text().splitlines()) < 60
    shutil.copy(source, tmp_path)
    search = {"anchor": [0.5, 2], "agreement": [0.1, 1]}
    work = Workdir(
        tmp_path,
        methods=[*RIVALS, "projected"],
        variants={"projected": {"method": f"{source.name}:ProjectedReplay", "title": "Ours", "search": search}},
        datasets={name: write_dataset(tmp_path / name, CLIPS, seed) for seed, name in enumerate(["one", "two"])},
        seeds=[0, 1, 2],
        training=TINY,
    )
    work.config["variants"]["ranpac"] = {"random_features": 100}
    assert work.run("results/comparison.tex")["increments"] == 2 * 3 * (8 + 4)
    rows = rows_of(tmp_path / "results/tables/comparison.csv")
    assert [len([cell for cell in row.values() if " ± " in cell]) for row in rows] == [4] * 9
    folder = work.read("results/one_1phase.json")["methods"]["projected"]["runs"][0]["folder"]
    assert {"loss/anchor", "loss/agreement"} <= work.read(f"{folder}/phase1/phase.json")["curves"].keys()
    if not (shutil.which("pdflatex") and shutil.which("pdftotext")):
        pytest.skip("compiling the table needs pdflatex and pdftotext")
    subprocess.run(["pdflatex", "-halt-on-error", "results/comparison.tex"], cwd=tmp_path, input=b"", check=True)
    text = subprocess.check_output(["pdftotext", "-layout", "comparison.pdf", "-"], cwd=tmp_path, text=True)
    assert [
        each
        for each in ("DER++", "Ours", "two, 1 increment", rows[-1]["one, 1 increment: AIA"][:4])
        if each not in text
    ] == []


@pytest.mark.parametrize(
    ("entry", "said"),
    [
        ({"search": {"gama": [1]}}, "unknown key 'gama'; did you mean 'gamma'"),
        ({"search": {"eta": [1, -1]}}, "variants.had.eta"),
        ({"search": {"eta": 5}}, "should be a list"),
        ({"search": {"eta": []}}, "should be a list"),
        ({"search": ["eta"]}, "should give values for each setting"),
        ({"eta": 1, "search": {"eta": [2]}}, "both set and searched"),
        ({"search": {"method": ["lucir"]}}, "not a setting"),
        ({"search": {key: list(range(100)) for key in ("eta", "beta", "gamma", "noise")}}, "the limit is 1,000"),
        ({"features": "lighte"}, "did you mean 'light'"),
        ({"title": "ridge"}, "both be shown as 'ridge'"),
    ],
)
def test_a_wrong_variant_is_refused_at_once(entry, said):
    with pytest.raises(UserError, match=said):
        Config.parse({"variants": {"had": entry}})
