"""Write results/report.html."""

from pathlib import Path

import cv2
import numpy as np

from avlearn.datasets.index import Index
from avlearn.files import read_json, write_text
from avlearn.media.decoder import Decoder
from avlearn.media.grid import DecodedClip, Geometry
from avlearn.report import page
from avlearn.store import paths
from avlearn.store.view import FeatureView
from avlearn.threads import thread_pool

THUMBNAIL, SLOTS = Geometry(128, (128, 128)), (13, 40, 66)


def _add_thumbnails(mistakes: list[page.Mistake], index: Index, threads: int) -> None:
    clips = {clip.name: clip for clip in index.clips}

    def add(mistake: page.Mistake) -> None:
        decoded = decoder.decode(index.source(clips[mistake.clip]))
        if isinstance(decoded, DecodedClip):
            strip = cv2.cvtColor(np.hstack(list(decoded.frames[THUMBNAIL].values())), cv2.COLOR_RGB2BGR)
            _, jpeg = cv2.imencode(".jpg", strip, [cv2.IMWRITE_JPEG_QUALITY, 75])
            mistake.thumbnail = page.data_uri(jpeg.tobytes(), "jpeg")

    with thread_pool(threads) as pool, Decoder({THUMBNAIL: SLOTS}, threads) as decoder:
        list(pool.map(add, mistakes))


def main(results: dict[str, list[Path]], threads: int = 1) -> None:
    """`results` has each dataset's results files."""
    sections = []
    for dataset, files in results.items():
        view, index = FeatureView(paths.view("features", dataset)), Index.load(paths.index(dataset))
        documents = (read_json(file) for file in files)
        own = [
            (page.detection_section if "positive" in each else page.protocol_section)(view, each) for each in documents
        ]
        if (mistakes := [mistake for section in own for mistake in section["mistakes"]]) and not index.arrays:
            _add_thumbnails(mistakes, index, threads)
        sections.append(page.dataset_section(view, read_json(paths.data_report(dataset)), own))
    write_text(paths.REPORT, page.render(sections))
