"""Taking the text tower out of a checkpoint of two towers, and putting it in the user's cache."""

import logging
import warnings
from pathlib import Path
from typing import Any

import torch
from safetensors.torch import save
from tokenizers import Tokenizer
from torch import Tensor, nn
from torch.nn.functional import normalize

from avlearn.errors import UserError
from avlearn.extractors.backbone import Backbone
from avlearn.extractors.checkpoints import read_state
from avlearn.extractors.converted import core, openvino, save_network
from avlearn.extractors.families.transformers_hub import load_encoder, parsed_config
from avlearn.extractors.weights import hub_file, recorded_weights
from avlearn.files import atomic, read_json
from avlearn.user_cache import writing_to_cache

log = logging.getLogger(__name__)

MOST_TOKENS = 77  # CLAP has positions for more, but was trained on no more


class TextTower(nn.Module):
    """Padded token ids [N, tokens] to vectors [N, shared width]."""

    def __init__(self, model: Any, padding: int) -> None:
        super().__init__()
        self.tower, self.projection = model.text_model, getattr(model, "text_projection", nn.Identity())
        # SigLIP was trained to read its padding, and CLIP's tokens see only those before them.
        self.masked = padding if model.config.model_type == "clap" else None

    def forward(self, ids: Tensor) -> Tensor:
        mask = None if self.masked is None else (ids != self.masked).long()
        return self.projection(self.tower(input_ids=ids, attention_mask=mask).pooler_output)


def _tokenizer(model: str, folder: Path, length: int) -> tuple[Tokenizer, int]:
    """One that gives every text the same number of tokens, and the id that it pads with."""
    tokenizer = Tokenizer.from_file(str(hub_file(model, ["tokenizer.json"], folder)))
    padding = read_json(hub_file(model, ["tokenizer_config.json"], folder))["pad_token"]
    padding = padding["content"] if isinstance(padding, dict) else padding
    tokenizer.enable_truncation(length)
    if (number := tokenizer.token_to_id(padding)) is None:
        raise UserError(f"The tokenizer of {model} lacks its own padding token, {padding}.")
    tokenizer.enable_padding(length=length, pad_id=number, pad_token=padding)
    return tokenizer, number


@torch.no_grad()
def convert(backbone: Backbone, weights_dir: Path, folder: Path, files: tuple[str, str], everyday: list[str]) -> None:
    """Write the network to `folder`, with `files`: its tokenizer, and what is known of the shared space."""
    name, config = backbone.choice.model, parsed_config(backbone.architecture["config"])
    tokenizer, padding = _tokenizer(name, weights_dir, min(MOST_TOKENS, config.text_config.max_position_embeddings))
    log.info("Preparing the text side of %s. This is done once.", name)
    try:
        model, _ = load_encoder(config, read_state(weights := recorded_weights(backbone, weights_dir)))
    except RuntimeError as error:
        raise UserError(
            f"{weights} lacks the text side of {name}: {str(error)[:200]}\n"
            "To learn from clips alone, give the setting `name_weight: 0`."
        ) from None
    tower = TextTower(model, padding).eval()
    ids = torch.tensor([each.ids for each in tokenizer.encode_batch(everyday)])
    with warnings.catch_warnings(action="ignore"):
        network = openvino.convert_model(torch.export.export(tower, (ids[:1],)), input=list(ids[:1].shape))
    infer = core.compile_model(network, "CPU", {"INFERENCE_PRECISION_HINT": "f32"})
    vectors = torch.cat([torch.from_numpy(infer(row.numpy())[0]) for row in ids.split(1)])
    if (vectors[-1] - tower(ids[-1:])[0]).norm() > 1e-3 * vectors[-1].norm():
        raise UserError(f"The text side of {name} is not supported: OpenVINO does not compute what torch does.")
    projection = model.visual_projection.weight.T if hasattr(model, "visual_projection") else torch.zeros(0, 0)
    scale = model.logit_scale_a if config.model_type == "clap" else model.logit_scale
    space = {"scale": scale.exp().view(1), "projection": projection.contiguous(), "everyday": normalize(vectors)}
    with writing_to_cache(), atomic(folder, first_wins=True) as scratch:
        save_network(network, scratch)
        (scratch / files[0]).write_text(tokenizer.to_str(), "utf-8")
        (scratch / files[1]).write_bytes(save(space))
