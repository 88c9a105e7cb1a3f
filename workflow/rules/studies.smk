rule studies:
    """Every table and figure of the HAD paper, for each dataset in the config."""
    input:
        explained(lambda w: [paths.study_pages(name)[0] for name in experiments.datasets()]),


rule study_table:
    """One study. Its runs are named by their settings, so those that studies share are trained once."""
    input:
        explained(lambda w: experiments.study_inputs(w.dataset, w.study)),
    output:
        paths.tables("{dataset}_{study}"),
    wildcard_constraints:
        study="|".join(studies_of("table")),
    params:
        job=explained(lambda w: experiments.study_job(w.dataset, w.study)),
    log:
        "logs/study/{dataset}_{study}.log",
    localrule: True
    conda:
        ENVIRONMENT
    shell:
        RUN_JOB


use rule study_table as study_figure with:
    output:
        paths.figures("{dataset}_{study}"),
    wildcard_constraints:
        study="|".join(studies_of("figure")),


rule study_pages:
    """A dataset's studies on one Markdown page, and in one LaTeX document."""
    input:
        [paths.tables(f"{{dataset}}_{name}") for name in studies_of("table")],
        [paths.figures(f"{{dataset}}_{name}") for name in studies_of("figure")],
    output:
        paths.study_pages("{dataset}"),
    params:
        job=lambda w: job("studies.pages", {"dataset": w.dataset}),
    log:
        "logs/study_pages/{dataset}.log",
    localrule: True
    conda:
        ENVIRONMENT
    shell:
        RUN_JOB
