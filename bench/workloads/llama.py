"""A training step of a model in the style of Llama: RMS norm, RoPE, SwiGLU and shared key heads."""

import torch
from harness import Bench
from torch import nn
from training import Classifier, compare_training, large_training

SIZES = {"vocabulary": 32000, "layers": 8, "width": 1024, "feed_width": 2816, "head_width": 64, "key_heads": 4}
SMALL_SIZES = {"vocabulary": 96, "layers": 2, "width": 64, "feed_width": 96, "head_width": 16, "key_heads": 2}


class Block(nn.Module):
    def __init__(self, length: int, width: int, feed_width: int, head_width: int, key_heads: int) -> None:
        super().__init__()
        self.head_width = head_width
        self.attention_norm, self.feed_norm = nn.RMSNorm(width, 1e-5), nn.RMSNorm(width, 1e-5)
        self.query, self.output = (nn.Linear(width, width, bias=False) for _ in range(2))
        self.key, self.value = (nn.Linear(width, key_heads * head_width, bias=False) for _ in range(2))
        self.gate, self.up = (nn.Linear(width, feed_width, bias=False) for _ in range(2))
        self.down = nn.Linear(feed_width, width, bias=False)
        angles = torch.arange(length)[:, None] * 10000 ** (-torch.arange(0, head_width, 2) / head_width)
        self.register_buffer("turns", torch.stack([angles.cos(), angles.sin()]), persistent=False)

    def split_heads(self, x: torch.Tensor) -> torch.Tensor:
        return x.unflatten(-1, (-1, self.head_width)).transpose(1, 2)

    def rope(self, x: torch.Tensor) -> torch.Tensor:
        (first, second), (cos, sin) = x.chunk(2, -1), self.turns.to(x.dtype)
        return torch.cat([first * cos - second * sin, second * cos + first * sin], -1)

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        h = self.attention_norm(x)
        q, k, v = (self.split_heads(layer(h)) for layer in (self.query, self.key, self.value))
        attend = nn.functional.scaled_dot_product_attention
        attended = attend(self.rope(q), self.rope(k), v, is_causal=True, enable_gqa=True)
        x = x + self.output(attended.transpose(1, 2).flatten(2))
        h = self.feed_norm(x)
        return x + self.down(nn.functional.silu(self.gate(h)) * self.up(h))


def build(length: int, vocabulary: int, layers: int, width: int, **sizes: int) -> Classifier:
    blocks = nn.Sequential(*(Block(length, width, **sizes) for _ in range(layers)))
    head = nn.Linear(width, vocabulary, bias=False)
    return Classifier(nn.Embedding(vocabulary, width), blocks, nn.RMSNorm(width, 1e-5), head)


def llama_step(bench: Bench) -> None:
    if not (bench.on_gpu or bench.small):
        return
    sizes, batch, length = (SMALL_SIZES, 2, 16) if bench.small else (SIZES, 8, 1024)
    with torch.device(bench.device):
        model = build(length, **sizes)
    batches = [(ids, ids) for ids in torch.randint(sizes["vocabulary"], (2, batch, length))]
    title = f"Llama-style step, {batch} x {length}"
    compare_training(bench, large_training(bench, "llama", title, model, batches, sizes))


WORKLOADS = {"llama_step": llama_step}
COMPILED = tuple(WORKLOADS)
