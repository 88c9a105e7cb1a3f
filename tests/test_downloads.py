"""Downloads from a loopback server that serves what each test gives it."""

import hashlib
import io
import logging
import os
import struct
import tarfile
import threading
import zipfile
import zlib
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from types import SimpleNamespace
from urllib.parse import unquote

import pytest
from helpers import Workdir

from avlearn.config.schema import Config
from avlearn.datasets.listing import list_dataset
from avlearn.downloads import archives, fetch
from avlearn.downloads.catalogue import REMOTES, Remote
from avlearn.errors import UserError
from avlearn.jobs import download as download_job


class Handler(BaseHTTPRequestHandler):
    def do_HEAD(self):
        if (content := self.server.files.get(unquote(self.path))) is None:
            return self.send_error(404)
        if self.command not in self.server.methods:
            return self.send_error(405)
        start = int(self.headers.get("Range", "bytes=0-")[6:-1]) * self.server.has_ranges
        self.send_response(206 if start else 200)
        self.send_header("Content-Length", len(content) - start)
        self.send_header("Content-Type", "text/html" if content.startswith(b"<html>") else "application/octet-stream")
        self.send_header("ETag", zlib.crc32(content))
        if start:
            self.send_header("Content-Range", f"bytes {start}-{len(content) - 1}/{len(content)}")
        self.end_headers()
        return content[start:]

    def do_GET(self):
        body = (self.do_HEAD() or b"")[: self.server.cut]
        self.server.sent += len(body)
        self.wfile.write(body)

    def log_message(self, *arguments):
        pass


@pytest.fixture
def server(monkeypatch):
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        vars(server).update(files={}, sent=0, cut=None, has_ranges=True, url=f"http://127.0.0.1:{server.server_port}")
        server.methods = ("HEAD", "GET")
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield server
        server.shutdown()


def tar(files, links=()):
    with tarfile.open(fileobj=(buffer := io.BytesIO()), mode="w:gz", compresslevel=1) as archive:
        for name, target in links:
            entry = tarfile.TarInfo(name)
            entry.type, entry.linkname = tarfile.SYMTYPE, target
            archive.addfile(entry)
        for name, content in files.items():
            entry = tarfile.TarInfo(name)
            entry.size = len(content)
            archive.addfile(entry, io.BytesIO(content))
    return buffer.getvalue()


def zipped(files):
    with zipfile.ZipFile(buffer := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return buffer.getvalue()


def rar(files):
    """RAR 4, uncompressed."""

    def block(kind, flags, body):
        header = struct.pack("<BHH", kind, flags, 7 + len(body)) + body
        return struct.pack("<H", zlib.crc32(header) & 0xFFFF) + header

    parts = [b"Rar!\x1a\x07\x00", block(0x73, 0, bytes(6))]
    for name, content in files.items():
        fields = struct.pack(
            "<IIBIIBBHI", len(content), len(content), 3, zlib.crc32(content), 0, 20, 0x30, len(name), 0o100644
        )
        parts += [block(0x74, 0x8000, fields + name.encode()), content]
    return b"".join(parts)


def contents(root):
    files = (path for path in root.rglob("*") if path.is_file() and ".downloads" not in path.parts)
    return {str(path.relative_to(root)): path.read_bytes() for path in files}


def serve_kinetics(server, video):
    server.files = {"/kinetics/400/replacement_for_corrupted_k400.tgz": tar({"./b.mp4": b"better"})}
    for split in ("train", "val"):
        server.files |= {
            f"/kinetics/400/annotations/{split}.csv": split.encode(),
            f"/kinetics/400/{split}/k400_{split}_path.txt": f"{server.url}/{split}/part 0.tar.gz\n".encode(),
            f"/{split}/part 0.tar.gz": tar({"./a.mp4": video if split == "val" else b"small"}),
        }
    return {"annotations/train.csv": b"train", "annotations/val.csv": b"val", "replacement/b.mp4": b"better"} | {
        "train/a.mp4": b"small",
        "val/a.mp4": video,
    }


@pytest.mark.parametrize("meanwhile", ["nothing", "no ranges", "a new version"])
def test_a_broken_download_goes_on_where_it_stopped(server, tmp_path, caplog, meanwhile):
    caplog.set_level(logging.INFO, "avlearn")
    expected, server.cut = serve_kinetics(server, os.urandom(3_000_000)), 2_100_000
    with pytest.raises(UserError, match="Run the same command to go on"):
        fetch.download(REMOTES["avk100"], tmp_path, server.url)
    assert "5 files, 3.00MB" in caplog.text
    assert "val/a.mp4" not in contents(tmp_path)
    server.cut, server.sent, server.has_ranges = None, 0, meanwhile != "no ranges"
    if meanwhile == "a new version":
        expected = serve_kinetics(server, os.urandom(3_000_000))
    fetch.download(REMOTES["avk100"], tmp_path, server.url)
    assert contents(tmp_path) == expected
    assert (server.sent < 1_100_000) == (meanwhile == "nothing")
    server.sent = 0
    fetch.download(REMOTES["avk100"], tmp_path, server.url)
    assert server.sent < 1000
    assert not list(tmp_path.glob(".downloads/*.gz"))


def test_a_damaged_archive_is_fetched_anew_and_a_full_disk_stops_before_it_starts(server, tmp_path, monkeypatch):
    expected = serve_kinetics(server, os.urandom(50_000))
    with monkeypatch.context() as briefly:
        briefly.setattr(fetch.shutil, "disk_usage", lambda path: SimpleNamespace(free=60_000))
        with pytest.raises(UserError, match="Make room"):
            fetch.download(REMOTES["avk100"], tmp_path, server.url)
    whole = server.files["/val/part 0.tar.gz"]
    server.files["/val/part 0.tar.gz"] = whole[:9000] + bytes(9) + whole[9009:]
    with pytest.raises(UserError, match="is damaged"):
        fetch.download(REMOTES["avk100"], tmp_path, server.url)
    assert "val/a.mp4" not in contents(tmp_path)
    server.files["/val/part 0.tar.gz"] = whole
    fetch.download(REMOTES["avk100"], tmp_path, server.url)
    assert contents(tmp_path) == expected


@pytest.mark.parametrize(("suffix", "pack"), [("tgz", tar), ("zip", zipped), ("rar", rar)])
def test_nothing_is_unpacked_outside_the_folder(tmp_path, suffix, pack):
    for name in ("../outside", "a/../../outside", f"{tmp_path}/outside", "..\\outside"):
        (archive := tmp_path / f"bad.{suffix}").write_bytes(pack({name: b"x"}))
        with pytest.raises(UserError, match="would land outside"):
            archives.unpack(archive, tmp_path / "data")
    assert list(contents(tmp_path)) == [archive.name]


def test_links_are_not_made_and_a_bomb_is_refused(tmp_path, monkeypatch):
    (tmp_path / "links.tgz").write_bytes(tar({"up/file": b"x"}, links=[("up", "..")]))
    archives.unpack(tmp_path / "links.tgz", tmp_path / "data")
    assert (sorted(contents(tmp_path)), (tmp_path / "data/up").is_symlink()) == (["data/up/file", "links.tgz"], False)
    monkeypatch.setattr(archives, "SMALL_BYTES", 1000)
    (tmp_path / "bomb.zip").write_bytes(zipped({"zeros": bytes(10**6)}))
    with pytest.raises(UserError, match="over 20 times its size"):
        archives.unpack(tmp_path / "bomb.zip", tmp_path / "data")


def test_the_rule_runs_only_by_name_and_unpacks_archives_within_archives(server, tmp_path):
    lists, videos = rar({"splits/run_test_split1.txt": b"a.avi 1"}), rar({"run.rar": rar({"run/a.avi": b"video"})})
    server.files = {
        f"/wp-content/uploads/2013/10/{name}.rar": content
        for name, content in (("test_train_splits", lists), ("hmdb51_org", videos))
    }
    work = Workdir(tmp_path, compute={"mirror": server.url})
    assert (work.attempt("results/hmdb51_5phase.json"), server.sent) == (1, 0)
    assert work.run("download_hmdb51") == {"download_hmdb51": 1}
    assert "To fetch into data/hmdb51: 2 files" in work.output
    assert contents(tmp_path / "data/hmdb51") == {"run/a.avi": b"video", "splits/run_test_split1.txt": b"a.avi 1"}


def test_a_file_comes_from_its_next_source_and_only_with_the_pinned_checksum(server, tmp_path):
    official = zipped({"lists/train.txt": b"official"})
    # The server speaks no TLS, so the first source fails in its handshake.
    sources = (server.url.replace("http:", "https:") + "/lists.zip", f"{server.url}/copy?id=1")
    remote = Remote(sources[0], ".", sources=sources, sha256=hashlib.sha256(official).hexdigest())
    with pytest.raises(UserError, match=r"(?s)lists\.zip could not be fetched.*SSL.*404.*compute\.mirror"):
        fetch.download([remote], tmp_path)
    server.files["/copy?id=1"] = zipped({"lists/train.txt": b"altered!"})
    with pytest.raises(UserError, match=f"the official one's is {remote.sha256}"):
        fetch.download([remote], tmp_path)
    assert contents(tmp_path) == {}
    server.files["/copy?id=1"] = official
    fetch.download([remote], tmp_path)
    assert contents(tmp_path) == {"lists/train.txt": b"official"}


def test_a_host_that_refuses_head_and_sends_a_page_when_over_its_quota(server, tmp_path):
    video = os.urandom(1_500_000)
    remote = Remote(f"{server.url}/gone/videos.rar", ".", sources=(f"{server.url}/download?id=1",))
    server.files["/download?id=1"] = whole = rar({"a.avi": video})
    server.methods, server.cut = ("GET",), 1_200_000
    with pytest.raises(UserError, match="The download stopped"):
        fetch.download([remote], tmp_path)
    server.files["/download?id=1"], server.cut = b"<html>Quota exceeded</html>", None
    with pytest.raises(UserError, match="sent a web page in place of the file"):
        fetch.download([remote], tmp_path)
    assert [part.read_bytes() for part in tmp_path.glob(".downloads/*.rar")] == [whole[: 10**6]]
    server.files["/download?id=1"] = whole
    fetch.download([remote], tmp_path)
    assert contents(tmp_path) == {"a.avi": video}


def test_every_source_is_https_and_a_copy_is_pinned():
    for remote in (remote for remotes in REMOTES.values() for remote in remotes):
        assert all(url.startswith("https://") for url in (remote.url, *remote.sources))
        assert remote.sha256 or len(remote.sources) <= 1


def test_extra_avk_fetches_only_the_classes_that_it_takes_from_a_whole_copy(server, tmp_path):
    old, new = ["abseiling", "dyeing hair"], ["acting in play", "backflip (human)", "luge", "winking", "yarn spinning"]
    for split in ("train", "val"):
        names = {label: f"{split}{number}_000001_000011.mp4" for number, label in enumerate(old + new)}
        blocks = "".join(f"\n{split}/{label}:\n{name}\n" for label, name in names.items())
        server.files[f"/kinetics/600/annotations/{split}.txt"] = "\n".join([f"{split}:", *names, blocks]).encode()
        packed = {f"/kinetics/600/{split}/{label}.tar.gz": tar({f"./{name}": b"x"}) for label, name in names.items()}
        urls = "".join(f"{server.url}{path}\n" for path in packed)
        server.files |= packed | {f"/kinetics/600/{split}/k600_{split}_path.txt": urls.encode()}

    def files(folder, classes):
        entry = {"root": str(tmp_path / folder), "classes": classes, "split": {"seed": 3}}
        return Config.parse({"datasets": {"extra_avk": entry}}).dataset("extra_avk").files()

    fetch.download(REMOTES["extra_avk"], tmp_path / "whole", server.url)
    assert len(list(tmp_path.glob("whole/*/*.mp4"))) == 14
    for classes in (2, 4):
        download_job.main("extra_avk", files("part", classes), server.url)
        part, whole = (list_dataset(files(folder, classes)) for folder in ("part", "whole"))
        assert (part.clips, part.missing) == (whole.clips, [])
        assert {clip.label for clip in part.clips} < set(new)
        assert len(part.clips) == len(list(tmp_path.glob("part/*/*.mp4"))) == 2 * classes
