"""The workflow's rules in plain words, and how far they have come."""

import statistics
import time

from avlearn.phrases import in_words, listed

TRAINING = "train the methods"
# In the order in which they run. A rule that is not here, such as a user's own, goes by its name.
STAGES = {
    "fetch the backbones": ["weights"],
    "list the clips": ["index"],
    "work out what is missing": ["plan"],
    "decode the videos": ["decode"],
    "compute optical flow": ["solve_flow"],
    "extract features": ["extract"],
    "gather and check the dataset": ["features", "decoded", "flow", "data_report"],
    "export the features": ["export_npy"],
    "read the classes' names": ["names"],
    TRAINING: ["base_phase", "increments", "choose"],
    "train the detectors": ["vocabulary", "cue"],
    "save the models": ["phase", "model", "detector"],
    "write the results": [
        "results",
        "losses",
        "comparison",
        "folds",
        "detection",
        "study_table",
        "study_figure",
        "study_pages",
        "stream_inputs",
    ],
    "write the report": ["page"],
    "": ["all", "default", "studies", "total"],  # which do nothing themselves
}
STAGE_OF = {rule: stage for stage, rules in STAGES.items() for rule in rules}


def _stage(rule: str) -> str:
    return STAGE_OF.get(rule, rule.replace("download_", "download ") if "download_" in rule else f"run {rule}")


def intentions(jobs: dict[str, int]) -> str:
    """What a run is about to do, given how many jobs it has of each rule."""
    order = {stage: place for place, stage in enumerate(STAGES)}
    stages = sorted(filter(None, map(_stage, jobs)), key=lambda stage: order.get(stage, len(order)))
    if "plan" in jobs:  # until that has run, Snakemake does not know of the jobs after it
        return f"This run will {listed(stages[: stages.index(_stage('plan')) + 1])}, and then make that."
    return f"This run will {listed(stages)}." if stages else "Everything that you asked for is up to date."


class Stages:
    def __init__(self) -> None:
        self.done = self.total = self._plans_left = 0
        self.knows_total = False  # Snakemake counts the jobs that a plan adds only when the next job ends
        self._running: dict[int, tuple[str, float]] = {}  # by job: its rule, and when it began
        self._begun, self._training_seconds = {""}, list[float]()

    def expect(self, jobs: dict[str, int]) -> None:
        self.total, self._plans_left = jobs["total"], jobs.get("plan", 0)
        self.knows_total = not self._plans_left

    def start(self, job: int, rule: str) -> str | None:
        """The stage's name, if this is its first job."""
        self._running[job] = rule, time.monotonic()
        is_first = (stage := _stage(rule)) not in self._begun
        self._begun.add(stage)
        return stage.capitalize() if is_first else None

    def end(self, job: int, has_succeeded: bool = True) -> None:
        rule, began = self._running.pop(job, ("", 0))
        self.knows_total, self._plans_left = self._plans_left <= 0, self._plans_left - (rule == "plan")
        if rule == "increments" and has_succeeded:
            self._training_seconds.append(time.monotonic() - began)

    def describe(self, counted: str) -> str:
        """`counted` is what a job says of its own progress."""
        stages = [_stage(rule) for rule, _ in self._running.values()]
        if TRAINING not in stages or set(stages) & {"extract features", "compute optical flow", "decode the videos"}:
            return counted[:1].upper() + counted[1:] or next(iter(stages), "").capitalize()
        if not self._training_seconds:  # a job counts only its present phase
            return TRAINING.capitalize() + (f" ({counted})" if counted else "")
        usual, now = statistics.mean(self._training_seconds), time.monotonic()
        spent = sum(min(now - began, usual) for _, began in self._running.values())
        left = ((self.total - self.done - 1) * usual - spent) / len(self._running)
        return f"{TRAINING.capitalize()}, with {in_words(max(left, 2))} left"
