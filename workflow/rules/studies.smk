rule studies:
    """Every table and figure of the HAD paper, for each dataset in the config."""
    input:
        explained(lambda w: [paths.study_pages(name, "studies")[0] for name in experiments.datasets()]),


rule study_table:
    """One study. Its runs are named by their settings, so those that studies share are trained once."""
    input:
        explained(lambda w: experiments.study_inputs(w.dataset, w.study)),
    output:
        reported(paths.tables("{dataset}_{study}"), "Tables"),
    wildcard_constraints:
        study="|".join(studies_of("table")),
    params:
        job=once_chosen(lambda w: experiments.study_job(w.dataset, w.study)),
    log:
        "logs/study/{dataset}_{study}.log",
    localrule: True
    conda:
        ENVIRONMENT
    shell:
        run_job("study")


use rule study_table as study_figure with:
    output:
        reported(paths.figures("{dataset}_{study}"), "Figures"),
    wildcard_constraints:
        study="|".join(studies_of("figure")),


rule study_pages:
    """A paper's studies of a dataset on one Markdown page, and in one LaTeX document."""
    input:
        study_page_inputs,
    output:
        paths.study_pages("{dataset}", "{page}"),
    wildcard_constraints:
        page="|".join(PAGES),
    params:
        job=lambda w: experiments.study_pages_job(w.dataset, w.page),
    log:
        "logs/study_pages/{dataset}_{page}.log",
    localrule: True
    conda:
        ENVIRONMENT
    shell:
        run_job("study_pages")


rule stream_inputs:
    """A frame, its flow, its action patch and its focal image, for a few clips."""
    input:
        paths.index("{dataset}"),
    output:
        reported(paths.figures("{dataset}_inputs"), "Figures"),
    params:
        job=lambda w: project.stream_inputs_job(w.dataset),
    log:
        "logs/stream_inputs/{dataset}.log",
    resources:
        **needs(lambda w: resources.Need(mem_mb=4000, runtime=15)),
    conda:
        ENVIRONMENT
    shell:
        run_job("stream_inputs")
