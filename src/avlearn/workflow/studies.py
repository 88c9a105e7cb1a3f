"""The jobs that write one study, and the pages that gather them all."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

from avlearn.datasets.index import Index
from avlearn.files import write_text
from avlearn.report.summary import Results
from avlearn.report.table import Table, latex_text
from avlearn.store.view import FeatureView
from avlearn.studies import figures, tables, three_stream
from avlearn.studies.catalogue import PAGES, STUDIES
from avlearn.workflow import paths
from avlearn.workflow.plan import Plan
from avlearn.workflow.reporting import load_results

TABLES: dict[str, Callable[[str, list[Results]], Table]] = {
    "statistics": tables.statistics,
    "methods": tables.methods,
    "differences": tables.differences,
    "classes": tables.classes,
    **dict.fromkeys(["modules", "augmentation", "logits", "correlation"], tables.ablation),
    "supervised": tables.supervised,
    "storage": tables.storage,
    **dict.fromkeys(["distillation", "initialization", "streams"], three_stream.table),
    "spatial": three_stream.spatial_table,
}
FIGURES: dict[str, Callable[[list[Path], list[Results]], None]] = {
    "curves": figures.curves,
    "variants": figures.variants,
    "weights": figures.sweeps,
    "noise": figures.sweeps,
    "lipschitz": figures.lipschitz,
    "steps": three_stream.steps,
}


def study(dataset: str, name: str, protocols: list[dict[str, Any]], run: dict[str, Any] | None, threads: int) -> None:
    """`run` is HAD's first, for the studies that measure something on it."""
    view = FeatureView(paths.view("features", dataset))
    documents = [load_results(view, protocol) for protocol in protocols]
    if run:
        documents[0] |= _measure(run, documents[0], threads)
    if name in TABLES:
        TABLES[name](f"{dataset}: {STUDIES[name].title}", documents).save(paths.tables(f"{dataset}_{name}"))
    else:
        FIGURES[name](paths.figures(f"{dataset}_{name}"), documents)


def _measure(run: dict[str, Any], results: Results, threads: int) -> dict[str, Any]:
    from avlearn.methods.neural import NeuralLearner
    from avlearn.methods.phases import load_phase
    from avlearn.studies.measurements import bytes_a_clip, lipschitz_probe
    from avlearn.workflow.training import open_run

    learner, data = open_run(run, "cpu", threads)
    assert isinstance(learner, NeuralLearner)
    last = Path(results["methods"]["HAD"]["runs"][0]["folder"], f"phase{results['phases']}")
    load_phase(learner, last)
    index, plan = Index.load(paths.index(run["dataset"])), Plan.load(paths.plan("features", run["dataset"]))
    sizes = bytes_a_clip(index, plan.backbones, Path(run["view"]), len(data.view.labels), last)
    return {"probe": lipschitz_probe(learner, data), "bytes_a_clip": sizes}


def pages(dataset: str, page: str, threads: int) -> None:
    paper, studies = PAGES[page]
    markdown = [f"# {dataset}: the studies of {paper}\n"]
    latex = [
        r"\documentclass{article}",
        r"\usepackage[T1]{fontenc}",
        r"\usepackage{booktabs,graphicx,longtable}",
        r"\begin{document}",
    ]
    for name, entry in studies.items():
        stem = f"{dataset}_{name}"
        if entry.kind == "table":
            markdown.append(paths.tables(stem)[0].read_text(encoding="utf-8"))
            latex.append(f"\\input{{tables/{stem}.tex}}")
        else:
            markdown.append(f"## {entry.title}\n\n![{entry.title}](figures/{stem}.png)\n")
            picture = f"\\includegraphics[scale=0.68]{{figures/{stem}.pdf}}"
            latex.append(
                f"\\begin{{figure}}[htbp]\\centering{picture}\\caption{{{latex_text(entry.title)}}}\\end{{figure}}"
            )
    overview, document = paths.study_pages(dataset, page)
    write_text(overview, "\n".join(markdown))
    write_text(document, "\n".join([*latex, r"\end{document}", ""]))
