"""Writes tests/reference/encoders/: tiny random text encoders, image classifiers and a Whisper, each with what
transformers computes from it."""

import json
import shutil
from pathlib import Path
from typing import Any

import tokenizers
import torch
import transformers
from families import write_model
from PIL import Image
from safetensors.torch import save_file

OUT = Path(__file__).parent / "encoders"
SIZES = {"hidden_size": 8, "intermediate_size": 8, "num_hidden_layers": 2, "num_attention_heads": 2}
LABELS = {"id2label": {"0": "a", "1": "b", "2": "c"}}
BERT = {**SIZES, **LABELS, "vocab_size": 12, "max_position_embeddings": 10}
DISTILBERT = {
    **LABELS,
    "vocab_size": 12,
    "max_position_embeddings": 10,
    "dim": 8,
    "hidden_dim": 8,
    "n_layers": 1,
    "n_heads": 2,
}
TEXT = {
    "bert": ("BertForSequenceClassification", BERT),
    "distilbert": ("DistilBertForSequenceClassification", DISTILBERT),
    "roberta": ("RobertaForSequenceClassification", {**BERT, "num_hidden_layers": 1}),
    "xlm-roberta": ("XLMRobertaForTokenClassification", {**BERT, "num_hidden_layers": 1}),
}
VISION: dict[str, tuple[dict[str, Any], dict[str, Any]]] = {
    "vit": ({**SIZES, **LABELS, "image_size": 8, "patch_size": 4}, {"size": 8}),
    "resnet": (
        {**LABELS, "embedding_size": 4, "hidden_sizes": [4, 8, 8, 8], "depths": [1, 2, 1, 1]},
        {"size": {"shortest_edge": 35}, "crop_pct": 0.9, "image_mean": [0.5, 0.4, 0.3]},
    ),
}
WHISPER = {
    "model_type": "whisper",
    "vocab_size": 270,
    "tie_word_embeddings": False,
    "d_model": 8,
    "num_mel_bins": 8,
    "max_source_positions": 50,
    "max_target_positions": 16,
    "pad_token_id": 212,
    "bos_token_id": 212,
    "eos_token_id": 212,
    "decoder_start_token_id": 213,
    **{f"{side}_{key}": n for side in ("encoder", "decoder") for key, n in (("layers", 1), ("ffn_dim", 8))},
    **{f"{side}_attention_heads": 2 for side in ("encoder", "decoder")},
}
SOUND = {"feature_size": 8, "chunk_length": 1}
RULES = {
    "eos_token_id": 212,
    "pad_token_id": 212,
    "decoder_start_token_id": 213,
    "is_multilingual": True,
    "lang_to_id": {"<|en|>": 214, "<|de|>": 215},
    "task_to_id": {"translate": 216, "transcribe": 217},
    "no_timestamps_token_id": 218,
    "max_initial_timestamp_index": 5,
    "max_length": 16,
    "suppress_tokens": [1, 213, 214, 215, 216, 217],
    "begin_suppress_tokens": [2, 212],
}


def write_json(path: Path, value: dict[str, Any]) -> None:
    path.write_text(json.dumps(value, indent=1) + "\n")


def write_text_encoder(family: str, architecture: str, config: dict[str, Any]) -> dict[str, Any]:
    task = "Token" if "Token" in architecture else "Sequence"
    kind = getattr(transformers, f"AutoModelFor{task}Classification")
    model = write_model(OUT / family, {"model_type": family, "architectures": [architecture], **config}, kind)
    mask = torch.tensor([[1, 1, 1, 1, 1, 1], [1, 1, 1, 0, 0, 0]])
    ids = torch.where(mask > 0, torch.tensor([[2, 4, 5, 6, 7, 3], [2, 8, 3, 0, 0, 0]]), model.config.pad_token_id)
    types = torch.tensor([[0, 0, 0, 1, 1, 1], [0, 0, 0, 0, 0, 0]])
    result = model(
        ids, mask, output_hidden_states=True, **({} if family == "distilbert" else {"token_type_ids": types})
    )
    plain = model(ids, mask, output_hidden_states=True)
    return {
        "ids": ids,
        "mask": mask,
        "types": types,
        "logits": result.logits,
        "plain_logits": plain.logits,
        "plain_states": plain.hidden_states[-1],
    }


def write_tokenizer(folder: Path, extra: int) -> None:
    words = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", *"abcdefgh", *map(str, range(extra))]
    tokenizer = tokenizers.Tokenizer(tokenizers.models.WordPiece({word: i for i, word in enumerate(words)}))
    tokenizer.pre_tokenizer = tokenizers.pre_tokenizers.WhitespaceSplit()
    tokenizer.post_processor = tokenizers.processors.BertProcessing(("[SEP]", 3), ("[CLS]", 2))
    tokenizer.save(str(folder / "tokenizer.json"), pretty=False)


def write_classifier(family: str, config: dict[str, Any], processor: dict[str, Any]) -> dict[str, Any]:
    model = write_model(OUT / family, {"model_type": family, **config}, transformers.AutoModelForImageClassification)
    write_json(OUT / family / "preprocessor_config.json", processor)
    kind = transformers.ViTImageProcessorPil if family == "vit" else transformers.ConvNextImageProcessorPil
    image = Image.frombytes("RGB", (83, 45), bytes(i * i % 251 for i in range(45 * 83 * 3)))
    pixels = kind.from_pretrained(OUT / family)(image, return_tensors="pt").pixel_values
    return {"pixels": pixels[0].contiguous(), "logits": model(pixels).logits}


def write_whisper() -> dict[str, Any]:
    folder = OUT / "whisper"
    model = write_model(folder, WHISPER, transformers.AutoModelForSpeechSeq2Seq)
    write_json(folder / "preprocessor_config.json", SOUND)
    write_json(folder / "generation_config.json", RULES)
    model.generation_config = transformers.GenerationConfig.from_pretrained(folder)
    extract = transformers.WhisperFeatureExtractor.from_pretrained(folder)
    index, ids = torch.arange(50000), torch.tensor([[213, 215, 217, 3, 9]])
    samples = (index * index % 1009 - 504) / 504 * (index / 2000).sin()  # the test repeats this formula
    short = extract(samples[:10000].numpy(), sampling_rate=16000, return_tensors="pt").input_features
    long = extract(samples.numpy(), sampling_rate=16000, return_tensors="pt", truncation=False, padding="longest")
    tokens = {
        "short_tokens": model.generate(short),
        "translated_tokens": model.generate(short, language="de", task="translate"),
        "long_tokens": model.generate(long.input_features, return_timestamps=True),
    }
    assert all((row < 212).sum() > 4 for row in tokens.values())
    return {
        "features": short.contiguous(),
        "ids": ids,
        "logits": model(short, decoder_input_ids=ids).logits,
        **{name: row[row < 212] for name, row in tokens.items()},
    }


if __name__ == "__main__":
    shutil.rmtree(OUT, ignore_errors=True)
    torch.set_grad_enabled(False)
    results = {name: write_text_encoder(name, *settings) for name, settings in TEXT.items()}
    results |= {name: write_classifier(name, *settings) for name, settings in VISION.items()}
    results["whisper"] = write_whisper()
    write_tokenizer(OUT / "bert", 0)
    write_tokenizer(OUT / "whisper", 200)
    for name, expected in results.items():
        save_file(expected, OUT / name / "expected.safetensors")
