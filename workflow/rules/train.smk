# A run is named by the digest of its data, backbones, settings and code, so the feature store is an ancient input.
# Training takes one thread: runs go side by side, and their sums do not depend on --cores.
BASE_DONE = paths.trained(paths.base_run("{dataset}", "{classes}", "{seed}", "{digest}"), 0)
RUN_DONE = paths.trained(paths.run("{dataset}", "{increments}", "{seed}", "{digest}"), "{phase}")
CHOICE = paths.choice("{dataset}", "{increments}", "{method}", "{digest}")
NAMES = paths.names("{dataset}", "{backbone}", "{digest}")


rule names:
    """Embed the classes' names, for the methods that read them."""
    output:
        NAMES,
    params:
        job=explained(lambda w: training.names_job(w.dataset, w.backbone, w.digest)),
    log:
        "logs/names/{dataset}/{backbone}_{digest}.log",
    localrule: True  # it may fetch a tokenizer, and compute nodes may have no network
    conda:
        ENVIRONMENT
    shell:
        run_job("names")


rule base_phase:
    """Train a base phase once for all the methods and protocols that train it alike."""
    input:
        features_for(BASE_DONE),
    output:
        touch(BASE_DONE),
    params:
        job=explained(lambda w: training.job(stored_base(w), 0)),
    log:
        "logs/base_phase/{dataset}/base{classes}_seed{seed}_{digest}.log",
    resources:
        **run_needs(stored_base),
        gpu=GPU,
    conda:
        ENVIRONMENT
    shell:
        run_job("train")


use rule base_phase as increments with:
    input:
        features_for(RUN_DONE),
        until_made(RUN_DONE, lambda w: stored_run(w).base_markers() + [*stored_run(w).names.values()]),
    output:
        touch(RUN_DONE),
    params:
        job=explained(lambda w: training.job(stored_run(w), int(w.phase))),
    log:
        "logs/increments/{dataset}/{increments}phase_seed{seed}_{digest}_{phase}.log",
    resources:
        **run_needs(stored_run),
        gpu=GPU,


checkpoint choose:
    """Choose among a search's settings by their runs' accuracy on validation clips."""
    input:
        until_made(CHOICE, lambda w: search_of(w).inputs()),
    output:
        CHOICE,
    params:
        job=explained(lambda w: search_of(w).job()),
    log:
        "logs/choose/{dataset}_{increments}phase/{method}_{digest}.log",
    localrule: True
    conda:
        ENVIRONMENT
    shell:
        run_job("choose")


rule phase:
    """Give one phase of a run its readable name."""
    input:
        trained(lambda w: named_run(w).marker_for(int(w.phase))),
        FEATURES,
    output:
        directory("phases/{dataset}_{increments}phase/{method}/seed{seed}/phase{phase}"),
    params:
        source=once_chosen(lambda w: str(named_run(w).phase_folder(int(w.phase)))),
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
        trained(lambda w: experiments.first_run(w.dataset, int(w.increments), w.method).marker()),
        FEATURES,
    output:
        paths.model("{dataset}", "{increments}", "{method}"),
    params:
        job=once_chosen(lambda w: experiments.model_job(w.dataset, int(w.increments), w.method)),
    log:
        "logs/model/{dataset}_{increments}phase/{method}.log",
    resources:
        **run_needs(lambda w: experiments.first_run(w.dataset, int(w.increments), w.method)),
        gpu=GPU,
    conda:
        ENVIRONMENT
    shell:
        run_job("model")
