"""Holds each decoder's config against transformers' own class, on tiny random models in f32.

Every key of a config is in turn left out and made null, and every spelling of RoPE is tried. Where transformers makes a
model of the result, Sinter must give its logits and greedy tokens, and must save a folder that it loads again.
"""

import argparse
import contextlib
import json
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import torch
import transformers
from safetensors.torch import load_file, save_file

sys.path.insert(0, str(Path(__file__).parents[1] / "reference"))
import families

TOLERANCE = 1e-3
LARGE = {"vocab_size", "hidden_size", "intermediate_size", "num_hidden_layers", "num_attention_heads", "pad_token_id"}
TRAINED = "original_max_position_embeddings"
LLAMA3 = {"rope_type": "llama3", "factor": 8.0, "low_freq_factor": 1.0, "high_freq_factor": 4.0, TRAINED: 32}
LONGROPE = {"rope_type": "longrope", "short_factor": [1.0, 1.5, 2.0, 3.0], "long_factor": [2.0, 5.0, 9.0, 9.0]}
ROPES: list[dict[str, Any]] = [
    {},
    {"type": "linear", "factor": 2.0},
    {"rope_type": "dynamic", "factor": 2.0},
    LLAMA3,
    {**LONGROPE, TRAINED: 9, "factor": 3.0},
    {**LONGROPE, TRAINED: 9, "attention_factor": 1.5},
    {"rope_type": "yarn", "factor": 4.0},
    {**families.YARN, "beta_fast": 4, "beta_slow": 0.5, "truncate": False},
    {**families.YARN, "mscale": 2.0, "mscale_all_dim": 0.5},
    {**families.YARN, "attention_factor": 0.7},
]
BASES: dict[str, dict[str, Any]] = {
    **families.DECODERS,
    "gpt2": {"vocab_size": 24, "hidden_size": 16, "num_hidden_layers": 2, "num_attention_heads": 2, "n_inner": 8},
    "llama": {**families.SIZES, "attention_bias": True, "mlp_bias": True, "tie_word_embeddings": True, "head_dim": 4},
    "qwen2": {**families.SIZES, "use_sliding_window": True, "sliding_window": 3, "max_window_layers": 0},
}
LAYER_TYPES = {"layer_types": ["full_attention", "sliding_attention"]}
EXTRAS: dict[str, list[dict[str, Any]]] = {
    "llama": [
        {"head_dim": 8, key: {**rope, **base}}
        for rope in ROPES
        for key, base in (("rope_scaling", {}), ("rope_parameters", {"rope_theta": 50.0}))
    ],
    "qwen2": [LAYER_TYPES],
    "mixtral": [{"sliding_window": 3, "num_experts_per_tok": 1}],
    "gemma2": [LAYER_TYPES, {"final_logit_softcapping": None}, {"hidden_act": "relu"}],
    "gemma3_text": [
        LAYER_TYPES,
        {"attn_logit_softcapping": 1.0, "final_logit_softcapping": 3.0},
        {"rope_theta": 30.0, "rope_local_base_freq": 5.0},
        {
            "rope_scaling": None,
            "rope_parameters": {"full_attention": ROPES[1], "sliding_attention": {"rope_theta": 9.0}},
        },
    ],
    "phi3": [
        {"sliding_window": 3},
        {"rope_scaling": {**families.LONGROPE, "type": "su"}},
        {"rope_scaling": {**LONGROPE}, "partial_rotary_factor": 1.0},
    ],
}


def variants(family: str) -> Iterator[tuple[str, dict[str, Any]]]:
    base = BASES[family]
    yield "as it is", base
    for key in sorted(base.keys() - LARGE):
        yield f"without {key}", {name: value for name, value in base.items() if name != key}
        yield f"with null {key}", {**base, key: None}
    for extra in EXTRAS.get(family, []):
        yield f"with {json.dumps(extra)}", {**base, **extra}


def largest_error(build: Path, device: str, scratch: Path, expected: dict[str, Any]) -> float:
    inputs, outputs, saved = scratch / "in.safetensors", scratch / "out.safetensors", scratch / "saved"
    saved.mkdir(exist_ok=True)
    settings = {"tokens": str(families.NEW_TOKENS), "save": str(saved)}
    save_file({"short": expected["prompt"], "long": expected["ids"]}, inputs, settings)
    if subprocess.run([build / "tests/model_probe", device, "generate", scratch / "model", inputs, outputs]).returncode:
        return float("inf")
    ours = load_file(outputs)
    if ours["tokens.short"].tolist() != expected["ids"][0, -families.NEW_TOKENS :].tolist():
        return float("inf")
    again = transformers.AutoModelForCausalLM.from_pretrained(saved, attn_implementation="eager")
    pairs = [
        (ours["logits.short"], expected["logits"]),
        (ours["logits.long"], expected["all_logits"]),
        (again(expected["ids"]).logits.detach(), expected["all_logits"]),
    ]
    return max(float((a - b).abs().max()) for a, b in pairs)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--build", type=Path, default=Path("build"))
    parser.add_argument("--device", default="cpu")
    parser.add_argument("--only", nargs="+", choices=BASES, default=list(BASES))
    args = parser.parse_args()
    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    torch.set_num_threads(1)
    failures = 0
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch) / "model"
        for family in args.only:
            for title, config in variants(family):
                shutil.rmtree(folder, ignore_errors=True)
                expected = None
                with contextlib.suppress(Exception):  # it has many ways to refuse a config
                    model = families.write_model(
                        folder, {"model_type": family, **config}, transformers.AutoModelForCausalLM
                    )
                    expected = families.decoder_results(model)
                if expected is None:
                    failures += config is BASES[family]
                    print(f"skipped  {family} {title}: transformers refuses it", flush=True)
                    continue
                error = largest_error(args.build.resolve(), args.device, Path(scratch), expected)
                failures += not error <= TOLERANCE
                print(f"{'ok' if error <= TOLERANCE else 'FAILED':8} {family} {title}: {error:.1e}", flush=True)
    return 1 if failures else 0


if __name__ == "__main__":
    sys.exit(main())
