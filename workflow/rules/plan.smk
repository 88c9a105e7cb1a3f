rule weights:
    """Fetch and check a backbone's weights, and record all that decides its features."""
    input:
        lambda w: records_began(),
    output:
        paths.backbone("{backbone}"),
    params:
        job=explained(lambda w: project.weights_job(w.backbone)),
    log:
        "logs/weights/{backbone}.log",
    localrule: True  # compute nodes may have no network
    conda:
        ENVIRONMENT
    shell:
        run_job("weights")


rule index:
    """Turn the dataset's layout into one table of clips, with content digests, shared footage and a split."""
    input:
        lambda w: records_began(),
        lambda w: project.index_inputs(w.dataset),
    output:
        paths.index("{dataset}"),
    params:
        job=explained(lambda w: project.index_job(w.dataset)),
    log:
        "logs/index/{dataset}.log",
    threads: all_threads
    resources:
        **needs(lambda w: resources.of_files(project.file_count(w.dataset))),
    conda:
        ENVIRONMENT
    shell:
        run_job("index")


checkpoint plan:
    """Group what no batch holds yet into new batches."""
    input:
        paths.index("{dataset}"),
        explained(lambda w: project.plan_inputs(w.kind, w.dataset)),
    output:
        paths.plan("{kind}", "{dataset}"),
    params:
        job=explained(lambda w: project.plan_job(w.kind, w.dataset)),
    log:
        "logs/plan/{kind}/{dataset}.log",
    localrule: True
    conda:
        ENVIRONMENT
    shell:
        run_job("plan")
