"""Features in one .npz or HDF5 file give what the same features in folders do."""

import shutil

import numpy as np
import pytest
import xarray
from hdf5.write import NAMES, PICTURE, SOUND
from helpers import REPOSITORY, Workdir

from avlearn.config.schema import DatasetFiles
from avlearn.datasets.arrays import read_snippets
from avlearn.datasets.indexing import build_index
from avlearn.errors import UserError
from avlearn.media.grid import Unreadable

FORMS = {
    "by_clip.h5": {"audio": "by_clip.h5/sound", "image": "by_clip.h5/picture"},
    "stacked.h5": {"audio": "stacked.h5/sound", "image": "stacked.h5/picture"},
    "a file for each stream": {"audio": "sound.npz", "image": "picture.NPZ"},
    "stacked.npz": {"audio": "stacked.npz/sound", "image": "alone/picture.npz"},
}


@pytest.fixture
def root(tmp_path):
    shutil.copytree(REPOSITORY / "tests/hdf5", tmp_path, dirs_exist_ok=True)
    for stream, values in (("sound", SOUND), ("picture", PICTURE)):
        for name, own in zip(NAMES, values, strict=True):
            (tmp_path / stream / name).parent.mkdir(parents=True, exist_ok=True)
            np.save(tmp_path / stream / name, own)
    np.savez(
        tmp_path / "sound.npz",
        **{name.partition("/")[0] + "/" + name[4:]: x for name, x in zip(NAMES, SOUND, strict=True)},
    )
    np.savez_compressed(tmp_path / "picture.npz", **dict(zip(NAMES, PICTURE, strict=True)))
    (tmp_path / "picture.npz").rename(tmp_path / "picture.NPZ")
    np.savez_compressed(tmp_path / "stacked.npz", names=NAMES[::-1], sound=SOUND[::-1], picture=PICTURE[::-1])
    (tmp_path / "alone").mkdir()
    np.savez(tmp_path / "alone/picture.npz", ids=NAMES, features=PICTURE, labels=np.arange(8))
    (tmp_path / "clips.csv").write_text("\n".join(["path,label", *(f"{name}.mp4,{name[:3]}" for name in NAMES)]))
    return tmp_path


def read(root, npy, layout="table"):
    """Each clip's id, label, split and snippets."""
    index = build_index(DatasetFiles(root=str(root), layout=layout, npy=npy), root / "hashes.json")
    files = [[path for path, _ in index.files(clip)] for clip in index.clips]
    return [
        (clip.id, clip.label, clip.split, [read_snippets(*each).tolist() for each in zip(own, (3, 4), strict=False)])
        for clip, own in zip(index.clips, files, strict=True)
    ]


@pytest.mark.parametrize("layout", ["table", "folders"])
@pytest.mark.parametrize("form", FORMS)
def test_an_archive_gives_the_clips_of_its_folders(root, form, layout):
    expected = read(root, {"audio": "sound", "image": "picture"})
    assert len(expected) == 8
    assert read(root, FORMS[form], layout) == expected


@pytest.mark.parametrize(
    ("arrays", "folder", "said"),
    [
        ({"ids": NAMES, "a": PICTURE, "b": SOUND}, "bad.npz", "Say which array.*FILE/a"),
        ({"a": PICTURE}, "bad.npz/a", "needs an array called `ids`"),
        ({"ids": NAMES[:7], "a": PICTURE}, "bad.npz/a", "has 8 rows, but 'ids' has 7 names"),
        ({"ids": NAMES[:7] + NAMES[:1], "a": PICTURE}, "bad.npz/a", "has 8 rows, but 'ids' has 7 names"),
        ({"ids": np.array(NAMES, object), "a": PICTURE}, "bad.npz/a", "is pickled"),
        ({"a": PICTURE}, "bad.npz/b", "no group or array 'b'.*are: a"),
        ({}, "cut.h5", "cut.h5 cannot be read"),
        ({}, "cut.npz", "cut.npz cannot be read"),
        ({}, "clips.csv", "is not a folder of .npy files"),
    ],
)
def test_an_archive_that_cannot_be_used_says_why(root, arrays, folder, said):
    np.savez(root / "bad.npz", **arrays)
    for name in ("cut.h5", "cut.npz"):
        (root / name).write_bytes((root / name.replace("cut", "stacked")).read_bytes()[:200])
    with pytest.raises(UserError, match=said):
        read(root, {"audio": folder})


def test_a_member_that_cannot_be_read_is_unreadable_and_is_not_unpickled(root):
    np.savez(root / "mixed.npz", **{NAMES[0]: np.array([{}]), NAMES[1]: SOUND[1]})
    with pytest.raises(Unreadable, match="holds object"):
        read_snippets(f"{root}/mixed.npz//{NAMES[0]}.npy", 3)
    with pytest.raises(Unreadable, match="no compression but gzip"):
        read_snippets(f"{root}/stacked.h5/lzf//{NAMES[0]}.npy", 400)


def test_the_workflow_stores_an_archives_features_and_notices_a_change(root):
    work = Workdir(root, datasets={"toy": {"root": ".", "layout": "table", "npy": FORMS["stacked.npz"]}})
    for factor in (1, 2):
        np.savez(root / "alone/picture.npz", ids=NAMES, features=factor * PICTURE)
        work.run("features/toy.zarr")
        stored = xarray.open_zarr(root / "features/toy.zarr")["picture"].sel(clip=f"{NAMES[5]}.mp4")
        np.testing.assert_allclose(stored, factor * PICTURE[5].reshape(10, 2, 4).mean(1), atol=4e-3)
