"""Everything that needs a CUDA device. Needs neither Snakemake nor a network."""

import numpy as np
import pytest
import torch
from flow_kernels import assert_agree
from helpers import least_accuracy, simulated_clips, teach, tiny_learner

from avlearn import synthetic
from avlearn.config.features import Features
from avlearn.config.methods import Training
from avlearn.config.methods.registry import METHODS
from avlearn.extractors.backbone import wanted_frames
from avlearn.extractors.embed import Embedder
from avlearn.extractors.families import FAMILIES
from avlearn.extractors.resolve import resolve
from avlearn.extractors.weights import find_weights
from avlearn.flow.tvl1 import tvl1
from avlearn.media.decode import decode
from avlearn.media.grid import Source
from avlearn.methods import replayed_step

pytestmark = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")


def test_half_precision_on_every_gpu_matches_eager_float32_on_the_cpu(paper_features, tmp_path):
    synthetic.write_clip(tmp_path / "clip.mp4", "rings", "siren", seconds=2)
    source = Source(str(tmp_path / "clip.mp4"))
    backbones = [resolve(choice, stream, tmp_path) for stream, choice in Features.parse(paper_features).choices()]
    with Embedder(backbones, tmp_path, "cuda", threads=4) as embedder:
        records = list(embedder.embed_videos([source] * 40 * torch.cuda.device_count()))
        used = [entry for entries in embedder.precision().values() for entry in entries]
    assert len(used) == 3 * torch.cuda.device_count()
    assert all(entry["precision"] == "float16" and entry["cosine"] >= 0.999 for entry in used)

    clip = decode(source, wanted_frames(backbones))
    for backbone in backbones:
        extractor = FAMILIES[backbone.family](backbone)
        expected = extractor.snippets(
            extractor.network(find_weights(backbone.choice, tmp_path)[0])(extractor.rows(clip)), clip
        )
        features = torch.from_numpy(np.stack([record[backbone.id] for record in records])).float()
        assert torch.cosine_similarity(features, expected[None], dim=2).min() >= 0.999


@pytest.mark.parametrize("method", METHODS)
def test_a_method_trains_on_the_gpu_and_is_restored_on_the_cpu(method):
    learner, restored = teach(tiny_learner(method, device="cuda")), tiny_learner(method)
    restored.settings, restored.phase = learner.settings, learner.phase
    restored.restore(*({k: v.cpu() for k, v in part.items()} for part in (learner.weights(), learner.carried())))
    clips = simulated_clips(list(range(8)) * 10, seed=77)
    scores = learner.scores(clips.to(learner.device)).cpu()
    torch.testing.assert_close(scores, restored.scores(clips), atol=1e-2, rtol=1e-2)
    assert (scores.argmax(1) == clips.labels).float().mean() > least_accuracy(method)


@pytest.mark.parametrize("method", [name for name, (_, schema) in METHODS.items() if issubclass(schema, Training)])
def test_replayed_steps_train_as_plain_ones_do(method, monkeypatch):
    replayed = teach(tiny_learner(method, device="cuda")).weights()
    monkeypatch.setattr(replayed_step, "PLAIN_STEPS", 10**9)
    torch.testing.assert_close(replayed, teach(tiny_learner(method, device="cuda")).weights(), atol=1e-5, rtol=1e-4)


@pytest.mark.parametrize("optimizer", ["adamw", "sgd"])
def test_replayed_steps_follow_the_schedule_and_keep_the_best_epoch(optimizer, monkeypatch):
    def trained():
        learner = tiny_learner("finetune", device="cuda", optimizer=optimizer, schedule="cosine", weight_decay=0.1)
        learner.learn(simulated_clips([0, 1, 2] * 8), 3, 0, validation=simulated_clips([0, 1, 2] * 9, 1, spread=9))
        return learner.weights(), learner.epoch_curves

    replayed = trained()
    monkeypatch.setattr(replayed_step, "PLAIN_STEPS", 10**9)
    torch.testing.assert_close(replayed, trained(), atol=1e-4, rtol=1e-4)


def test_a_users_loss_runs_in_python_at_every_step():
    learner = tiny_learner("finetune", device="cuda")

    class Counting(type(learner)):
        seen = 0

        def base_loss(self, batch):
            self.seen += batch.labels.ge(0).sum().item()
            return super().base_loss(batch)

    learner.__class__ = Counting
    assert teach(learner, phases=[4]).seen == 4 * 24


@pytest.mark.parametrize("method", ["had", "lucir", "mean_replay", "ridge"])
def test_a_seed_gives_the_same_weights_again(method):
    first, second = (teach(tiny_learner(method, device="cuda"), clips_per_class=200).weights() for _ in range(2))
    torch.testing.assert_close(first, second, atol=0, rtol=0)


def test_flow_kernels_match_the_cpus():
    assert_agree("cuda", [(1, 1), (1, 9), (9, 1), (15, 21), (3, 4200), (224, 224)])


def test_flow_matches_the_cpus_and_does_not_depend_on_its_batch():
    frames = torch.from_numpy(synthetic.draw("rings", 1, np.random.default_rng(0))).float().mean(3)
    pairs = torch.nn.functional.avg_pool2d(torch.stack([frames[:-1], frames[1:]], 1), 5, 1)
    flow = tvl1(pairs.cuda())
    assert (flow.cpu() - tvl1(pairs)).norm(dim=1).mean() <= 0.05
    assert torch.equal(tvl1(pairs.repeat(40, 1, 1, 1).cuda()), flow.repeat(40, 1, 1, 1))
