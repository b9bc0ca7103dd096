"""Writes tests/reference/gguf/: tiny random models as llama.cpp converts them, and tiny vocabularies, each with what
llama.cpp makes of it. tests/interop/gguf_files.py tries more settings, and larger sizes."""

import base64
import json
import random
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

import families
import llama_peer
import numpy as np
import peft
import tokenizer_styles as styles
import torch
import transformers
from llama_peer import gguf
from safetensors.numpy import save_file

OUT = Path(__file__).parent / "gguf"
TOKENS = [
    "<unk>",
    "<s>",
    "</s>",
    "<|im_end|>",
    "\u2581",
    *"abcdefghinorst",
    "\u2581t",
    "he",
    "\u2581the",
    "at",
    "\u2581a",
]
IDS = np.array([[5, 17, 3, 20, 9, 17, 22, 8, 4, 11, 13, 6]], np.int32)
SIZES = {**families.SIZES, "num_attention_heads": 4, "num_key_value_heads": 2, "max_position_embeddings": 64}
GEMMA = {**SIZES, "head_dim": 8, "sliding_window": 3, "query_pre_attn_scalar": 8}
WIDER = {**SIZES, "hidden_size": 32, "intermediate_size": 32, "num_hidden_layers": 1}
LLAMA3 = {"rope_type": "llama3", "factor": 8.0, "low_freq_factor": 1.0, "high_freq_factor": 4.0}
LONGROPE = {**families.LONGROPE, "original_max_position_embeddings": 11}
DECODERS: dict[str, dict[str, Any]] = {
    "gpt2": {"vocab_size": len(TOKENS), "n_embd": 8, "n_head": 2, "n_layer": 2, "n_positions": 16, "n_ctx": 16},
    "llama": {**WIDER, "attention_bias": True, "rope_scaling": {**LLAMA3, "original_max_position_embeddings": 16}},
    "mixtral": {**WIDER, "num_local_experts": 3},
    "qwen2": {**SIZES, "tie_word_embeddings": True, "rope_scaling": {"rope_type": "linear", "factor": 2.0}},
    "qwen3": {**SIZES, "head_dim": 8, "rope_scaling": {**families.YARN, "original_max_position_embeddings": 16}},
    "gemma2": {**GEMMA, "attn_logit_softcapping": 2.0},
    "gemma3_text": {**GEMMA, "num_hidden_layers": 6, "rope_scaling": {"rope_type": "linear", "factor": 8.0}},
    "phi3": {**families.DECODERS["phi3"], "rope_scaling": LONGROPE},
}
BERT = {"hidden_size": 8, "num_hidden_layers": 2, "num_attention_heads": 2, "intermediate_size": 8}
QUANTIZED = {"llama": "Q4_0", "mixtral": "Q8_0"}


def write_vocabulary(writer: Any) -> None:
    writer.add_tokenizer_model("llama")
    writer.add_token_list(TOKENS)
    writer.add_token_scores([-float(i) for i in range(len(TOKENS))])
    writer.add_token_types([2, 3, 3, *[1] * (len(TOKENS) - 3)])
    writer.add_token_type_count(2)


def make_model(folder: Path, config: dict[str, Any], kind: Any = transformers.AutoModelForCausalLM) -> Any:
    """Saves a random model in `folder`, and converts it to a file of that name beside it."""
    model = families.write_model(folder, config, kind)
    if config.get("hidden_size", 0) > 64:
        for parameter in model.parameters():
            parameter.data /= 4 if parameter.ndim > 1 else 1
    model.save_pretrained(folder)
    (folder / "tokenizer.json").write_text(json.dumps({"model": {"vocab": TOKENS}, "added_tokens": []}))
    llama_peer.convert(folder, folder.with_suffix(".gguf"), vocabulary=write_vocabulary)
    return model


def make_adapter(model: Any, base: Path, out: Path) -> Any:
    """Returns the model with the adapter, which PEFT saves beside `out` and llama.cpp converts."""
    settings = peft.LoraConfig(r=2, lora_alpha=3, target_modules="all-linear", init_lora_weights=False)
    adapted = peft.get_peft_model(model, settings)
    adapted.save_pretrained(out.with_suffix(""), save_embedding_layers=False)
    script = llama_peer.SOURCE / "convert_lora_to_gguf.py"
    command = [sys.executable, script, "--base", base, "--outfile", out, out.with_suffix("")]
    subprocess.run(list(map(str, command)), check=True, capture_output=True)
    return adapted


def exact_logits(path: Path, scratch: Path, adapter: Path | None = None) -> Any:
    """llama.cpp rounds the activations of a quantized model, so it first turns the blocks into floats."""
    return llama_peer.run(llama_peer.quantize(path, "F32", scratch / "floats.gguf"), IDS, len(TOKENS), adapter)


def write_models(scratch: Path) -> None:
    expected = {"ids": IDS}
    for name, settings in DECODERS.items():
        model = make_model(scratch / name, {"model_type": name, **settings})
        made, kept = scratch / f"{name}.gguf", OUT / f"{name}.gguf"
        if name in QUANTIZED:
            llama_peer.quantize(made, QUANTIZED[name], kept)
        else:
            llama_peer.convert(scratch / name, kept, "BF16" if name == "qwen2" else "F16", write_vocabulary)
        expected[name] = exact_logits(kept, scratch)
        if name == "llama":
            make_adapter(model, scratch / name, scratch / "adapter.gguf")
            expected["adapter"] = exact_logits(kept, scratch, Path(shutil.copy(scratch / "adapter.gguf", OUT)))
    config = {"model_type": "bert", "vocab_size": len(TOKENS), "max_position_embeddings": 16, **BERT}
    encoder = make_model(scratch / "bert", config, transformers.AutoModel)
    shutil.copy(scratch / "bert.gguf", OUT)
    expected["bert"] = encoder(torch.tensor(IDS)).last_hidden_state.detach().numpy()
    save_file(expected, OUT / "expected.safetensors")


def write_tokenizer(path: Path, kind: str, style: str, corpus: list[str]) -> None:
    file = styles.train(styles.STYLES[style], corpus, 150)
    vocabulary, writer = file["model"]["vocab"], gguf.GGUFWriter(path, "llama")
    vocabulary = dict(vocabulary)
    tokens = list(vocabulary) if kind == "t5" else sorted(vocabulary, key=vocabulary.__getitem__)
    scores = list(vocabulary.values()) if kind == "t5" else [-float(i // 2) for i in range(len(tokens))]
    types = [2, 3, 3, *(6 if token.startswith("<0x") else 1 for token in tokens[3:])]
    if kind == "bert":
        tokens[3:] = [token[2:] if token.startswith("##") else "\u2581" + token for token in tokens[3:]]
        writer.add_sep_token_id(2)
    if kind == "gpt2":
        writer.add_tokenizer_pre("llama-bpe")
        writer.add_token_merges([" ".join(pair) for pair in file["model"]["merges"]])
    if kind == "t5":
        writer.add_precompiled_charsmap(base64.b64decode(file["normalizer"]["normalizers"][0]["precompiled_charsmap"]))
        writer.add_add_space_prefix(True)
        writer.add_remove_extra_whitespaces(True)
    writer.add_name("Phi-3" if kind == "llama" else kind)
    writer.add_tokenizer_model(kind)
    writer.add_token_list([*tokens, "<|endoftext|>", "\u00e9!", "[PAD7]"])
    writer.add_token_scores([*scores, 0.0, 0.0, -1000.0])
    writer.add_token_types([*types, 1, 4, 5])
    writer.add_unk_token_id(0)
    writer.add_bos_token_id(1)
    writer.add_eos_token_id(2)
    finish(writer)


def finish(writer: Any) -> None:
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.close()


def write_tokenizers() -> None:
    """expected.gguf has the texts, and for each kind their ids, each list ended by -1, and those decoded."""
    chance = random.Random(0)
    known = [piece for piece in styles.PIECES if piece.isascii() and not set("\0|") & set(piece)] + [
        "é",
        "中文",
        "русский",
    ]
    corpus = ["".join(chance.choices(known, k=20)) for _ in range(200)]
    texts = [
        "The cat sat on the mat. Cats don't, do not bathe the 1234567 ...",
        "<s> a </s> \u00a0the<|endoftext|>  \n caté! [PAD7]",
        "  e\u0301 A\u030a\t½ İ ΟΔΟΣ \x7f\u200b中文 한국어 👩‍👩‍👧 \n\n ",
        *(styles.mixed_text(chance) for _ in range(5)),
    ]
    expected = gguf.GGUFWriter(OUT / "expected.gguf", "none")
    expected.add_array("texts", texts)
    for kind, style in {"llama": "llama2", "gpt2": "llama3", "bert": "bert", "t5": "t5"}.items():
        write_tokenizer(OUT / f"vocabulary-{kind}.gguf", kind, style, corpus)
        theirs = llama_peer.Vocabulary(OUT / f"vocabulary-{kind}.gguf")
        expected.add_array(f"{kind}.ids", [token for text in texts for token in (*theirs.encode(text), -1)])
        expected.add_array(f"{kind}.decoded", [theirs.decode(theirs.encode(text)) for text in texts])
    finish(expected)


if __name__ == "__main__":
    shutil.rmtree(OUT, ignore_errors=True)
    OUT.mkdir()
    with tempfile.TemporaryDirectory() as folder:
        write_models(Path(folder))
    write_tokenizers()
