"""What several test files share."""

import contextlib
import io
import json
import os
import re
import subprocess
import sys
from collections import Counter
from pathlib import Path

import torch
import yaml

from avlearn import cli
from avlearn.config.methods.registry import METHODS, UPPER_BOUNDS
from avlearn.config.methods.three_stream import StreamTraining
from avlearn.config.schema import DatasetFiles
from avlearn.datasets.listing import list_dataset
from avlearn.methods.registry import create_learner
from avlearn.models.clips import Clips, FeatureStream

REPOSITORY = Path(__file__).parents[1]
STREAMS = [
    FeatureStream("heard", "sound", 6),
    FeatureStream("still", "picture", 9, 4),
    FeatureStream("moving", "picture", 5),
]
ACTIVATIONS = FeatureStream("still_activations", "picture", 9, feeds="still")
TINY = {"width": 16, "learning_rate": 3e-3, "epochs": 2, "min_steps": 12, "batch_size": 8}


def simulated_clips(labels, seed=0, spread=1.0, streams=STREAMS):
    """Gaussian clusters: a class has the same centre whatever the seed."""
    labels = torch.as_tensor(labels)
    centres, noise = torch.Generator().manual_seed(99), torch.Generator().manual_seed(seed)
    features = {}
    for stream in streams:
        means = torch.randn(100, 1, stream.width, generator=centres)[labels]
        features[stream.name] = (means + spread * torch.randn(len(labels), 10, stream.width, generator=noise)).half()
    if "still" in features:  # what the tail in `tiny_learner` turns into that stream
        features["still_activations"], features["still"] = features["still"], features["still"].relu()
    return Clips(features, torch.ones(len(labels), dtype=torch.bool), labels, torch.arange(len(labels)))


def streams_for(method, **settings):
    return [*STREAMS, ACTIVATIONS] if METHODS[method][1](**settings).needs_activations else STREAMS


def least_accuracy(method):
    """On eight separable classes: a method without a memory need only keep about its last two."""
    settings = METHODS[method][1]()
    return (
        0.8
        if method in ("ridge", "ridge_names", "names", "ncm", "fecam", "ranpac", *UPPER_BOUNDS)
        or getattr(settings, "exemplars_per_class", 0) != 0
        else 0.2
    )


def tiny_learner(method, seed=0, device="cpu", **settings):
    known = {key: value for key, value in TINY.items() if key in METHODS[method][1].model_fields}
    if issubclass(METHODS[method][1], StreamTraining):
        known["learning_rate"] = 0.02  # an LSTM is slower to start
    if method == "ranpac":
        known["random_features"] = 200
    if method == "three_stream":
        known["increment_epochs"] = 10
    learner = create_learner(method, known | settings, streams_for(method, **settings), seed, torch.device(device))
    if learner.settings.reads_names:
        centres = simulated_clips(range(8), spread=0).features["moving"][:, 0].float()
        learner.names = {
            "moving.names": 30 * torch.nn.functional.normalize(centres),
            "moving.everyday": torch.zeros(5),
            "moving.projection": torch.zeros(0, 0),
        }
    for layer in range(2 if learner.settings.needs_activations else 0):
        learner.pretrained[f"still_activations.weights.{layer}"] = torch.eye(9)
        learner.pretrained[f"still_activations.biases.{layer}"] = torch.zeros(9)
    return learner


def teach(learner, phases=(4, 6, 8), clips_per_class=6, memory=16):
    known = 0
    for classes in phases:
        first = 0 if learner.sees_all_clips else known
        learner.learn(simulated_clips(list(range(first, classes)) * clips_per_class, seed=classes), classes, memory)
        known = classes
    return learner


def disturb(*modules):
    """Move weights far enough from the old model's that every distillation term counts."""
    random = torch.Generator().manual_seed(0)
    for module in modules:
        for parameter in module.parameters():
            parameter.data += 0.1 * torch.randn(parameter.shape, generator=random)


def tree(root, *paths):
    for path in paths:
        (root / path).parent.mkdir(parents=True, exist_ok=True)
        (root / path).write_text(path)
    return root


def listed(root, **keys):
    return [clip[:6] for clip in list_dataset(DatasetFiles(root=str(root), **keys)).clips]


def ffmpeg(*arguments):
    import imageio_ffmpeg

    command = [imageio_ffmpeg.get_ffmpeg_exe(), "-v", "error", "-y", *map(str, arguments)]
    return subprocess.run(command, check=True, capture_output=True).stdout


def tiny_backbone(workdir, name="tiny", seed=0):
    """A very small ResNet with seeded weights, in the working directory's weights folder."""
    import timm
    from timm.models._hub import save_for_hf

    torch.manual_seed(seed)
    save_for_hf(timm.create_model("test_resnet"), workdir / "weights/own" / name, safe_serialization=True)
    return f"own/{name}"


class Workdir:
    """A working directory in which the real Snakefile runs."""

    def __init__(self, folder, **config):
        self.folder, self.config, self.checkout = Path(folder), config, REPOSITORY

    def start(self, *arguments, cores=2, environment=(), **options):
        (self.folder / "config.yaml").write_text(yaml.safe_dump(self.config))
        command = [sys.executable, "-m", "snakemake", "-s", self.checkout / "Snakefile", "-d", self.folder]
        variables = os.environ | {"PYTHONPATH": str(self.checkout / "src")} | dict(environment)
        options = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT} | options
        self._old_logs = set(self.folder.glob(".snakemake/log/*"))
        return subprocess.Popen([*command, *arguments, "--cores", str(cores)], env=variables, **options)

    def log(self):
        """Snakemake's own account of its latest start."""
        return "".join(log.read_text() for log in set(self.folder.glob(".snakemake/log/*")) - self._old_logs)

    def attempt(self, *arguments, **options):
        with self.start(*arguments, **options) as process:
            self.output = process.communicate()[0].decode()  # as text, carriage returns would be lost
        return process.returncode

    def command(self, *arguments):
        """The exit status and the output of an `avlearn` command on this directory."""
        (self.folder / "config.yaml").write_text(yaml.safe_dump(self.config))
        with contextlib.redirect_stdout(io.StringIO()) as output, contextlib.redirect_stderr(output):
            return cli.main([*arguments, "-d", str(self.folder)]), output.getvalue()

    def run(self, *arguments, **options):
        """How many jobs of each rule ran."""
        assert self.attempt(*arguments, **options) == 0, self.output[-6000:]
        return Counter(re.findall(r"Finished jobid: \d+ \(Rule: (\w+)\)", self.log()))

    def read(self, path):
        return json.loads((self.folder / path).read_text())

    def batches(self, kind="features"):
        """The spec of each whole batch, by name."""
        whole = (self.folder / "store" / kind).glob("*/data.zarr")
        return {data.parent.name: self.read(data.parent / "spec.json") for data in whole}
