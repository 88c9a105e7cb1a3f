"""Writes the files beside it with h5py, which is an oracle here and not one of avlearn's dependencies."""

from pathlib import Path

import numpy as np

NAMES = [f"{label}/clip{number}é" for label in ("cat", "dog") for number in range(4)]
SOUND = np.random.default_rng(0).normal(size=(8, 3)).astype("f4")
PICTURE = np.random.default_rng(1).normal(size=(8, 20, 4)).astype("f2")

if __name__ == "__main__":
    import h5py

    with h5py.File(Path(__file__).with_name("by_clip.h5"), "w") as file:
        for name, sound, picture in zip(NAMES, SOUND, PICTURE, strict=True):
            file[f"sound/{name}"], file[f"picture/{name}.mp4"] = sound, picture
    with h5py.File(Path(__file__).with_name("stacked.h5"), "w") as file:
        file["ids"], file["sound"] = NAMES, SOUND
        file.create_dataset("picture", data=PICTURE, compression="gzip", shuffle=True, chunks=(3, 20, 4))
        file.create_dataset("lzf", data=np.zeros((8, 400), "f4"), compression="lzf")
