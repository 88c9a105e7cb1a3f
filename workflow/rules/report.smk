rule results:
    """Collect every method and seed of one protocol."""
    input:
        explained(lambda w: experiments.results_inputs(w.dataset, int(w.increments))),
    output:
        paths.results("{dataset}", "{increments}"),
        paths.tables("{dataset}_{increments}phase"),
        paths.figures("{dataset}_{increments}phase"),
    params:
        job=explained(lambda w: experiments.results_job(w.dataset, int(w.increments))),
    log:
        "logs/results/{dataset}_{increments}phase.log",
    localrule: True
    conda:
        ENVIRONMENT
    shell:
        RUN_JOB
