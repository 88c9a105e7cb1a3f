"""Gather a dataset's features, decoded frames or flow from their batches into one store."""

from typing import Any

from avlearn.datasets.index import Index
from avlearn.extractors.backbone import wanted_frames
from avlearn.hashing import canonical
from avlearn.media.grid import FLOW_DECODING
from avlearn.store import paths
from avlearn.store.frames import frame_variables
from avlearn.store.ledger import Kind
from avlearn.store.plan_file import saved_plan
from avlearn.store.reader import BatchReader
from avlearn.store.view import Variable, write_view


def main(dataset: str, kind: Kind) -> None:
    plan, table = saved_plan(dataset, kind), Index.load(paths.index(dataset))
    reader = BatchReader(plan.batches)
    clips = [clip for clip in table.clips if clip.id not in reader.errors]
    unreadable = {clip.name: reader.errors[clip.id] for clip in table.clips if clip.id in reader.errors}
    table.check_readable(dataset, unreadable)
    skipped = table.skipped | unreadable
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
