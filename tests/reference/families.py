"""Writes tests/reference/families/: a tiny random model of each family, with what transformers computes from it.

Each config.json is written as it stands here, so the keys that it lacks test the defaults.
"""

import json
import shutil
from pathlib import Path
from typing import Any

import peft
import torch
import transformers
from safetensors.torch import save_file

OUT = Path(__file__).parent / "families"
PROMPT, NEW_TOKENS = [[5, 17, 3, 20, 9, 17, 22]], 12
SIZES = {
    "vocab_size": 24,
    "hidden_size": 16,
    "intermediate_size": 8,
    "num_hidden_layers": 2,
    "num_attention_heads": 2,
    "num_key_value_heads": 1,
    "pad_token_id": 0,
}
GEMMA = {**SIZES, "head_dim": 8, "sliding_window": 3, "query_pre_attn_scalar": 5}
YARN = {"type": "yarn", "factor": 4.0, "original_max_position_embeddings": 64}
LONGROPE = {"type": "longrope", "short_factor": [1.0, 1.5, 2.0], "long_factor": [2.0, 5.0, 9.0]}
DECODERS: dict[str, dict[str, Any]] = {
    "mistral": {**SIZES, "sliding_window": 4},
    "mixtral": {**SIZES, "num_local_experts": 3},
    "qwen3": {
        **SIZES,
        "head_dim": 16,
        "rope_theta": 100.0,
        "rope_scaling": YARN,
        "use_sliding_window": True,
        "sliding_window": 4,
        "max_window_layers": 1,
    },
    "gemma2": {**GEMMA, "attn_logit_softcapping": 2.0},
    "gemma3_text": {**GEMMA, "sliding_window_pattern": 2, "rope_scaling": {"rope_type": "linear", "factor": 8.0}},
    "phi3": {
        **SIZES,
        "max_position_embeddings": 64,
        "original_max_position_embeddings": 11,
        "partial_rotary_factor": 0.75,
        "rope_scaling": LONGROPE,
    },
}


def write_model(folder: Path, config: dict[str, Any], kind: Any) -> Any:
    """Saves a random model of transformers' class `kind` in bf16, and returns it as it loads in f32."""
    folder.mkdir(parents=True)
    (folder / "config.json").write_text(json.dumps(config))
    torch.manual_seed(1)
    model = kind.from_config(transformers.AutoConfig.from_pretrained(folder))
    for name, parameter in model.named_parameters():
        is_gain = parameter.ndim == 1 and "weight" in name and "gemma" not in config["model_type"]
        parameter.data = 0.3 * torch.randn_like(parameter) + is_gain
    model.to(torch.bfloat16).save_pretrained(folder)
    (folder / "generation_config.json").unlink(missing_ok=True)
    (folder / "config.json").write_text(json.dumps(config, indent=1) + "\n")
    return kind.from_pretrained(folder, dtype=torch.float32, attn_implementation="eager").eval()


@torch.no_grad()
def decoder_results(model: Any) -> dict[str, Any]:
    """The greedy tokens come from whole passes, with no cache."""
    prompt = ids = torch.tensor(PROMPT)
    for _ in range(NEW_TOKENS):
        ids = torch.cat([ids, model(ids).logits[:, -1:].argmax(-1)], 1)
    return {"prompt": prompt, "logits": model(prompt).logits, "ids": ids, "all_logits": model(ids).logits}


def write_adapter(model: Any, folder: Path) -> None:
    settings = peft.LoraConfig(r=2, lora_alpha=3, use_rslora=True, target_modules=["q_proj", "v_proj", "down_proj"])
    settings.init_lora_weights = False
    adapted = peft.get_peft_model(model, settings)
    adapted.save_pretrained(folder, save_embedding_layers=False)
    (folder / "README.md").unlink()
    config = json.loads((folder / "adapter_config.json").read_text()) | {"base_model_name_or_path": None}
    (folder / "adapter_config.json").write_text(json.dumps(config, sort_keys=True) + "\n")
    save_file(decoder_results(adapted), folder / "expected.safetensors")


if __name__ == "__main__":
    shutil.rmtree(OUT, ignore_errors=True)
    for family, settings in DECODERS.items():
        decoder = write_model(OUT / family, {"model_type": family, **settings}, transformers.AutoModelForCausalLM)
        save_file(decoder_results(decoder), OUT / family / "expected.safetensors")
        if family == "mistral":
            write_adapter(decoder, OUT / "adapter")
