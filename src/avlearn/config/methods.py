"""Each method's settings, and the registry of methods. docs/methods.md explains the defaults."""

from itertools import accumulate
from typing import ClassVar, Literal

from pydantic import Field, NonNegativeFloat, NonNegativeInt, PositiveFloat, PositiveInt

from avlearn.config.features import Stream
from avlearn.config.section import Section

Network = Literal["attention", "ts_lstm", "chunked_lstm"]
HeadKind = Literal["linear", "cosine", "proxies"]
HeadInit = Literal["class_means", "similar", "random"]


class MethodSettings(Section):
    """What every method can be given."""

    # Settings that are part of the method's definition, and that the config's `training` leaves alone.
    own: ClassVar[tuple[str, ...]] = ()

    needs_activations: ClassVar[bool] = False

    modality: Literal["both", "sound", "picture"] = "both"
    streams: list[Stream] | None = None  # None for all that `features` has


class Training(MethodSettings):
    """The network and its optimiser. Methods that agree on these share their base phase."""

    shares_base: ClassVar[bool] = True

    network: Network = "attention"
    segments: PositiveInt = 6  # of the two LSTM networks
    head: HeadKind = "cosine"
    head_init: HeadInit = "class_means"
    standardize: bool = True
    width: PositiveInt = 512
    dropout: float = Field(default=0.1, ge=0, lt=1)
    learning_rate: PositiveFloat = 3e-5
    batch_size: PositiveInt = 16
    epochs: PositiveInt = 10
    min_steps: NonNegativeInt = 30


class ReplaySettings(Training):
    exemplars: Literal["random", "herding"] = "random"
    exemplars_per_class: PositiveInt | None = None  # None divides the dataset's `memory` among the classes


class HADSettings(ReplaySettings):
    own = ("network",)

    network: Literal["attention"] = "attention"
    noise: NonNegativeFloat = 0.05  # λ
    beta: NonNegativeFloat = 5.0
    gamma: NonNegativeFloat = 0.2
    eta: NonNegativeFloat = 25.0
    low_level_augmentation: bool = True  # Eq. 4
    high_level_augmentation: bool = True  # Eq. 6
    video_logits: bool = True  # Eq. 8
    distribution_logits: bool = True  # Eq. 12
    video_correlation: bool = True  # Eq. 15
    snippet_correlation: bool = True  # Eq. 17
    correlation_of: Literal["both", "sound", "picture"] = "both"  # Eq. 18
    segmental: bool = True  # False lets Eq. 4 train the classifier too: the paper's HAD-N
    temperature: PositiveFloat = 2.0
    hull_samples: PositiveInt = 4


class ICaRLSettings(ReplaySettings):
    shares_base = False
    own = ("head",)

    head: HeadKind = "linear"


class LUCIRSettings(ReplaySettings):
    own = ("head", "head_init")

    head: Literal["cosine"] = "cosine"
    distillation: NonNegativeFloat = 5.0
    margin: NonNegativeFloat = 0.5
    hardest: PositiveInt = 2


class CSCCTSettings(LUCIRSettings):
    clustering: NonNegativeFloat = 3.0
    transfer: NonNegativeFloat = 1.5
    temperature: PositiveFloat = 2.0


class CCILSettings(ReplaySettings):
    distillation: NonNegativeFloat = 5.0
    temperature: PositiveFloat = 2.0


class DERSettings(ReplaySettings):
    exemplars: Literal["reservoir", "random", "herding"] = "reservoir"  # type: ignore[assignment]
    alpha: NonNegativeFloat = 0.3


class StreamTraining(Training):
    """The three-stream system's network."""

    network: Network = "ts_lstm"
    width: PositiveInt = 256
    head: HeadKind = "linear"
    head_init: HeadInit = "similar"
    learning_rate: PositiveFloat = 2e-4
    batch_size: PositiveInt = 8


class StreamReplay(StreamTraining, ReplaySettings):
    exemplars_per_class: NonNegativeInt = 0


class ScenarioSettings(StreamReplay):
    own = ("head",)

    head: Literal["linear"] = "linear"


class DistillationSettings(ScenarioSettings):
    temperature: PositiveFloat = 2.0
    increment_rate: PositiveFloat = 0.1  # the share of the learning rate at which increments move the network
    gamma: NonNegativeFloat = 10.0
    alpha: NonNegativeFloat = 0.0


class TemporalSettings(DistillationSettings):
    alpha: NonNegativeFloat = 1.0


class SpatialSettings(TemporalSettings):
    needs_activations = True

    beta: NonNegativeFloat = 1.0
    cnn_learning_rate: PositiveFloat = 5e-6


class UCIRSettings(StreamTraining, LUCIRSettings):
    own = LUCIRSettings.own

    head: Literal["cosine"] = "cosine"
    head_init: HeadInit = "class_means"
    exemplars_per_class: PositiveInt = 5


class PODNetSettings(StreamReplay):
    shares_base = False
    own: ClassVar[tuple[str, ...]] = ("head", "head_init")

    head: Literal["proxies"] = "proxies"
    head_init: HeadInit = "class_means"
    exemplars_per_class: NonNegativeInt = 5
    margin: NonNegativeFloat = 0.6
    maps: NonNegativeFloat = 3.0
    flat: NonNegativeFloat = 1.0


class TCDSettings(PODNetSettings):
    own = (*PODNetSettings.own, "network")

    network: Literal["ts_lstm"] = "ts_lstm"
    orthogonality: NonNegativeFloat = 0.1


class RidgeSettings(MethodSettings):
    """What is left unset is chosen by cross-validation in the first phase."""

    normalize: Literal["sqrt", "unit", "none"] | None = None
    pooling: Literal["mean", "max", "mean_std"] | None = None
    random_features: int | None = Field(default=None, ge=0, le=16384)
    bandwidth: PositiveFloat | None = None
    stream_weights: dict[str, NonNegativeFloat] | None = None
    penalty: PositiveFloat | None = None  # λ


# Name: (where its class is, its settings).
METHODS: dict[str, tuple[str, type[MethodSettings]]] = {
    "finetune": ("avlearn.methods.finetune:FineTune", Training),
    "replay": ("avlearn.methods.replay:Replay", ReplaySettings),
    "icarl": ("avlearn.methods.icarl:ICaRL", ICaRLSettings),
    "lucir": ("avlearn.methods.lucir:LUCIR", LUCIRSettings),
    "il2m": ("avlearn.methods.il2m:IL2M", ReplaySettings),
    "der": ("avlearn.methods.der:DER", DERSettings),
    "ccil": ("avlearn.methods.ccil:CCIL", CCILSettings),
    "cscct": ("avlearn.methods.cscct:CSCCT", CSCCTSettings),
    "had": ("avlearn.methods.had:HAD", HADSettings),
    "ridge": ("avlearn.methods.ridge:Ridge", RidgeSettings),
    "joint": ("avlearn.methods.joint:Joint", Training),
    "three_stream": ("avlearn.methods.three_stream:Sharing", ScenarioSettings),
    "three_stream_cd": ("avlearn.methods.three_stream:Distillation", DistillationSettings),
    "three_stream_cd_tfd": ("avlearn.methods.three_stream:Distillation", TemporalSettings),
    "three_stream_cd_tfd_sfd": ("avlearn.methods.spatial_distillation:SpatialDistillation", SpatialSettings),
    "three_stream_finetune": ("avlearn.methods.finetune:FineTune", StreamTraining),
    "three_stream_static": ("avlearn.methods.joint:Joint", StreamTraining),
    "ucir": ("avlearn.methods.lucir:LUCIR", UCIRSettings),
    "podnet": ("avlearn.methods.podnet:PODNet", PODNetSettings),
    "tcd": ("avlearn.methods.tcd:TCD", TCDSettings),
}
UPPER_BOUNDS = ("joint", "three_stream_static")


def divides_memory(settings: MethodSettings) -> bool:
    """Whether the method keeps a total number of exemplars, rather than none or so many a class."""
    return isinstance(settings, ReplaySettings) and settings.exemplars_per_class is None


def clips_held(method: str, sizes: list[int], memory: int) -> list[int]:
    """How many clips each phase trains on, given how many are new in it."""
    return list(accumulate(sizes)) if method in UPPER_BOUNDS else [size + memory for size in sizes]
