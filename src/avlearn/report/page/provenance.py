"""What made a results document's figures."""

import json
from collections.abc import Iterator
from datetime import UTC, datetime
from typing import Any, NamedTuple

from avlearn.phrases import listed
from avlearn.report.summary import Results


class Provenance(NamedTuple):
    facts: list[tuple[str, str]]
    settings: dict[str, list[tuple[str, str]]]  # the dataset's, and each method's


def dated(timestamp: float) -> str:
    return f"{datetime.fromtimestamp(timestamp, UTC):%Y-%m-%d %H:%M} UTC"


def provenance(results: Results, written: float) -> Provenance:
    settings, runs = results["settings"], {name: each["runs"] for name, each in results.get("methods", {}).items()}
    counts = "{train:,} training, {val:,} validation and {test:,} test clips".format(**results["clips"])
    facts = [("Data", f"{results['dataset']}: {counts}, with {results['clips']['skipped']:,} skipped")]
    facts += [(f"{each['modality'].capitalize()} backbone", _backbone(each)) for each in results["backbones"].values()]
    if runs:
        facts += [
            ("Memory", f"A method may store up to {settings['memory']:,} training clips between phases."),
            ("Trained on", listed(run["device"].upper() for own in runs.values() for run in own)),
        ]
    facts += [
        ("Seeds", listed(map(str, settings["seeds"] if runs else [settings["seed"]]))),
        ("Versions", ", ".join(f"{name} {version}" for name, version in results["versions"].items())),
        ("Results written", dated(written)),
    ]
    shown = {"The dataset" if runs else "Detection": settings} | {
        f"{name}, on seed {own[0]['seed']}": own[0]["settings"] for name, own in runs.items()
    }
    return Provenance(facts, {owner: list(_flat(values)) for owner, values in shown.items()})


def _backbone(about: dict[str, Any]) -> str:
    words = [f"{about['model']}, with {about['width']:,} features"]
    if about.get("sha256"):
        words.append(f"{'official' if about['official'] else 'unofficial'} weights (SHA-256 {about['sha256'][:12]})")
    words += [f"run on {each['device'].upper()} in {each['precision']}" for each in about["computed"]]
    return "; ".join(dict.fromkeys(words))


def _flat(settings: dict[str, Any], prefix: str = "") -> Iterator[tuple[str, str]]:
    for key, value in settings.items():
        if isinstance(value, dict):
            yield from _flat(value, f"{prefix}{key}.")
        elif value not in (None, ""):
            yield prefix + key, value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
