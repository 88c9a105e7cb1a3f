rule results:
    """Collect every method and seed of one protocol."""
    input:
        trained(lambda w: experiments.results_inputs(w.dataset, int(w.increments))),
    output:
        paths.results("{dataset}", "{increments}"),
        reported(paths.tables("{dataset}_{increments}phase"), "Tables"),
        reported(paths.figures("{dataset}_{increments}phase"), "Figures"),
    params:
        job=once_chosen(lambda w: experiments.results_job(w.dataset, int(w.increments))),
    log:
        "logs/results/{dataset}_{increments}phase.log",
    localrule: True
    conda:
        ENVIRONMENT
    shell:
        run_job("results")


rule losses:
    """Plot each term of each method's loss over the epochs of its first seed."""
    input:
        trained(lambda w: experiments.results_inputs(w.dataset, int(w.increments))),
    output:
        paths.figures("{dataset}_{increments}phase_losses"),  # not reported, as --report needs only the page to be made
    params:
        job=once_chosen(lambda w: experiments.losses_job(w.dataset, int(w.increments))),
    log:
        "logs/losses/{dataset}_{increments}phase.log",
    localrule: True
    conda:
        ENVIRONMENT
    shell:
        run_job("losses")


rule comparison:
    """Every configured dataset and protocol side by side, and a list of all their runs."""
    input:
        explained(lambda w: experiments.comparison_inputs()),
    output:
        paths.COMPARISON,
        paths.RUN_LIST,
        paths.tables("comparison"),
        paths.tables("comparison_intervals"),
    params:
        job=explained(lambda w: experiments.comparison_job()),
    log:
        "logs/comparison.log",
    localrule: True
    conda:
        ENVIRONMENT
    shell:
        run_job("comparison")


rule folds:
    """Average one protocol over a dataset's three official splits, which share their features."""
    input:
        explained(lambda w: experiments.folds_inputs(w.dataset, int(w.increments))),
    output:
        paths.fold_results("{dataset}", "{increments}"),
        reported(paths.tables("{dataset}_{increments}phase_folds"), "Tables"),
    params:
        job=once_chosen(lambda w: experiments.folds_job(w.dataset, int(w.increments))),
    log:
        "logs/folds/{dataset}_{increments}phase.log",
    localrule: True
    conda:
        ENVIRONMENT
    shell:
        run_job("folds")


rule page:
    """Every configured dataset's results, mistakes and data on one page that opens offline."""
    input:
        explained(lambda w: page_inputs()),
    output:
        report(str(paths.REPORT), category="Report"),
        directory(paths.REPORT_FRAMES),
    params:
        job=explained(lambda w: experiments.page_job()),
    log:
        "logs/page.log",
    threads: 2
    localrule: True
    conda:
        ENVIRONMENT
    shell:
        run_job("page")
