"""What the workflow would do for a dataset, and why. Unlike a dry run, this sees past the plan."""

from collections.abc import Iterator
from functools import cache
from pathlib import Path
from typing import Any

from avlearn.config.builtin import BUILTIN_DATASETS
from avlearn.config.file import read_settings
from avlearn.config.schema import Config
from avlearn.dag.cues import Cues
from avlearn.dag.experiments import Experiments
from avlearn.dag.project import Project
from avlearn.dag.reasons import what_changed
from avlearn.datasets.clip import Clip
from avlearn.datasets.contents import unhashed
from avlearn.datasets.index import Index
from avlearn.datasets.indexing import build_index
from avlearn.datasets.listing import list_dataset
from avlearn.extraction.npy import imported_backbones
from avlearn.extractors.backbone import Backbone
from avlearn.files import read_json
from avlearn.store import paths
from avlearn.store.ledger import Ledger
from avlearn.store.plan_file import Plan, saved_plan
from avlearn.store.run import Run

# More than this is left for the workflow to hash, so that the answer comes in seconds.
HASHED_BYTES = 2 << 30
NAMED = 3


def status(datasets: list[str], overrides: dict[str, Any]) -> Iterator[str]:
    project = Project(Config.parse(read_settings(Path("config.yaml")) | overrides), saved_plan)
    planned = [path.stem for path in sorted(paths.plan("features", "*").parent.glob("*.json"))]
    built_in = [name for name in planned if name in BUILTIN_DATASETS]
    for dataset in datasets or dict.fromkeys([*project.config.datasets, *built_in]) or Experiments(project).datasets():
        yield dataset
        yield from (f"  {line}" for line in _dataset(project, dataset))


def _dataset(project: Project, dataset: str) -> Iterator[str]:
    settings, hashes = project.dataset(dataset), paths.hash_cache(dataset)
    stamps = list_dataset(settings.files()).stamps
    is_probed = settings.npy or paths.FINGERPRINTS.exists()
    unread = unhashed(settings.folder.resolve(), stamps, hashes) if is_probed else set(stamps)
    if (size := sum(stamps[path][0] for path in unread)) > HASHED_BYTES:
        yield f"clips: {len(unread)} of {len(stamps)} files ({size / 1e9:.1f} GB) are new or touched, and must be read."
        yield f"What else is pending shows after `snakemake --cores 8 {paths.index(dataset)}`."
        return
    table = build_index(settings.files(), hashes, threads=4, probes=paths.FINGERPRINTS)
    yield f"clips: {len(table.clips)}, and {len(table.left_out)} left out. {_clip_changes(dataset, table)}"

    backbones, unfetched = imported_backbones(table, settings.imported), False
    for key, (stream, choice) in {} if settings.npy else project.backbones(dataset).items():
        if not paths.backbone(key).exists():
            unfetched = True
            yield f"{choice.name(stream)}: pending for every clip, as it has not been used here with these settings"
            continue
        from avlearn.extractors.resolve import resolve

        compute = project.config.compute
        backbones.append(resolve(choice, stream, compute.weights_folder, compute.precision))
    yield from (_features(backbone, table) for backbone in backbones)
    if unfetched:
        yield "runs: all that read those backbones are pending"
        return

    plan = Plan.without_batches("features", table.clips, backbones)

    @cache
    def plan_of(name: str) -> Plan:
        """A search may ask for the same clips in another split."""
        if name == dataset:
            return plan
        clips = build_index(project.dataset(name).files(), hashes, threads=4, probes=paths.FINGERPRINTS).clips
        return Plan.without_batches("features", clips, backbones)

    foreseen = Project(project.config, plan_of)
    if settings.positive:
        cues = Cues(foreseen, dataset).files()
        yield from (f"{name}: {'done' if file.exists() else 'pending'}" for name, file in cues.items())
        return
    experiments = Experiments(foreseen)
    for increments in experiments.protocols_in_use(dataset):
        runs = experiments.configured_runs(dataset, increments)
        for name, run in runs:
            yield f"{increments}phase, {name}, seed {run.seed}: {_run(run, [each for _, each in runs])}"


def _clip_changes(dataset: str, table: Index) -> str:
    if not paths.index(dataset).exists():
        return "They have not been indexed."
    old = {clip.name: clip for clip in (Clip(*row) for row in read_json(paths.index(dataset))["clips"])}
    now = {clip.name: clip for clip in table.clips}
    kept = [(name, old[name], clip) for name, clip in now.items() if name in old]
    changes = {
        "New": [name for name in now if name not in old],
        "Gone": [name for name in old if name not in now],
        "Changed": [name for name, before, clip in kept if before.id != clip.id],
        "Relabelled": [name for name, before, clip in kept if before.label != clip.label],
        "In another split": [name for name, before, clip in kept if before.split != clip.split],
    }
    said = [
        f"{what}: {len(names)} ({', '.join(names[:NAMED])}{', …' * (len(names) > NAMED)})."
        for what, names in changes.items()
        if names
    ]
    return " ".join(said) or "None has changed."


def _features(backbone: Backbone, table: Index) -> str:
    ledger, ids = Ledger(paths.STORE, "features"), list({clip.id for clip in table.clips})
    if not (lacking := sum(map(len, ledger.lacking(ids, [backbone.id]).values()))):
        return f"{backbone.name}: done"
    own = [batch for batch in ledger.batches() if backbone.id in batch.spec["products"]]
    others = {product for batch in ledger.batches() for product in batch.spec["products"]} - {backbone.id}
    if any(batch.is_lost for batch in own):
        reason = "a batch was deleted or damaged"
    elif any(not batch.data.exists() for batch in own):
        reason = "its extraction is unfinished"
    elif not own and any(product.startswith(f"{backbone.name}-") for product in others):
        reason = "its weights, settings or version changed"
    else:
        reason = "it has not seen their content"
    return f"{backbone.name}: pending for {lacking} of {len(ids)} clips, as {reason}"


def _run(run: Run, wanted: list[Run]) -> str:
    done = sum(run.phase_folder(k).exists() for k in range(len(run.phases)))
    if done:
        return "done" if done == len(run.phases) else f"pending from phase {done}, where it stopped"
    change = what_changed(run, wanted)
    return f"pending, after a change in {change}" if change else "pending, as it has not been trained"
