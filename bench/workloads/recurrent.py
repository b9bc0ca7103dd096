"""Training an LSTM on batches whose length is new at every step, and one of two layers at a fixed length."""

import random
import statistics

import torch
from harness import Bench, resident_bytes
from table import MEMORY, Figure, Row
from torch import nn
from training import EAGER, Classifier, Training, against_best, check_training, compare_training, make_step

from workloads.shapes import LIMIT, each_batch, peer_pass

BATCH, LONGEST = 32, 400
PAGE = 4096  # the least growth that is shown, since a row divides by it


class LastStep(nn.Module):
    def forward(self, results: tuple[torch.Tensor, object]) -> torch.Tensor:
        return results[0][:, -1]


def compare_lengths(bench: Bench, width: int, steps: int, bar: float | None) -> None:
    sizes = {"features": 8, "width": width, "classes": 10}
    lstm = nn.LSTM(sizes["features"], width, batch_first=True)
    model = Classifier(lstm, LastStep(), nn.Linear(width, sizes["classes"]))
    lengths = [LONGEST, *random.Random(0).sample(range(1, LONGEST), steps)]
    batches = [(torch.randn(BATCH, n, sizes["features"]), torch.randint(sizes["classes"], (BATCH,))) for n in lengths]
    title = f"LSTM of width {width}, batch {BATCH}, a step at a new length up to {LONGEST}"
    work = Training("lstm", title, model, model.layers.state_dict(), batches, (), {}, settings=sizes)
    bench.save_work(work.weights, batches, sizes)
    if bench.alone:
        bench.time_alone([work.name])
        return
    check_training(bench, work)
    ours, theirs = [], []
    for _ in range(min(bench.rounds, 3)):
        theirs.append(statistics.mean(peer_pass(bench, make_step(bench, work, EAGER), batches)[1:]))
        with bench.sinter() as sinter:
            sinter.ask(f"start {work.name}")
            ours.append(statistics.mean(each_batch(sinter, 1)[1:]))
    bench.rows.append(Row(title, Figure(ours), EAGER, Figure(theirs), bar))


def compare_memory(bench: Bench) -> None:
    """The longest batch goes first, so that the growth is not that of the working memory. The first pass fills the
    bounded cache of plans, and so may grow as much as shape_memory's."""
    with bench.sinter() as sinter:
        sinter.ask("start lstm")
        sinter.timer(3)
        for which, limit in (("first", 32), ("second", 1)):
            before = resident_bytes(sinter.process.pid, "VmRSS")
            each_batch(sinter, 1)
            growth = Figure([max(resident_bytes(sinter.process.pid, "VmRSS") - before, PAGE)], MEMORY)
            title = f"That LSTM, growth of resident memory in the {which} pass over all the lengths"
            bench.rows.append(Row(title, growth, LIMIT, Figure([limit * 2**20], MEMORY), 1))


def lstm(bench: Bench) -> None:
    if not bench.on_gpu:
        compare_lengths(bench, 32, LONGEST - 1, 1)
    if not bench.on_gpu and not bench.alone:
        compare_memory(bench)


def wide_lstm(bench: Bench) -> None:
    if not bench.on_gpu:
        compare_lengths(bench, 32 if bench.small else 512, 9, None)


def stacked_lstm(bench: Bench) -> None:
    if not (bench.on_gpu or bench.small):
        return
    batch, length, width = (4, 12, 16) if bench.small else (64, 128, 512)
    sizes = {"features": width, "width": width, "layers": 2, "classes": 10}
    layers = nn.LSTM(width, width, sizes["layers"], batch_first=True)
    model = Classifier(layers, LastStep(), nn.Linear(width, sizes["classes"]))
    batches = [(torch.randn(batch, length, width), torch.randint(sizes["classes"], (batch,)))]
    work = against_best(bench, "lstm", f"Two-layer LSTM step, {batch} x {length}, width {width}", model, batches, sizes)
    work.weights = model.layers.state_dict()
    compare_training(bench, work)


WORKLOADS = {"lstm": lstm, "wide_lstm": wide_lstm, "stacked_lstm": stacked_lstm}
COMPILED = ("stacked_lstm",)
