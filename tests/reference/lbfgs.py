"""Writes lbfgs.safetensors: the points that PyTorch's L-BFGS visits on Rosenbrock's function in f64, and the learning
rates that its plateau schedule gives for a list of metrics."""

import math
from pathlib import Path
from typing import Any

import torch
from safetensors.torch import save_file
from torch import Tensor

METRICS = [5, 4, 4, 3.9999, 4.5, 3.8, math.nan, 3.7, 3.7, 6, 6.1, 6.1, 2, 2, 2, 2, 2, 2, 2, 2]


def visits(rate: float, **options: Any) -> Tensor:
    """Every point at which the loss is computed in three steps."""
    parts = [torch.tensor(part, dtype=torch.float64, requires_grad=True) for part in ([-1.2, 1.0], [0.5])]
    lbfgs = torch.optim.LBFGS(parts, rate, **options)
    points = []

    def closure() -> Tensor:
        lbfgs.zero_grad()
        x = torch.cat(parts)
        points.append(x.detach())
        loss = (100 * (x[1:] - x[:-1] ** 2) ** 2 + (1 - x[:-1]) ** 2).sum()
        loss.backward()
        return loss

    for _ in range(3):
        lbfgs.step(closure)
    return torch.stack(points)


def rates(**options: Any) -> Tensor:
    sgd = torch.optim.SGD([torch.zeros(1, requires_grad=True)], 1)
    plateau = torch.optim.lr_scheduler.ReduceLROnPlateau(sgd, patience=1, **options)
    result = []
    for metric in METRICS:
        plateau.step(metric)
        result.append(sgd.param_groups[0]["lr"])
    return torch.tensor(result, dtype=torch.float64)


tensors = {
    "lbfgs/plain": visits(0.5, max_iter=5),
    "lbfgs/search": visits(1, max_iter=12, history_size=3, line_search_fn="strong_wolfe"),
    "lbfgs/timid": visits(0.001, max_iter=4, max_eval=30, line_search_fn="strong_wolfe"),
    "lbfgs/bold": visits(30, max_iter=4, max_eval=30, line_search_fn="strong_wolfe"),
    "plateau/metrics": torch.tensor(METRICS, dtype=torch.float64),
    "plateau/plain": rates(),
    "plateau/cooling": rates(factor=0.5, cooldown=2, min_lr=0.1, threshold=0.15, threshold_mode="abs"),
    "plateau/maximize": rates(mode="max", factor=0.5, threshold=0.21),
}
save_file(tensors, Path(__file__).with_suffix(".safetensors"))
