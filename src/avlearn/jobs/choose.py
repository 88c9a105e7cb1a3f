"""Choose among a search's candidates, by their runs' accuracy on validation clips."""

from pathlib import Path
from statistics import fmean
from typing import Any

from avlearn.errors import UserError
from avlearn.files import read_json, write_text
from avlearn.store.choice import Candidate, Choice, Trial


def _trial(folder: Path, increments: int) -> Trial:
    records = [read_json(folder / f"phase{k}" / "phase.json") for k in range(increments + 1)]
    # A phase has no figure while none of the classes so far has a validation clip.
    accuracy = [record["val_accuracy"] for record in records if record["val_accuracy"] is not None]
    if not accuracy:
        raise UserError("No validation clip could be read, so no settings can be chosen.")
    seconds = sum(record["seconds"] for record in records)
    return Trial(
        seed=records[0]["seed"], folder=str(folder), val_aia=fmean(accuracy), val_fia=accuracy[-1], seconds=seconds
    )


def main(
    output: Path,
    dataset: str,
    increments: int,
    val_clips: int,
    seeds: list[Path],
    runs: list[tuple[dict[str, Any], str]],
) -> None:
    """`runs` has each candidate's settings, and the names of its runs in the folders `seeds`, with spaces between."""
    candidates = [
        Candidate(
            settings=settings,
            runs=[_trial(seed / name, increments) for seed, name in zip(seeds, names.split(), strict=True)],
        )
        for settings, names in runs
    ]
    write_text(output, Choice.among(dataset, val_clips, candidates).model_dump_json(indent=1))
