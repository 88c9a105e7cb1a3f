from pathlib import Path

from snakemake.exceptions import IncompleteCheckpointException

from avlearn.config.schema import NAME_PATTERN, Config
from avlearn.dag import resources
from avlearn.dag.cues import Cues
from avlearn.dag.experiments import Experiments
from avlearn.dag.project import Project, records_began
from avlearn.dag.reasons import Retraining
from avlearn.downloads.catalogue import REMOTES
from avlearn.jobs import environment, gpus
from avlearn.store import invocation, paths
from avlearn.store.plan_file import saved_plan
from avlearn.studies.catalogue import PAGES, STUDIES

if workflow.output_settings.dryrun:
    invocation.clear_dead()
else:
    environment.export_python()
    if workflow.is_main_process:
        explained(lambda _: environment.begin())(None)

ENVIRONMENT = "../../envs/avlearn.yaml"
# Snakemake takes every job downstream of a rerun to be rerun too, and does not look at its parameters, even behind
# an ancient input. So only these are ever ancient, and every rule that users ask for has them as plain inputs.
FEATURES = paths.training_data("{dataset}")


def run_job(name):
    """The command that calls `main` in src/avlearn/jobs/<name>.py with the rule's `job` parameter."""
    return (
        'PYTHONPATH="$AVLEARN_PATH${{PYTHONPATH:+:$PYTHONPATH}}" '  # Snakemake clears that variable for a conda job
        "python -m avlearn.jobs NAME {params.job:q} --threads {threads} --log {log[0]:q}"
    ).replace("NAME", name)


def awaited_plan(dataset, kind="features"):
    # A cluster job reads this file again, by which time its plan is made.
    if workflow.is_main_process:
        checkpoints.plan.get(kind=kind, dataset=dataset)
    return saved_plan(dataset, kind)


def awaited_choice(**wildcards):
    checkpoints.choose.get(**wildcards)


project = explained(lambda values: Project(Config.parse(values), awaited_plan, say))(config)
experiments, retraining = Experiments(project, awaited_choice), Retraining(project.config, say)
training = experiments.training

# Rules that can use a GPU ask for one. On this machine that counts only if there are several to divide.
GPU = int(project.config.compute.device != "cpu")
GPUS = gpus.local_gpus() if GPU else []


def all_threads(w, shares=1):
    if workflow.non_local_exec or workflow.remote_exec:
        return resources.CLUSTER_THREADS
    return max(1, (workflow.cores or 1) // shares)


def extraction_threads(w):
    return all_threads(w, max(1, len(GPUS)))


def until_made(output, inputs):
    """A result that is named by its digest needs nothing once it exists, so what it was made from may come and go."""
    is_forced = workflow.dag_settings and workflow.dag_settings.forceall
    return explained(lambda w: [] if not is_forced and Path(str(output).format(**w)).exists() else inputs(w))


def features_for(output):
    return ancient(until_made(output, lambda w: paths.training_data(w.dataset)))


def once_chosen(function):
    """For an input or a parameter, which is the choice's file until that is made.

    Snakemake asks nothing of a job that waits for a checkpoint, and so would keep the output of an earlier search.
    """

    def value(w):
        try:
            return function(w)
        except IncompleteCheckpointException as waiting:
            if not str(waiting.targetfile).startswith(str(paths.CHOICES)):
                raise
            return str(Path(waiting.targetfile))

    return explained(value)


def needs(function):
    def need(w):
        try:
            return function(w)
        except IncompleteCheckpointException:  # a dry run shows jobs that wait for the plan, and cannot take this
            return resources.Need(mem_mb=0, runtime=0)

    return resources.requested(explained(need))


def view_needs(kind):
    return needs(lambda w: resources.of_view(project.plan(w.dataset, kind)))


def run_needs(run_of):
    return needs(lambda w: resources.of_run(run_of(w), project.plan(w.dataset), GPU))


def named_run(w):
    return training.run(w.dataset, int(w.increments), (w.method, {}), int(w.seed))


def stored_run(w):
    return training.find_run(w.dataset, int(w.increments), int(w.seed), w.digest)


def stored_base(w):
    return training.find_base(w.dataset, int(w.classes), int(w.seed), w.digest)


def search_of(w):
    return training.search(w.dataset, int(w.increments), w.method)


def studies_of(kind):
    return [name for name, study in STUDIES.items() if study.kind == kind]


def reported(files, category):
    """A table's or a figure's files, with the one that `snakemake --report` can show marked for it."""
    shown = (".csv", ".png")
    return [report(str(f), category="{dataset}", subcategory=category) if f.suffix in shown else f for f in files]


def page_inputs():
    for dataset in experiments.datasets():
        retraining.explain(dataset)
    return experiments.page_inputs()


def default_targets(w):
    files, protocols = [paths.REPORT, *page_inputs()], experiments.protocols_compared()
    losses = [file for name, count in protocols for file in paths.figures(f"{name}_{count}phase_losses")]
    return [*files, *losses, *[paths.COMPARISON] * bool(protocols)]


def trained(inputs):
    """Inputs that are runs. It first says why any of them is trained again."""
    return once_chosen(lambda w: retraining.explain(w.dataset, int(w.increments), w.get("method")) or inputs(w))


def study_page_inputs(w):
    files = {"table": paths.tables, "figure": paths.figures}
    return [file for name, study in PAGES[w.page][1].items() for file in files[study.kind](f"{w.dataset}_{name}")]


wildcard_constraints:
    dataset=NAME_PATTERN,
    method=NAME_PATTERN,
    cue=r"\w+",
    kind="features|frames|flow",
    digest="[0-9a-f]{20}",
    classes="0|[1-9][0-9]*",
    increments="0|[1-9][0-9]*",
    phase="0|[1-9][0-9]*",
    seed="0|[1-9][0-9]*",
