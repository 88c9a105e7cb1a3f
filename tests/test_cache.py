"""The store in the user's cache."""

import os
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from helpers import tiny_backbone

import avlearn
from avlearn import cli, synthetic
from avlearn.media.decoder import Decoder
from avlearn.store.cache import Cache
from avlearn.user_cache import cache_folder, store_folder


@pytest.fixture(scope="module")
def home(tmp_path_factory):
    home = tmp_path_factory.mktemp("cached")
    for picture in ("dots", "rings"):
        for number in range(3):
            synthetic.write_clip(home / f"v/{picture}/{number}.mp4", picture, "hum", seconds=0.5)
    synthetic.write_clip(home / "long.mp4", "dots", "hum", seconds=3)
    avlearn.learn(home / "v", home / "m", features={"image": tiny_backbone(home)}, weights_dir=home / "weights")
    return home


@pytest.fixture
def here(home, tmp_path, monkeypatch):
    """With an empty store, but with the network converted."""
    monkeypatch.chdir(shutil.copytree(home, tmp_path / "here"))
    for network in cache_folder().glob("tiny-*"):
        shutil.copytree(network, tmp_path / "cache" / network.name)
    monkeypatch.setenv("AVLEARN_CACHE", str(tmp_path / "cache"))
    return tmp_path / "here"


@pytest.fixture
def cache(tmp_path, monkeypatch):
    monkeypatch.setenv("AVLEARN_CACHE", str(tmp_path / "cache"))
    return Cache()


def scores(*videos, model="m"):
    return [prediction.scores for prediction in avlearn.predict(model, videos)]


def put(cache, clips, precision="float32", width=4):
    random = np.random.default_rng(0)
    records = {clip: {"seconds": 1.0, "p": (int(clip) + random.random((10, width)) / 2).astype("f2")} for clip in clips}
    cache.write(records, ["p"], [], {"p": [{"precision": precision}]})


def held(clips, **options):
    found, _ = Cache().read(clips, "p", **options)
    assert all(np.all(record["p"].astype(int) == int(clip)) for clip, record in found.items())
    return sorted(found)


def test_videos_are_decoded_once_wherever_they_move_and_however_the_model_changes(here, monkeypatch):
    first = scores("v", "long.mp4")
    assert len(first) == 6 + 3
    (here / "v").rename(here / "moved")
    with monkeypatch.context() as patch:
        patch.setattr(Decoder, "_run", None)
        assert scores("moved", "long.mp4") == first
    monkeypatch.setattr(Decoder, "decode", None)  # `learn` still takes fingerprints
    changed = avlearn.learn("moved", features={"image": "own/tiny"}, settings={"penalty": 30})
    assert [list(each) for each in scores("moved", model=changed)] == [list(each) for each in first[:6]]


def test_a_video_replaced_under_the_same_name_size_and_time_is_read_again(here):
    contents = [(here / f"v/{picture}/0.mp4").read_bytes() for picture in ("dots", "rings")]
    for content, label in zip(contents, ("dots", "rings"), strict=True):
        (here / "latest.mp4").write_bytes(content.ljust(max(map(len, contents)) + 8, b"\0"))
        os.utime("latest.mp4", (0, 0))
        assert [prediction.label for prediction in avlearn.predict("m", "latest.mp4")] == [label]


def test_a_damaged_batch_is_extracted_again(here):
    first = scores("v")
    chunks = list(store_folder().glob("features/*/data.zarr/[tl]*-*/c*"))
    assert len(chunks) == 2
    chunks[0].unlink()
    chunks[1].write_bytes(chunks[1].read_bytes()[:-9] + bytes(9))
    assert scores("v") == first


def test_it_is_private_and_clean_empties_it(here, capsys):
    avlearn.learn("v", features={"image": "own/tiny"})
    assert store_folder().stat().st_mode & 0o777 == 0o700
    assert cli.main(["clean", "--cache"]) == 0
    assert ("would free" in capsys.readouterr().out, len(list(store_folder().iterdir()))) == (True, 3)
    assert cli.main(["clean", "--cache", "--yes"]) == 0
    assert list(cache_folder().rglob("*")) == [store_folder()]


def test_a_cache_or_temporary_folder_that_cannot_be_written_is_named(here, monkeypatch, capsys):
    monkeypatch.setenv("AVLEARN_CACHE", str(here / "m/cache"))
    monkeypatch.setenv("TMPDIR", str(here / "absent"))
    assert cli.main(["predict", "m", "long.mp4"]) == 2
    assert capsys.readouterr() == (
        "",
        f"TMPDIR is {here}/absent, which cannot be written. Using {cli.tempfile.gettempdir()} instead.\n"
        f"avlearn: The cache {here}/m/cache cannot be written: Not a directory. "
        "Set the environment variable AVLEARN_CACHE to a folder that can be.\n",
    )


def test_with_no_room_at_all_commands_work_and_keep_nothing(here, monkeypatch):
    monkeypatch.setenv("AVLEARN_CACHE_GB", "0")
    assert len(scores("v", model=avlearn.learn("v", features={"image": "own/tiny"}))) == 6
    assert [path for path in store_folder().rglob("*") if path.is_file()] == []


def test_what_was_used_longest_ago_makes_way(cache, monkeypatch):
    monkeypatch.setenv("AVLEARN_CACHE_GB", "0.001")
    for number, clip in enumerate("123"):
        put(Cache(), clip, width=12_000)
        for marker in store_folder().glob("features/*/done"):
            os.utime(marker, (marker.stat().st_mtime - 10 - number,) * 2)
    assert held(["1"]) == ["1"]
    put(Cache(), "45", width=12_000)
    assert held(list("1245")) == list("145")
    assert sum(path.stat().st_size for path in store_folder().rglob("*")) < 1e6
    monkeypatch.setenv("AVLEARN_CACHE_GB", "plenty")
    with pytest.raises(avlearn.UserError, match="AVLEARN_CACHE_GB should be a number"):
        Cache()


def test_a_model_of_float32_features_is_not_given_rounded_ones(cache):
    put(cache, "12", "bfloat16")
    put(cache, "2")
    assert (held(list("12")), held(list("12"), only_float32=True)) == (list("12"), ["2"])


def test_commands_that_write_read_and_evict_at_once_read_only_right_values(cache, monkeypatch):
    monkeypatch.setenv("AVLEARN_CACHE_GB", "0.0002")

    def command(seed):
        random, found = np.random.default_rng(seed), 0
        for _ in range(8):
            put(Cache(), list(map(str, random.choice(9, 4, replace=False))))
            found += len(held(list("012345678")))
        return found

    with ThreadPoolExecutor(3) as pool:
        assert sum(pool.map(command, range(3))) > 0


KILLED = """
import os, pathlib
from avlearn.files import atomic, temporary_folder
from avlearn.user_cache import cache_folder, store_folder
with temporary_folder(), atomic(store_folder() / "features/x") as batch, atomic(cache_folder() / "net") as network:
    batch.mkdir(), network.mkdir()
    os._exit(0)
"""


def test_what_killed_commands_leave_does_not_pile_up(cache, tmp_path):
    for _ in range(3):
        subprocess.run([sys.executable, "-c", KILLED], env=os.environ | {"TMPDIR": str(tmp_path)}, check=True)
    assert len(list(tmp_path.rglob(".*"))) == 3
    Cache()
    assert list(cache_folder().rglob(".*")) == []
