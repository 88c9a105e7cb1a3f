"""Finding videos, folders of frames, or the arrays that stand for them, under a folder."""

import os
import re
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path

from avlearn.media.frame_names import NUMBERED_PICTURE, are_photographs, numbered_frames


def words(text: str) -> frozenset[str]:
    return frozenset(text.split())


COMMON_VIDEOS = words("3gp asf avi flv m2ts m4v mkv mov mp4 mpeg mpg mts mxf ogv ts webm wmv")
VIDEOS = COMMON_VIDEOS | words(
    """264 265 3g2 3gp2 3gpp amv apng av1 avc dav dif divx dv dvr-ms f4v gif h261 h263 h264 h265 hevc ismv ivf m1v m2p
    m2t m2v mj2 mjpeg mjpg mod mp4v mpe mpv nut obu ogg ogm qt rm rmvb tod trp vc1 vob vro wtv xvid y4m"""
)
ARRAYS = words("npy")
LITTER = words("__macosx __pycache__ lost+found $recycle.bin @eadir thumbs.db ehthumbs.db desktop.ini") | {
    "icon\r",
    "system volume information",
}
# What a working directory holds, should it lie among the videos. It changes with every run.
WORKFLOW_FILES = words(
    "Snakefile config.yaml profiles weights store logs results models phases features decoded flow npy"
)
NEVER_FRAMES = re.compile(
    r"(?i)_?(thumb(nail)?|preview|poster|cover|screenshot|photo|still|mask|depth|(optical.?)?flow(.?[xyuv])?)s?"
)
PICTURE_FOLDER = re.compile(r"(?i)[ _.-]?(frames|images?|imgs?|pics|pictures|jpe?gs?|pngs?)$")


@dataclass
class Found:
    """Paths under a folder, with forward slashes. A folder of frames is one path, as a video is."""

    clips: list[str] = field(default_factory=list)
    frame_folders: set[str] = field(default_factory=set)  # among the clips
    passed_over: dict[str, str] = field(default_factory=dict)  # with the reason

    def pass_over(self, reasons: dict[str, str]) -> None:
        self.clips = [path for path in self.clips if path not in reasons]
        self.frame_folders -= reasons.keys()
        self.passed_over |= reasons

    def prefer_videos(self, scope: Callable[[str], str], lesser: frozenset[str] = words("gif")) -> None:
        """Pass over frames, and files of a `lesser` kind, that have the name of a video with the same `scope`."""
        endings = tuple(f".{each}" for each in lesser)
        copies = self.frame_folders | {path for path in self.clips if path.lower().endswith(endings)}
        if copies:
            videos = {(scope(path), stem(path)): path for path in self.clips if path not in copies}
            twins = {path: videos.get((scope(path), stem(PICTURE_FOLDER.sub("", path).rstrip("/")))) for path in copies}
            self.pass_over({path: f"it is another form of {video}" for path, video in twins.items() if video})


def suffix(name: str) -> str:
    _, dot, extension = name.rpartition(".")
    return extension.lower() if dot else ""


def stem(path: str) -> str:
    """The file's name without its extension, if it is one that clips have."""
    name = path.rpartition("/")[2]
    bare, _, extension = name.rpartition(".")
    return bare if bare and (extension.lower() in VIDEOS or extension.lower() in ARRAYS) else name


def frames_in(folder: str | os.PathLike[str]) -> list[str]:
    """The frames of a folder that was named as a clip. Pictures beside a video are not frames."""
    names = [name for name in os.listdir(folder) if not name.startswith(".")]  # noqa: PTH208 (Paths are slower)
    return [] if any(suffix(name) in COMMON_VIDEOS for name in names) else numbered_frames(names)


def _are_frames(folder: str, frames: list[str], videos_beside: list[str]) -> bool:
    """Whether a folder's numbered pictures are a clip, and not photographs or the thumbnails of videos."""
    if NEVER_FRAMES.fullmatch(folder) or are_photographs(frames):
        return False
    if not videos_beside:
        return True
    pictured = {name.rpartition(".")[0] for name in frames}
    return not PICTURE_FOLDER.fullmatch(folder) and not pictured <= set(map(stem, videos_beside))


def _entries(folder: str) -> tuple[list[str], list[str], bool]:
    """A folder's files and folders, less hidden ones and litter, and whether it is a working directory."""
    files, folders, is_workdir = list[str](), list[str](), False
    with os.scandir(folder) as entries:
        for entry in entries:
            is_workdir = is_workdir or entry.name in ("Snakefile", ".snakemake")
            if not entry.name.startswith(".") and entry.name.lower() not in LITTER:
                is_folder = os.path.isdir(entry) if entry.is_symlink() else entry.is_dir()  # noqa: PTH112 (a loop must not raise)
                (folders if is_folder else files).append(entry.name)
    return files, folders, is_workdir


def scan(root: Path, extensions: frozenset[str] = VIDEOS) -> Found:
    """The clips under `root`, sorted, and all else that is not hidden or litter. Follows links."""
    found, kind = Found(), "a video" if extensions is VIDEOS else "an array"

    def visit(folder: str, prefix: str, ancestors: frozenset[str], videos_beside: list[str], is_output: bool) -> None:
        if (real := os.path.realpath(folder)) in ancestors:
            return
        (files, folders, is_workdir), before = _entries(folder), len(found.clips)
        own = WORKFLOW_FILES if is_workdir else frozenset()
        videos = [name for name in files if suffix(name) in extensions]
        found.clips += [prefix + name for name in videos]
        for name in folders:
            visit(f"{folder}/{name}", f"{prefix}{name}/", ancestors | {real}, videos, is_output or name in own)
        if is_output or len(videos) == len(files):
            return
        others = set(files).difference(videos, own)
        may_be_clip = prefix and extensions is VIDEOS and len(found.clips) == before
        if may_be_clip and (frames := numbered_frames(others)):
            others = {name for name in others if not NUMBERED_PICTURE.fullmatch(name)}
            if _are_frames(folder.rpartition("/")[2], frames, videos_beside):
                found.clips.append(prefix[:-1])
                found.frame_folders.add(prefix[:-1])
            else:
                found.passed_over[prefix] = "its pictures seem to be stills, not the frames of a clip"
        for name in others:
            is_picture = NUMBERED_PICTURE.fullmatch(name)
            found.passed_over[prefix + name] = (
                "it is a picture outside a folder of one clip's frames" if is_picture else f"it is not named as {kind}"
            )

    visit(str(root), "", frozenset(), [], False)
    found.clips.sort()
    return found


def say_passed_over(passed_over: dict[str, str]) -> str:
    path = min(passed_over)
    count = "1 file," if len(passed_over) == 1 else f"{len(passed_over):,} files, such as"
    return f"Passed over {count} {path!r}: {passed_over[path]}."
