rule data_report:
    """Count what will be trained on and what was left out, and stop if that is unfit."""
    input:
        paths.view("features", "{dataset}"),
    output:
        paths.data_report("{dataset}"),
    params:
        job=explained(lambda w: project.data_report_job(w.dataset)),
    log:
        "logs/data_report/{dataset}.log",
        paths.data_page("{dataset}"),  # as a log, it outlives a failure, which is when it is needed
    localrule: True
    conda:
        ENVIRONMENT
    shell:
        run_job("data_report")


rule export_npy:
    """Write a dataset's features as folders of per-clip .npy files."""
    input:
        paths.view("features", "{dataset}"),
    output:
        directory(paths.exported("{dataset}")),
    params:
        job=lambda w: project.export_job(w.dataset),
    log:
        "logs/export_npy/{dataset}.log",
    resources:
        **view_needs("features"),
    conda:
        ENVIRONMENT
    shell:
        run_job("export_npy")


# These have no outputs, so nothing but their names can start them.
for name in REMOTES:

    rule:
        name:
            f"download_{name}"
        params:
            job=explained(lambda w, name=name: project.download_job(name)),
        log:
            f"logs/download/{name}.log",
        localrule: True
        conda:
            ENVIRONMENT
        shell:
            run_job("download")
