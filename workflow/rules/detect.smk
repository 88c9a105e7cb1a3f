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
        job=explained(lambda w: detectors.vocabulary_job(w.dataset, w.cue)),
    log:
        "logs/vocabulary/{dataset}/{cue}_{digest}.log",
    resources:
        **needs(lambda w: resources.of_cue(project.plan(w.dataset))),
    conda:
        ENVIRONMENT
    shell:
        RUN_JOB


use rule vocabulary as cue with:
    input:
        features_for(CUE),
        until_made(CUE, lambda w: detectors.vocabularies(w.dataset, w.cue)),
    output:
        CUE,
    params:
        job=explained(lambda w: detectors.cue_job(w.dataset, w.cue)),
    log:
        "logs/cue/{dataset}/{cue}_{digest}.log",


rule detection:
    """Fuse the cues, and score every run on the test clips."""
    input:
        explained(lambda w: detectors.system_inputs(w.dataset)),
    output:
        paths.detection("{dataset}"),
        reported(paths.tables("{dataset}_detection"), "Tables"),
        reported(paths.figures("{dataset}_detection"), "Figures"),
        directory(paths.trec("{dataset}")),
    params:
        job=explained(lambda w: detectors.results_job(w.dataset)),
    log:
        "logs/detection/{dataset}.log",
    localrule: True
    conda:
        ENVIRONMENT
    shell:
        RUN_JOB


use rule detection as detector with:
    output:
        paths.detector("{dataset}"),
    params:
        job=explained(lambda w: detectors.model_job(w.dataset)),
    log:
        "logs/detector/{dataset}.log",
