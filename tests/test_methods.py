"""What must hold for every method in the registry."""

import numpy as np
import pytest
import torch
from helpers import least_accuracy, simulated_clips, streams_for, teach, tiny_learner
from safetensors.torch import load_file

from avlearn.config.methods import Training, divides_memory
from avlearn.config.methods.registry import METHODS, UPPER_BOUNDS
from avlearn.devices import onednn_products, tensor_cores
from avlearn.methods.exemplars import at_random, herd, refill
from avlearn.methods.phases import LabelledView, run_phases
from avlearn.models.clips import feature_streams
from avlearn.store.view import FeatureView

ORDER = list("hgfedcba")
PHASES = [ORDER[:4], ORDER[4:6], ORDER[6:]]
every_method = pytest.mark.parametrize("method", METHODS)


class WatchedView(FeatureView):
    """A view in memory that notes which rows are read. `held_out` seeds its val and test clips."""

    def __init__(self, held_out=1):
        clips = simulated_clips(list(range(8)) * 6) + simulated_clips(list(range(8)) * 4, seed=held_out)
        self.features = {name: values.numpy() for name, values in clips.features.items()}
        self.labels = np.array(ORDER)[clips.labels.numpy()]
        self.splits = np.array(["train"] * 48 + ["val"] * 8 + ["test"] * 24)
        self.units, self.rows_read = np.arange(80), set()

    def column(self, name):
        return np.ones(80, bool)

    def read(self, name, rows):
        self.rows_read.update(rows.tolist())
        return self.features[name][rows]


def run(method, folder, view=None, phases=3, seed=0, base=None):
    data = LabelledView(view or WatchedView(), streams_for(method), ORDER)
    run_phases(tiny_learner(method, seed), data, PHASES[:phases], 16, folder, base)
    return load_file(folder / f"phase{phases - 1}/model.safetensors")


def equal(first, second):
    return first.keys() == second.keys() and all(torch.equal(first[key], second[key]) for key in first)


def accuracy(learner):
    clips = simulated_clips(list(range(8)) * 10, seed=77)
    return (learner.scores(clips).argmax(1) == clips.labels).float().mean().item()


@every_method
def test_it_learns_separable_classes(method):
    assert accuracy(teach(tiny_learner(method))) > least_accuracy(method)


@every_method
def test_resumed_at_every_phase_it_reads_only_that_phases_clips_and_ends_the_same(method, tmp_path):
    for k in range(3):
        view = WatchedView()
        resumed = run(method, tmp_path / "resumed", view, phases=k + 1)
        trained_on = {view.labels[row] for row in view.rows_read if view.splits[row] == "train"}
        assert trained_on == set(ORDER[: 4 + 2 * k] if method in UPPER_BOUNDS else PHASES[k])
    assert equal(resumed, run(method, tmp_path / "at once"))
    assert {file.suffix for file in tmp_path.rglob("*.*")} == {".json", ".safetensors"}


@every_method
def test_held_out_clips_do_not_shape_the_model(method, tmp_path):
    assert equal(
        run(method, tmp_path / "a", WatchedView(held_out=1)), run(method, tmp_path / "b", WatchedView(held_out=2))
    )


@pytest.mark.parametrize(
    "method", [name for name, (_, s) in METHODS.items() if issubclass(s, Training) and s.shares_base]
)
def test_a_shared_base_phase_is_the_one_it_would_have_trained(method, tmp_path):
    plain = tiny_learner("finetune", **tiny_learner(method).settings.model_dump(include=set(Training.model_fields)))
    run_phases(plain, LabelledView(WatchedView(), plain.streams, ORDER), PHASES[:1], 0, tmp_path / "base")
    shared = run(method, tmp_path / "shared", base=tmp_path / "base/phase0")
    assert equal(shared, run(method, tmp_path / "own"))
    assert not equal(shared, run(method, tmp_path / "other seed", seed=1))


@pytest.mark.parametrize("method", [name for name, (_, s) in METHODS.items() if divides_memory(s())])
@pytest.mark.parametrize("exemplars", ["random", "herding"])
def test_the_memory_is_equal_shares_of_the_total(method, exemplars):
    assert teach(tiny_learner(method, exemplars=exemplars), memory=19).memory.labels.bincount().tolist() == [2] * 8


@every_method
def test_the_sound_of_a_silent_clip_is_not_used(method):
    learner, clips = teach(tiny_learner(method)), simulated_clips([0, 5])
    clips.has_sound[:] = False
    before = learner.scores(clips)
    clips.features["heard"].add_(3)
    assert torch.equal(learner.scores(clips), before)


def test_a_dataset_without_sound_trains_on_the_picture():
    backbones = {"a": {"modality": "sound", "width": 3}, "v": {"modality": "picture", "width": 4}}
    assert [stream.name for stream in feature_streams(backbones, any_sound=False)] == ["v"]


def test_a_shrinking_memory_keeps_each_old_classs_first_exemplars():
    new = simulated_clips([2] * 5)
    assert refill(simulated_clips([0] * 4 + [1] * 4) + new, new, 2, at_random)[:4].tolist() == [0, 1, 4, 5]


def test_herding_matches_icarls_algorithm():
    features, chosen = torch.randn(12, 5, generator=torch.Generator().manual_seed(0)), []
    for _ in range(6):
        rest = [row for row in range(12) if row not in chosen]
        chosen.append(min(rest, key=lambda row: (features.mean(0) - features[[*chosen, row]].mean(0)).norm()))
    assert herd(features, 6).tolist() == chosen


@pytest.mark.parametrize("rows", [1, 20, 320, 4000])
def test_the_quicker_products_on_a_cpu_keep_float32s_precision(rows):
    random = torch.Generator().manual_seed(rows)
    left, right = torch.randn(rows, 512, generator=random), torch.randn(512, 512, generator=random)
    with onednn_products(torch.device("cpu")):
        product = left @ right
    torch.testing.assert_close(product.double(), left.double() @ right.double(), rtol=0, atol=5e-4)
    assert torch.get_float32_matmul_precision() == "highest"


def test_tf32_is_on_for_a_gpus_training_alone():
    with onednn_products(gpu := torch.device("cuda")):
        assert not torch.backends.cuda.matmul.allow_tf32
        with tensor_cores(gpu):
            assert torch.backends.cuda.matmul.allow_tf32
        assert not torch.backends.cuda.matmul.allow_tf32
