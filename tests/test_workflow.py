"""The real Snakefile on generated videos with the real `light` weights. The tests of a class run in order."""

import shutil

import numpy as np
import pytest
import xarray
from helpers import TINY, Workdir
from safetensors.numpy import load_file
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator
from tensorboard.util.tensor_util import make_ndarray

import avlearn
from avlearn import cli, synthetic

# Every character here means something to a shell, to Snakemake or to YAML.
ROOT = "my {videos} $HOME 'é'"
CLASSES = {"-a & b": ("stripes", "hum"), "NA": ("stripes", "hiss"), "{c}": ("dots", "hum"), "007": ("dots", "hiss")}
RESULTS = "results/toy_1phase.json"


def add_videos(folder, numbers, classes=CLASSES):
    for label in classes:
        for number in numbers:
            synthetic.write_clip(folder / ROOT / label / f"{number}.mp4", *CLASSES[label], seconds=0.5)


@pytest.fixture(scope="module")
def work(tmp_path_factory):
    folder = tmp_path_factory.mktemp("work dir")
    add_videos(folder, range(3))
    (folder / ROOT / "NA/broken.mp4").write_text("not a video")
    work = Workdir(folder, methods=["finetune", "had"], training=dict(TINY), datasets={"toy": {"root": ROOT}})
    work.first_jobs = work.run(RESULTS)
    work.first_output = work.output
    return work


class TestWorkflow:
    def test_videos_become_results(self, work):
        stages = {"index": 1, "weights": 2, "plan": 1, "extract": 1, "features": 1, "data_report": 1, "results": 1}
        assert work.first_jobs == stages | {"base_phase": 1, "increments": 2}
        results = work.read(RESULTS)
        assert (results["format"], results["dataset"], results["phases"]) == (1, "toy", 1)
        assert results["clips"]["skipped"] == 1
        assert results["clips"]["train"] + results["clips"]["test"] == 12
        had = results["methods"]["had"]
        assert had["aia"] == pytest.approx(np.mean(had["accuracy"]), abs=0.01)
        assert sorted(had["runs"][0]["class_order"]) == sorted(CLASSES)
        assert all(backbone["official"] and backbone["computed"] for backbone in results["backbones"].values())
        assert (work.folder / "results/tables/toy_1phase.md").read_text() in work.first_output
        assert (work.folder / "results/figures/toy_1phase.png").read_bytes().startswith(b"\x89PNG")
        features = xarray.open_zarr(work.folder / "features/toy.zarr")
        assert (features.resnet18_a1_in1k.shape, features.whisper_tiny.shape) == ((12, 10, 512), (12, 10, 384))
        assert list(features.attrs["skipped"]) == ["NA/broken.mp4"]

    def test_a_piped_run_prints_a_few_plain_lines(self, work):
        lines = work.first_output.splitlines()
        assert len(lines) < 45
        assert not {"\r", "\x1b"} & set(work.first_output)
        assert "This run will fetch the backbones, list the clips and work out what is missing" in "".join(lines[:4])
        assert any(line.startswith("  skipping ") and "NA/broken.mp4" in line for line in lines)
        assert lines[-1].startswith("The results are in")
        assert not list(work.folder.glob(".snakemake/avlearn/*display"))

    def test_stores_batches_and_clips_can_be_inspected(self, work, tmp_path, capsys):
        def inspect(*arguments):
            assert cli.main(["inspect", *map(str, arguments)]) == 0
            return " ".join(capsys.readouterr().out.split())

        store, (batch,) = work.folder / "features/toy.zarr", work.batches()
        values = xarray.open_zarr(store).resnet18_a1_in1k.values
        dead = (np.ptp(values, axis=(0, 1)) == 0).sum()
        for shown in (inspect(store, "--plot", tmp_path / "map.png"), inspect(work.folder / "store/features" / batch)):
            assert f"0 to {values.max():.3g} 0 {dead} " in shown
            assert all(part in shown for part in ("timm/resnet18.a1_in1k 80c49dee3da4822c", "Skipped clips: 1"))
        shown = inspect(store, "--clip", "{c}/1.mp4", "--plot", tmp_path / "clip.png")
        assert "not drawn" not in shown
        assert shown.partition("Cosine")[2].split()[4].startswith("{c}/")
        assert all((tmp_path / name).read_bytes().startswith(b"\x89PNG") for name in ("map.png", "clip.png"))
        assert cli.main(["inspect", str(store), "--clip", "NA/broken.mp4"]) == 2
        assert "was left out: it is damaged or not a video" in capsys.readouterr().err

    def test_training_curves_reach_tensorboard(self, work):
        (folder,) = work.folder.glob("logs/tensorboard/toy/1phase/finetune_*")
        curves = EventAccumulator(str(folder), {"tensors": 0}).Reload()
        losses, accuracies = (
            [make_ndarray(e.tensor_proto).item() for e in curves.Tensors(tag)]
            for tag in ("loss/phase1", "accuracy/test")
        )
        assert losses[-1] < losses[0]
        assert accuracies == pytest.approx(work.read(RESULTS)["methods"]["finetune"]["accuracy"], abs=0.01)

    def test_a_phase_can_be_asked_for(self, work):
        phase = "phases/toy_1phase/had/seed0/phase0"
        assert work.run(phase) == {"phase": 1}
        assert work.read(f"{phase}/phase.json")["accuracy"] == pytest.approx(
            work.read(RESULTS)["methods"]["had"]["accuracy"][0], abs=0.01
        )
        assert (work.folder / phase / "model.safetensors").exists()

    def test_a_model_predicts_what_its_run_predicted(self, work):
        work.config["methods"] = ["finetune", "had", "ridge"]
        targets = ["models/toy_1phase/had", "models/toy_1phase/ridge"]
        assert work.run(RESULTS, *targets) == {"increments": 1, "results": 1, "model": 2}
        names = xarray.open_zarr(work.folder / "features/toy.zarr")["clip"].values
        for target, method in zip(targets, ("had", "ridge"), strict=True):
            (run,) = work.read(RESULTS)["methods"][method]["runs"]
            saved = load_file(work.folder / run["folder"] / "phase1/predictions.safetensors")
            predictions = avlearn.predict(
                work.folder / target, [work.folder / ROOT / name for name in names[saved["rows"]]]
            )
            assert [list(p.scores) for p in predictions] == np.array(run["class_order"])[saved["top"]].tolist()

    def test_a_lesson_given_to_the_workflows_model_is_not_lost(self, work, tmp_path):
        model = work.folder / "models/toy_1phase/ridge"
        shutil.copytree(work.folder / ROOT, tmp_path / "v")
        synthetic.write_clip(tmp_path / "v/new/0.mp4", "rings", "hum", seconds=0.5)
        avlearn.learn(tmp_path / "v", model, start_from=model)
        assert work.attempt("models/toy_1phase/ridge", "--forceall") != 0
        assert "has been taught more since the workflow made it" in work.output
        # The workflow's training clips are not counted again, and its test clips are new.
        assert avlearn.Model.load(model).learner.statistics.counts.sum(1).tolist() == [3, 3, 3, 3, 1]

    def test_after_the_store_is_deleted_kept_frames_give_the_same_features(self, work):
        direct = xarray.open_zarr(work.folder / "features/toy.zarr").load()
        for folder in ("store/features", "features"):
            shutil.rmtree(work.folder / folder)
        work.config["keep_frames"] = True
        assert work.run("features/toy.zarr", "decoded/toy.zarr") == {
            "plan": 2,
            "decode": 1,
            "extract": 1,
            "features": 1,
            "decoded": 1,
        }
        kept = xarray.open_zarr(work.folder / "features/toy.zarr")
        for name in direct.data_vars:
            # Equal unless the two runs' precision checks, on other first clips, chose differently.
            a, b = (found[name].values.astype(float) for found in (direct, kept))
            assert np.abs(a - b).max() == 0 or direct.backbones[name]["computed"] != kept.backbones[name]["computed"]
            assert ((a * b).sum(2) / np.linalg.norm(a, axis=2) / np.linalg.norm(b, axis=2)).min() > 0.998
        decoded = xarray.open_zarr(work.folder / "decoded/toy.zarr")
        assert (decoded.frames_235_224x224_bicubic.shape, decoded.sound.shape) == ((12, 80, 224, 224, 3), (12, 160_000))


@pytest.mark.parametrize(
    ("config", "target", "message"),
    [
        ({"sedes": [1]}, "all", "unknown key 'sedes'; did you mean 'seeds'?"),
        ({"datasets": {"a": {"root": "x", "layout": "tabel"}}}, "all", "unknown layout 'tabel'; did you mean 'table'?"),
        ({}, "results/avk100_5phase.json", "Kinetics is not in data/kinetics400"),
        ({}, "result/avk100.json", "No rule to produce result/avk100.json"),
        ({}, "results/avk10_5phase.json", "unknown dataset 'avk10'; did you mean 'avk100'?"),
    ],
)
def test_a_mistake_stops_before_any_job_without_a_traceback(tmp_path, config, target, message):
    work = Workdir(tmp_path, **config)
    assert work.attempt(target) != 0
    assert message in "\n".join(work.output.splitlines()[-5:])
    assert "Traceback" not in work.output
    assert not (tmp_path / "store").exists()


def test_a_phase_count_that_does_not_fit_stops_before_extraction(tmp_path):
    add_videos(tmp_path, [0, 1])
    work = Workdir(tmp_path, datasets={"toy": {"root": ROOT, "base_classes": 2}})
    assert work.attempt("results/toy_3phase.json") != 0
    assert "These counts fit: 1, 2." in "\n".join(work.output.splitlines()[-5:])
    assert not work.batches()


def test_a_jobs_error_is_the_last_thing_printed(tmp_path):
    add_videos(tmp_path, [0])
    work = Workdir(
        tmp_path, features={"audio": {"model": "vggish", "weights": "absent.pth"}}, datasets={"toy": {"root": ROOT}}
    )
    assert work.attempt(RESULTS) != 0
    assert "The weights of vggish should be at" in "\n".join(work.output.splitlines()[-5:])
    assert "Error in rule" not in work.output
