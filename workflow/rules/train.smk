# A run is named by the digest of its data, backbones, settings and code, so the feature store is an ancient input.
# Training takes one thread: runs go side by side, and their sums do not depend on --cores.


rule base_phase:
    """Train a base phase once for all the methods and protocols that train it alike."""
    input:
        ancient(FEATURES),
    output:
        touch(paths.trained(paths.base_run("{dataset}", "{classes}", "{seed}", "{digest}"), 0)),
    params:
        job=explained(lambda w: experiments.training_job(stored_base(w), 0)),
    log:
        "logs/base_phase/{dataset}/base{classes}_seed{seed}_{digest}.log",
    resources:
        mem_mb=8000,
    conda:
        ENVIRONMENT
    shell:
        RUN_JOB


use rule base_phase as increments with:
    input:
        ancient(FEATURES),
        explained(lambda w: stored_run(w).base_markers()),
    output:
        touch(paths.trained(paths.run("{dataset}", "{increments}", "{seed}", "{digest}"), "{phase}")),
    params:
        job=explained(lambda w: experiments.training_job(stored_run(w), int(w.phase))),
    log:
        "logs/increments/{dataset}/{increments}phase_seed{seed}_{digest}_{phase}.log",


rule phase:
    """Give one phase of a run its readable name."""
    input:
        explained(lambda w: named_run(w).marker_for(int(w.phase))),
        FEATURES,
    output:
        directory("phases/{dataset}_{increments}phase/{method}/seed{seed}/phase{phase}"),
    params:
        source=explained(lambda w: str(named_run(w).phase_folder(int(w.phase)))),
    log:
        "logs/phase/{dataset}_{increments}phase/{method}_seed{seed}_{phase}.log",
    localrule: True
    conda:
        ENVIRONMENT
    shell:
        "mkdir {output:q} && cp {params.source:q}/{{model.safetensors,predictions.safetensors,phase.json}} {output:q} 2> {log:q}"


rule model:
    """Make a self-contained model, with calibrated probabilities, from a method's first seed."""
    input:
        explained(lambda w: experiments.first_run(w.dataset, int(w.increments), w.method).marker()),
        FEATURES,
    output:
        paths.model("{dataset}", "{increments}", "{method}"),
    params:
        job=explained(lambda w: experiments.model_job(w.dataset, int(w.increments), w.method)),
    log:
        "logs/model/{dataset}_{increments}phase/{method}.log",
    resources:
        mem_mb=8000,
    conda:
        ENVIRONMENT
    shell:
        RUN_JOB
