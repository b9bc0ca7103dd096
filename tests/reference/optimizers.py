"""Writes optimizers.safetensors: the weights after each of 20 steps of each optimizer, and each schedule's factors.

The model is two matrices, "0" [4, 3] and "1" [2, 4], and the loss is the mean square of tanh(x W0^T) W1^T - y. In every
fifth step W1 gets no gradient. "CASE" has a row for each step: both matrices, flattened, then any loss scale.
"""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import torch
from safetensors.torch import save_file
from torch import Tensor, nn, optim
from torch.optim import lr_scheduler, swa_utils

STEPS = 20
Weights = list[Tensor]


class Lion(optim.Optimizer):
    """Chen et al., "Symbolic Discovery of Optimization Algorithms", algorithm 2."""

    def __init__(self, weights: Weights, lr: float, weight_decay: float) -> None:
        super().__init__(weights, {"lr": lr, "weight_decay": weight_decay})

    @torch.no_grad()
    def step(self) -> None:
        group = self.param_groups[0]
        for w in (w for w in group["params"] if w.grad is not None):
            mean = self.state[w].setdefault("mean", torch.zeros_like(w))
            w -= group["lr"] * (torch.sign(0.9 * mean + 0.1 * w.grad) + group["weight_decay"] * w)
            mean.copy_(0.99 * mean + 0.01 * w.grad)


class FullMuon(optim.Optimizer):
    """Muon in f32, with plain momentum, three iterations and AdamW's step size."""

    def __init__(self, weights: Weights) -> None:
        super().__init__(weights, {})

    @torch.no_grad()
    def step(self) -> None:
        for w in (w for w in self.param_groups[0]["params"] if w.grad is not None):
            mean = self.state[w].setdefault("mean", torch.zeros_like(w))
            x = mean.lerp_(w.grad, 0.05) / mean.norm()
            for _ in range(3):
                gram = x @ x.T
                x = 3.4445 * x + (-4.7750 * gram + 2.0315 * gram @ gram) @ x
            w -= 0.02 * (0.2 * max(w.shape) ** 0.5 * x + 0.1 * w)


class Lookahead(optim.Adam):
    """Zhang et al., with k = 4 and alpha = 0.4."""

    def __init__(self, weights: Weights) -> None:
        super().__init__(weights, 0.02)
        self.pairs = [(w, w.detach().clone()) for w in weights]
        self.count = 0

    @torch.no_grad()
    def step(self) -> None:
        super().step()
        self.count += 1
        for fast, slow in self.pairs:
            if self.count % 4 == 0 and fast.grad is not None:
                fast.copy_(slow.lerp_(fast, 0.4))


@dataclass
class Case:
    optimizer: Callable[[Weights], Any]
    schedule: Callable[[Any], Any] | None = None
    clip: Callable[[Weights], Any] | None = None
    batches: int = 1
    average: bool = False
    scaled: bool = False


def grouped(w: Weights) -> optim.Optimizer:
    return optim.AdamW([{"params": w[:1]}, {"params": w[1:], "lr": 0.05, "weight_decay": 0}], 0.01, weight_decay=0.2)


CASES = {
    "sgd": Case(lambda w: optim.SGD(w, 0.1)),
    "sgd_momentum": Case(lambda w: optim.SGD(w, 0.1, momentum=0.9, dampening=0.3, weight_decay=0.1)),
    "sgd_nesterov": Case(lambda w: optim.SGD(w, 0.1, momentum=0.8, nesterov=True)),
    "adam": Case(lambda w: optim.Adam(w, 0.02, weight_decay=0.1)),
    "adam_amsgrad": Case(lambda w: optim.Adam(w, 0.02, (0.0, 0.5), 1e-2, amsgrad=True)),
    "adamw": Case(lambda w: optim.AdamW(w, 0.02, weight_decay=0.3)),
    "radam": Case(lambda w: optim.RAdam(w, 0.2, weight_decay=0.1)),
    "rmsprop": Case(lambda w: optim.RMSprop(w, 0.01)),
    "rmsprop_centered": Case(lambda w: optim.RMSprop(w, 0.01, 0.9, 1e-3, 0.1, 0.5, centered=True)),
    "adagrad": Case(lambda w: optim.Adagrad(w, 0.1, 0.05, 0.1, 0.2)),
    "adadelta": Case(lambda w: optim.Adadelta(w, 2, weight_decay=0.1)),
    "lion": Case(lambda w: Lion(w, 0.01, 0.3)),
    "muon": Case(lambda w: optim.Muon(w, 0.02, weight_decay=0.1)),
    "muon_full_precision": Case(FullMuon),
    "lookahead": Case(Lookahead),
    "groups": Case(grouped, lambda o: lr_scheduler.CosineAnnealingLR(o, STEPS)),
    "one_cycle_adam": Case(lambda w: optim.Adam(w), lambda o: lr_scheduler.OneCycleLR(o, 0.05, STEPS + 1)),
    "one_cycle_sgd": Case(lambda w: optim.SGD(w), lambda o: lr_scheduler.OneCycleLR(o, 0.1, STEPS + 1)),
    "clip_norm": Case(lambda w: optim.SGD(w, 0.1), clip=lambda w: nn.utils.clip_grad_norm_(w, 0.8)),
    "clip_value": Case(lambda w: optim.SGD(w, 0.1), clip=lambda w: nn.utils.clip_grad_value_(w, 0.1)),
    "accumulation": Case(lambda w: optim.SGD(w, 0.1, momentum=0.5), batches=2),
    "average": Case(lambda w: optim.SGD(w, 0.1), average=True),
    "scaler": Case(lambda w: optim.Adam(w, 0.02), clip=lambda w: nn.utils.clip_grad_value_(w, 0.1), scaled=True),
}

SCHEDULES: dict[str, Callable[[Any], Any]] = {
    "constant": lambda o: lr_scheduler.ConstantLR(o, 0.25, 6),
    "step": lambda o: lr_scheduler.StepLR(o, 3, 0.5),
    "exponential": lambda o: lr_scheduler.ExponentialLR(o, 0.9),
    "linear": lambda o: lr_scheduler.LinearLR(o, 0.2, 0.8, 11),
    "cosine": lambda o: lr_scheduler.CosineAnnealingLR(o, 15, 0.1),
    "one_cycle": lambda o: lr_scheduler.OneCycleLR(o, 1, STEPS),
    "one_cycle_linear": lambda o: lr_scheduler.OneCycleLR(
        o, 1, STEPS, pct_start=0.42, anneal_strategy="linear", div_factor=10, final_div_factor=5
    ),
    "custom": lambda o: lr_scheduler.LambdaLR(o, lambda step: 3 / (3 + step)),
    "warmup": lambda o: lr_scheduler.SequentialLR(
        o, [lr_scheduler.LinearLR(o, 0.2, 1, 4), lr_scheduler.CosineAnnealingLR(o, 15)], [5]
    ),
    "sequence": lambda o: lr_scheduler.SequentialLR(
        o, [lr_scheduler.ConstantLR(o, 0.1, 9), lr_scheduler.ExponentialLR(o, 0.8)], [7]
    ),
    "chain": lambda o: lr_scheduler.ChainedScheduler(
        [lr_scheduler.ConstantLR(o, 0.1, 4), lr_scheduler.ExponentialLR(o, 0.9)]
    ),
    "every": lambda o: lr_scheduler.LambdaLR(o, lambda step: 0.7 ** (step // 6)),
}


def train(case: Case, problem: dict[str, Tensor]) -> Tensor:
    model = nn.ParameterList([problem["0"].clone(), problem["1"].clone()])
    weights = list(model)
    optimizer = case.optimizer(weights)
    schedule = case.schedule(optimizer) if case.schedule else None
    scaler = torch.amp.GradScaler("cpu", 1024, growth_interval=3, enabled=case.scaled)
    average = swa_utils.AveragedModel(model, multi_avg_fn=swa_utils.get_ema_multi_avg_fn(0.8))
    average.update_parameters(model)
    history = []
    for step in range(STEPS):
        second = weights[1].detach() if step % 5 == 4 else weights[1]
        for x, y in zip(problem["x"][step].chunk(case.batches), problem["y"][step].chunk(case.batches), strict=True):
            loss = (torch.tanh(x @ weights[0].T) @ second.T - y).square().mean()
            scaler.scale(loss * (torch.inf if case.scaled and step % 7 == 3 else 1)).backward()
        scaler.unscale_(optimizer)
        if case.clip:
            case.clip(weights)
        scaler.step(optimizer)
        scaler.update()
        optimizer.zero_grad()
        if schedule:
            schedule.step()
        average.update_parameters(model)
        shown = [w.detach().flatten() for w in (average if case.average else model).parameters()]
        history.append(torch.cat(shown + ([torch.tensor([scaler.get_scale()])] if case.scaled else [])))
    return torch.stack(history)


def factors(make: Callable[[Any], Any]) -> Tensor:
    optimizer = optim.SGD([torch.zeros(1)], 1)
    schedule = make(optimizer)
    rates = []
    for _ in range(STEPS):
        rates.append(optimizer.param_groups[0]["lr"])
        optimizer.step()
        schedule.step()
    return torch.tensor(rates, dtype=torch.float64)


def main() -> None:
    torch.manual_seed(0)
    shapes = {"0": (4, 3), "1": (2, 4), "x": (STEPS, 6, 3), "y": (STEPS, 6, 2)}
    problem = {name: torch.randn(shape) * 0.7 for name, shape in shapes.items()}
    tensors = {f"problem/{name}": value for name, value in problem.items()}
    tensors |= {name: train(case, problem) for name, case in CASES.items()}
    tensors |= {f"schedule/{name}": factors(make) for name, make in SCHEDULES.items()}
    save_file(tensors, Path(__file__).with_suffix(".safetensors"))


if __name__ == "__main__":
    main()
