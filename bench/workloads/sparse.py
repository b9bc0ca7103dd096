"""Training steps on embeddings: 256 look-ups in a small table and in one a hundred times as large, and a recommender
with eight large tables."""

from collections.abc import Callable, Iterable, Sequence
from contextlib import ExitStack

import torch
from harness import Bench, Timer
from torch import nn
from training import EAGER, Classifier, against_best, compare_training

LOOK_UPS, WIDTH, TABLES = 256, 16, 8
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


class Recommender(nn.Module):
    def __init__(self, rows: int, width: int) -> None:
        super().__init__()
        self.tables = nn.ModuleList(nn.Embedding(rows, width) for _ in range(TABLES))
        joined = TABLES * width
        self.head = nn.Sequential(nn.Linear(joined, joined), nn.ReLU(), nn.Linear(joined, 2))

    def forward(self, ids: torch.Tensor, labels: torch.Tensor) -> torch.Tensor:
        sparse = not torch.compiler.is_compiling()  # compiled graphs have dense tensors only
        bags = [nn.functional.embedding(ids[:, i], table.weight, sparse=sparse) for i, table in enumerate(self.tables)]
        return nn.functional.cross_entropy(self.head(torch.cat([bag.mean(1) for bag in bags], 1)), labels)


def large_tables(bench: Bench) -> None:
    if not (bench.on_gpu or bench.small):
        return
    batch, bag, rows, width = (8, 2, 1000, 8) if bench.small else (8192, 8, 1_000_000, 64)
    batches = [(torch.randint(rows, (batch, TABLES, bag)), torch.randint(2, (batch,)))]
    title, sizes = f"SGD step on {TABLES} tables of {rows:,} x {width}", {"rows": rows, "width": width}
    work = against_best(bench, "recommender", title, Recommender(**sizes), batches, sizes)
    work.optimizer = lambda weights: torch.optim.SGD(weights, 0.5)
    work.memory_bars = {EAGER: 1 / 1.1}  # the mode with sparse gradients, even if the other is faster
    compare_training(bench, work)


WORKLOADS = {"sparse_step": sparse_step, "large_tables": large_tables}
COMPILED = ("large_tables",)
