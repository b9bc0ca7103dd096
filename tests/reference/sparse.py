"""Writes sparse.safetensors: a table of 64 rows after each of 6 steps of each optimizer.

A step has two batches of 6 look-ups among the first 12 rows, so that rows repeat and rest. Row 3 is padding. The loss
is the mean square of the rows less a target.
"""

from collections.abc import Callable
from pathlib import Path

import torch
from safetensors.torch import save_file
from torch import Tensor, nn, optim

STEPS, PADDING = 6, 3
Maker = Callable[[list[Tensor]], optim.Optimizer]

# The optimizer, and whether PyTorch's takes a sparse gradient.
CASES: dict[str, tuple[Maker, bool]] = {
    "sgd": (lambda w: optim.SGD(w, 0.5), True),
    "adagrad": (lambda w: optim.Adagrad(w, 0.1, 0.05), True),
    "sparse_adam": (lambda w: optim.SparseAdam(w, 0.1, eps=1e-3), True),
    "sgd_momentum": (lambda w: optim.SGD(w, 0.5, 0.9), False),
    "sgd_decay": (lambda w: optim.SGD(w, 0.5, weight_decay=0.1), False),
    "adamw": (lambda w: optim.AdamW(w, 0.1), False),
    "clip_norm": (lambda w: optim.SGD(w, 0.5), False),
    "clip_value": (lambda w: optim.SGD(w, 0.5), False),
}


def train(name: str, problem: dict[str, Tensor]) -> Tensor:
    make, sparse = CASES[name]
    table = problem["table"].clone().requires_grad_()
    optimizer = make([table])
    history = []
    for step_ids, step_targets in zip(problem["ids"], problem["targets"], strict=True):
        for ids, targets in zip(step_ids, step_targets, strict=True):
            (nn.functional.embedding(ids, table, PADDING, sparse=sparse) - targets).square().mean().backward()
        if name == "clip_norm":
            assert nn.utils.clip_grad_norm_([table], 0.3) > 0.3
        if name == "clip_value":
            nn.utils.clip_grad_value_([table], 0.1)
        optimizer.step()
        optimizer.zero_grad()
        history.append(table.detach().clone())
    return torch.stack(history)


def main() -> None:
    torch.manual_seed(0)
    problem = {
        "table": torch.randn(64, 2),
        "ids": torch.randint(12, (STEPS, 2, 6)),
        "targets": torch.randn(STEPS, 2, 6, 2),
    }
    save_file(problem | {name: train(name, problem) for name in CASES}, Path(__file__).with_suffix(".safetensors"))


if __name__ == "__main__":
    main()
