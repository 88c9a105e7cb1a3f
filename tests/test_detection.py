"""The detection system's parts, against independent oracles."""

from types import SimpleNamespace

import numpy as np
import pytest
import pytrec_eval
import torch
from detection import FV, as_mixture, in_our_order, skimage_vectors
from detection_accuracy import CHOSEN, fold_candidates
from nested_detection import outer_folds
from simulated import noise, write_store
from sklearn.metrics import average_precision_score, pairwise_distances_argmin
from sklearn.preprocessing import normalize
from sklearn.svm import SVC

from avlearn.config.detection import Detection
from avlearn.datasets.clip import Clip
from avlearn.detection import training
from avlearn.detection.bootstrap import apply, ensemble, linear_svm
from avlearn.detection.cues import Cue, mfcc_cues
from avlearn.detection.encodings import bag_of_words, fisher_vectors, rooted_bag_of_words
from avlearn.detection.fusion import Validation, coordinate_ascent, fused, held_out_scores
from avlearn.detection.ranking import average_precision, interval, ranked
from avlearn.detection.scoring import clip_score, example_blocks, example_count
from avlearn.detection.system import System
from avlearn.detection.vocabulary import fit_vocabulary, learn_vocabulary, sample_frames
from avlearn.errors import UserError
from avlearn.extractors.families.mfcc import mfcc
from avlearn.report.detection import collect, summary_table, write_trec
from avlearn.report.page.detector import experiment

BOAW, BOAW_SQRT, _ = mfcc_cues("mfcc")
FRAME = Cue(name="frame", kind="frame", backbone="cnn", modality="picture", in_paper=True)


def sound_frames(count, seed=0):
    random = np.random.default_rng(seed)
    return 3 * noise(random, count, 39) + 4 * random.integers(0, 3, (count, 1)).astype(np.float32)


@pytest.fixture(scope="module")
def gaussians():
    return fit_vocabulary(sound_frames(4000).astype(float), FV, 8, 0)


@pytest.mark.parametrize("frames", [12, 149, 200, 260, 1000])
def test_fisher_vectors_match_scikit_images(gaussians, frames):
    clip = sound_frames(frames, 1)
    theirs = skimage_vectors(clip if frames != 149 else clip[:100], gaussians, as_mixture(gaussians))
    assert np.abs(fisher_vectors(clip, gaussians) - [in_our_order(vector, 8) for vector in theirs]).max() < 2e-3


def test_a_fisher_vector_is_the_log_likelihoods_gradient(gaussians):
    clip, tensors = sound_frames(200, 2), {key: torch.tensor(value).double() for key, value in gaussians.items()}
    means, deviations = tensors["means"].requires_grad_(), tensors["variances"].sqrt().requires_grad_()
    values = (torch.tensor(clip) - tensors["mean"]) / tensors["scale"]
    densities = torch.distributions.Normal(means, deviations).log_prob(values[..., None]).sum(1)
    (densities + tensors["weights"].log()).logsumexp(1).sum().backward()
    gradient = (torch.stack([means.grad, deviations.grad / 2**0.5]) * deviations / tensors["weights"].sqrt()).flatten()
    expected = torch.nn.functional.normalize(gradient.sign() * gradient.abs().sqrt(), dim=0).detach().numpy()
    assert np.abs(fisher_vectors(clip, gaussians)[0] - expected).max() < 2e-3


def test_a_bag_counts_the_nearest_words_and_a_small_dataset_gets_fewer(caplog):
    vocabulary, clip = fit_vocabulary(sound_frames(800).astype(float), BOAW, 4096, 0), sound_frames(400, 1)
    assert "support a vocabulary of 20, not 4096" in caplog.text
    nearest = pairwise_distances_argmin((clip - vocabulary["mean"]) / vocabulary["scale"], vocabulary["words"])
    shares = [np.bincount(nearest[start : start + 200], minlength=20) / 200 for start in (0, 100, 200)]
    assert np.allclose(bag_of_words(clip, vocabulary), normalize(shares), atol=1e-6)
    assert np.allclose(rooted_bag_of_words(clip, vocabulary) ** 2, shares, atol=1e-6)


@pytest.mark.parametrize("frames", [12, 3040, 3100, 3160, 6470])
def test_a_long_clip_gives_the_same_segments_in_blocks(gaussians, frames):
    clip = sound_frames(frames)
    blocks = np.concatenate(list(example_blocks(FV, clip, gaussians)))
    assert len(blocks) == example_count(FV, frames)
    assert np.allclose(blocks, fisher_vectors(clip, gaussians), atol=1e-3)


def test_mfccs_match_torchaudios():
    import torchaudio

    sound = noise(np.random.default_rng(0), 16000) * np.linspace(0.01, 0.3, 16000, dtype=np.float32)
    framing = {"n_fft": 512, "win_length": 400, "hop_length": 160, "window_fn": torch.hamming_window}
    transform = torchaudio.transforms.MFCC(
        16000, 13, melkwargs=framing | {"n_mels": 40, "norm": "slaney", "mel_scale": "slaney"}
    )
    static = transform(torch.from_numpy(sound))[:, :100]
    ours = mfcc(sound)
    assert (ours.shape, mfcc(sound[:2000]).shape) == ((100, 39), (12, 39))
    assert np.abs(ours[:, :13] - static.T.numpy()).max() < 0.01
    assert np.abs(ours[:, 13:26] - torchaudio.functional.compute_deltas(static, 9).T.numpy())[4:-4].max() < 0.01
    assert np.abs(ours[50, 26:] - 2 * np.polyfit(range(9), ours[46:55, :13], 2)[0]).max() < 0.01


def imbalanced(random, positives):
    """Most negatives are easy. One in twenty looks like a positive, but for one dimension."""
    labels = np.arange(51 * positives) < positives
    examples = 0.5 * noise(random, len(labels), 20)
    lookalike = ~labels & (random.random(len(labels)) < 0.05)
    examples[:, 0] += 4 * (labels | lookalike)
    examples[:, 1] += 1.5 * lookalike
    return examples, labels


def test_negative_bootstrap_beats_random_negatives_at_1_to_50():
    gains = []
    for random in map(np.random.default_rng, range(5)):
        (examples, labels), (unseen, truth) = imbalanced(random, 30), imbalanced(random, 200)
        positives, negatives = np.flatnonzero(labels), np.flatnonzero(~labels)
        svms = ensemble(examples, positives, negatives, Detection(), 1.0, random)
        plain = [
            linear_svm(examples[positives], examples[random.choice(negatives, 30, replace=False)], 1) for _ in svms
        ]
        ours, theirs = (average_precision_score(truth, apply(np.mean(each, axis=0), unseen)) for each in (svms, plain))
        gains.append(ours - theirs)
    assert min(gains) > 0.02


def test_the_compressed_vector_scores_as_its_ensemble_and_an_svm_as_scikit_learns():
    random = np.random.default_rng(0)
    examples, labels = imbalanced(random, 30)
    svms = ensemble(examples, np.flatnonzero(labels), np.flatnonzero(~labels), Detection(bag_size=10), 1.0, random)
    assert len(svms) == 3 * 10
    assert np.allclose(apply(svms.mean(0), examples), np.mean([apply(svm, examples) for svm in svms], 0), atol=1e-5)
    oracle = SVC(kernel="linear", C=0.5).fit(examples[:200], labels[:200]).decision_function(examples)
    assert np.allclose(apply(linear_svm(examples[:30], examples[30:200], 0.5), examples), oracle, atol=0.02)


def test_scores_are_smoothed_then_the_picture_takes_their_maximum_and_the_sound_their_mean():
    steps, state, vector = np.eye(2)[[1, 0, 1, 0, 0, 1]], {"centre": np.zeros(2)}, np.array([3.0, 0, 0])
    assert clip_score(FRAME, steps, state, vector, 1) == 3
    assert clip_score(FRAME, steps, state, vector, 3) == pytest.approx(2)
    assert clip_score(FRAME.model_copy(update={"modality": "sound"}), steps, state, vector, 3) == pytest.approx(1.5)


def test_fusion_uses_what_a_clip_has_and_learns_which_cue_helps():
    scores = np.array([[2, np.nan], [2, 4], [np.nan, np.nan]])
    assert fused(scores, np.array([0.25, 0.75])).tolist() == [2, 3.5, 0]
    random, truth = np.random.default_rng(0), np.arange(300) % 3 == 0
    scores = noise(random, 300, 4) + truth[:, None] * [1.5, 0, 0, 9]
    clips, start = Validation(scores, truth, np.arange(300), np.arange(300)), np.array([1, 1, 1, 0]) / 3
    weights = coordinate_ascent(clips, start)
    assert (weights.sum(), weights[0] > 0.7, weights[3]) == (pytest.approx(1), True, 0)
    equal, held_out, fitted = map(
        clips.precision_of, (fused(scores, start), held_out_scores(clips, start), fused(scores, weights))
    )
    assert equal < held_out < fitted


def test_the_interval_covers_the_true_precision_and_widens_with_groups():
    def ranking(count, seed):
        random, truth = np.random.default_rng(seed), np.arange(count) % 3 == 0
        return truth[ranked(truth + random.normal(size=count), np.arange(count))]

    true = average_precision(ranking(100_000, 99))
    assert (
        sum(low < true < high for low, high in (interval(ranking(200, seed), np.arange(200)) for seed in range(10)))
        >= 8
    )
    twins = ranking(100, 0).repeat(2)
    assert np.ptp(interval(twins, np.arange(200) // 2)) > 1.25 * np.ptp(interval(twins, np.arange(200)))


def simulated_view(folder, heard=lambda number: number % 3, splits=("train", "train", "train", "test")):
    """Clips of many lengths, whose names and order give their labels away."""
    random = np.random.default_rng(0)
    clips = [
        Clip(f"{label} {n}.mp4", label, splits[n % len(splits)], content=f"{random.integers(1 << 40)}", start=n)
        for label in ("hit", "miss")
        for n in range(24)
    ]

    def record(clip):
        seconds, shift = random.choice([0.25, 1, 2.5, 4]), 0.5 * (clip.label == "hit")
        rates = {"mfcc": (100, 39), "cnn": (2, 16)}
        steps = {
            name: noise(random, max(1, int(rate * seconds)), width) + shift for name, (rate, width) in rates.items()
        }
        facts = {"seconds": seconds, "has_sound": bool(heard(clip.start))}
        return facts | {name: values.astype(np.float16) for name, values in steps.items()}

    backbones = {"mfcc": {"width": 39, "steps_a_second": 100}, "cnn": {"width": 16, "steps_a_second": 2}}
    return write_store(folder, clips, backbones, record, batch_clips=20)


def train_system(view):
    trained = []
    for cue in (BOAW, BOAW_SQRT, FV, FRAME):
        vocabulary = learn_vocabulary(view, cue, Detection(words=8, gaussians=8), 0) if cue.vocabulary else {}
        trained.append((cue, training.train_cue(view, cue, vocabulary, "hit", Detection(), 0)))
    return System(view, trained, "hit", 0)


@pytest.mark.parametrize("splits", [("train", "train", "train", "test"), ("train", "train", "val", "test")])
def test_silent_and_short_clips_are_ranked_and_trec_eval_agrees(tmp_path, splits):
    system = train_system(simulated_view(tmp_path, splits=splits))
    write_trec(tmp_path / "trec", system)
    with (tmp_path / "trec/qrels.txt").open() as file:
        evaluator = pytrec_eval.RelevanceEvaluator(pytrec_eval.parse_qrel(file), {"map", "num_ret"})
    results = collect(system, "")
    papers = ["boaw", "fv", "frame", "boaw_fv", "fusion_equal", "fusion_learned"]
    ours = ["boaw_sqrt", "boaw_sqrt_fv", "extended_equal", "extended_learned"]
    origins = [[name, "paper"] for name in papers] + [[name, "avlearn"] for name in ours]
    assert [row[:2] for row in summary_table(results).rows[:-1]] == origins
    assert [[cell.text for cell in row[:2]] for row in experiment(system.view, results).scores.rows[:-1]] == origins
    for name, run in results["runs"].items():
        with (tmp_path / f"trec/{name}.txt").open() as file:
            theirs = evaluator.evaluate(pytrec_eval.parse_run(file))["hit"]
        assert (theirs["map"], theirs["num_ret"]) == (pytest.approx(run["ap"], abs=1e-4), 12)
        assert np.isfinite(system.test_ranking(name)[1]).all()
    assert results["runs"]["fv"]["ap"] < results["runs"]["fv"]["ap_with_sound"] == 1
    assert results["runs"][results["chosen"]]["ap"] > 0.85


def test_test_clips_change_no_model_and_no_choice(tmp_path):
    view = simulated_view(tmp_path)
    before, tested = train_system(view), view.splits == "test"
    view.labels[tested] = view.labels[tested][::-1]
    timelines = view.timelines
    view.timelines = lambda name, rows: (
        steps + tested[row] for row, steps in zip(rows, timelines(name, rows), strict=True)
    )
    after = train_system(view)
    assert all(np.array_equal(a["vector"], b["vector"]) for a, b in zip(before.arrays, after.arrays, strict=True))
    assert all(np.array_equal(run.weights, after.runs[name].weights) for name, run in before.runs.items())
    assert before.chosen == after.chosen


def test_without_any_sound_the_picture_is_used(tmp_path):
    results = collect(train_system(simulated_view(tmp_path, heard=lambda number: False)), "")
    assert list(results["runs"]) == ["frame", "fusion_equal", "fusion_learned", "extended_equal", "extended_learned"]
    assert "boaw, boaw_sqrt, fv" in results["notes"][0]


def test_the_vocabularys_sample_is_bounded(tmp_path):
    view, random = simulated_view(tmp_path), np.random.default_rng(0)
    every = view.column("mfcc_steps")[(view.splits == "train") & view.column("has_sound")].sum()
    assert [len(sample_frames(view, "mfcc", most, random)) for most in (300, 10**6)] == [300, every]


def test_the_pool_of_examples_is_bounded_and_keeps_both_labels(tmp_path, monkeypatch):
    monkeypatch.setattr(training, "POOL_BYTES", 2 * 16 * 40)
    view = simulated_view(tmp_path)
    rows, is_positive = np.flatnonzero(view.splits == "train"), view.labels == "hit"
    state = {"centre": np.zeros(16, np.float32)}
    pool, clip_of = training._example_pool(view, FRAME, state, rows, is_positive, np.random.default_rng(0))
    assert (len(pool), is_positive[clip_of].sum()) == (40, 20)
    for example, steps in zip(pool, view.timelines("cnn", clip_of), strict=True):
        assert np.abs(next(example_blocks(FRAME, steps, state)) - example).max(1).min() < 1e-3
    with pytest.raises(UserError, match="train clips both with and without"):
        training.validation_folds(view, is_positive & (view.splits == "test"), 0)


def test_nested_folds_test_each_clip_once_and_their_labels_steer_no_choice(tmp_path):
    view = simulated_view(tmp_path)
    backbone = SimpleNamespace(name="cnn", family="timm", stream="image", modality="picture")
    view.units = np.arange(48) // 2
    folds = outer_folds(view, "hit", 3, 0)
    assert sorted(np.concatenate(folds)) == list(range(48))
    assert sum(len(set(view.units[rows])) for rows in folds) == 24

    def scored():
        return fold_candidates({"toy": (view, [backbone])}, folds[0], "hit", 0)

    before = scored()
    assert average_precision_score(view.labels[folds[0]] == "hit", before["any", CHOSEN].log_odds) > 0.9
    view.labels[folds[0]] = view.labels[folds[0]][::-1]
    np.testing.assert_equal(scored(), before)
