"""The worker processes that decode, and the memory that they share with their parent."""

import subprocess
import sys
import time

import faulty_decoding
import numpy as np
import psutil
import pytest

from avlearn import synthetic
from avlearn.media import decoder as decoding
from avlearn.media import worker
from avlearn.media.decode import decode
from avlearn.media.decoder import Decoder
from avlearn.media.grid import Geometry, Source, slots_for
from avlearn.threads import thread_pool

WANTED = {Geometry(48, (48, 56)): slots_for(8), Geometry((20, 30), (16, 16)): slots_for(1)}


@pytest.fixture(scope="module")
def sources(tmp_path_factory):
    paths = [tmp_path_factory.mktemp("clips") / f"{picture}.mp4" for picture in synthetic.PICTURES[:5]]
    for path in paths:
        synthetic.write_clip(path, path.stem, "hum", seconds=0.5)
    return [Source(str(path)) for path in paths]


@pytest.fixture
def faulty(monkeypatch):
    monkeypatch.setattr(decoding, "_decode_into", faulty_decoding.decode_into)


def test_a_generated_clip_has_the_same_bytes_every_time(tmp_path):
    for picture in synthetic.PICTURES[:3]:
        for number in range(6):
            synthetic.write_clip(tmp_path / f"{number}/{picture}.mp4", picture, "hum", seconds=2.5)
        assert len({path.read_bytes() for path in tmp_path.glob(f"*/{picture}.mp4")}) == 1


def test_frames_that_are_held_stay_as_they_are_while_others_memory_is_used_again(sources):
    expected, random, held = [decode(source, WANTED) for source in sources], np.random.default_rng(0), []
    order = random.integers(len(sources), size=120)
    with thread_pool(3) as pool, Decoder(WANTED, 2) as decoder:
        for batch in order.reshape(-1, 6):
            for number, clip in zip(batch, pool.map(decoder.decode, (sources[k] for k in batch)), strict=True):
                geometry = list(WANTED)[random.integers(2)]
                held += [(number, geometry, clip.frames[geometry][4])] * (random.random() < 0.3)
        assert len({decoder.decode(sources[0]).frames[geometry].pixels.ctypes.data for _ in range(5)}) == 1
    assert len(held) > 20
    assert all(np.array_equal(frame, expected[number].frames[geometry][4]) for number, geometry, frame in held)


def test_a_crashed_or_hung_worker_costs_only_its_clip(sources, faulty, monkeypatch):
    with Decoder(WANTED, 1) as decoder:
        assert str(decoder.decode(Source("crash"))) == "it crashes the decoder"
        with pytest.raises(OSError, match="killed"):
            decoder.decode(Source("kill"))
        with monkeypatch.context() as briefly:
            briefly.setattr(decoding, "TIMEOUT_SECONDS", 0.3)
            assert "took more than" in str(decoder.decode(Source("hang")))
        assert decoder.decode(sources[0]).seconds == 0.5


def test_a_stalled_disk_or_a_suspended_machine_is_not_the_files_fault(tmp_path, faulty, monkeypatch):
    synthetic.write_clip(tmp_path / "one.mp4", "dots", "hum", seconds=0.5)
    (tmp_path / "one.mp4.asleep").touch()
    monkeypatch.setattr(decoding, "TIMEOUT_SECONDS", 2)
    with Decoder(WANTED, 1) as decoder:
        with pytest.raises(OSError, match="Connection timed out"):
            decoder.decode(Source("stalled"))
        assert decoder.decode(Source(str(tmp_path / "one.mp4"))).seconds == 0.5


def test_a_worker_that_cannot_start_is_not_the_files_fault(sources, monkeypatch):
    monkeypatch.setattr(worker, "START", "raise SystemExit(3)")
    with Decoder(WANTED, 1) as decoder, pytest.raises(OSError, match="could not start"):
        decoder.decode(sources[0])


def test_workers_inherit_no_lock_that_the_caller_holds(sources, faulty, monkeypatch):
    monkeypatch.setattr(decoding, "TIMEOUT_SECONDS", 10)
    with faulty_decoding.LIBRARY_LOCK, Decoder(WANTED, 1) as decoder:
        assert str(decoder.decode(Source("crash"))) == "it crashes the decoder"
        assert decoder.decode(sources[0]).seconds == 0.5


def test_leaving_ends_a_decode_that_hangs_and_leaves_no_process(faulty):
    before = set(psutil.Process().children())
    with thread_pool(1) as pool, Decoder(WANTED, 1) as decoder:
        hung = pool.submit(decoder.decode, Source("hang"))
        time.sleep(0.5)
    assert isinstance(hung.exception(), RuntimeError | OSError)
    assert set(psutil.Process().children()) <= before


def test_a_script_is_not_run_again_and_its_workers_import_no_torch(sources, tmp_path):
    (tmp_path / "script.py").write_text(
        "import psutil, sys\n"
        "from avlearn.media.decoder import Decoder, Source\n"
        "with Decoder({}, 1) as decoder:\n"
        "    print(decoder.decode(Source(sys.argv[1])).seconds)\n"
        "    print([any('libtorch' in m.path for m in p.memory_maps()) for p in psutil.Process().children()])\n"
    )
    ran = subprocess.run([sys.executable, tmp_path / "script.py", sources[0].path], capture_output=True, text=True)
    assert (ran.stdout, ran.stderr) == ("0.5\n[False]\n", "")
