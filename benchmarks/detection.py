"""Fisher encoding beside scikit-image, and the detection system's time and memory at MediaEval 2015's size.

python benchmarks/detection.py fisher [VIDEO...]
python benchmarks/detection.py scale [--share 0.1]
"""

import argparse
import tempfile
from pathlib import Path

import numpy as np
from simulated import noise, write_store
from skimage.feature import fisher_vector
from sklearn.mixture import GaussianMixture
from threadpoolctl import threadpool_limits
from timing import compare, peak_gb, seconds

from avlearn.config.detection import Detection
from avlearn.datasets.clip import Clip
from avlearn.detection.cues import Cue, mfcc_cues
from avlearn.detection.encodings import fisher_vectors
from avlearn.detection.system import System
from avlearn.detection.training import train_cue
from avlearn.detection.vocabulary import fit_vocabulary, learn_vocabulary
from avlearn.report.detection import collect

FV = mfcc_cues("mfcc")[-1]
# Clips and violent ones in each split.
MEDIAEVAL = {"train": (4300, 190), "val": (1844, 82), "test": (4756, 230)}
SHAPES = {"mfcc": (1000, 39), "vgg": (20, 4096), "googlenet": (20, 1024)}


def as_mixture(vocabulary, dtype=np.float64):
    mixture = GaussianMixture(len(vocabulary["weights"]), covariance_type="diag")
    mixture.weights_ = vocabulary["weights"].astype(dtype)
    mixture.means_, mixture.covariances_ = (
        vocabulary[key].T.astype(dtype, order="C") for key in ("means", "variances")
    )
    mixture.precisions_cholesky_ = mixture.covariances_**-0.5
    return mixture


def skimage_vectors(frames, vocabulary, mixture):
    values = ((frames - vocabulary["mean"]) / vocabulary["scale"]).astype(mixture.means_.dtype)
    starts = range(0, max(1, len(values) - 149), 100)
    return [fisher_vector(values[start : start + 200], mixture, improved=True) for start in starts]


def in_our_order(vector, gaussians):
    """scikit-image adds the weights' gradient, lists Gaussians first, and negates the deviations' gradient."""
    blocks = vector[gaussians:].reshape(2, gaussians, -1).mT * np.array([1, -1])[:, None, None]
    return blocks.ravel() / np.linalg.norm(blocks)


def fisher(videos):
    from avlearn.extractors.families.mfcc import mfcc
    from avlearn.media.decode import decode
    from avlearn.media.grid import Source

    random = np.random.default_rng(0)
    decoded = (decode(Source(video), {}) for video in videos)
    clips = [mfcc(clip.sound[: clip.sound_samples]) for clip in decoded if clip.has_sound]
    clips = clips or [noise(random, 1000, 39) for _ in range(110)]
    vocabulary = fit_vocabulary(np.concatenate(clips, dtype=float), FV, 256, 0)
    gaussians = len(vocabulary["weights"])
    theirs = [in_our_order(v, gaussians) for v in skimage_vectors(clips[0], vocabulary, as_mixture(vocabulary))]
    print(f"{gaussians} Gaussians; lowest cosine {(fisher_vectors(clips[0], vocabulary) * theirs).sum(1).min():.6f}")
    for length in (200, 1000):
        parts = [frames[:length] for frames in clips]
        for dtype in (np.float64, np.float32):
            mixture = as_mixture(vocabulary, dtype)
            compare(
                f"A {length // 100} s clip, scikit-image in {dtype.__name__}",
                lambda parts=parts, mixture=mixture: [skimage_vectors(part, vocabulary, mixture) for part in parts],
                lambda parts=parts: [fisher_vectors(part, vocabulary) for part in parts],
                per=len(parts),
            )


def scale(share):
    random, settings = np.random.default_rng(0), Detection()
    clips = [
        Clip(f"{split}{n}.mp4", "violence" if n < share * violent else "other", split, content=f"{split}{n}")
        for split, (count, violent) in MEDIAEVAL.items()
        for n in range(round(share * count))
    ]

    def record(clip):
        steps = {name: noise(random, *shape) + 0.02 * (clip.label == "violence") for name, shape in SHAPES.items()}
        return {"seconds": 10.0, "has_sound": True} | {
            name: values.astype(np.float16) for name, values in steps.items()
        }

    cues = mfcc_cues("mfcc") + [
        Cue(name=f"{name}_{kind}", kind=kind, backbone=name, modality="picture", in_paper=kind != "change")
        for name in ("vgg", "googlenet")
        for kind in ("frame", "video", "change")
    ]
    with tempfile.TemporaryDirectory() as folder:
        summaries = {name: {"width": width, "steps_a_second": steps // 10} for name, (steps, width) in SHAPES.items()}
        view, trained = write_store(Path(folder), clips, summaries, record), []

        def train(cue):
            vocabulary = learn_vocabulary(view, cue, settings, 0) if cue.vocabulary else {}
            trained.append((cue, train_cue(view, cue, vocabulary, "violence", settings, 0)))

        for cue in cues:
            print(
                f"{cue.name}: {seconds(lambda cue=cue: train(cue)):.0f} s; peak so far {peak_gb():.2f} GB", flush=True
            )
        fusing = seconds(lambda: collect(System(view, trained, "violence", 0), ""))
        print(f"Fusion and intervals: {fusing:.0f} s. {len(clips)} clips; peak {peak_gb():.2f} GB")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("what", choices=["fisher", "scale"])
    parser.add_argument("videos", nargs="*", help="for real sound; 256 Gaussians need 18 minutes of it")
    parser.add_argument("--share", type=float, default=1.0)
    arguments = parser.parse_args()
    with threadpool_limits(1):
        fisher(arguments.videos) if arguments.what == "fisher" else scale(arguments.share)
