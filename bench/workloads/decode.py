"""Greedy decoding with GPT-2 124M at batch 1, in bf16 and at 4 bits. A figure is the time of one token.

Sinter and transformers continue a prompt, whose cost is included. PyTorch's other modes repeat one token's step."""

import math
from collections.abc import Callable
from typing import Any

import torch
from generation import check_tokens, exact_matrix
from harness import BEST, Bench, BenchError, Sinter, Timer
from table import Figure, Row
from training import COMPILE_GRAPH, GRAPH, captured

from workloads.gpt import CPU_SIZES, GPT, GPU_SIZES

PROMPT_TOKENS, NEW_TOKENS, CAPACITY = 16, 128, 256
TITLE = "GPT-2 124M decoding, a token"


def random_model(bench: Bench) -> Any:
    from transformers import GPT2Config, GPT2LMHeadModel, logging

    logging.disable_progress_bar()
    config = GPT2Config(n_embd=128, n_head=2, n_layer=2) if bench.small else GPT2Config()
    with torch.device(bench.device), torch.no_grad():
        model = GPT2LMHeadModel(config).eval()
        for name, weight in model.named_parameters():
            if "wte" in name:
                weight.copy_(exact_matrix(*weight.shape))
            elif "wpe" in name:
                weight.normal_(std=0.5)  # or the model would repeat one token
            elif weight.ndim == 2:
                weight.copy_(exact_matrix(*weight.T.shape).T)
    return model.bfloat16()


def one_token_step(bench: Bench) -> Callable[[], None]:
    sizes = {**CPU_SIZES, "length": CAPACITY} if bench.small else GPU_SIZES
    heads = sizes["heads"]
    with torch.device(bench.device):
        model = GPT(**sizes).bfloat16().requires_grad_(False)
        shape = (1, heads, CAPACITY, sizes["width"] // heads)
        caches = [[torch.zeros(shape, dtype=torch.bfloat16) for _ in "kv"] for _ in model.blocks]
        token, at = torch.zeros(1, 1, dtype=torch.long), torch.full((1,), 100)

    def step() -> None:
        x = model.tokens[token] + model.positions[at]
        mask = (torch.arange(CAPACITY, device=at.device) <= at).view(1, 1, 1, -1)
        for block, (keys, values) in zip(model.blocks, caches, strict=True):
            q, k, v = block.qkv(block.attention_norm(x)).view(1, 1, 3, heads, -1).permute(2, 0, 3, 1, 4)
            keys[:, :, at], values[:, :, at] = k, v
            attended = torch.nn.functional.scaled_dot_product_attention(q, keys, values, mask)
            x = x + block.projection(attended.transpose(1, 2).reshape(x.shape))
            x = x + block.feed_forward(x)
        token.copy_((model.norm(x) @ model.tokens.T).argmax(-1))

    return step


def tuned(step: Callable[[], None]) -> Any:
    return torch.compile(step, options={"coordinate_descent_tuning": True})


def check(sinter: Sinter, title: str, reference: Any, prompt: torch.Tensor) -> None:
    sinter.ask("start continuation")
    sinter.ask("check 1")
    tokens = sinter.results()["0"].to(prompt)
    if len(tokens) != NEW_TOKENS:
        raise BenchError(f"{title}: {len(tokens)} tokens, expected {NEW_TOKENS}")
    with torch.no_grad():
        logits = reference(torch.cat([prompt, tokens[None, :-1]], 1)).logits[0, -NEW_TOKENS:]
    check_tokens(title, tokens, logits, "PyTorch")


def token_timer(sinter: Sinter) -> Timer:
    return lambda tokens: sinter.timer(math.ceil(tokens / NEW_TOKENS)) / NEW_TOKENS


def time_transformers(bench: Bench, model: Any, prompt: torch.Tensor) -> Figure:
    def timer(count: int) -> Timer:
        options = {"min_new_tokens": count, "max_new_tokens": count, "do_sample": False, "pad_token_id": 0}
        return bench.timer(lambda: model.generate(prompt, attention_mask=torch.ones_like(prompt), **options))

    timer(NEW_TOKENS)(1)  # attention sets itself up for each length
    return Figure([timer(NEW_TOKENS)(1) / NEW_TOKENS for _ in range(min(bench.rounds, 3))])


def decode(bench: Bench) -> None:
    if not (bench.on_gpu or bench.small):
        return
    if bench.precompiling:
        tuned(one_token_step(bench))()
        return
    model = random_model(bench)
    model.save_pretrained(bench.folder)
    prompt = torch.randint(model.config.vocab_size, (1, PROMPT_TOKENS), device=bench.device)

    def save_request(bits: int) -> None:
        bench.save_inputs([[prompt, torch.zeros(NEW_TOKENS)]], {"bf16": True, "bits": bits})

    if bench.alone:
        for bits in (0, 4):
            save_request(bits)
            bench.time_alone(["continuation"])
        return
    steps = {GRAPH: one_token_step(bench)}
    if bench.compile:
        steps[COMPILE_GRAPH] = tuned(steps[GRAPH])
    peers = {mode: bench.timer(captured(step) if bench.on_gpu else step) for mode, step in steps.items()}
    library = time_transformers(bench, model, prompt)
    model.float()
    save_request(0)
    with bench.sinter() as plain:
        check(plain, f"{TITLE}, bf16", model, prompt)
        rows = bench.race(f"{TITLE}, bf16", token_timer(plain), peers, {BEST: 1.75})
        bench.rows.append(Row(rows[0].work, rows[0].ours, "transformers", library))
        save_request(4)
        with bench.sinter() as packed:
            check(packed, f"{TITLE}, 4 bits", model, prompt)
            bench.race(
                f"{TITLE}, 4 bits", token_timer(packed), {"Sinter, bf16": token_timer(plain)}, {"Sinter, bf16": 1}
            )


WORKLOADS = {"decode": decode}
COMPILED = tuple(WORKLOADS)
