"""Finding weight files: in the user's folder, else in a cache, else at their official source."""

import logging
from collections.abc import Iterable, Sequence
from functools import partial
from http.client import HTTPException
from pathlib import Path
from urllib.request import urlopen

import torch
from huggingface_hub import constants, hf_hub_download, try_to_load_from_cache
from huggingface_hub.errors import RemoteEntryNotFoundError

from avlearn.config.features import BackboneChoice
from avlearn.errors import UserError
from avlearn.extractors.backbone import Backbone
from avlearn.extractors.checkpoints import checkpoint_sha256, files_of
from avlearn.files import atomic
from avlearn.hashing import file_sha256
from avlearn.phrases import listed
from avlearn.progress import progress

log = logging.getLogger(__name__)

# As is torch's custom, each file name ends in the start of the file's SHA-256.
URLS = {
    "vggish": "https://github.com/harritaylor/torchvggish/releases/download/v0.1/vggish-10086976.pth",
    "resnet152": "https://download.pytorch.org/models/resnet152-394f9c45.pth",
    "alexnet": "https://download.pytorch.org/models/alexnet-owt-7be5be79.pth",
    "googlenet": "https://download.pytorch.org/models/googlenet-1378be20.pth",
    "r2plus1d_18": "https://download.pytorch.org/models/r2plus1d_18-91a641e6.pth",
    "r3d_18": "https://download.pytorch.org/models/r3d_18-b3b3357e.pth",
}
TIMEOUT_SECONDS = 15
# The hub's client cannot connect if HF_HUB_ETAG_TIMEOUT is set to weeks, to mean no limit: its timer overflows.
constants.HF_HUB_ETAG_TIMEOUT = min(constants.HF_HUB_ETAG_TIMEOUT, 86_400)
HUB = "https://huggingface.co"
# In the order that transformers prefers them.
HUB_WEIGHTS = ("model.safetensors", "model.safetensors.index.json", "pytorch_model.bin", "pytorch_model.bin.index.json")
# The presets' hub models. Any other is taken as the hub serves it, and its hash is recorded.
HUB_SHA256 = {
    "facebook/dinov2-base": "d73036b56966966d07975d696bde331762f37297e2f095de8cea0040c3aa0841",
    "google/siglip-base-patch16-224": "2c63cb7d1f2e95ba501893cbb8faeb4ea9a3af295498d35097126228659c2af8",
    "openai/whisper-base": "07cadb9f25677c8d50df603e66a98fbd842cce45047139baeb16e6219a1e807b",
    "openai/whisper-tiny": "7ebd0e69e78190ffe1438491fa05cc1f5c1aa3a4c4db3bc1723adbb551ea2395",
    "timm/resnet18.a1_in1k": "80c49dee3da4822c009c5a7fe591e9223c5a2cfcf95a4067ca4dfb5a7b89c612",
    "timm/vgg16.tv_in1k": "57b026918159a6bf9faf8405c3a551903768e7138989d9c6224a14227203fad8",
}
HUB_MEGABYTES = {
    "facebook/dinov2-base": 346,
    "google/siglip-base-patch16-224": 813,
    "openai/whisper-base": 290,
    "openai/whisper-tiny": 151,
    "timm/resnet18.a1_in1k": 47,
    "timm/vgg16.tv_in1k": 553,
}


def announce_downloads(choices: Iterable[BackboneChoice], folder: Path) -> None:
    """Say how much the presets' models among these will fetch, if they are not on this machine."""
    sizes = {
        choice.model: HUB_MEGABYTES[choice.model]
        for choice in choices
        if choice.model in HUB_MEGABYTES
        and not (choice.weights or (folder / choice.model / HUB_WEIGHTS[0]).is_file())
        and not isinstance(try_to_load_from_cache(choice.model, HUB_WEIGHTS[0]), str)
    }
    if sizes:
        log.info("Downloading %s MB, once: the weights of %s.", f"{sum(sizes.values()):,}", listed(sizes))


def official_hash(model: str) -> str:
    """As much of the official file's SHA-256 as is known beforehand."""
    return Path(URLS[model]).stem.rpartition("-")[2] if model in URLS else HUB_SHA256.get(model, "")


def hub_file(repo: str, filenames: Sequence[str], folder: Path) -> Path:
    """The first of these files in the user's folder, or else the first that the hub has."""
    if local := next((folder / repo / name for name in filenames if (folder / repo / name).is_file()), None):
        return local
    failure = None
    for name in filenames:
        cached = try_to_load_from_cache(repo, name)
        if isinstance(cached, str):
            return Path(cached)
        if cached is None and failure is None:  # any other answer is a note that the hub lacks the file
            try:
                return Path(hf_hub_download(repo, name))
            except RemoteEntryNotFoundError:
                continue
            except Exception as error:  # the client's errors share no base class
                failure = _missing(repo, f"{HUB}/{repo}/resolve/main/{name}", folder / repo / name, error)
    raise failure or UserError(
        f"{repo} has none of the files that avlearn reads ({', '.join(filenames)}), "
        f"on the hub or in {(folder / repo).absolute()}."
    )


def _hub_checkpoint(repo: str, folder: Path) -> Path:
    path = hub_file(repo, HUB_WEIGHTS[:1] if repo in HUB_SHA256 else HUB_WEIGHTS, folder)
    for shard in files_of(path):
        if not shard.is_file() and path.parent != folder / repo:
            try:
                hf_hub_download(repo, shard.name, revision=path.parent.name)  # the cache has a folder for each commit
            except Exception as error:
                raise _missing(repo, f"{HUB}/{repo}/resolve/{path.parent.name}/{shard.name}", shard, error) from None
    return path


def _url_file(model: str, folder: Path) -> Path:
    name = URLS[model].rpartition("/")[2]
    local, cached = folder / name, Path(torch.hub.get_dir(), "checkpoints", name)
    if local.is_file():
        return local
    if not cached.is_file():
        try:
            # torch's own downloader has no time limit, and waits for good behind a firewall that drops packets.
            with urlopen(URLS[model], timeout=TIMEOUT_SECONDS) as response, atomic(cached) as scratch:
                with scratch.open("wb") as file:
                    file.writelines(progress(iter(partial(response.read, 10**6), b""), name, "MB"))
                if not file_sha256(scratch).startswith(official_hash(model)):
                    raise OSError("what arrived is not the official file")
        except (OSError, HTTPException) as error:
            raise _missing(model, URLS[model], local, error) from None
    return cached


def _missing(model: str, url: str, local: Path, error: Exception) -> UserError:
    cause = (str(error).strip() or type(error).__name__).splitlines()[0]
    return UserError(
        f"A file of {model} is not on this machine, and downloading it failed: {cause}\n"
        f"If the name is right, fetch {url}\nand put it at {local.absolute()}"
    )


def find_weights(choice: BackboneChoice, folder: Path) -> tuple[Path, str, bool]:
    """The weight file or index of shards, its checked SHA-256, and whether it is the official one."""
    official = official_hash(choice.model)
    if choice.weights:
        named = Path(choice.weights).expanduser()
        # A model file can be used far from the folder that its weights were named in.
        path = named if named.is_file() else folder / named.name
        if not path.is_file():
            raise UserError(f"The weights of {choice.model} should be at {named.absolute()} or {path.absolute()}.")
    else:
        path = _url_file(choice.model, folder) if choice.model in URLS else _hub_checkpoint(choice.model, folder)

    sha256 = checkpoint_sha256(path)
    is_official = sha256.startswith(official) if official else not choice.weights
    if choice.sha256 and sha256 != choice.sha256.lower():
        raise UserError(f"{path} has the SHA-256 {sha256},\nbut {choice.model} is set to {choice.sha256}.")
    if not is_official and not choice.sha256:
        raise UserError(
            f"{path} is not known as the official {choice.model} checkpoint. If it is damaged, delete it.\n"
            f"To use it all the same, write the backbone as\n"
            f"  {{model: {choice.model}, weights: {path}, sha256: {sha256}}}\n"
            "and the results will mark it as unofficial."
        )
    return path, sha256, is_official


def recorded_weights(backbone: Backbone, folder: Path) -> Path:
    """The very file that a backbone's record was made from."""
    return find_weights(backbone.choice.model_copy(update={"sha256": backbone.sha256}), folder)[0]
