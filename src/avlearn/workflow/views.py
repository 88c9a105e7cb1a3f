"""The job that writes a dataset's store of features, decoded frames or flow."""

from typing import Any

from avlearn.datasets.index import Index
from avlearn.errors import UserError
from avlearn.extractors.backbone import wanted_frames
from avlearn.hashing import canonical
from avlearn.media.grid import FLOW_DECODING
from avlearn.store.frames import frame_variables
from avlearn.store.ledger import Kind
from avlearn.store.reader import BatchReader
from avlearn.store.view import Variable, write_view
from avlearn.workflow import paths
from avlearn.workflow.plan import Plan


def view(dataset: str, kind: Kind, threads: int) -> None:
    plan, table = Plan.load(paths.plan(kind, dataset)), Index.load(paths.index(dataset))
    reader = BatchReader(plan.batches)
    clips = [clip for clip in table.clips if clip.id not in reader.errors]
    skipped = table.skipped | {clip.name: reader.errors[clip.id] for clip in table.clips if clip.id in reader.errors}
    if not clips:
        raise UserError("No clip of {} is readable. For one, {}: {}.".format(dataset, *next(iter(skipped.items()))))
    attrs: dict[str, Any] = {"dataset": dataset, "data_digest": plan.data_digest, "skipped": skipped}

    if kind == "frames":
        variables = frame_variables(list(wanted_frames(plan.backbones)))
    elif kind == "flow":
        about = {"description": "TV-L1 flow to the next frame, across then down", "decoding": FLOW_DECODING}
        variables = [Variable("flow", "flow", None, ("frame", "axis", "y", "x"), about)]
    else:
        variables, attrs["backbones"], notes = [], {}, reader.notes()
        for backbone in plan.backbones:
            name, key = backbone.name, backbone.id
            computed = {canonical(entry): entry for note in notes for entry in note.get(key, [])}
            first, is_timeline = [clips[0].id], backbone.choice.timeline
            example = reader.read_timelines(first, key) if is_timeline else reader.read(first, key, key)
            summary = backbone.summary(example[0].shape[-1])
            attrs["backbones"][name] = summary | {"computed": list(computed.values())}
            variables.append(Variable(name, key, key, (f"{name}_time", f"{name}_feature"), summary, is_timeline))
    write_view(paths.view(kind, dataset), clips, reader, variables, attrs)
