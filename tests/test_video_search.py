"""`avlearn search`, with small seeded backbones."""

import json
import os
import shutil
import subprocess
import sys
from html.parser import HTMLParser

import numpy as np
import pytest
import torch
import transformers as hf
from helpers import ffmpeg
from two_towers import library_output, write_model

import avlearn
from avlearn import synthetic
from avlearn.cli import main
from avlearn.config.features import BackboneChoice
from avlearn.extraction.cached import CachedExtraction
from avlearn.extractors.backbone import wanted_frames
from avlearn.extractors.resolve import resolve
from avlearn.extractors.text import EVERYDAY
from avlearn.media.decode import decode
from avlearn.media.grid import Source
from avlearn.teaching.peaks import distinct_peaks
from avlearn.user_cache import store_folder

FEATURES = {"image": {"model": "own/siglip", "clip_frames": 3}}
OPTIONS = ("--features", json.dumps(FEATURES))
COLOURS = ("red", "green", "blue", "yellow", "white")


def paint(path, *parts):
    """A video of plain colours, each for some seconds."""
    inputs = [
        word for colour, seconds in parts for word in ("-f", "lavfi", "-i", f"color={colour}:64x64:4:d={seconds}")
    ]
    ffmpeg(*inputs, "-filter_complex", f"concat={len(parts)}", "-g", 4, path)


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    home = tmp_path_factory.mktemp("search")
    for kind in ("siglip", "clip", "clap"):
        write_model(home / "weights", kind)
    (home / "v").mkdir()
    for colour in COLOURS:
        paint(home / "v" / f"{colour}.mp4", (colour, 2))
    paint(home / "long.mp4", ("blue", 20), ("red", 13), ("green", 24), ("red", 3), ("white", 30))
    return home


pytestmark = pytest.mark.usefixtures("home")


def search(words="big dots", videos="v", **options):
    return avlearn.search(None if "like" in options else words, videos, **{"features": FEATURES} | options)


@pytest.mark.parametrize("kind", ["siglip", "clip"])
def test_scores_are_the_librarys_cosines(home, capsys, kind):
    assert main(["search", "BigDots", "v", "--json", "--features", f"{{image: own/{kind}}}"]) == 0
    hits = [json.loads(line) for line in capsys.readouterr().out.splitlines()]
    backbone = resolve(BackboneChoice(model=f"own/{kind}"), "image", home / "weights")
    clips = [decode(Source(hit["video"]), wanted_frames([backbone])) for hit in hits]
    frames = [clip.frames[backbone.pixels.geometry].pixels[0] for clip in clips]
    inputs = hf.AutoImageProcessor.from_pretrained(f"weights/own/{kind}")(
        frames, do_resize=False, do_center_crop=False, return_tensors="pt"
    )
    outputs = library_output(home / "weights", kind, ["big dots", "a photo of big dots", *EVERYDAY], **inputs)
    cosines = torch.cosine_similarity(outputs[0].image_embeds, outputs[0].text_embeds + outputs[1].text_embeds)
    cosines -= outputs[0].image_embeds @ torch.cat([each.text_embeds for each in outputs[2:]]).mean(0) / 2
    assert [hit["score"] for hit in hits] == pytest.approx(sorted(cosines.tolist(), reverse=True), abs=2e-3)
    assert [hit["score"] for hit in hits] == pytest.approx(cosines.tolist(), abs=2e-3)
    assert [(list(hit), hit["start"], hit["end"]) for hit in hits] == [(["video", "start", "end", "score"], 0, 2)] * 5


def test_a_long_video_gives_one_hit_for_each_stretch():
    hits = search(videos="long.mp4", like="v/red.mp4", top=3)
    assert sorted((hit.start, hit.end) for hit in hits[:2]) == [(20, 33), (57, 60)]
    assert [hit.score > 0.99 for hit in hits[1:]] in ([True], [True, False])


def test_an_example_and_copies_of_a_hit_are_left_out(home):
    for name in ("red", "blue"):
        shutil.copy(f"v/{name}.mp4", f"v/{name} again.mp4")
    hits = search(like="v/red.mp4")
    assert sorted(hit.video.removeprefix("v/")[:4] for hit in hits) == ["blue", "gree", "whit", "yell"]


@pytest.mark.parametrize("seed", range(20))
def test_peaks_are_in_order_and_never_overlap_or_cross_videos(seed):
    random = np.random.default_rng(seed)
    scores, follows = np.convolve(random.normal(size=200), np.ones(5), "same"), random.random(200) < 0.9
    follows[0] = False
    peaks = list(distinct_peaks(scores, follows, least_dip=1))
    assert peaks[0][0] == scores.argmax()
    assert (np.diff([scores[peak] for peak, _, _ in peaks]) <= 0).all()
    for peak, first, last in peaks:
        assert scores[peak] == scores[first : last + 1].max()
        assert follows[first + 1 : last + 1].all()
    in_time = sorted(peaks)
    for (one, _, last), (other, first, _) in zip(in_time, in_time[1:], strict=False):  # noqa: RUF007
        assert last < first
        assert not follows[one + 1 : other + 1].all() or scores[one:other].min() < min(scores[one], scores[other]) - 1


def test_a_second_search_imports_no_torch_and_reads_no_video(home):
    (home / "v/broken.mp4").write_text("no video")
    first = search()
    check = (
        f"import sys, avlearn.cli; avlearn.cli.main(['search', 'rings', 'v', *{OPTIONS}]);"
        "assert not {'torch', 'transformers', 'av', 'zarr'} & set(sys.modules)"
    )
    ran = subprocess.run([sys.executable, "-c", check], check=True, capture_output=True, text=True)
    assert len(ran.stdout.splitlines()) == 1 + len(first) == 6
    assert "Skipping v/broken.mp4" in ran.stderr


def test_changes_to_the_folder_are_followed_and_only_they_are_read(home, monkeypatch):
    before, read, hashed = {hit.video: hit.score for hit in search()}, [], CachedExtraction.hashed
    monkeypatch.setattr(CachedExtraction, "hashed", lambda self, sources: read.extend(sources) or hashed(self, sources))
    times = (home / "v/red.mp4").stat()
    shutil.move("v/white.mp4", "v/red.mp4")
    os.utime("v/red.mp4", ns=(times.st_atime_ns, times.st_mtime_ns))
    after = {hit.video: hit.score for hit in search()}
    before["v/red.mp4"] = before.pop("v/white.mp4")
    assert (after, read) == (pytest.approx(before), [Source("v/red.mp4")])
    for file in store_folder().glob("moments/*"):
        file.write_bytes(file.read_bytes()[:200])
    assert {hit.video: hit.score for hit in search()} == after


def test_searching_keeping_rows_and_teaching(home):
    table = home / "tables/clips.csv"
    search(videos="long.mp4", like="v/red.mp4", top=2, table=table, label="=red")
    table.write_bytes(
        b"\xef\xbb\xbf" + table.read_bytes().replace(b"\n", b"\r\n").rstrip()
    )  # as a spreadsheet saves it
    search(videos="long.mp4", like="v/red.mp4", top=2, table=table, label="again")
    search("white", "v/white.mp4", table=table)
    rows = [line.split(",")[:4] for line in table.read_text().splitlines()]
    assert sorted(rows[1:3]) == [
        ["../long.mp4", "'=red", "20.000", "33.000"],
        ["../long.mp4", "'=red", "57.000", "60.000"],
    ]
    assert rows[3:] == [["../v/white.mp4", "white", "", ""]]
    model = avlearn.learn(table, features=FEATURES)
    assert [each.label for each in avlearn.predict(model, ["v/red.mp4", "v/white.mp4"])] == ["=red", "white"]


def test_the_page_shows_frames_and_keeps_names_as_text(home):
    shutil.move("v/red.mp4", 'v/<img src=x onerror="a()">.mp4')
    search("<script>dots</script>", page="hits.html")
    tags, parser = [], HTMLParser()
    parser.handle_starttag = lambda tag, attributes: tags.append((tag, dict(attributes)))
    parser.feed((home / "hits.html").read_text())
    assert [own["src"][:23] for tag, own in tags if tag == "img"] == ["data:image/jpeg;base64,"] * 5
    assert "script" not in dict(tags)


def test_sound_can_be_searched_and_mute_videos_are_no_hits(home):
    for sound in ("hum", "siren"):
        synthetic.write_clip(home / f"v/{sound}.mp4", "dots", sound, seconds=1)
    assert sorted(hit.video for hit in search(features={"audio": "own/clap"})) == ["v/hum.mp4", "v/siren.mp4"]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["v"], "Give words and then a folder"),
        (["big", "dots", "v"], "in quotes"),
        (["?", "v"], "needs a letter"),
        (["red " * 20, "v"], "too long"),
        (["dots", "weights/own/clip"], "holds no videos"),
        (["dots", "v", "--page", "long.mp4"], "ends in .html"),
        (["dots", "v", "--table", "mine.csv"], "Choose another name"),
        (["--like", "long.mp4", "v", "--table", "new.csv"], "--label"),
        (["--like", "mine.csv", "v"], "no such file"),
    ],
)
def test_a_wrong_search_says_why_and_changes_no_file(home, capsys, arguments, message):
    (home / "mine.csv").write_text("path;label\na.mp4;b\n")
    before = {file: file.read_bytes() for file in home.glob("*.*")}
    assert main(["search", *arguments, *OPTIONS]) == 2
    assert message in capsys.readouterr().err
    assert {file: file.read_bytes() for file in home.glob("*.*")} == before
