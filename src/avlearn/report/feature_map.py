"""Clips as single vectors: their nearest neighbours, and a map of them in two dimensions."""

from itertools import batched
from pathlib import Path

import numpy as np
from matplotlib.patheffects import withStroke

from avlearn.report.figures import COLOURS, MARKERS, figure, short
from avlearn.store.view import FeatureView

NAMED_CLASSES, CLIPS_EACH, OTHER_CLIPS = 20, 50, 1000
BLOCK_CLIPS = 1024


class ClipVectors:
    """Each backbone's mean over time, centred and at unit length. Sound counts half, where there is any."""

    def __init__(self, view: FeatureView) -> None:
        self._view, self._has_sound = view, view.column("has_sound")
        self._backbones = {name: about for name, about in view.attrs["backbones"].items() if "feeds" not in about}
        rows = np.arange(0, len(view.labels), -(-len(view.labels) // 200))
        self._centres = {name: self._means(name, rows).mean(0) for name in self._backbones}

    def _means(self, name: str, rows: np.ndarray) -> np.ndarray:
        return np.array([steps.mean(0, dtype=np.float32) for steps in self._view.steps(name, rows)])

    def __call__(self, rows: np.ndarray) -> np.ndarray:
        parts = []
        for name, about in self._backbones.items():
            weights = 0.5 * self._has_sound[rows, None] if about["modality"] == "sound" else 1
            parts.append(weights * _unit(self._means(name, rows) - self._centres[name]))
        return _unit(np.hstack(parts))


def _unit(rows: np.ndarray) -> np.ndarray:
    scaled: np.ndarray = rows / np.maximum(np.linalg.norm(rows, axis=1, keepdims=True), 1e-12)
    return scaled


def neighbours(view: FeatureView, row: int, count: int) -> list[tuple[int, float]]:
    """The nearest other rows, with their cosines."""
    vectors = ClipVectors(view)
    own = vectors(np.array([row]))[0]
    cosines = np.concatenate([vectors(np.array(rows)) @ own for rows in batched(range(len(view.labels)), BLOCK_CLIPS)])
    return [(other, cosines[other]) for other in np.argsort(-cosines)[: count + 1] if other != row][:count]


def map_points(view: FeatureView) -> tuple[list[str], np.ndarray, np.ndarray]:
    """The classes to name, a sample of rows that favours them, and each row's place on the map."""
    from sklearn.decomposition import PCA
    from sklearn.manifold import TSNE

    random, classes = np.random.default_rng(0), sorted(set(view.labels.tolist()))
    named = sorted(classes[k] for k in random.permutation(len(classes))[:NAMED_CLASSES])
    shuffled = random.permutation(len(view.labels))
    labels, each = view.labels[shuffled], CLIPS_EACH * NAMED_CLASSES // len(named)
    others = shuffled[[label not in named for label in labels.tolist()]][:OTHER_CLIPS]
    rows = np.sort(np.concatenate([others, *(shuffled[labels == label][:each] for label in named)]))
    points = np.pad(ClipVectors(view)(rows), ((0, 0), (0, 1)))
    if len(rows) > 4 and points.std(0).any():
        points = PCA(min(50, *points.shape), random_state=0).fit_transform(points)
        points = TSNE(perplexity=min(30, (len(rows) - 1) / 3), max_iter=500, random_state=0).fit_transform(points)
    return named, rows, points[:, :2]


def draw_map(files: list[Path], view: FeatureView) -> None:
    (named, rows, points), classes = map_points(view), set(view.labels.tolist())
    note = f"t-SNE of {len(rows)} clips' mean features. Nearness means something; the axes and the gaps do not."
    if len(named) < len(classes):
        note += f" {len(named)} of the {len(classes)} classes are named, and a sample of the others is grey."
    with figure(files, 8, 5.2, note) as canvas:
        axes, handles = canvas.subplots(subplot_kw={"xticks": [], "yticks": [], "frame_on": False}), []
        grey = points[[label not in named for label in view.labels[rows].tolist()]]
        axes.scatter(grey[:, 0], grey[:, 1], s=5, color="0.85", linewidths=0)
        for number, label in enumerate(named):
            own, colour = points[view.labels[rows] == label], COLOURS[number % len(COLOURS)]
            marker = MARKERS[(number + 3 * (number // len(COLOURS))) % len(MARKERS)]
            handles.append(
                axes.scatter(own[:, 0], own[:, 1], s=18, color=colour, marker=marker, alpha=0.8, linewidths=0)
            )
            middle = own[np.linalg.norm(own[:, None] - own, axis=2).sum(1).argmin()]
            halo = [withStroke(linewidth=2.5, foreground="white")]
            axes.annotate(str(number + 1), middle, (3, 3), textcoords="offset points", weight="bold", path_effects=halo)
        canvas.legend(handles, [f"{k}  {short(label)}" for k, label in enumerate(named, 1)], loc="outside right upper")
