"""Plain words for a reader who has not seen the manual."""

PAIRED = (
    "The range under a difference is its 95% paired interval, which compares the two on the same test clips. "
    "If it includes zero, the data cannot tell them apart."
)
ABOUT_METHODS = {
    "finetune": "Trains on new classes only",
    "replay": "Also trains on some stored old clips",
    "icarl": "iCaRL: predicts the nearest mean of stored clips",
    "lucir": "LUCIR: holds features near the old model's",
    "il2m": "IL2M: replay, with old classes' scores corrected",
    "der": "Dark Experience Replay: matches stored clips' old scores",
    "ccil": "CCIL: learns new classes apart, on a balanced memory",
    "cscct": "CSCCT: LUCIR, with clustering and transfer terms",
    "lwf": "Learning without Forgetting: distils the old model, with no stored clips",
    "ssil": "SS-IL: separate softmaxes for old and new classes",
    "wa": "Weight Aligning: replay, with new classifiers rescaled",
    "derpp": "DER++: Dark Experience Replay, and stored clips' labels too",
    "avcil_temporal": "AV-CIL, without its attention over space",
    "ncm": "Predicts the nearest class mean, with no stored clips",
    "fecam": "FeCAM: the nearest class mean by each class's covariance",
    "ranpac": "RanPAC: ridge regression on random features",
    "had": "Hierarchical augmentation and distillation",
    "ridge": "Ridge regression on running sums, with no stored clips",
    "ridge_names": "Ridge, which also knows what the classes are called",
    "names": "Knows only what the classes are called, and learns from no clip",
    "joint": "Trains anew on all clips so far",
    "three_stream": "Three streams; trains only new classifiers",
    "three_stream_cd": "Three streams; distils the old classifiers",
    "three_stream_cd_tfd": "Three streams; also distils temporal features",
    "three_stream_cd_tfd_sfd": "Three streams; also distils temporal and spatial features",
    "three_stream_finetune": "Three streams; trains on new classes only",
    "three_stream_static": "Three streams; trains anew on all clips so far",
    "raised": "avlearn's own: three_stream, with new classifiers raised on class means",
    "raised_cd": "avlearn's own: raised, and distils the old classifiers",
    "raised_cd_tfd": "avlearn's own: raised, and also distils temporal features",
    "raised_cd_tfd_sfd": "avlearn's own: raised, and also distils temporal and spatial features",
    "mean_replay": "avlearn's own: rehearses new clips moved onto old classes' means",
    "ucir": "LUCIR, as the three-stream paper compares with it",
    "podnet": "PODNet: holds pooled feature maps near the old model's",
    "tcd": "TCD: PODNet, weighted by each time's and channel's importance",
}
