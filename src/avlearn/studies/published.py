"""Figures as Zuo et al. publish them, and how our setting differs from theirs."""

from typing import Any

from avlearn.config.builtin import AVE_TRAINING, HAD_TRAINING
from avlearn.config.features import PRESETS

PROTOCOLS = [
    *[("ave", 3), ("ave", 6), ("avk100", 5), ("avk100", 10), ("avk200", 10), ("avk200", 20)],
    *[("avk400", 20), ("avk400", 40), ("extra_avk", 10), ("extra_avk", 20)],
]
# Tables II and VII: AIA/FIA on each protocol. Joint training has one figure.
_ROWS = {
    "finetune": "74.8/57.2 71.5/55.0 58.6/37.5 51.9/29.0 41.5/17.3 35.3/20.3 29.7/10.7 27.6/9.9 13.6/3.9 9.4/2.2",
    "icarl": "66.3/49.5 45.5/20.9 77.4/65.1 66.6/42.8 71.0/53.2 63.2/44.8 65.4/46.4 62.0/43.3 51.7/37.1 47.7/28.6",
    "lucir": "87.1/82.3 85.2/80.6 85.2/81.2 80.0/73.4 68.9/54.5 65.3/50.2 57.9/43.6 55.8/43.4 33.0/22.8 31.6/22.0",
    "il2m": "82.2/75.1 81.9/74.1 88.4/84.6 87.5/84.3 82.9/75.7 82.0/74.9 76.4/67.2 75.7/67.7 56.0/42.5 53.7/39.8",
    "der": "84.6/80.1 83.3/77.6 84.6/73.4 75.7/60.6 67.4/48.4 64.3/45.8 59.4/40.0 56.0/37.7 43.1/25.4 38.3/25.0",
    "ccil": "86.5/81.8 85.7/82.1 85.3/81.6 82.4/76.4 69.5/56.0 66.1/50.6 58.7/44.8 56.8/43.1 36.7/29.4 33.6/26.6",
    "cscct": "82.3/72.6 81.0/72.1 87.6/83.9 86.2/83.2 81.1/73.4 79.5/71.7 74.5/65.7 73.4/64.9 55.4/42.5 51.6/37.8",
    "had": "88.9/85.1 87.0/83.1 90.1/86.6 89.8/86.3 84.6/78.0 84.3/77.6 78.2/69.5 77.6/69.1 58.6/45.5 57.0/44.6",
    "joint": "89.8 89.8 92.7 92.7 88.8 88.8 84.8 84.8 62.8 62.8",
}
ACCURACY = {
    protocol: {method: row.split()[column] for method, row in _ROWS.items()}
    for column, protocol in enumerate(PROTOCOLS)
}
# Table I, and section 5.3.8: classes, train, val and test clips, base classes, memory.
STATISTICS = {
    "ave": (28, 3329, 402, 402, 10, 140),
    "avk100": (100, 35826, 11955, 11989, 50, 1000),
    "avk200": (200, 68320, 22798, 22882, 100, 2000),
    "avk400": (400, 140497, 46885, 47045, 200, 4000),
    "extra_avk": (200, 24000, 8000, 8000, 100, None),
}
# Tables III to VI: AIA.
ABLATIONS = {
    ("ave", 3): {
        **{"Baseline": 74.8, "HAM": 87.6, "HLD": 80.5, "HCD": 78.2, "HLD + HCD": 82.2, "HAD": 88.9},
        **{"LMA": 86.4, "HVA": 87.0, "SLD": 80.3, "DLD": 79.7, "SCD": 76.9, "VCD": 77.9},
    }
}
# Table VIII.
SUPERVISED = {"avk400": {"Picture": 76.1, "Picture and sound": 84.8}}


def caveat(results: dict[str, Any]) -> str:
    """What a reader must know before comparing our figures with the published ones."""
    dataset, backbones = results["dataset"], results["backbones"].values()
    sentences = ["Published figures are from Zuo et al., not measured here."]
    if dataset != "ave":
        sentences.append("Their class lists and splits are unreleased, so ours differ.")
    published = STATISTICS[dataset]
    sentences.append(f"They train on {published[1]} clips, and we on {results['clips']['train']}.")
    if sorted(b["model"] for b in backbones if b["official"]) != sorted(PRESETS["paper"].values()):
        ours = ", ".join(b["model"] + ("" if b["official"] else " (unofficial)") for b in backbones)
        sentences.append(f"They use VGGish, ResNet-152 and a 3D ResNet, and we use {ours}.")
    theirs = AVE_TRAINING if dataset == "ave" else HAD_TRAINING
    if changed := [
        f"{key} is {value}" for key, value in results["settings"]["training"].items() if theirs.get(key, value) != value
    ]:
        sentences.append(f"Unlike theirs, our {', '.join(changed)}.")
    return " ".join(sentences)
