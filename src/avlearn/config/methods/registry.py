"""Every built-in method, by the name that the config uses."""

from itertools import accumulate

from avlearn.config.methods import (
    MethodSettings,
    ReplaySettings,
    Training,
    baselines,
    closed_form,
    had,
    own_streams,
    rivals,
    three_stream,
)

# Name: (where its class is, its settings).
METHODS: dict[str, tuple[str, type[MethodSettings]]] = {
    "finetune": ("avlearn.methods.finetune:FineTune", Training),
    "replay": ("avlearn.methods.replay:Replay", ReplaySettings),
    "icarl": ("avlearn.methods.icarl:ICaRL", baselines.ICaRLSettings),
    "lucir": ("avlearn.methods.lucir:LUCIR", baselines.LUCIRSettings),
    "il2m": ("avlearn.methods.il2m:IL2M", ReplaySettings),
    "der": ("avlearn.methods.der:DER", baselines.DERSettings),
    "ccil": ("avlearn.methods.ccil:CCIL", baselines.CCILSettings),
    "cscct": ("avlearn.methods.cscct:CSCCT", baselines.CSCCTSettings),
    "lwf": ("avlearn.methods.lwf:LwF", rivals.LwFSettings),
    "ssil": ("avlearn.methods.ssil:SSIL", rivals.SSILSettings),
    "wa": ("avlearn.methods.wa:WA", rivals.WASettings),
    "derpp": ("avlearn.methods.derpp:DERPlusPlus", rivals.DERPlusPlusSettings),
    "avcil_temporal": ("avlearn.methods.avcil_temporal:AVCILTemporal", rivals.AVCILSettings),
    "had": ("avlearn.methods.had:HAD", had.HADSettings),
    "ridge": ("avlearn.methods.ridge:Ridge", closed_form.RidgeSettings),
    "ridge_names": ("avlearn.methods.named_ridge:NamedRidge", closed_form.NamedRidgeSettings),
    "names": ("avlearn.methods.names:Names", closed_form.NamesSettings),
    "ncm": ("avlearn.methods.ncm:NCM", closed_form.JoinedSettings),
    "fecam": ("avlearn.methods.fecam:FeCAM", closed_form.FeCAMSettings),
    "ranpac": ("avlearn.methods.ranpac:RanPAC", closed_form.RanPACSettings),
    "joint": ("avlearn.methods.joint:Joint", Training),
    "three_stream": ("avlearn.methods.three_stream:Sharing", three_stream.SharingSettings),
    "three_stream_cd": ("avlearn.methods.three_stream:Distillation", three_stream.DistillationSettings),
    "three_stream_cd_tfd": ("avlearn.methods.three_stream:Distillation", three_stream.TemporalSettings),
    "three_stream_cd_tfd_sfd": ("avlearn.methods.three_stream:SpatialDistillation", three_stream.SpatialSettings),
    "three_stream_finetune": ("avlearn.methods.finetune:FineTune", three_stream.PaperTraining),
    "three_stream_static": ("avlearn.methods.joint:Joint", three_stream.PaperTraining),
    "raised": ("avlearn.methods.three_stream:Sharing", own_streams.RaisedSettings),
    "raised_cd": ("avlearn.methods.three_stream:Distillation", own_streams.RaisedDistillationSettings),
    "raised_cd_tfd": ("avlearn.methods.three_stream:Distillation", own_streams.RaisedTemporalSettings),
    "raised_cd_tfd_sfd": ("avlearn.methods.three_stream:SpatialDistillation", own_streams.RaisedSpatialSettings),
    "mean_replay": ("avlearn.methods.mean_replay:MeanReplay", own_streams.MeanReplaySettings),
    "ucir": ("avlearn.methods.lucir:LUCIR", three_stream.UCIRSettings),
    "podnet": ("avlearn.methods.podnet:PODNet", three_stream.PODNetSettings),
    "tcd": ("avlearn.methods.tcd:TCD", three_stream.TCDSettings),
}
# How papers write them. A method that is not here goes by its name.
TITLES = {
    **{name: name.upper() for name in ("lucir", "il2m", "der", "ccil", "cscct", "wa", "had", "ncm", "ucir", "tcd")},
    **{"finetune": "Fine-tuning", "replay": "Replay", "icarl": "iCaRL", "lwf": "LwF", "ssil": "SS-IL"},
    **{"derpp": "DER++", "avcil_temporal": "AV-CIL (temporal)", "fecam": "FeCAM", "ranpac": "RanPAC"},
    **{
        "ridge": "Ridge",
        "ridge_names": "Ridge with names",
        "names": "Names alone",
        "joint": "Joint",
        "podnet": "PODNet",
    },
}
UPPER_BOUNDS = ("joint", "three_stream_static")


def clips_held(method: str, sizes: list[int], memory: int) -> list[int]:
    """How many clips each phase trains on, given how many are new in it."""
    return list(accumulate(sizes)) if method in UPPER_BOUNDS else [size + memory for size in sizes]
