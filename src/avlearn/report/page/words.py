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
    "had": "Hierarchical augmentation and distillation",
    "ridge": "Ridge regression on running sums, with no stored clips",
    "joint": "Trains anew on all clips so far",
    "three_stream": "Three streams; trains only new classifiers",
    "three_stream_cd": "Three streams; distils the old classifiers",
    "three_stream_cd_tfd": "Three streams; also distils temporal features",
    "three_stream_cd_tfd_sfd": "Three streams; also distils temporal and spatial features",
    "three_stream_finetune": "Three streams; trains on new classes only",
    "three_stream_static": "Three streams; trains anew on all clips so far",
    "ucir": "LUCIR, as the three-stream paper compares with it",
    "podnet": "PODNet: holds pooled feature maps near the old model's",
    "tcd": "TCD: PODNet, weighted by each time's and channel's importance",
}
ABOUT_RUNS = {
    "boaw": "Sound, as a bag of audio words",
    "fv": "Sound, as Fisher vectors",
    "boaw_fv": "boaw and fv, with learnt weights",
    "fusion_equal": "All features, with fixed weights",
    "fusion_learned": "All features, with learnt weights",
}
ABOUT_POOLING = {
    "frame": "Picture, by its highest-scoring frames",
    "video": "Picture, averaged over the clip",
    "change": "Picture, by its change between frames",
    "segment": "Sound, two seconds at a time",
}


def about_run(name: str) -> str:
    return ABOUT_RUNS.get(name) or ABOUT_POOLING.get(name.rpartition("_")[2], "")
