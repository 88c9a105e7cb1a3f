"""Detect each label from MFCCs alone, beside scikit-learn's and scikit-image's encodings of the same MFCCs.

    python benchmarks/detection_sound.py WORKDIR CLIPS.csv

Only clips with sound are used, and every label that has such clips is detected against the rest. A fifth of the
training clips, in whole groups, is held out to choose C. The baselines fit vocabularies of their own, of avlearn's
sizes and on as many frames. They encode each clip whole, and train a linear SVM on all the training clips. That SVM is
also given avlearn's encodings, which tells their part in any difference from that of the training.
"""

import argparse
from collections import defaultdict
from itertools import chain
from pathlib import Path

import numpy as np
from detection import as_mixture
from detection_accuracy import extracted
from nested_detection import trained_system
from skimage.feature import fisher_vector, learn_gmm
from sklearn.cluster import MiniBatchKMeans
from sklearn.metrics import average_precision_score
from sklearn.model_selection import StratifiedGroupKFold
from sklearn.preprocessing import StandardScaler, normalize
from sklearn.svm import SVC
from tabulate import tabulate
from threadpoolctl import threadpool_limits

from avlearn.config.detection import Detection
from avlearn.detection.cues import mfcc_cues
from avlearn.detection.ranking import average_precision
from avlearn.detection.scoring import example_blocks
from avlearn.detection.vocabulary import FRAMES_EACH

MFCCS, SETTINGS, COSTS = "mfcc_timeline", Detection(), (0.01, 0.1, 1, 10, 100)
FEATURES = "audio=openai/whisper-tiny"  # MFCCs are stored beside any backbone, and this one is quick


def keep_sound_and_validate(view):
    splits = np.where(view.column("has_sound"), view.splits, "")
    if not (splits == "val").any():
        rows, folds = np.flatnonzero(splits == "train"), StratifiedGroupKFold(5, shuffle=True, random_state=0)
        splits[rows[next(folds.split(rows, view.labels[rows].tolist(), view.units[rows]))[1]]] = "val"
    view.splits = splits


def baseline_vectors(clips, is_training):
    """By baseline, a vector for each clip."""
    frames = np.concatenate([clip for clip, own in zip(clips, is_training, strict=True) if own], dtype=float)
    sample = np.random.default_rng(0).permutation(frames)[: SETTINGS.vocabulary_frames]
    scaler = StandardScaler().fit(sample)
    sample, clips = scaler.transform(sample), [scaler.transform(clip.astype(float)) for clip in clips]
    words = min(SETTINGS.words, len(sample) // FRAMES_EACH["boaw"])
    gaussians = min(SETTINGS.gaussians, len(sample) // FRAMES_EACH["fv"])
    clusters = MiniBatchKMeans(words, batch_size=4096, random_state=0).fit(sample)
    counts = np.array([np.bincount(clusters.predict(clip), minlength=words) for clip in clips])
    options = {"covariance_type": "diag", "random_state": 0}
    mixture = learn_gmm(sample[: gaussians * FRAMES_EACH["fv"]], n_modes=gaussians, gm_args=options)
    return {
        "scikit-learn, counts": normalize(counts),
        "scikit-learn, their roots": normalize(np.sqrt(counts)),
        "scikit-image, Fisher": np.array([fisher_vector(clip, mixture, improved=True) for clip in clips]),
    }


def own_vectors(clips, vocabularies):
    """For the baselines' SVM: avlearn's vectors of each clip's segments, and its Gaussians on whole clips."""
    for cue in (cue for cue in mfcc_cues(MFCCS) if cue.in_paper):
        segments = [np.concatenate(list(example_blocks(cue, clip, vocabularies[cue.vocabulary]))) for clip in clips]
        yield f"{cue.name}'s segments, plain SVM", segments
    own, mixture = vocabularies["fv"], as_mixture(vocabularies["fv"])
    standard = ((clip.astype(float) - own["mean"]) / own["scale"] for clip in clips)
    yield "scikit-image, fv's Gaussians", [fisher_vector(clip, mixture, improved=True)[None] for clip in standard]


class PlainSvm:
    """A linear SVM on all the training clips' vectors. A clip's score is the mean of its vectors' scores."""

    def __init__(self, vectors, splits):
        self.splits, self.clip_of = splits, np.arange(len(vectors)).repeat([len(own) for own in vectors])
        self.training, stacked = splits[self.clip_of] == "train", np.concatenate(vectors)
        self.gram = stacked @ stacked[self.training].T

    def scores(self, truth, cost):
        svm = SVC(C=cost, kernel="precomputed").fit(self.gram[self.training], truth[self.clip_of][self.training])
        return np.bincount(self.clip_of, svm.decision_function(self.gram)) / np.bincount(self.clip_of)

    def precision(self, truth):
        """The AP on the test clips, at the C that is best on the validation clips."""

        def on(split, scores):
            return average_precision_score(truth[self.splits == split], scores[self.splits == split])

        return on("test", max((self.scores(truth, cost) for cost in COSTS), key=lambda scores: on("val", scores)))


def measure(view):
    rows = np.flatnonzero(view.splits != "")
    labels, splits, clips = view.labels[rows], view.splits[rows], list(view.timelines(MFCCS, rows))
    print({split: int((splits == split).sum()) for split in ("train", "val", "test")})
    detectable = sorted(set.intersection(*(set(labels[splits == split]) for split in ("train", "val", "test"))))
    vocabularies, figures = {}, defaultdict(list)
    for label in detectable:
        system = trained_system(view, mfcc_cues(MFCCS), label, SETTINGS, 0, vocabularies, {})
        for run in ("boaw", "boaw_sqrt", "fv", "boaw_fv"):
            figures[run].append(average_precision(system.is_positive[system.test_ranking(run)[0]]))
    theirs = ((name, vectors[:, None]) for name, vectors in baseline_vectors(clips, splits == "train").items())
    for name, vectors in chain(own_vectors(clips, vocabularies), theirs):
        svm = PlainSvm(vectors, splits)
        figures[name] = [svm.precision(labels == label) for label in detectable]
    figures["chance"] = [np.mean(labels[splits == "test"] == label) for label in detectable]
    table = [[name, np.mean(own), *own] for name, own in figures.items()]
    print(tabulate(table, ["AP", "Mean", *detectable], floatfmt=".3f"))


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("workdir", type=Path)
    parser.add_argument("table", type=Path, help="a clip table")
    parser.add_argument("--cores", default="all", help="for extraction")
    arguments = parser.parse_args()
    # Any `positive` label makes the workflow store timelines, which do not depend on it.
    ((view, _),) = extracted(arguments.workdir, arguments.table, "any", [FEATURES], arguments.cores).values()
    keep_sound_and_validate(view)
    with threadpool_limits(1):
        measure(view)


if __name__ == "__main__":
    main()
