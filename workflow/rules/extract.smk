rule decode:
    """Decode a batch of clips and keep their frames and sound."""
    output:
        touch("store/frames/{digest}/done"),
    params:
        job=lambda w: project.batch_job("frames", w.digest),
    log:
        "logs/decode/{digest}.log",
    threads: extraction_threads
    resources:
        **needs(lambda w: resources.of_batch("frames", w.digest, False)),
    conda:
        ENVIRONMENT
    shell:
        RUN_JOB


use rule decode as solve_flow with:
    output:
        touch("store/flow/{digest}/done"),
    params:
        job=lambda w: project.batch_job("flow", w.digest),
    log:
        "logs/solve_flow/{digest}.log",
    resources:
        **needs(lambda w: resources.of_batch("flow", w.digest, GPU)),
        gpu=GPU,


rule extract:
    """Run the backbones over a batch of clips, decoding each once unless its frames are kept."""
    input:
        lambda w: project.source_markers(w.digest),
    output:
        touch("store/features/{digest}/done"),
    params:
        job=lambda w: project.batch_job("features", w.digest),
    log:
        "logs/extract/{digest}.log",
    threads: extraction_threads
    resources:
        **needs(lambda w: resources.of_batch("features", w.digest, GPU)),
        gpu=GPU,
    conda:
        ENVIRONMENT
    shell:
        RUN_JOB


rule features:
    """Copy a dataset's features out of the batches into one store."""
    input:
        explained(lambda w: project.batch_markers("features", w.dataset)),
        invocation.RECORDS_BEGAN,
    output:
        directory(paths.view("features", "{dataset}")),
    params:
        job=explained(lambda w: project.view_job("features", w.dataset)),
    log:
        "logs/features/{dataset}.log",
    resources:
        **view_needs("features"),
    conda:
        ENVIRONMENT
    shell:
        RUN_JOB


use rule features as decoded with:
    input:
        explained(lambda w: project.batch_markers("frames", w.dataset)),
        invocation.RECORDS_BEGAN,
    output:
        directory(paths.view("frames", "{dataset}")),
    params:
        job=explained(lambda w: project.view_job("frames", w.dataset)),
    log:
        "logs/decoded/{dataset}.log",
    resources:
        **view_needs("frames"),


use rule features as flow with:
    input:
        explained(lambda w: project.batch_markers("flow", w.dataset)),
        invocation.RECORDS_BEGAN,
    output:
        directory(paths.view("flow", "{dataset}")),
    params:
        job=explained(lambda w: project.view_job("flow", w.dataset)),
    log:
        "logs/flow/{dataset}.log",
    resources:
        **view_needs("flow"),
