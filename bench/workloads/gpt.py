"""A training step of GPT-2 124M under autocast on a GPU, and of a small GPT in f32 on the CPU."""

from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path

import torch
from harness import BEST, Bench
from outside import fma_peak
from torch import nn
from training import BF16_TOLERANCES, COMPILE, EAGER, Training, compare_training

PEAK = "its products at the FMA peak"
GPU_SIZES = {"vocabulary": 50304, "length": 1024, "width": 768, "heads": 12, "layers": 12}
CPU_SIZES = {"vocabulary": 256, "length": 128, "width": 256, "heads": 4, "layers": 4}
BATCH = 16


class Block(nn.Module):
    def __init__(self, width: int, heads: int) -> None:
        super().__init__()
        self.heads = heads
        self.attention_norm = nn.LayerNorm(width)
        self.qkv = nn.Linear(width, 3 * width)
        self.projection = nn.Linear(width, width)
        self.feed_forward = nn.Sequential(
            nn.LayerNorm(width), nn.Linear(width, 4 * width), nn.GELU("tanh"), nn.Linear(4 * width, width)
        )

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        q, k, v = self.qkv(self.attention_norm(x)).unflatten(-1, (3, self.heads, -1)).permute(2, 0, 3, 1, 4)
        attended = nn.functional.scaled_dot_product_attention(q, k, v, is_causal=True)
        x = x + self.projection(attended.transpose(1, 2).reshape(x.shape))
        return x + self.feed_forward(x)


class GPT(nn.Module):
    def __init__(self, vocabulary: int, length: int, width: int, heads: int, layers: int) -> None:
        super().__init__()
        self.tokens = nn.Parameter(0.02 * torch.randn(vocabulary, width))
        self.positions = nn.Parameter(torch.randn(length, width))
        self.blocks = nn.Sequential(*(Block(width, heads) for _ in range(layers)))
        self.norm = nn.LayerNorm(width)

    def forward(self, ids: torch.Tensor, targets: torch.Tensor) -> torch.Tensor:
        x = nn.functional.embedding(ids, self.tokens) + self.positions[: ids.shape[1]]
        logits = nn.functional.linear(self.norm(self.blocks(x)), self.tokens)
        return nn.functional.cross_entropy(logits.flatten(0, 1), targets.flatten())


def gpt_training(bench: Bench) -> Training:
    sizes = GPU_SIZES if bench.on_gpu and not bench.small else CPU_SIZES
    with torch.device(bench.device):
        model = GPT(**sizes)
    # The targets are the inputs, so the loss falls quickly and a wrong gradient shows in its curve.
    batches = [(ids, ids) for ids in torch.randint(sizes["vocabulary"], (4, BATCH, sizes["length"]))]
    work = Training("gpt", "Small GPT step", model, model.state_dict(), batches, (), {})
    work.settings = {**sizes, "autocast": bench.on_gpu}
    work.memory_bars = {EAGER: 1, COMPILE: 1}
    if bench.on_gpu:
        work.title, work.modes, work.bars = "GPT-2 124M step", (COMPILE,), {BEST: 1.15}
        work.tolerances = BF16_TOLERANCES + BF16_TOLERANCES[-1:] * 40
        work.first_step_limits = (5, 2)
    return work


def step_flops(vocabulary: int, length: int, width: int, heads: int, layers: int) -> float:
    """Of the matrix products, with only the half of attention that the causal mask leaves. Backward costs twice."""
    per_token = layers * (12 * width * width + length * width) + vocabulary * width
    return 3 * 2 * per_token * BATCH * length


def gpt(bench: Bench) -> None:
    work = gpt_training(bench)
    with ExitStack() as stack:
        if not (bench.on_gpu or bench.alone or bench.precompiling):
            work.other_peers = {PEAK: stack.enter_context(fma_peak(bench, step_flops(**CPU_SIZES)))}
            work.bars = {PEAK: 0.75}
        compare_training(bench, work)


def gpt_bf16(bench: Bench) -> None:
    """The small step under autocast, on a processor that has instructions for bf16."""
    if bench.on_gpu or not {"avx512_bf16", "amx_bf16", "bf16"}.intersection(Path("/proc/cpuinfo").read_text().split()):
        return
    work = gpt_training(bench)
    work.title, work.settings = f"{work.title}, bf16 autocast", {**work.settings, "autocast": True}
    work.bars, work.memory_bars, work.tolerances = {EAGER: 1.2}, None, BF16_TOLERANCES[:4]
    compare_training(bench, work)


def gpt_threads(bench: Bench) -> None:
    """The step on 1, 2, 4, ... threads, up to --threads."""
    if bench.on_gpu:
        return
    most = torch.get_num_threads()
    work = gpt_training(bench)
    work.bars, work.memory_bars, work.tolerances = {EAGER: 1}, None, work.tolerances[:3]
    try:
        for threads in sorted({most, *(2**power for power in range(most.bit_length()))}):
            torch.set_num_threads(threads)
            compare_training(bench, replace(work, title=f"{work.title}, {threads} thread(s)"))
    finally:
        torch.set_num_threads(most)


WORKLOADS = {"gpt": gpt, "gpt_bf16": gpt_bf16, "gpt_threads": gpt_threads}
COMPILED = ("gpt",)
