"""The registry of backbone families. Each imports its model library only to build a network."""

from avlearn.extractors.families.base import Extractor
from avlearn.extractors.families.clap import Clap
from avlearn.extractors.families.flow_statistics import FlowStatistics
from avlearn.extractors.families.hub_pictures import HubImage, HubVideo
from avlearn.extractors.families.hub_sound import HubSpectrogram, HubWaveform
from avlearn.extractors.families.mfcc import Mfcc
from avlearn.extractors.families.thumbnails import Thumbnails
from avlearn.extractors.families.timm_image import TimmImage
from avlearn.extractors.families.torchvision_models import TorchvisionImage, VideoResNet
from avlearn.extractors.families.vggish import VGGish
from avlearn.extractors.families.whisper import Whisper

# A key is a built-in model, a hub config's `model_type`, "timm", or the stream of any other hub model.
FAMILIES: dict[str, type[Extractor]] = {
    "vggish": VGGish,
    "resnet152": TorchvisionImage,
    "alexnet": TorchvisionImage,
    "googlenet": TorchvisionImage,
    "r2plus1d_18": VideoResNet,
    "r3d_18": VideoResNet,
    "mfcc": Mfcc,
    "statistics": FlowStatistics,
    "thumbnails": Thumbnails,
    "whisper": Whisper,
    "audio-spectrogram-transformer": HubSpectrogram,
    "clap": Clap,
    "timm": TimmImage,
    "audio": HubWaveform,
    "image": HubImage,
    "video": HubVideo,
}
