"""A training step that looks up 256 rows of an embedding, in a small table and in one a hundred times as large."""

from collections.abc import Callable, Iterable, Sequence
from contextlib import ExitStack

import torch
from harness import Bench, Timer
from torch import nn
from training import Classifier

LOOK_UPS, WIDTH = 256, 16
SPARSE, SMALL = "PyTorch, sparse=True", "Sinter, a hundredth of the rows"
OPTIMIZERS: dict[str, tuple[str, Callable[[Iterable[nn.Parameter]], torch.optim.Optimizer]]] = {
    "table_sgd": ("SGD", lambda weights: torch.optim.SGD(weights, 10)),
    "table_adam": ("Sparse Adam", lambda weights: torch.optim.SparseAdam(weights, 0.05)),
}


def checked_timers(bench: Bench, processes: ExitStack, name: str, title: str, rows: int) -> tuple[Timer, Timer]:
    """Sinter's and PyTorch's. The batch is the same at every step, so each loss shows the updates before it."""
    model = Classifier(nn.Embedding(rows, WIDTH, sparse=True))
    ids = torch.randint(rows, (LOOK_UPS,))
    ids[::8] = ids[0].item()
    batch: Sequence[torch.Tensor] = (ids, torch.randint(WIDTH, (LOOK_UPS,)))
    bench.save_work(model.layers.state_dict(), [batch], {"rows": rows, "width": WIDTH})
    model.to(bench.device)
    batch = [x.to(bench.device) for x in batch]
    optimizer = OPTIMIZERS[name][1](model.parameters())

    def step() -> torch.Tensor:
        loss: torch.Tensor = model(*batch)
        loss.backward()
        optimizer.step()
        optimizer.zero_grad()
        return loss.detach()

    sinter = processes.enter_context(bench.sinter())
    sinter.ask(f"start {name}")
    sinter.check(f"{title}, {rows:,} rows", [step() for _ in range(10)], [1e-4] * 10)
    return sinter.timer, bench.timer(step)


def sparse_step(bench: Bench) -> None:
    rows = 200_000 if bench.small else 3_600_000
    for name, (optimizer, _) in OPTIMIZERS.items():
        title = f"{optimizer} step, {LOOK_UPS} look-ups of width {WIDTH}"
        with ExitStack() as processes:
            small, _ = checked_timers(bench, processes, name, title, rows // 100)
            ours, theirs = checked_timers(bench, processes, name, title, rows)
            bench.race(f"{title} in {rows:,} rows", ours, {SPARSE: theirs, SMALL: small}, {SMALL: 0.8})


WORKLOADS = {"sparse_step": sparse_step}
