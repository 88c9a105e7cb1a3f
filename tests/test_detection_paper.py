"""Each run that has the paper's name, against the paper's Section 2 written out with none of avlearn's code.

What the paper leaves open is filled in as docs/papers.md says.
"""

from types import SimpleNamespace

import numpy as np
import pytest
from scipy.cluster.vq import kmeans2, vq
from scipy.special import softmax
from scipy.stats import norm
from simulated import noise, write_store
from sklearn.metrics import average_precision_score
from sklearn.svm import SVC

from avlearn.config.detection import Detection
from avlearn.datasets.clip import Clip
from avlearn.detection.cues import cues_of
from avlearn.detection.system import System
from avlearn.detection.training import train_cue
from avlearn.detection.vocabulary import learn_vocabulary

SETTINGS = Detection(words=6, gaussians=2, rounds=3, bags=2, bag_size=3, costs=[1, 10])
SPLITS = {"train": (4, 28), "val": (6, 10), "test": (5, 7)}  # violent clips, and others
# Stream, family, steps a second and width. The last two are not in the paper, and must stay out of its runs.
BACKBONES = {
    "mfcc": ("audio", "mfcc", 100, 39),
    "vgg": ("image", "timm", 2, 12),
    "googlenet": ("image", "googlenet", 2, 7),
    "whisper": ("audio", "whisper", 1, 5),
    "flow_resnet": ("flow", "timm", 8, 5),
}
SOUND = ["boaw", "fv"]
PICTURE = [f"{cnn}_{level}" for cnn in ("vgg", "googlenet") for level in ("frame", "video")]


def shuffled(numbers):
    """Takes the place of chance on both sides, so that they draw the same examples."""
    return np.array(sorted(numbers, key=lambda number: number * 7919 % 1009))


def unit(vector):
    return vector / np.linalg.norm(vector)


def segments(mfccs, vocabulary):
    """2.1: segments of 2 s with a shift of 1 s, in frames of 10 ms."""
    standard = (mfccs - vocabulary["mean"]) / vocabulary["scale"]
    return [standard[start : start + 200] for start in range(0, len(mfccs) - 199, 100)]


def histogram(frames, words):
    nearest, _ = vq(frames, words)
    return unit(np.array([np.sum(nearest == word) for word in range(len(words))]))


def fisher_vector(frames, mixture):
    """Algorithm 1 of the paper's reference 6, for the means and the deviations."""
    weights, means, deviations = mixture["weights"], mixture["means"].T, np.sqrt(mixture["variances"].T)
    posteriors = softmax(np.log(weights) + norm.logpdf(frames[:, None], means, deviations).sum(2), axis=1)[..., None]
    z = (frames[:, None] - means) / deviations
    by_mean = (posteriors * z).sum(0) / np.sqrt(weights)[:, None]
    by_deviation = (posteriors * (z**2 - 1)).sum(0) / np.sqrt(2 * weights)[:, None]
    gradient = np.concatenate([by_mean, by_deviation]).ravel()
    return unit(np.sign(gradient) * np.sqrt(np.abs(gradient)))


def examples_of(run, clips, vocabularies):
    """2.1 and 2.2: each clip's vectors."""
    if run in SOUND:
        own = vocabularies[run]
        encode, model = (histogram, own["words"]) if run == "boaw" else (fisher_vector, own)
        return [[encode(segment, model) for segment in segments(clip.mfcc, own)] for clip in clips]
    cnn, level = run.split("_")
    frames = [getattr(clip, cnn) for clip in clips]
    centre = np.mean([own.mean(0) for own, clip in zip(frames, clips, strict=True) if clip.split == "train"], axis=0)
    return [[unit(each - centre) for each in (own if level == "frame" else [own.mean(0)])] for own in frames]


def response(svms, vectors):
    """Of the ensemble itself, which is not compressed here."""
    return np.mean([svm.decision_function(vectors) for svm in svms], axis=0)


def negative_bootstrap(vectors, is_violent, cost):
    """2.3."""
    positives, svms = shuffled(np.flatnonzero(is_violent)), []
    for bag in np.array_split(positives, np.ceil(len(positives) / SETTINGS.bag_size))[: SETTINGS.bags]:
        n, remaining, earlier = len(bag), set(np.flatnonzero(~is_violent)), []
        for _ in range(SETTINGS.rounds):
            candidates = shuffled(remaining)[: 10 * n]
            if earlier:
                candidates = candidates[np.argsort(-response(earlier, vectors[candidates]))]
            remaining -= set(candidates[:n])
            earlier.append(SVC(kernel="linear", C=cost).fit(vectors[[*bag, *candidates[:n]]], [1] * n + [0] * n))
        svms += earlier
    return svms


def video_score(run, scores):
    """2.4: temporal smoothing, then the mean for the sound and the maximum for the picture."""
    edged = [scores[0], *scores, scores[-1]]
    smoothed = [np.mean(edged[k : k + 3]) for k in range(len(scores))]
    return np.mean(smoothed) if run in SOUND else max(smoothed)


def dev_val_precision(clips, scores):
    pairs = [(clip.is_violent, score) for clip, score in zip(clips, scores, strict=True) if clip.split == "val"]
    return average_precision_score(*zip(*pairs, strict=True))


def subsystem(run, clips, vocabularies):
    """3.1: trained on dev-train, where a frame has its video's label, with C tuned on dev-val."""
    examples = examples_of(run, clips, vocabularies)
    pairs = zip(clips, examples, strict=True)
    training = [(each, clip.is_violent) for clip, own in pairs if clip.split == "train" for each in own]
    vectors, is_violent = map(np.array, zip(*training, strict=True))
    ensembles = [negative_bootstrap(vectors.astype(np.float16), is_violent, cost) for cost in SETTINGS.costs]
    tried = [np.array([video_score(run, response(svms, own)) for own in examples]) for svms in ensembles]
    return max(tried, key=lambda scores: dev_val_precision(clips, scores))


def learned_fusion(clips, scores, weights):
    """2.4: coordinate ascent. `scores` is [subsystems, clips]."""
    start, improved = weights, True
    while improved:
        improved = False
        for k in range(len(weights)):
            others = np.delete(weights if np.delete(weights, k).any() else start, k)
            for share in np.linspace(0, 1, 11):
                tried = np.insert((1 - share) * others / others.sum(), k, share)
                if dev_val_precision(clips, tried @ scores) > dev_val_precision(clips, weights @ scores):
                    weights, improved = tried, True
    return weights @ scores


@pytest.fixture(scope="module")
def trained(tmp_path_factory):
    random, made = np.random.default_rng(0), {}
    listed = [
        Clip(f"{split}{n}.mp4", "violent" if n < violent else "other", split, content=f"{split}{n}")
        for split, (violent, other) in SPLITS.items()
        for n in range(violent + other)
    ]
    for clip in listed:
        seconds, shift = random.integers(2, 5), 0.25 * (clip.label == "violent")
        made[clip.id] = {
            f"{name}_timeline": (noise(random, rate * seconds, width) + noise(random, width) + shift).astype("float16")
            for name, (*_, rate, width) in BACKBONES.items()
        }
    about = {f"{name}_timeline": {"width": own[3], "steps_a_second": own[2]} for name, own in BACKBONES.items()}
    view = write_store(tmp_path_factory.mktemp("paper"), listed, about, lambda c: made[c.id] | {"has_sound": True})
    backbones = [
        SimpleNamespace(name=f"{n}_timeline", stream=s, family=f, modality="sound" if s == "audio" else "picture")
        for n, (s, f, *_) in BACKBONES.items()
    ]
    cues = [cue for backbone in backbones for cue in cues_of(backbone)]
    vocabularies = {cue.name: learn_vocabulary(view, cue, SETTINGS, 0) for cue in cues if cue.name in SOUND}
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(np.random, "default_rng", lambda seed: SimpleNamespace(permutation=shuffled))
        arrays = [train_cue(view, cue, vocabularies.get(cue.vocabulary), "violent", SETTINGS, 0) for cue in cues]
    clips = [
        SimpleNamespace(
            split=clip.split,
            is_violent=clip.label == "violent",
            **{name: made[clip.id][f"{name}_timeline"].astype(float) for name in BACKBONES},
        )
        for clip in listed
    ]
    return System(view, list(zip(cues, arrays, strict=True)), "violent", 0), clips, vocabularies


def test_the_papers_runs_are_the_papers_method(trained):
    system, clips, vocabularies = trained
    runs = {run: subsystem(run, clips, vocabularies) for run in SOUND + PICTURE}
    sound, picture = (np.array([runs[run] for run in modality]) for modality in (SOUND, PICTURE))
    runs["boaw_fv"] = learned_fusion(clips, sound, np.array([0.5, 0.5]))
    runs["fusion_equal"] = (sound.mean(0) + picture.mean(0)) / 2
    runs["fusion_learned"] = learned_fusion(clips, np.vstack([sound, picture]), np.array([2, 2, 1, 1, 1, 1]) / 8)

    assert [name for name, run in system.runs.items() if run.in_paper] == list(runs)
    assert not np.allclose(runs["fusion_learned"], runs["fusion_equal"], atol=0.05)
    for name, expected in runs.items():
        rows, scores = system.test_ranking(name)
        # avlearn shifts a run's scores by one constant.
        assert np.ptp(scores - expected[rows]) < 0.01 * np.ptp(scores), name


def test_the_vocabularies_are_k_means_and_a_gaussian_mixture_of_all_the_training_frames(trained):
    _, clips, vocabularies = trained
    frames = np.concatenate([clip.mfcc for clip in clips if clip.split == "train"])
    assert np.allclose(vocabularies["boaw"]["mean"], frames.mean(0), atol=1e-5)
    frames = (frames - frames.mean(0)) / frames.std(0)
    theirs, _ = kmeans2(frames, frames[::1000][: SETTINGS.words], iter=25, minit="matrix")
    assert vq(frames, vocabularies["boaw"]["words"])[1].mean() < 1.01 * vq(frames, theirs)[1].mean()
    mixture = vocabularies["fv"]
    assert np.abs(mixture["means"] @ mixture["weights"]).max() < 0.15
    assert np.abs((mixture["variances"] + mixture["means"] ** 2) @ mixture["weights"] - 1).max() < 0.15


def test_avlearns_fusions_standardise_every_cue_but_the_plain_bag(trained):
    system = trained[0]
    is_val = system.view.splits == "val"
    standard = {"sound": [], "picture": []}
    for cue, arrays in zip(system.cues, system.arrays, strict=True):
        if cue.name != "boaw":
            own = arrays["scores"]
            standard[cue.modality].append((own - own[is_val].mean()) / own[is_val].std())
    rows, scores = system.test_ranking("extended_equal")
    assert [len(own) for own in standard.values()] == [3, 9]
    assert np.allclose(scores, np.mean([np.mean(own, axis=0) for own in standard.values()], axis=0)[rows])
