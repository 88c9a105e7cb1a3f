# A run is named by the digest of its data, backbones, settings and code, so its inputs are ancient.
# Training takes one thread: runs go side by side, and their sums do not depend on --cores.


rule base_phase:
    """Train a base phase once for all the methods and protocols that train it alike."""
    input:
        ancient(explained(lambda w: project.training_inputs(stored_base(w)))),
    output:
        touch(paths.trained(paths.base_run("{dataset}", "{classes}", "{seed}", "{digest}"), 0)),
    params:
        job=explained(lambda w: project.training_job(stored_base(w), 0)),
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
        ancient(explained(lambda w: project.training_inputs(stored_run(w)))),
    output:
        touch(paths.trained(paths.run("{dataset}", "{increments}", "{seed}", "{digest}"), "{phase}")),
    params:
        job=explained(lambda w: project.training_job(stored_run(w), int(w.phase))),
    log:
        "logs/increments/{dataset}/{increments}phase_seed{seed}_{digest}_{phase}.log",


rule phase:
    """Give one phase of a run its readable name."""
    input:
        explained(lambda w: project.phase_marker(named_run(w), int(w.phase))),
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
