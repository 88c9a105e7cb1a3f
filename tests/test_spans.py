"""Decoding a long video span by span. The oracle is each span decoded by itself."""

import errno
import os
import random
import shutil
import threading
from contextlib import closing
from itertools import chain, pairwise

import numpy as np
import pytest
from helpers import ffmpeg
from playing import lavfi

from avlearn.extraction.windows import equal_windows
from avlearn.extractors.runs import LONGEST_RUN, runs_of
from avlearn.media import packets
from avlearn.media.decode import decode
from avlearn.media.decoder import Decoder
from avlearn.media.grid import Geometry, Source, slots_for
from avlearn.media.open_clip import Bookmark
from avlearn.media.picture import FramePicker
from avlearn.threads import map_runs_ahead, thread_pool

SMALL = Geometry(24, (24, 32))
WANTED, SECONDS = {SMALL: slots_for(8)}, 60
X264 = ["-c:v", "libx264", "-preset", "veryfast", "-sc_threshold", "0"]
KINDS = {
    "usual.mp4": (25, [*X264, "-g", 250, "-c:a", "aac", "-b:a", "24k"]),
    "one_key_frame.mp4": (25, [*X264, "-g", 9999, "-an"]),
    "open_groups.mov": (30, [*X264, "-g", 45, "-x264-params", "open-gop=1", "-c:a", "pcm_s16le"]),
    "few_frames.mp4": (2, [*X264, "-g", 15, "-c:a", "ac3"]),
    "fragments.mp4": (12, [*X264, "-g", 100, "-c:a", "libmp3lame", "-movflags", "frag_keyframe+empty_moov"]),
    "hevc.mkv": (12, ["-c:v", "libx265", "-preset", "ultrafast", "-x265-params", "log-level=none", "-c:a", "aac"]),
    "vp9.webm": (12, ["-c:v", "libvpx-vp9", "-deadline", "realtime", "-c:a", "libopus"]),
    "vorbis.mkv": (5, [*X264, "-g", 100, "-c:a", "libvorbis"]),
    "no_index.ts": (12, [*X264, "-g", 100, "-c:a", "aac"]),
}


@pytest.fixture(scope="module")
def videos(tmp_path_factory):
    folder = tmp_path_factory.mktemp("spans")
    for name, (rate, arguments) in KINDS.items():
        streams = lavfi(f"testsrc2=s=64x48:r={rate}:d={SECONDS}", f"anoisesrc=r=48000:d={SECONDS}:seed=1")
        ffmpeg(*streams, *arguments, folder / name)
    return folder


@pytest.fixture
def decoded_packets(monkeypatch):
    times, real = [], FramePicker._decode
    monkeypatch.setattr(FramePicker, "_decode", lambda self, p: (p and times.append(p.pts), real(self, p))[1])
    return times


def assert_same(found, expected, rounding=0):
    assert np.array_equal(found.frame_times, expected.frame_times)
    assert np.array_equal(found.frames[SMALL].pixels, expected.frames[SMALL].pixels)
    assert np.abs(found.sound - expected.sound).max() <= rounding
    assert found.facts() == expected.facts()
    assert found.pairs.keys() == expected.pairs.keys()
    assert all(np.array_equal(found.pairs[slot], expected.pairs[slot]) for slot in found.pairs)


def pieces(path):
    return equal_windows(Source(str(path)), SECONDS, 10)


@pytest.mark.parametrize("name", KINDS)
@pytest.mark.parametrize("seed", range(3))
def test_a_span_is_the_same_whatever_was_decoded_before_it(videos, monkeypatch, name, seed):
    chance, start, with_pairs = random.Random(f"{name}{seed}"), 0.0, seed == 1
    if seed == 2:
        monkeypatch.setattr(packets, "KEPT_BYTES", 0)
    with closing(Bookmark()) as bookmark:
        while start < SECONDS - 1:
            source = Source(str(videos / name), start, start + chance.choice([chance.uniform(0.1, 14), 10]))
            assert_same(decode(source, WANTED, with_pairs, bookmark=bookmark), decode(source, WANTED, with_pairs))
            start = max(0, source.end + chance.choice([0, 0, 0, 0, chance.uniform(-4, 9)]))


@pytest.mark.parametrize("name", KINDS)
def test_consecutive_spans_decode_no_frame_twice(videos, decoded_packets, name):
    with closing(Bookmark()) as bookmark:
        for source in pieces(videos / name):
            decode(source, WANTED, bookmark=bookmark)
    assert len(set(decoded_packets)) == len(decoded_packets) > 0.95 * SECONDS * KINDS[name][0]


def test_a_file_that_was_replaced_is_opened_anew(videos, tmp_path):
    first, second, *_ = pieces(shutil.copy(videos / "usual.mp4", tmp_path))
    with closing(Bookmark()) as bookmark:
        decode(first, WANTED, bookmark=bookmark)
        shutil.copy(videos / "one_key_frame.mp4", first.path)
        assert_same(decode(second, WANTED, bookmark=bookmark), decode(second, WANTED))


def test_a_disk_that_fails_under_an_open_file_is_reported_and_tried_again(videos, monkeypatch):
    def failing(*_):
        raise OSError(errno.EIO, "Input/output error")

    *earlier, last = pieces(videos / "usual.mp4")[:4]
    with closing(Bookmark()) as bookmark:
        for source in earlier:
            decode(source, WANTED, bookmark=bookmark)
        with monkeypatch.context() as briefly:
            briefly.setattr(os, "read", failing)
            with pytest.raises(OSError, match="Input/output"):
                decode(last, WANTED, bookmark=bookmark)
        assert_same(decode(last, WANTED, bookmark=bookmark), decode(last, WANTED))


def test_workers_that_take_runs_of_spans_give_them_in_order(videos):
    sources = [*pieces(videos / "usual.mp4"), *pieces(videos / "vp9.webm")]
    with thread_pool(2) as pool, Decoder(WANTED, 2) as decoder:
        found = map_runs_ahead(pool, decoder.decode, runs_of(sources, lambda each: each, 2), ahead=4, threads=2)
        for clip, source in zip(found, sources, strict=True):
            assert_same(clip, decode(source, WANTED), rounding=1e-5)  # a worker multiplies on one thread


@pytest.mark.parametrize("threads", [1, 2, 16])
def test_runs_join_only_neighbours_and_start_short(threads):
    sources = [*equal_windows(Source("a"), 4000, 10), Source("b"), Source("b"), *equal_windows(Source("c"), 30, 10)]
    runs = list(runs_of(sources, lambda each: each, threads))
    assert list(chain.from_iterable(runs)) == sources
    assert all((a.path, a.end) == (b.path, b.start) for run in runs for a, b in pairwise(run))
    assert [len(run) for run in runs[:threads]] == [1] * threads
    assert max(map(len, runs)) == LONGEST_RUN


def test_a_run_stays_on_one_thread_and_few_are_begun_ahead():
    begun = []

    def runs():
        for number in range(50):
            begun.append(number)
            yield [number] * 8

    with thread_pool(3) as pool:
        threads = {}
        for number, thread in map_runs_ahead(pool, lambda k: (k, threading.get_ident()), runs(), ahead=4, threads=3):
            assert threads.setdefault(number, thread) == thread
            assert len(begun) <= number + 4
    assert list(threads) == list(range(50))
