"""Reading features, a HAD phase, and Table II's methods, each beside the plain way, on noise in the paper's shapes.

python benchmarks/training.py [reading] [had] [methods]
"""

import argparse
import copy
import os
import tempfile
from functools import partial
from pathlib import Path

import numpy as np
import plain_had
import torch
from simulated import noise, write_store
from timing import compare, peak_gb, seconds
from torch.utils.data import DataLoader

from avlearn.config.builtin import HAD_TRAINING
from avlearn.datasets.clip import Clip
from avlearn.devices import choose_devices, describe
from avlearn.methods.phases import LabelledView
from avlearn.methods.registry import create_learner
from avlearn.models.clips import feature_streams

TABLE_2 = ["finetune", "icarl", "lucir", "il2m", "der", "ccil", "cscct", "had", "joint"]


class Data:
    """The same clips as per-clip files and as a store: a base phase of 10 classes, and increments of 2."""

    def __init__(self, folder, counts, files=True):
        random, self.folder = np.random.default_rng(0), folder
        self.labels = [label for label, count in enumerate(counts) for _ in range(count)]
        self.classes = [f"{label:02d}" for label in range(len(counts))]
        clips = [Clip(f"{n}", self.classes[label], "train", content=f"{n}") for n, label in enumerate(self.labels)]

        def record(clip):
            arrays = {name: np.abs(noise(random, *shape)) for name, shape in plain_had.SHAPES.items()}
            for name, values in arrays.items() if files else []:
                (folder / name).mkdir(parents=True, exist_ok=True)
                np.save(folder / name / f"{clip.path}.npy", values)
            pooled = {name: x.reshape(10, -1, x.shape[1]).mean(1).astype(np.float16) for name, x in arrays.items()}
            return {"seconds": 10.0, "has_sound": True} | pooled

        summaries = {
            name: {"width": width, "frames_averaged": steps // 10, "modality": "sound" if width == 128 else "picture"}
            for name, (steps, width) in plain_had.SHAPES.items()
        }
        view = write_store(folder, clips, summaries, record)
        self.streams = feature_streams(view.attrs["backbones"], any_sound=True)
        self.view = LabelledView(view, self.streams, self.classes)

    def files(self, first, stop):
        return plain_had.Files(self.folder, [n for n, y in enumerate(self.labels) if first <= y < stop], self.labels)

    def clips(self, first, stop):
        return self.view.training_clips(self.classes[first:stop])


def reading(folder, device, threads, rounds):
    def plain(data, workers, epochs):
        loader = DataLoader(data.files(0, 10), 256, shuffle=True, num_workers=workers, persistent_workers=workers > 0)
        for _ in range(epochs):
            for _ in loader:
                pass

    def ours(data, epochs):
        clips = data.clips(0, 10)
        for _ in range(epochs):
            for rows in torch.randperm(len(clips)).split(256):
                clips[rows]

    for count in (30, 300):
        data = Data(folder / f"reading{count}", [count] * 10)
        frames = torch.from_numpy(data.files(0, 10)[7][0][1]).unflatten(0, (10, 8)).mean(1)
        torch.testing.assert_close(data.clips(0, 1).features["resnet152"][7], frames.half())
        os.sync()  # or the disk is still being written while the clock runs
        for epochs in (1, 10):
            workers = min((0, threads) * 2, key=lambda workers: seconds(partial(plain, data, workers, epochs)))
            compare(
                f"{epochs} epochs of {10 * count} clips, a clip and epoch",
                partial(plain, data, workers, epochs),
                partial(ours, data, epochs),
                rounds=rounds or 7,
                per=10 * count * epochs,
            )


def as_plain(model):
    network, fusion = plain_had.Network(model.head.classes), model.fusion
    picture, sound = fusion.projections
    network.sound, (network.frames, network.stacks), network.join = sound.each[0], picture.each, picture.join
    for name in ("self_attention", "cross_attention", "feed_forward", "attention_norm", "output_norm"):
        setattr(network, name, getattr(fusion, name))
    network.head.load_state_dict(model.head.state_dict())
    return copy.deepcopy(network).to(model.head.weight.device).eval()


def check_same_loss(data, learner, device):
    learner = copy.deepcopy(learner)
    learner.settings = learner.settings.model_copy(update={"noise": 0, "distribution_logits": False})
    learner.memory_batch = lambda: data.clips(0, 10)[:8].to(device)
    (new, new_labels), (memory, labels) = (next(iter(DataLoader(data.files(*span), 8))) for span in ((10, 12), (0, 10)))
    parts = [[x.to(device) for x in new], new_labels.to(device), [x.to(device) for x in memory], labels.to(device)]
    expected = plain_had.loss(as_plain(learner.model), as_plain(learner.old_model), *parts, noise=0, hulls=False)
    torch.testing.assert_close(learner.loss(data.clips(10, 12)[:8].to(device)), expected, rtol=2e-3, atol=0)


def had(folder, device, threads, rounds):
    on_gpu = device.type == "cuda"
    # A GPU gets an increment of AVK-100's size, and a CPU one batch an epoch.
    for batch_size, new, memory, epochs in [(16, 32, 60, 10), (256, 3580, 1000, 10) if on_gpu else (256, 256, 260, 3)]:
        data = Data(folder / f"had{batch_size}", [memory // 10] * 10 + [new // 2] * 2)
        settings = HAD_TRAINING | {"batch_size": batch_size, "epochs": 1}
        base = create_learner("had", settings, data.streams, 0, device)
        base.learn(data.clips(0, 10), 10, memory)

        def ours(epochs, base=base, data=data, memory=memory):
            learner = copy.deepcopy(base)
            learner.settings = learner.settings.model_copy(update={"epochs": epochs})
            learner.learn(data.clips(10, 12), 12, memory + 12)
            return learner

        check_same_loss(data, learnt := ours(1), device)
        networks = as_plain(learnt.model), as_plain(learnt.old_model)
        plain = partial(plain_had.train_phase, *networks, data.files(10, 12), data.files(0, 10), batch_size)
        workers = threads // 2 if on_gpu else 0  # on a CPU, workers only take cores from the arithmetic
        compare(
            f"HAD, {epochs} epochs of {new} clips in batches of {batch_size}",
            partial(plain, epochs, workers),
            partial(ours, epochs),
            rounds or 3,
        )


def methods(folder, device, threads, rounds):
    """The base phase has half of the clips, as in the paper. Increments are timed once, as both ways run the same."""
    data = Data(folder / "methods", [358 if device.type == "cuda" else 16] * 20, files=False)
    settings = HAD_TRAINING | {"head": "cosine", "epochs": 2, "batch_size": 32}
    create_learner("finetune", settings, data.streams, 0, device).learn(data.clips(0, 2), 2, 40)  # imports, once
    shared = create_learner("finetune", settings, data.streams, 0, device)
    once, apart, increments = seconds(lambda: shared.learn(data.clips(0, 10), 10, 40)), {}, {}
    for method in TABLE_2:
        own_head = {"head": "linear"} if method == "icarl" else {}
        alone, started = (create_learner(method, settings | own_head, data.streams, 0, device) for _ in range(2))
        apart[method] = seconds(partial(alone.learn, data.clips(0, 10), 10, 40))
        weights = shared.weights() if alone.settings.shares_base else None
        once += seconds(partial(started.learn, data.clips(0, 10), 10, 40, weights))
        if device.type == "cpu":  # a GPU's sums are not repeatable
            torch.testing.assert_close(started.weights(), alone.weights())
        phases = [(data.clips(0 if alone.sees_all_clips else stop - 2, stop), stop) for stop in range(12, 21, 2)]
        increments[method] = sum(seconds(partial(started.learn, clips, stop, 40)) for clips, stop in phases)
    bases, rest = sum(apart.values()), sum(increments.values())
    print(f"Base phases: {bases:.1f} s apart and {once:.1f} s shared.")
    print(f"Increments: {rest:.1f} s, {increments['joint']:.1f} s of it joint's.")
    print(f"Table II's methods: {(bases + rest) / (once + rest):.2f}×")


if __name__ == "__main__":
    rows = {"reading": reading, "had": had, "methods": methods}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("rows", nargs="*", default=list(rows), metavar="ROW")
    parser.add_argument("--threads", type=int, default=os.cpu_count())
    parser.add_argument("--rounds", type=int, help="default: 7 for reading, and 3 for had")
    arguments = parser.parse_args()
    torch.set_num_threads(arguments.threads)
    print(f"On {describe(choose_devices()[:1])}, with {arguments.threads} threads.")
    for row in arguments.rows:
        with tempfile.TemporaryDirectory() as scratch:
            rows[row](Path(scratch), choose_devices()[0], arguments.threads, arguments.rounds)
        print(f"Peak so far, for both sides: {peak_gb():.2f} GB")
