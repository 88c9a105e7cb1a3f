"""The job that writes results/report.html."""

import io
from pathlib import Path

import numpy as np
from PIL import Image

from avlearn.datasets.index import Index
from avlearn.files import read_json, write_text
from avlearn.media.grid import DecodedClip, Geometry, Source
from avlearn.report import page
from avlearn.store.view import FeatureView
from avlearn.threads import thread_pool
from avlearn.workflow import paths

THUMBNAIL, SLOTS = Geometry(128, (128, 128)), (13, 40, 66)


def _add_thumbnails(mistakes: list[page.Mistake], index: Index, threads: int) -> None:
    from avlearn.media.decoder import Decoder

    clips = {clip.name: clip for clip in index.clips}

    def add(mistake: page.Mistake) -> None:
        clip = clips[mistake.clip]
        decoded = decoder.decode(Source(index.files(clip)[0][0], clip.start, clip.end))
        if isinstance(decoded, DecodedClip):
            Image.fromarray(np.hstack(list(decoded.frames[THUMBNAIL].values()))).save(buffer := io.BytesIO(), "jpeg")
            mistake.thumbnail = page.data_uri(buffer.getvalue(), "jpeg")

    with thread_pool(threads) as pool, Decoder({THUMBNAIL: SLOTS}, threads) as decoder:
        list(pool.map(add, mistakes))


def write(results: dict[str, list[str]], threads: int) -> None:
    """`results` has each dataset's results files."""
    sections = []
    for dataset, files in results.items():
        view, index = FeatureView(paths.view("features", dataset)), Index.load(paths.index(dataset))
        documents = (read_json(Path(file)) for file in files)
        own = [
            (page.detection_section if "positive" in each else page.protocol_section)(view, each) for each in documents
        ]
        if (mistakes := [mistake for section in own for mistake in section["mistakes"]]) and not index.arrays:
            _add_thumbnails(mistakes, index, threads)
        sections.append(page.dataset_section(view, read_json(paths.data_report(dataset)), own))
    write_text(paths.REPORT, page.render(sections))
