"""Draw what the three streams see in a few training clips."""

import torch
from matplotlib.patches import Rectangle

from avlearn.datasets.index import Index
from avlearn.errors import UserError
from avlearn.flow.fields import add_flow
from avlearn.flow.pictures import boxes, pictures_of
from avlearn.media.decoder import Decoder
from avlearn.media.grid import FLOW_SLOTS, SCENE_GEOMETRY, DecodedClip
from avlearn.report.figures import figure
from avlearn.store import paths

CLASSES, FRAME, SIZE = 5, 11, (224, 224)
COLUMNS = {"Flow": "flow", "Action patch": "patch", "Focal image": "focal"}


def main(dataset: str, threads: int = 1) -> None:
    index, shown = Index.load(paths.index(dataset)), dict[str, DecodedClip]()
    with Decoder({SCENE_GEOMETRY: FLOW_SLOTS}, threads, pairs=True) as decoder:
        for row in index.clips:
            if row.split == "train" and row.label not in shown and len(shown) < CLASSES:
                (clip,) = add_flow([decoder.decode(index.source(row))], torch.device("cpu"))
                if isinstance(clip, DecodedClip):
                    shown[row.label] = clip
    if not shown:
        raise UserError(f"{dataset} has no readable training clip.")

    with figure(paths.figures(f"{dataset}_inputs"), 6, 0.3 + 1.42 * len(shown)) as canvas:
        grid = canvas.subplots(len(shown), 4, squeeze=False, subplot_kw={"xticks": [], "yticks": [], "frame_on": False})
        for line, (label, clip) in zip(grid, shown.items(), strict=True):
            images = [
                clip.frames[SCENE_GEOMETRY][FLOW_SLOTS[FRAME]],
                *(pictures_of(clip, k, SIZE)[FRAME] for k in COLUMNS.values()),
            ]
            for axes, image in zip(line, images, strict=True):
                axes.imshow(image, extent=(0, 1, 1, 0))
            top, left, bottom, right = boxes(clip)[FRAME].tolist()
            line[0].add_patch(Rectangle((left, top), right - left, bottom - top, fill=False, color="yellow"))
            line[0].set_ylabel(label[:24], fontsize=7)
        for axes, title in zip(grid[0], ["Frame and region", *COLUMNS], strict=True):
            axes.set_title(title)
