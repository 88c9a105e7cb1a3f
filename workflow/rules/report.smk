rule results:
    """Collect every method and seed of one protocol."""
    input:
        explained(lambda w: project.results_inputs(w.dataset, int(w.increments))),
    output:
        **paths.results("{dataset}", "{increments}"),
    params:
        job=explained(lambda w: project.results_job(w.dataset, int(w.increments))),
    log:
        "logs/results/{dataset}_{increments}phase.log",
    localrule: True
    conda:
        ENVIRONMENT
    shell:
        RUN_JOB
