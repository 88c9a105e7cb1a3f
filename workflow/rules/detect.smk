# Vocabularies and cues are named by the digest of their data, settings and code, so the feature store is an ancient input.
VOCABULARY = paths.vocabulary("{dataset}", "{cue}", "{digest}")
CUE = paths.cue("{dataset}", "{cue}", "{digest}")


rule vocabulary:
    """Fit audio words, or Gaussians, to a sample of the training clips' MFCCs."""
    input:
        features_for(VOCABULARY),
    output:
        VOCABULARY,
    params:
        job=explained(lambda w: Cues(project, w.dataset).vocabulary_job(w.cue)),
    log:
        "logs/vocabulary/{dataset}/{cue}_{digest}.log",
    resources:
        **needs(lambda w: resources.of_cue(project.plan(w.dataset))),
    conda:
        ENVIRONMENT
    shell:
        run_job("vocabulary")


rule cue:
    """Train the detector of one cue, and score every clip with it."""
    input:
        features_for(CUE),
        until_made(CUE, lambda w: Cues(project, w.dataset).vocabularies(w.cue)),
    output:
        CUE,
    params:
        job=explained(lambda w: Cues(project, w.dataset).cue_job(w.cue)),
    log:
        "logs/cue/{dataset}/{cue}_{digest}.log",
    resources:
        **needs(lambda w: resources.of_cue(project.plan(w.dataset))),
    conda:
        ENVIRONMENT
    shell:
        run_job("cue")


rule detection:
    """Fuse the cues, and score every run on the test clips."""
    input:
        explained(lambda w: Cues(project, w.dataset).system_inputs()),
    output:
        paths.detection("{dataset}"),
        reported(paths.tables("{dataset}_detection"), "Tables"),
        reported(paths.figures("{dataset}_detection"), "Figures"),
        directory(paths.trec("{dataset}")),
    params:
        job=explained(lambda w: Cues(project, w.dataset).results_job()),
    log:
        "logs/detection/{dataset}.log",
    localrule: True
    conda:
        ENVIRONMENT
    shell:
        run_job("detection")


rule detector:
    """Fuse the cues into a self-contained model."""
    input:
        explained(lambda w: Cues(project, w.dataset).system_inputs()),
    output:
        paths.detector("{dataset}"),
    params:
        job=explained(lambda w: Cues(project, w.dataset).model_job()),
    log:
        "logs/detector/{dataset}.log",
    localrule: True
    conda:
        ENVIRONMENT
    shell:
        run_job("detector")
