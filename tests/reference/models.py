"""Writes tests/reference/models/: tiny random language models saved by transformers, each with what transformers
computes from it, and the outputs of the published distilgpt2 and of timm's ResNets."""

import shutil
from pathlib import Path
from typing import Any

import timm
import torch
import transformers
from PIL import Image
from safetensors.torch import save_file

OUT = Path(__file__).parent / "models"
PROMPT, TEXT = [[5, 17, 3, 30, 9, 17, 22]], "The capital of France is"
ENDS: dict[str, Any] = {"vocab_size": 40, "bos_token_id": 1, "eos_token_id": [2, 11], "initializer_range": 0.3}
LLAMA = {**ENDS, "hidden_size": 32, "intermediate_size": 32, "num_hidden_layers": 2, "num_attention_heads": 4}
LLAMA3 = {"factor": 4.0, "low_freq_factor": 1.0, "high_freq_factor": 4.0, "original_max_position_embeddings": 64}
CONFIGS = {
    "gpt2": transformers.GPT2Config(**ENDS, n_embd=32, n_inner=32, n_layer=2, n_head=2, n_positions=48),
    "llama": transformers.LlamaConfig(
        **LLAMA,
        num_key_value_heads=2,
        head_dim=16,
        max_position_embeddings=1024,
        rope_parameters={"rope_type": "llama3", "rope_theta": 500.0, **LLAMA3},
    ),
    "qwen2": transformers.Qwen2Config(
        **LLAMA,
        num_key_value_heads=1,
        tie_word_embeddings=True,
        rope_parameters={"rope_type": "linear", "rope_theta": 100.0, "factor": 2.0},
    ),
}
SEARCHES: dict[str, dict[str, Any]] = {
    "greedy": {},
    "penalized": {"repetition_penalty": 1.5},
    "beams": {"num_beams": 3},
    "penalized_beams": {"num_beams": 4, "repetition_penalty": 1.3},
}


def generate(model: Any, ids: Any, count: int, **settings: Any) -> Any:
    out = model.generate(ids, attention_mask=torch.ones_like(ids), max_new_tokens=count, pad_token_id=0, **settings)
    return out[0, ids.shape[1] :].clone()


def ten_losses(model: Any, ids: Any) -> Any:
    optimizer, losses = torch.optim.AdamW(model.parameters(), lr=1e-3, weight_decay=0.01), []
    for _ in range(10):
        loss = model(ids, labels=ids).loss
        loss.backward()
        optimizer.step()
        optimizer.zero_grad()
        losses.append(loss.detach())
    return torch.stack(losses)


def write_tiny(name: str, config: Any) -> None:
    torch.manual_seed(1)
    model, ids = transformers.AutoModelForCausalLM.from_config(config).eval(), torch.tensor(PROMPT)
    for parameter in model.parameters():
        if parameter.ndim == 1:
            parameter.data += 0.2 * torch.randn_like(parameter)
    model.to(torch.bfloat16 if name == "qwen2" else torch.float32)
    model.save_pretrained(OUT / name, max_shard_size="50KB" if name == "llama" else "1GB")
    model = transformers.AutoModelForCausalLM.from_pretrained(OUT / name, dtype=torch.float32)
    expected = {"prompt": ids, "logits": model(ids).logits.detach()}
    expected |= {search: generate(model, ids, 24, **settings) for search, settings in SEARCHES.items()}
    expected["losses"] = ten_losses(model, ids)
    save_file(expected, OUT / name / "expected.safetensors")


def write_distilgpt2() -> None:
    name = "distilbert/distilgpt2"
    model = transformers.AutoModelForCausalLM.from_pretrained(name, dtype=torch.float32)
    ids = transformers.AutoTokenizer.from_pretrained(name)(TEXT, return_tensors="pt").input_ids
    logits = model(ids).logits.detach()[:, :, ::50].contiguous()
    expected = {"prompt": ids, "logits": logits, "penalized": generate(model, ids, 24, repetition_penalty=1.5)}
    save_file(expected, OUT / "distilgpt2.safetensors", {"text": TEXT})


def write_resnets() -> None:
    """The weights and the image come from formulas, which the test repeats, so only the results are stored."""
    image = Image.frombytes("RGB", (83, 45), bytes(i * i % 251 for i in range(45 * 83 * 3)))
    expected: dict[str, Any] = {}
    for depth, crop, interpolation in ((18, 0.95, "bicubic"), (50, 0.5, "bilinear")):
        model = timm.create_model(f"resnet{depth}", num_classes=3).eval()
        for name, weight in model.state_dict().items():
            index = torch.arange(weight.numel())
            noise = ((index * (index + len(name)) % 1009 - 504) / 504).view(weight.shape)
            if weight.ndim > 1:
                weight.copy_(noise * (4 * weight.shape[0] / weight.numel()) ** 0.5)
            elif weight.ndim == 1:
                weight.copy_(0.2 * noise + ("weight" in name or "var" in name))
        prepare = timm.data.create_transform(
            36, crop_pct=crop, interpolation=interpolation, mean=(0.5, 0.4, 0.3), std=(0.2, 0.3, 0.4)
        )
        expected |= {f"pixels{depth}": prepare(image), f"logits{depth}": model(prepare(image)[None]).detach()}
    save_file(expected, OUT / "resnet.safetensors")


if __name__ == "__main__":
    shutil.rmtree(OUT, ignore_errors=True)
    for model_name, model_config in CONFIGS.items():
        write_tiny(model_name, model_config)
    write_distilgpt2()
    write_resnets()
