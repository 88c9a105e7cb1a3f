"""A folder with a tenth of its files broken, beside its clean twin, through the real Snakefile."""

import os
import shutil

import numpy as np
import xarray
from helpers import Workdir, ffmpeg, tiny_backbone

from avlearn import synthetic

CONFIG = {"features": {"image": "own/tiny"}, "compute": {"precision": "float32"}}


def test_the_broken_files_are_listed_and_the_others_are_as_in_a_clean_run(tmp_path):
    videos = tmp_path / "clean/videos"
    for number in range(54):
        picture = synthetic.PICTURES[number % 2]
        synthetic.write_clip(videos / picture / f"{number}.mp4", picture, "hum", seconds=0.1)
    shutil.copytree(videos, dirty := tmp_path / "dirty/videos")
    whole = (videos / "dots/1.mp4").read_bytes()
    start, stop = whole.index(b"mdat") + 4, whole.index(b"moov") - 4
    broken = {
        "dots/empty.mp4": b"",
        "dots/page.mp4": b"<html>403</html>",
        "dots/no index.mp4": whole[: start + 100],
        "stripes/zeroed.mp4": whole[:start] + bytes(stop - start) + whole[stop:],
        "stripes/playlist.mp4": b"ffconcat version 1.0\nfile 0.mp4\n",
        "stripes/sound.mkv": ffmpeg("-i", videos / "dots/1.mp4", "-vn", "-f", "matroska", "-"),
    }
    for name, content in (
        broken | {"dots/._1.mp4": b"litter", "dots/Thumbs.db": b"litter", "dots/notes.docx": b"other"}
    ).items():
        (dirty / name).write_bytes(content)
    (dirty / "dots/3.mp4").rename(dirty / os.fsdecode(b"dots/\xe9.MP4"))

    works = [Workdir(folder.parent, **CONFIG, datasets={"toy": {"root": "videos"}}) for folder in (videos, dirty)]
    for work in works:
        tiny_backbone(work.folder)
    works[0].run("features/toy.zarr")
    works[1].run("results/toy_data.json")
    report = works[1].read("results/toy_data.json")
    assert {entry["name"]: entry["cause"] for entry in report["left_out"]} == dict.fromkeys(broken, "unreadable")
    assert list(report["passed_over"]) == ["dots/notes.docx"]
    assert "Files that were passed over: 1" in (works[1].folder / "results/toy_data.md").read_text()
    clean, survivors = (xarray.open_zarr(work.folder / "features/toy.zarr").sortby("id") for work in works)
    assert np.array_equal(clean.tiny, survivors.tiny)
    assert "dots/\\xe9.MP4" in survivors["clip"]

    synthetic.write_clip(dirty / "dots/page.mp4", "dots", "hum", seconds=0.1)
    (dirty / "lost").mkdir()
    (dirty / "lost/1.mp4").touch()
    assert works[1].attempt("results/toy_data.json") != 0
    assert "These classes have no readable training clips: lost." in works[1].output
    assert "dots/page.mp4" in xarray.open_zarr(works[1].folder / "features/toy.zarr")["clip"]
