"""What a reader must be told about how methods were tuned, and about any that read other features."""

from collections import defaultdict
from typing import Any

from avlearn.config.variants import in_words, value_in_words
from avlearn.phrases import counted, listed

Results = dict[str, Any]
KEPT_EPOCH = {
    "best": "on the validation clips of all classes so far. Old classes' validation clips are a privilege",
    "best_on_new_classes": "on the validation clips of its own classes",
}


def _title(name: str, method: dict[str, Any]) -> str:
    return method.get("title") or name


def _searches(documents: list[Results]) -> list[str]:
    chosen, bases = defaultdict(list), list[str]()
    for results in documents:
        place = f" on {results['dataset']} with {counted(results['phases'], 'increment')}" * (len(documents) > 1)
        for name, method in results["methods"].items():
            if search := method.get("search"):
                tried = "; ".join(
                    f"{key} among {listed(value_in_words(each['settings'][key]) for each in search['candidates'])}"
                    for key in search["chosen"]
                )
                chosen[_title(name, method), tried].append(in_words(search["chosen"]) + place)
                held_out = " that were held out of the training clips" * (search["dataset"] != results["dataset"])
                bases.append(counted(search["val_clips"], "validation clip") + f" of {results['dataset']}{held_out}")
    if not chosen:
        return []
    return [
        *(f"Searched for {title}: {tried}. Chosen: {'; '.join(own)}." for (title, tried), own in chosen.items()),
        f"Each choice went by the mean AIA over seeds on {listed(bases)}, with those of old classes among them.",
    ]


def _kept_epochs(documents: list[Results]) -> list[str]:
    titles = defaultdict(list)
    for results in documents:
        for name, method in results["methods"].items():
            titles[method["runs"][0]["settings"].get("keep_epoch")].append(_title(name, method))
    return [
        f"For {listed(titles[kept])}, each phase keeps the epoch that does best {words}."
        for kept, words in KEPT_EPOCH.items()
        if kept in titles
    ]


def _features(results: Results) -> list[str]:
    titles = defaultdict(list)
    for name, method in results["methods"].items():
        read = [each for each in method.get("backbones", []) if "feeds" not in results["backbones"][each]]
        titles[tuple(results["backbones"][each]["model"] for each in read)].append(_title(name, method))
    if len(titles) < 2:
        return []
    rows = "; ".join(f"{listed(models)} for {listed(own)}" for models, own in titles.items())
    return [f"The features on {results['dataset']} come from {rows}."]


def _names(documents: list[Results]) -> list[str]:
    titles = [
        _title(name, method)
        for results in documents
        for name, method in results["methods"].items()
        if method.get("reads_names")
    ]
    if not titles:
        return []
    return [
        f"For {listed(titles)}, the backbone's text side reads the classes' names. That is knowledge from its "
        "pretraining which methods that see only clips do not have, so it is no comparison on equal terms."
    ]


def tuning_notes(documents: list[Results]) -> list[str]:
    features = dict.fromkeys(note for results in documents for note in _features(results))
    return [*_searches(documents), *_kept_epochs(documents), *_names(documents), *features]
