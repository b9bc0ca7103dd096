"""Writes attention.safetensors: each case's inputs, its result, and its first and second derivatives, in f64.

PyTorch has no key lengths or sinks, and aligns its causal mask to the first key, so those are given to it as a mask. A
sink is one more key, whose value is zero and whose score is all in the mask.
"""

from dataclasses import dataclass
from pathlib import Path

import torch
from safetensors.torch import save_file
from torch import Tensor
from torch.nn import functional
from torch.nn.attention import SDPBackend, sdpa_kernel

BATCH, WIDTH, VALUE_WIDTH = 2, 3, 2


@dataclass
class Case:
    queries: int = 5
    keys: int = 5
    heads: int = 2
    key_heads: int = 2
    causal: bool = False
    scale: float | None = None
    extra: str = ""


CASES = {
    "plain": Case(keys=7),
    "causal": Case(causal=True),
    "causal_more_keys": Case(keys=8, causal=True, scale=0.7),
    "boolean": Case(extra="boolean"),
    "additive": Case(scale=-0.5, extra="additive"),
    "lengths": Case(keys=8, causal=True, extra="lengths"),
    "shared_heads": Case(heads=4, causal=True),
    "sinks": Case(causal=True, extra="sinks"),
    "one_query": Case(queries=1, heads=4, extra="lengths"),
}


def inputs_of(case: Case) -> dict[str, Tensor]:
    given = {
        "q": torch.randn(BATCH, case.heads, case.queries, WIDTH),
        "k": torch.randn(BATCH, case.key_heads, case.keys, WIDTH),
        "v": torch.randn(BATCH, case.key_heads, case.keys, VALUE_WIDTH),
    }
    if case.extra == "boolean":
        given["mask"] = torch.rand(BATCH, 1, case.queries, case.keys) < 0.6
        given["mask"][0, 0, 1] = False
    if case.extra == "additive":
        given["mask"] = torch.randn(case.heads, 1, case.keys)
    if case.extra == "lengths":
        given["lengths"] = torch.tensor([case.keys - 1, 3])
    if case.extra == "sinks":
        given["sinks"] = torch.randn(case.heads)
    return given


def attend(case: Case, given: dict[str, Tensor]) -> Tensor:
    k, v = given["k"], given["v"]
    seen = given.get("lengths", torch.tensor(case.keys)).view(-1, 1, 1, 1)
    if case.causal:
        seen = seen + torch.arange(1 - case.queries, 1).view(-1, 1)
    allowed = torch.arange(case.keys) < seen
    mask = torch.zeros(BATCH, case.heads, case.queries, case.keys)
    if case.extra == "boolean":
        allowed = allowed & given["mask"]
    if case.extra == "additive":
        mask = mask + given["mask"]
    mask = mask.masked_fill(~allowed, -torch.inf)
    if case.extra == "sinks":
        k, v = functional.pad(k, (0, 0, 0, 1)), functional.pad(v, (0, 0, 0, 1))
        mask = torch.cat([mask, given["sinks"].view(-1, 1, 1).expand(BATCH, -1, case.queries, 1)], -1)
    with sdpa_kernel(SDPBackend.MATH):
        return functional.scaled_dot_product_attention(given["q"], k, v, mask, scale=case.scale, enable_gqa=True)


def run(case: Case) -> dict[str, Tensor]:
    given = inputs_of(case)
    leaves = {name: x.requires_grad_() for name, x in given.items() if x.is_floating_point()}
    out = attend(case, given)
    gradient = torch.randn_like(out)
    first = torch.autograd.grad((out * gradient).sum(), list(leaves.values()), create_graph=True)
    second = torch.autograd.grad(torch.stack([x.square().sum() for x in first]).sum(), list(leaves.values()))
    derivatives = {f"d{name}": x for name, x in zip(leaves, first, strict=True)}
    derivatives |= {f"dd{name}": x for name, x in zip(leaves, second, strict=True)}
    return given | derivatives | {"out": out, "gradient": gradient}


def main() -> None:
    torch.manual_seed(0)
    torch.set_default_dtype(torch.float64)
    tensors = {
        f"{name}/{part}": x.detach().contiguous() for name, case in CASES.items() for part, x in run(case).items()
    }
    save_file(tensors, Path(__file__).with_suffix(".safetensors"))


if __name__ == "__main__":
    main()
