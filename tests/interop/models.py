"""Compares the models with transformers, timm and MLX, in f32.

The published models come from the Hugging Face cache, or are fetched into it. With --random nothing is fetched: models
of the same shapes get random weights. The check of quantization needs a Python with MLX, and a text.
"""

import argparse
import json
import math
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import timm
import torch
import transformers
from PIL import Image
from safetensors.torch import load_file, save_file

GPT2, DISTILGPT2, SMOLLM = "openai-community/gpt2", "distilbert/distilgpt2", "HuggingFaceTB/SmolLM2-135M-Instruct"
RESNETS = ["timm/resnet18.a1_in1k", "timm/resnet50.a1_in1k"]
SMOLLM_SHAPE = {
    "vocab_size": 49152,
    "hidden_size": 576,
    "intermediate_size": 1536,
    "num_hidden_layers": 30,
    "num_attention_heads": 9,
    "num_key_value_heads": 3,
    "rope_theta": 100000.0,
    "rms_norm_eps": 1e-5,
    "tie_word_embeddings": True,
    "initializer_range": 0.04,
}
PROMPTS = [
    "The capital of France is",
    "def fibonacci(n):\n    ",
    "In the beginning God created the heaven and the earth. And",
    "Über den Wolken, 雲の上で 🙂",
    "Q: Why is the sky blue?\nA:",
]
NEW_TOKENS, TOLERANCE = 64, 1e-3

# Run by MLX's Python: replaces each matrix of one file by what is left of it after quantizing, or after loading ours.
MLX_ROUND = """
import sys, mlx.core as mx
weights, bits, out = mx.load(sys.argv[1]), int(sys.argv[2]), {}
for name, w in weights.items():
    stem = name.removesuffix("weight")
    if name.endswith("weight") and w.ndim == 2:
        packed = (w, weights[stem + "scales"], weights[stem + "biases"]) if w.dtype == mx.uint32 else None
        if packed or "wpe" not in name:
            codes, scales, biases = packed or mx.quantize(w, group_size=64, bits=bits)
            out[name] = mx.dequantize(codes, scales.astype(mx.float32), biases.astype(mx.float32), 64, bits)
mx.save_safetensors(sys.argv[3], out)
"""

Tensors = dict[str, Any]
Finding = tuple[str, bool]


@dataclass
class Bench:
    build: Path
    device: str
    random: bool
    text: Path | None
    mlx: str | None
    scratch: Path

    def folder_of(self, name: str) -> Path:
        if not self.random:
            from huggingface_hub import snapshot_download

            return Path(snapshot_download(name, allow_patterns=["*.json", "model.safetensors"], ignore_patterns="*/*"))
        folder = self.scratch / name
        if not folder.exists():
            torch.manual_seed(0)
            (self.make_resnet if name in RESNETS else self.make_language_model)(name, folder)
        return folder

    def make_language_model(self, name: str, folder: Path) -> None:
        # Wider weights than usual, or greedy decoding would repeat one token.
        gpt2 = transformers.GPT2Config(n_layer=12 if name == GPT2 else 6, initializer_range=0.05)
        with torch.device(self.device):
            config = transformers.LlamaConfig(**SMOLLM_SHAPE) if name == SMOLLM else gpt2
            transformers.AutoModelForCausalLM.from_config(config).save_pretrained(folder)

    def make_resnet(self, name: str, folder: Path) -> None:
        model = timm.create_model(name.removeprefix("timm/"), zero_init_last=False).to(self.device)
        for module in model.modules():
            if isinstance(module, torch.nn.BatchNorm2d):
                module.momentum = 1.0
        model(torch.randn(4, 3, 64, 64, device=self.device))
        folder.mkdir(parents=True)
        save_file(model.state_dict(), folder / "model.safetensors")
        config = {"architecture": name[5:13], "num_classes": 1000, "pretrained_cfg": model.pretrained_cfg}
        (folder / "config.json").write_text(json.dumps(config))

    def peer(self, folder: Path) -> Any:
        return transformers.AutoModelForCausalLM.from_pretrained(folder, dtype=torch.float32).to(self.device).eval()

    def probe(self, task: str, folder: Path, inputs: Tensors, **settings: object) -> Tensors:
        files = [self.scratch / "inputs.safetensors", self.scratch / "outputs.safetensors"]
        save_file({k: v.clone() for k, v in inputs.items()}, files[0], {k: str(v) for k, v in settings.items()} or None)
        subprocess.run([self.build / "tests/model_probe", self.device, task, folder, *files], check=True)
        return {name: tensor.clone() for name, tensor in load_file(files[1]).items()}

    def tool(self, *words: object) -> Any:
        command = [str(word) for word in (self.build / "sinter", *words, "--device", self.device, "--json")]
        return json.loads(subprocess.run(command, check=True, stdout=subprocess.PIPE).stdout)

    def batches(self, folder: Path, count: int, rows: int, length: int) -> Tensors:
        if self.random or not self.text:
            ids = torch.randint(1000, (count * rows * length,), generator=torch.Generator().manual_seed(1))
        else:
            tokenizer = transformers.AutoTokenizer.from_pretrained(folder)
            ids = torch.tensor(tokenizer(self.text.read_text()[: 8 * count * rows * length], verbose=False).input_ids)
        return {f"{i:02}": batch for i, batch in enumerate(ids[: count * rows * length].view(count, rows, length))}


def distance(a: Any, b: Any) -> float:
    return float((a.cpu() - b.cpu()).abs().max())


def loss_of(model: Any, batch: Any) -> Any:
    batch = batch.to(model.device)
    return torch.nn.functional.cross_entropy(model(batch[:, :-1]).logits.flatten(0, 1), batch[:, 1:].flatten())


@torch.no_grad()
def is_greedy(model: Any, prompt: Any, tokens: Any) -> bool:
    """If each token is the model's likeliest after those before it, they are its greedy continuation."""
    logits = model(torch.cat([prompt[0], tokens.long()])[None, :-1].to(model.device)).logits
    return bool(logits[0, prompt.shape[1] - 1 :].argmax(-1).tolist() == tokens.tolist())


@torch.no_grad()
def check_language(bench: Bench) -> Iterator[Finding]:
    for name in [GPT2, SMOLLM] if bench.random else [GPT2, DISTILGPT2, SMOLLM]:
        folder = bench.folder_of(name)
        model = bench.peer(folder)
        if bench.random:
            prompts = bench.batches(folder, len(PROMPTS), 1, 12)
        else:
            tokenizer = transformers.AutoTokenizer.from_pretrained(folder)
            prompts = {str(i): tokenizer(text, return_tensors="pt").input_ids for i, text in enumerate(PROMPTS)}
        ours = bench.probe("generate", folder, prompts, tokens=NEW_TOKENS)
        worst = max(distance(ours[f"logits.{k}"], model(ids.to(model.device)).logits) for k, ids in prompts.items())
        yield f"{name}: logits differ by {worst:.1e}", worst <= TOLERANCE
        tokens = {k: ours[f"tokens.{k}"] for k in prompts}
        same = sum(len(tokens[k]) == NEW_TOKENS and is_greedy(model, ids, tokens[k]) for k, ids in prompts.items())
        yield (
            f"{name}: {NEW_TOKENS} greedy tokens are the same on {same} of {len(prompts)} prompts",
            same == len(prompts),
        )


@torch.no_grad()
def check_vision(bench: Bench) -> Iterator[Finding]:
    noise = np.random.default_rng(0).integers(0, 256, (9, 12, 3), dtype=np.uint8)
    for name, size in zip(RESNETS, [(641, 480), (150, 203)], strict=True):
        path = bench.scratch / "image.png"
        Image.fromarray(noise).resize(size, Image.Resampling.NEAREST).rotate(20).save(path)
        folder = bench.folder_of(name)
        model = timm.create_model(name.removeprefix("timm/"))
        model.load_state_dict(load_file(folder / "model.safetensors"))
        settings = timm.data.resolve_data_config(json.loads((folder / "config.json").read_text())["pretrained_cfg"])
        pixels = timm.data.create_transform(**settings)(Image.open(path).convert("RGB"))
        ours = bench.probe("classify", folder, {}, image=path)
        worst = distance(ours["pixels"], pixels)
        yield f"{name}: prepared pixels differ by {worst:.1e}", worst <= 1e-6
        worst = distance(ours["logits"], model.eval()(pixels[None]))
        yield f"{name}: logits differ by {worst:.1e}", worst <= TOLERANCE


def check_training(bench: Bench) -> Iterator[Finding]:
    folder, saved = bench.folder_of(GPT2), bench.scratch / "tuned"
    saved.mkdir()
    batches = bench.batches(folder, 10, 2, 33)
    ours = bench.probe("train", folder, batches, save=saved)
    model = bench.peer(folder)
    optimizer = torch.optim.AdamW(model.parameters(), lr=1e-4, weight_decay=0.01, fused=True)
    worst = 0.0
    for name, batch in batches.items():
        loss = loss_of(model, batch)
        loss.backward()
        optimizer.step()
        optimizer.zero_grad()
        worst = max(worst, distance(ours[f"loss.{name}"], loss.detach()))
    yield f"{GPT2}: the losses of ten fine-tuning steps differ by {worst:.1e}", worst <= TOLERANCE
    with torch.no_grad():
        worst = distance(loss_of(bench.peer(saved), batches["00"]), loss_of(model, batches["00"]))
    yield f"{GPT2}: transformers loads the tuned weights, and their loss differs by {worst:.1e}", worst <= TOLERANCE


def check_saved_folders(bench: Bench) -> Iterator[Finding]:
    text = bench.scratch / "text.txt"
    text.write_text(" ".join(PROMPTS) * 40)
    runs = {"from scratch": ["--layers", "2", "--width", "64", "--steps", "40"]}
    if not bench.random:
        runs["with LoRA on 4 bits"] = ["--from", SMOLLM, "--lora", "4", "--bits", "4", "--steps", "2", "--batch", "1"]
    for name, flags in runs.items():
        out = bench.scratch / name
        bench.tool("train", "gpt", "--data", text, "--context", 32, "--out", out, *flags)
        ours = bench.tool("generate", out, "--prompt", "Über den", "--max-tokens", 16, "--ignore-end")
        tokenizer = transformers.AutoTokenizer.from_pretrained(out)
        same = is_greedy(
            bench.peer(out), tokenizer("Über den", return_tensors="pt").input_ids, torch.tensor(ours["tokens"])
        )
        same &= tokenizer.decode(ours["tokens"], skip_special_tokens=True) == ours["text"]
        yield f"a folder trained {name}: transformers and the tool write the same text", same


@torch.no_grad()
def check_quantization(bench: Bench) -> Iterator[Finding]:
    if not bench.mlx or not bench.text or bench.random:
        print("skipped  quantization: it needs --mlx, --text and the published weights")
        return
    original, rounded, saved = (
        bench.scratch / name for name in ("original.safetensors", "rounded.safetensors", "packed")
    )
    saved.mkdir()
    for name in (GPT2, SMOLLM):
        folder = bench.folder_of(name)
        batches, model = bench.batches(folder, 2, 1, 513), bench.peer(folder)
        stored = torch.bfloat16 if name == SMOLLM else torch.float32
        # Views of the model's weights as [out, in], under MLX's names.
        views = {
            "model." + key.split(".", 1)[1]: weight.T if ".c_" in key else weight
            for key, weight in model.named_parameters()
            if weight.ndim == 2
        }
        save_file({key: view.to(stored).contiguous() for key, view in views.items()}, original)

        def perplexity(folder: Path = folder, batches: Tensors = batches, **settings: object) -> float:
            losses = bench.probe("measure", folder, batches, **settings).values()
            return math.exp(sum(map(float, losses)) / len(batches))

        def load_through_mlx(
            path: Path, bits: int, model: Any = model, views: Tensors = views, batches: Tensors = batches
        ) -> float:
            subprocess.run([str(bench.mlx), "-c", MLX_ROUND, path, str(bits), rounded], check=True)
            for key, weight in load_file(rounded).items():
                views[key].copy_(weight)
            return math.exp(sum(float(loss_of(model, batch)) for batch in batches.values()) / len(batches))

        print(f"         {name}: perplexity in f32 {perplexity():.3f}")
        for bits in (8, 4):
            ours, int8 = perplexity(bits=bits, save=saved), perplexity(bits=bits, int8=1)
            theirs = load_through_mlx(original, bits)
            close = abs(ours / theirs - 1) <= 0.01
            yield (
                f"{name}: at {bits} bits {ours:.3f} (with allow_int8 {int8:.3f}), by MLX {theirs:.3f}",
                close,
            )
        loaded = load_through_mlx(saved / "model.safetensors", 4)
        yield f"{name}: our file of 4 bits, as read by MLX, {loaded:.3f}", abs(loaded / ours - 1) <= TOLERANCE


CHECKS: dict[str, Callable[[Bench], Iterator[Finding]]] = {
    "language": check_language,
    "vision": check_vision,
    "training": check_training,
    "folders": check_saved_folders,
    "quantization": check_quantization,
}


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--build", type=Path, default=Path("build"))
    parser.add_argument("--device", default="cpu")
    parser.add_argument("--random", action="store_true", help="random weights in place of the published ones")
    parser.add_argument("--text", type=Path, help="a text to train and measure on")
    parser.add_argument("--mlx", help="a Python that has MLX")
    parser.add_argument("--only", nargs="+", choices=CHECKS, default=list(CHECKS))
    args = parser.parse_args()
    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    torch.backends.cudnn.allow_tf32 = False
    failures = 0
    with tempfile.TemporaryDirectory() as scratch:
        bench = Bench(args.build.resolve(), args.device, args.random, args.text, args.mlx, Path(scratch))
        for name in args.only:
            for finding, passed in CHECKS[name](bench):
                print(f"{'ok' if passed else 'FAILED':8} {finding}", flush=True)
                failures += not passed
    return 1 if failures else 0


if __name__ == "__main__":
    sys.exit(main())
