"""Who won, by how much and how surely, in sentences. They claim no more than the results' `winner` does."""

from typing import Any

from avlearn.config.methods.registry import UPPER_BOUNDS
from avlearn.phrases import listed
from avlearn.report.detection import validation_clips
from avlearn.report.page.parts import Verdict
from avlearn.report.summary import Results, number, span

METRICS = {"aia": "Average incremental accuracy (AIA)", "fia": "Final incremental accuracy (FIA)"}
IN_SHORT = {"aia": "average accuracy", "fia": "final accuracy"}
TOO_FEW = "Too few of the test clips are independent of each other to give an interval."


def lead(results: Results, first: str, second: str, metric: str) -> dict[str, Any]:
    """First minus second, whichever way round the results hold them."""
    (pair,) = (each for each in results["differences"] if {each["first"], each["second"]} == {first, second})
    held: dict[str, Any] = pair[metric]
    if pair["first"] == first:
        return held
    low, high, difference = (None if x is None else 0.0 - x for x in (*held["interval"], held["difference"]))
    return {"difference": difference, "interval": [high, low]}


def rivals(results: Results, metric: str) -> list[str]:
    """The methods that compete, the highest first."""
    methods = results["methods"]
    names = [name for name, method in methods.items() if method["method"] not in UPPER_BOUNDS]
    return sorted(names, key=lambda name: (name != results["winner"][metric], -methods[name][metric]))


def protocol_verdict(results: Results) -> Verdict:
    reasons = [(title, _on_metric(results, metric)) for metric, title in METRICS.items()]
    competing = rivals(results, "fia")
    for name, method in results["methods"].items():
        if competing and name not in competing:
            scores = f"AIA {number(method['aia'])}% and FIA {number(method['fia'])}%"
            reasons.append(("Upper bound", f"{name} has {scores}. It trains on all clips so far, so does not compete."))
    return Verdict(_headline(results), reasons, any(results["winner"].values()))


def _headline(results: Results) -> str:
    competing, won = rivals(results, "fia"), {metric: name for metric, name in results["winner"].items() if name}
    if len(competing) < 2:
        alone = f"{competing[0]} is the only incremental method" if competing else "No incremental method was run"
        return f"{alone}, so there is no winner."
    if not won:
        has_one_seed = len(results["methods"][competing[0]]["runs"]) == 1
        return f"The data cannot tell which method is best{': only one seed was run' * has_one_seed}."
    if won.get("aia") == won.get("fia"):
        return f"{won['fia']} won on both average and final accuracy."
    undecided = "".join(f" As for {words}, the data cannot tell." for m, words in IN_SHORT.items() if m not in won)
    return ", and ".join(f"{name} won on {IN_SHORT[metric]}" for metric, name in won.items()) + f".{undecided}"


def _on_metric(results: Results, metric: str) -> str:
    methods = results["methods"]
    best, *others = rivals(results, metric) or list(methods)[:1]
    score = f"{number(methods[best][metric])}%"
    if not others:
        ends = span(methods[best][f"{metric}_interval"])
        return f"{best} scores {score}" + (f" (95% interval {ends})." if ends else f". {TOO_FEW}")

    leads = {name: lead(results, best, name, metric) for name in others}
    margin, ends = leads[others[0]]["difference"], span(leads[others[0]]["interval"])
    if round(margin, 1):
        claim = f"{best} scores {score}, which is {number(margin)} points ahead of {others[0]}"
    else:
        claim = f"{best} and {others[0]} are level at {score}"
    if not ends:
        return f"{claim}. {TOO_FEW}"
    claim += f" (95% paired interval {ends})."
    if results["winner"][metric]:
        return f"{claim} Its lead over every other incremental method has an interval above zero."
    if close := [name for name, each in leads.items() if each["interval"][0] <= 0]:
        return f"{claim} Chance could explain any lead over {listed(close)}."
    if len(methods[best]["runs"]) == 1:
        return f"{claim} That allows for the choice of test clips, but another seed could change the order."
    return claim


def detection_verdict(results: Results) -> Verdict:
    """The chosen run was picked without the test clips, so it is the one that they can judge fairly."""
    chosen, chance = results["chosen"], results["chance"]["ap"]
    run = results["runs"][chosen]
    choice = ("The choice", f"{chosen} was chosen on {validation_clips(results)}, without sight of the test clips.")
    if run["ap"] is None:
        return Verdict(f"The data cannot tell: no test clip is labelled {results['positive']}.", [choice], False)
    subject, score = "Average precision (AP)", f"{chosen} scores {run['ap']:.2f}"
    guessing = f"A random order scores about {chance:.2f}, and a perfect one 1."
    if "differences" not in results or not span(run["ap_interval"]):
        why = TOO_FEW if "differences" in results else "Run the workflow again to compare the runs of an older release."
        return Verdict(
            "The data cannot tell which run is best.", [choice, (subject, f"{score}. {guessing} {why}")], False
        )

    beats_chance = run["ap_interval"][0] > chance
    won, comparison = _against_other_runs(results)
    doubt = "" if beats_chance else " The interval does not rule out that it is no better than guessing."
    reasons = [
        choice,
        (subject, f"{score} (95% interval {span(run['ap_interval'], 2)}). {guessing}{doubt}"),
        ("Against the other runs", comparison),
    ]
    headline = {
        (True, True): f"{chosen} won: it beats guessing and every other run.",
        (True, False): f"{chosen} beats guessing, but the data does not show it to be the best run.",
        (False, True): f"{chosen} beats the other runs, but the data does not show that it beats guessing.",
        (False, False): f"The data cannot tell whether {chosen}, the chosen run, is best, or better than guessing.",
    }[beats_chance, won]
    return Verdict(headline, reasons, beats_chance and won)


def _against_other_runs(results: Results) -> tuple[bool, str]:
    """Whether the chosen run beats them all, and by how much. A run with the same weights is the same detector."""
    runs, chosen = results["runs"], results["chosen"]
    others = [name for name, run in runs.items() if run["weights"] != runs[chosen]["weights"]]
    if not others:
        return False, "Every run is the same detector, so there is nothing to compare."
    leads = {name: lead(results, chosen, name, "ap") for name in sorted(others, key=lambda name: -runs[name]["ap"])}
    rival, closest = next(iter(leads.items()))
    margin, ends = round(closest["difference"], 2), span(closest["interval"], 2)
    place = f"{abs(margin):.2f} {'ahead of' if margin > 0 else 'behind'}" if margin else "level with"
    claim = f"It is {place} {rival}, the highest of the others"
    if not ends:
        return False, f"{claim}. {TOO_FEW}"
    beaten = sum(each["interval"][0] > 0 for each in leads.values())
    count = f"Allowing for chance, it beats {beaten or 'none'} of the {len(others)} runs that differ from it."
    return beaten == len(others), f"{claim} (95% paired interval {ends}). {count}"
