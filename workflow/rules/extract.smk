rule decode:
    """Decode a batch of clips and keep their frames and sound."""
    output:
        touch("store/frames/{digest}/done"),
    params:
        job=lambda w: project.decode_job(w.digest),
    log:
        "logs/decode/{digest}.log",
    threads: extraction_threads
    resources:
        **needs(lambda w: resources.of_batch("frames", w.digest, False)),
    conda:
        ENVIRONMENT
    shell:
        run_job("decode")


rule solve_flow:
    """Compute the optical flow of a batch of clips."""
    output:
        touch("store/flow/{digest}/done"),
    params:
        job=lambda w: project.flow_job(w.digest),
    log:
        "logs/solve_flow/{digest}.log",
    threads: extraction_threads
    resources:
        **needs(lambda w: resources.of_batch("flow", w.digest, GPU)),
        gpu=GPU,
    conda:
        ENVIRONMENT
    shell:
        run_job("solve_flow")


rule extract:
    """Run the backbones over a batch of clips, decoding each once unless its frames are kept."""
    input:
        lambda w: project.source_markers(w.digest),
    output:
        touch("store/features/{digest}/done"),
    params:
        job=lambda w: project.extract_job(w.digest),
    log:
        "logs/extract/{digest}.log",
    threads: extraction_threads
    resources:
        **needs(lambda w: resources.of_batch("features", w.digest, GPU)),
        gpu=GPU,
    conda:
        ENVIRONMENT
    shell:
        run_job("extract")


rule features:
    """Copy a dataset's features out of the batches into one store."""
    input:
        explained(lambda w: project.batch_markers("features", w.dataset)),
        lambda w: records_began(),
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
        run_job("features")


use rule features as decoded with:
    input:
        explained(lambda w: project.batch_markers("frames", w.dataset)),
        lambda w: records_began(),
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
        lambda w: records_began(),
    output:
        directory(paths.view("flow", "{dataset}")),
    params:
        job=explained(lambda w: project.view_job("flow", w.dataset)),
    log:
        "logs/flow/{dataset}.log",
    resources:
        **view_needs("flow"),
