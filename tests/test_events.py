"""`avlearn events`, and scoring events against a table, on generated videos."""

import csv
import json
import shutil
import weakref
from concurrent.futures import ThreadPoolExecutor
from itertools import permutations

import av
import numpy as np
import pytest
import torch
from helpers import ffmpeg, tiny_backbone

import avlearn
from avlearn import synthetic
from avlearn.cli import main
from avlearn.extraction.cached import CachedExtraction
from avlearn.extractors.embed import Embedder
from avlearn.teaching.event_scores import Span, joined, matches
from avlearn.teaching.scanning import Span as Window
from avlearn.teaching.shots import boundaries_in, cuts_in
from avlearn.teaching.steps import Step, detector_steps
from avlearn.teaching.stretches import stretches

DOTS, RINGS = "=dots --> <b>", "rings & co"
PARTS = [("checks", 7.5), ("dots", 6.25), ("rings", 12), ("checks", 9.5), ("dots", 3), ("checks", 6)]
TRUE = [(DOTS, 7.5, 13.75), (RINGS, 13.75, 25.75), (DOTS, 35.25, 38.25)]
VIDEO = "a #1 <long>.mp4"


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    home = tmp_path_factory.mktemp("events")
    for label, picture in {f"v/{DOTS}": "dots", f"v/{RINGS}": "rings", "other": "checks"}.items():
        for number in range(8):
            synthetic.write_clip(home / label / f"{number}.mp4", picture, "hum", seconds=2 + number % 3)
    for number, (picture, seconds) in enumerate(PARTS):
        synthetic.write_clip(home / f"parts/{number}.mp4", picture, "hum", seconds=seconds)
    inputs = [word for number in range(len(PARTS)) for word in ("-i", home / f"parts/{number}.mp4")]
    ffmpeg(*inputs, "-filter_complex", f"concat={len(PARTS)}", "-g", 16, home / VIDEO)
    options = {"features": {"image": tiny_backbone(home)}, "weights_dir": home / "weights"}
    avlearn.learn(home / "v", home / "m", background=home / "other", **options)
    return home


def test_each_stretch_is_found_to_within_a_fraction_of_a_window(home, capsys):
    (home / "broken.mp4").write_text("no video")
    assert main(["events", "m", "broken.mp4", VIDEO, "parts/0.mp4", "--json"]) == 1
    output = capsys.readouterr()
    found = [json.loads(line) for line in output.out.splitlines()]
    assert [list(line) for line in found] == [["video", "label", "start", "end", "score"]] * 3
    assert [line["label"] for line in found] == [label for label, _, _ in TRUE]
    np.testing.assert_allclose([(line["start"], line["end"]) for line in found], [own[1:] for own in TRUE], atol=0.6)
    assert "broken.mp4: it is damaged" in output.err
    assert not list(avlearn.events("m", VIDEO, threshold=1))


def test_each_piece_is_decoded_once_and_a_second_run_reads_the_cache(home, monkeypatch):
    monkeypatch.setenv("AVLEARN_CACHE", str(home / "cache"))
    decoded, load = [], Embedder.load
    monkeypatch.setattr(Embedder, "load", lambda self, source: decoded.append(source[1:3]) or load(self, source))
    assert list(avlearn.events("m", VIDEO)) == list(avlearn.events("m", VIDEO))
    starts, ends = zip(*sorted(decoded), strict=True)
    assert (starts[0], starts[1:], ends[-1]) == (0, ends[:-1], pytest.approx(44.25, abs=0.2))


def test_events_come_as_they_are_found_and_few_pieces_are_held(home, monkeypatch):
    ffmpeg("-stream_loop", 5, "-i", VIDEO, "-c", "copy", "longer.mp4")
    arrays, held, features = [], [], CachedExtraction.features

    def watched(*arguments):
        for record in features(*arguments):
            own = {key: value.copy() if isinstance(value, np.ndarray) else value for key, value in record.items()}
            arrays.append(weakref.ref(next(value for value in own.values() if isinstance(value, np.ndarray))))
            held.append(sum(each() is not None for each in arrays))
            yield own

    monkeypatch.setattr(CachedExtraction, "features", watched)
    found = iter(avlearn.events("m", "longer.mp4"))
    next(found)
    assert len(arrays) <= 3
    assert len(list(found)) == 17
    assert (len(arrays), max(held) <= 5) == (27, True)


def test_labels_stay_text_in_every_file_and_the_table_teaches_and_scores(home, capsys):
    files = ["--table", "out/e.csv", "--vtt", "out/e.vtt", "--page", "out/e.html"]
    assert main(["events", "m", VIDEO, *files]) == 0
    rows = list(csv.DictReader((home / "out/e.csv").read_text().splitlines()))
    assert [(row["path"], row["label"]) for row in rows] == [
        (f"../{VIDEO}", label) for label in (f"'{DOTS}", RINGS, f"'{DOTS}")
    ]
    with av.open("out/e.vtt") as subtitles:
        cues = [
            (float(p.pts * p.time_base), cue.dialogue.decode())
            for p in subtitles.demux()
            if p.size
            for cue in p.decode()
        ]
    assert cues == [(float(row["start"]), label) for row, (label, _, _) in zip(rows, TRUE, strict=True)]
    assert "<b>" not in (home / "out/e.html").read_text()

    assert avlearn.evaluate("m", "out/e.csv", events=True)["overlaps"][-1]["f1"] == 1
    taught = avlearn.learn("out/e.csv", start_from="m")
    assert avlearn.evaluate(taught, "out/e.csv", events=True)["left_out"]["taught"] == 3
    assert main(["events", "m", VIDEO, *files]) == 2
    assert "--overwrite" in capsys.readouterr().err


def test_the_page_seeks_the_video(home):
    if not shutil.which("chromium"):
        pytest.skip("needs chromium on the PATH")
    from playwright.sync_api import sync_playwright

    avlearn.events("m", VIDEO).save("out/e.html")
    with sync_playwright() as playwright:
        tab, complaints = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page(), []
        for event in ("console", "pageerror"):
            tab.on(event, lambda complaint: complaints.append(str(complaint)))
        tab.goto((home / "out/e.html").as_uri())
        tab.locator(".lane button").nth(1).click()
        tab.wait_for_timeout(500)
        seconds, now = tab.locator("video").evaluate("video => [video.duration, video.currentTime]")
        assert (seconds, now) == (pytest.approx(44.25, abs=0.3), pytest.approx(36, abs=2))
        assert tab.locator(".lanes > span").all_text_contents() == [DOTS, RINGS]
    assert complaints == []


def test_found_events_are_scored_against_the_table(home):
    rows = [(DOTS, 7.5, 10), (DOTS, 10, 13.75), (RINGS, 13.75, 18.5), (RINGS, 28, 33), ("checks", 0, 7.5)]
    (home / "true.csv").write_text("path,label,start,end\n" + "".join(f"{VIDEO},{a},{b},{c}\n" for a, b, c in rows))
    figures = avlearn.evaluate("m", "true.csv", events=True, page="page.html")
    assert [each["f1"] for each in figures["overlaps"]] == pytest.approx([4 / 6, 2 / 6, 2 / 6], abs=1e-3)
    assert figures["false_alarms_an_hour"] == pytest.approx(2 * 3600 / (44.25 - 16), rel=0.02)


@pytest.mark.parametrize("seed", range(20))
def test_no_event_is_matched_twice(seed):
    random = np.random.default_rng(seed)
    found, true = (
        joined(
            Span(start, start + random.uniform(1, 9), "ab"[random.integers(2)]) for start in random.uniform(0, 40, 5)
        )
        for _ in range(2)
    )

    def fits(a, b):
        return a.label == b.label and min(a.end, b.end) - max(a.start, b.start) >= 0.5 * (
            max(a.end, b.end) - min(a.start, b.start)
        )

    fewer, more = sorted([found, true], key=len)
    assert len(matches(found, true, 0.5)) == max(
        sum(map(fits, fewer, order)) for order in permutations(more, len(fewer))
    )


def test_a_stretch_bridges_a_short_dip_and_a_blip_is_no_event():
    known = [0, 0.9, 0.9, 0.1, 0.9, 0.4, 0, 0, 0, 0.9, 0, 0, 0, 0.4, 0.4, 0.4, 0, 0, 0.8, 0.8, 0.8, 0.8]
    steps = [Step(k, k + 1, np.array([1.0, 0] if k < 20 else [0, 1.0]), own) for k, own in enumerate(known)]
    assert [(own.number, own.start, own.end) for own in stretches(steps, 0.5)] == [(0, 1, 6), (0, 18, 20), (1, 20, 22)]


def test_a_detectors_overlapping_windows_give_finer_steps():
    windows = [Window(0, 4, 0.2), Window(2, 6, 0.8), Window(4, 7, 1.0), Window(20, 24, 0.6)]
    steps = [(step.start, step.end, step.known) for step in detector_steps(windows, offset=100)]
    assert steps == [(100, 102, 0.2), (102, 104, 0.5), (104, 106, 0.9), (106, 107, 1), (120, 124, 0.6)]


@pytest.mark.parametrize("repeats", [1, 4])
def test_a_cut_is_a_sudden_change_and_steady_motion_is_none(repeats):
    levels = np.repeat([0, 15, 30, 45, 60, 200, 215, 230, 245], repeats)
    assert cuts_in(np.arange(len(levels)), levels[:, None]).tolist() == [5 * repeats - 0.5]


@pytest.mark.parametrize("seed", range(10))
def test_a_fade_is_a_boundary_and_a_slow_drift_is_none(seed):
    random, times = np.random.default_rng(seed), np.arange(120) / 4
    first, second, third = random.uniform(60, 200, (3, 192))
    middle, noise = random.uniform(5, 15), random.normal(0, 2, (120, 192))
    pictures = first + (second - first) * (times[:, None] - middle + 0.5).clip(0, 1)
    pictures[times > 20.1] = third
    *fade, cut = boundaries_in(times, pictures + noise)
    assert cut == 20.125
    assert 0 < len(fade) <= 4  # the steps of a strong one count as cuts
    assert fade == pytest.approx([middle] * len(fade), abs=0.5)
    assert len(boundaries_in(times, np.linspace(first, second + 50, 120) + noise)) == 0


def test_a_program_keeps_its_count_of_threads(home):
    torch.set_num_threads(2)
    try:
        counts = [torch.get_num_threads() for _ in avlearn.events("m", VIDEO)]
        with ThreadPoolExecutor(1) as later:
            assert [*counts, later.submit(torch.get_num_threads).result()] == [2] * (len(TRUE) + 1)
    finally:
        torch.set_num_threads(1)
