"""Small seeded SigLIP, CLIP and CLAP models with tokenizers, and the logits that their own library gives."""

import json

import torch
import transformers as hf
from hub_families import CENTRED, SIZE, SQUARE, STATED, VISION, image, saved
from tokenizers import Tokenizer, models, pre_tokenizers, processors

from avlearn.extractors.text import EVERYDAY

WORDS = " ".join(["<unk> <pad> dots rings waves checks big small red photo of sound the", *EVERYDAY, "<s> </s>"])
VOCABULARY = {word: number for number, word in enumerate(dict.fromkeys(WORDS.split()))}
TEXT = SIZE | {"vocab_size": len(VOCABULARY), "max_position_embeddings": 12, "pad_token_id": 1}
TEXT |= {"bos_token_id": VOCABULARY["<s>"], "eos_token_id": VOCABULARY["</s>"]}
SOUND = {"patch_embeds_hidden_size": 8, "hidden_size": 64, "depths": [1] * 4, "num_attention_heads": [1] * 4}
KINDS = ("siglip", "clip", "clap", "clap_fused")


def stream_of(kind):
    return "audio" if kind.startswith("clap") else "image"


def write_model(weights, kind):
    """Returns its `features` key."""
    folder = weights / "own" / kind
    if stream_of(kind) == "audio":
        is_fused = kind == "clap_fused"
        sound = SOUND | {"enable_fusion": is_fused, "fusion_type": "aff_2d" if is_fused else None}
        config = {"audio_config": sound, "text_config": TEXT | {"max_position_embeddings": 80}, "projection_dim": 12}
        saved(folder, "ClapModel", config)
        hf.ClapFeatureExtractor(truncation="fusion" if is_fused else "rand_trunc").save_pretrained(folder)
    elif kind == "clip":
        config = {"vision_config": VISION, "text_config": TEXT, "projection_dim": 12}
        image("CLIPModel", config, "CLIP", CENTRED | {"size": 64, "crop_size": 64})[1](folder)
    else:
        model = saved(folder, "SiglipModel", {"vision_config": VISION, "text_config": TEXT})
        image("SiglipModel", {"vision_config": VISION, "text_config": TEXT}, "Siglip", SQUARE | STATED)[1](folder)
        model.logit_scale.fill_(3)
        model.save_pretrained(folder)
    tokenizer = Tokenizer(models.WordLevel(VOCABULARY, "<unk>"))
    tokenizer.pre_tokenizer = pre_tokenizers.WhitespaceSplit()
    tokenizer.post_processor = processors.TemplateProcessing(
        "<s> $A </s>", special_tokens=[(token, VOCABULARY[token]) for token in ("<s>", "</s>")]
    )
    tokenizer.save(str(folder / "tokenizer.json"))
    (folder / "tokenizer_config.json").write_text(json.dumps({"pad_token": "<pad>"}))
    return {stream_of(kind): f"own/{kind}"}


@torch.no_grad()
def library_output(weights, kind, texts, **inputs):
    """Each text has the padding that its model was trained with: to the full length for SigLIP, and else none."""
    model, outputs = hf.AutoModel.from_pretrained(weights / "own" / kind).eval(), []
    for text in texts:
        ids = [VOCABULARY[word] for word in ["<s>", *text.split(), "</s>"]]
        outputs.append(model(input_ids=torch.tensor([ids + [1] * (12 - len(ids)) * (kind == "siglip")]), **inputs))
    return outputs
