"""`avlearn init`: a working directory that runs the installed workflow."""

import re
import shlex
import shutil
import sys
import textwrap
from collections.abc import Iterator
from pathlib import Path

import yaml

from avlearn import snakefile
from avlearn.config.builtin import BUILTIN_DATASETS
from avlearn.config.schema import Config
from avlearn.datasets.listing import files_at, list_dataset
from avlearn.datasets.protocol import default_increments
from avlearn.errors import UserError, unknown
from avlearn.files import write_text
from avlearn.store import paths

SNAKEFILE = '''"""Runs the installed avlearn's workflow on this directory's config.yaml."""

import avlearn


include: avlearn.snakefile()


rule default:
    input:
        rules.all.input,
    default_target: True
'''


def init(folder: Path, videos: Path | None, positive: str | None) -> Iterator[str]:
    shipped = Path(snakefile()).parent
    if taken := [name for name in ("Snakefile", "config.yaml", "profiles") if (folder / name).exists()]:
        raise UserError(f"{folder} already has {' and '.join(taken)}. Choose another directory.")
    config, advice = (shipped / "config.yaml").read_text(encoding="utf-8"), ["Add a dataset to config.yaml. Then run:"]
    model = None
    if videos:
        name = re.sub(r"[^A-Za-z0-9]+", "_", videos.resolve().name).strip("_") or "mine"
        name += "_own" * (name in BUILTIN_DATASETS)
        entry = files_at(videos.resolve()).given() | ({"positive": positive} if positive else {})
        dataset = Config.parse({"datasets": {name: entry}}).dataset(name)
        listing = list_dataset(dataset.files())
        clips, labels = listing.clips, sorted({clip.label for clip in listing.clips})
        if len(labels) < 2:
            raise UserError(f"{videos} holds one class, and two are needed. Give the folder above the class folders.")
        if positive and positive not in labels:
            raise unknown("label", positive, labels)
        config = config.replace(
            "\ndatasets:\n",
            "\ndatasets:\n" + textwrap.indent(yaml.safe_dump({name: entry}, sort_keys=False, allow_unicode=True), "  "),
        )
        model = (
            paths.detector(name)
            if positive
            else paths.model(name, default_increments(dataset, len(labels))[0], "ridge")
        )
        advice = [
            *listing.remarks,
            f"{name} has {len(clips)} clips in {len(labels)} classes. "
            f"For the results, {paths.REPORT} and a model, run:",
        ]
    elif positive:
        raise UserError("--positive names a label of the videos, so give --videos too.")

    write_text(folder / "config.yaml", config)
    write_text(folder / "Snakefile", SNAKEFILE)
    shutil.copytree(shipped / "profiles", folder / "profiles")
    own = Path(sys.executable).with_name("snakemake")
    snakemake = "snakemake" if shutil.which("snakemake") == str(own) or not own.exists() else shlex.quote(str(own))
    yield from advice
    yield f"  cd {shlex.quote(str(folder.absolute()))}"
    yield f"  {snakemake} {f'all {model} ' if model else ''}--cores all"
