"""Compares a training step: loss, backward and the optimizer, which is AdamW unless a workload names another."""

import copy
import ctypes
import gc
import itertools
import os
import tempfile
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

import torch
from harness import BEST, Bench, Sinter, Timer, resident_bytes
from table import MEMORY, Figure, Row
from torch import nn

EAGER, COMPILE, GRAPH, COMPILE_GRAPH = "PyTorch eager", "compile", "CUDA graph", "compile + CUDA graph"
BF16_TOLERANCES = (4e-3,) * 3 + (2e-2,) * 7  # bf16 keeps 8 bits
Step = Callable[[Sequence[torch.Tensor]], torch.Tensor]


class Classifier(nn.Module):
    def __init__(self, *layers: nn.Module) -> None:
        super().__init__()
        self.layers = nn.Sequential(*layers)

    def forward(self, x: torch.Tensor, labels: torch.Tensor) -> torch.Tensor:
        return nn.functional.cross_entropy(self.layers(x).flatten(0, -2), labels.flatten())


@dataclass
class Training:
    name: str  # in the C file
    title: str
    model: torch.nn.Module  # takes a batch and gives the loss
    weights: Mapping[str, torch.Tensor]  # the model's, under Sinter's names
    batches: Sequence[Sequence[torch.Tensor]]
    modes: Sequence[str]  # of PyTorch, besides eager
    bars: Mapping[str, float]
    tolerances: Sequence[float] = (1e-4,) * 3 + (5e-3,) * 7  # of each step's loss; absolute once it is below 1
    settings: Mapping[str, int] = field(default_factory=dict)  # "autocast", "tf32_conv", and the model's sizes
    memory_bars: Mapping[str, float] | None = None  # None leaves out the rows of peak memory
    channels_last: bool = False  # PyTorch's layout, with cudnn.benchmark; Sinter gets the usual one
    first_step_limits: tuple[float, float] | None = None  # seconds, with an empty kernel cache and with a warm one
    other_peers: Mapping[str, Timer] = field(default_factory=dict)  # timed in the same turns, and not checked
    optimizer: Callable[[Iterable[nn.Parameter]], torch.optim.Optimizer] | None = None  # in AdamW's place
    cycles: bool = False  # the timed steps take the batches in turn, and not only the first
    without_dropout: "Training | None" = None  # checked in this one's place, since the sides draw different masks


def make_step(bench: Bench, work: Training, mode: str) -> Step:
    model = copy.deepcopy(work.model).to(bench.device)
    if work.channels_last:
        model.to(memory_format=torch.channels_last)
    if work.optimizer:
        optimizer = work.optimizer(model.parameters())
    else:
        optimizer = torch.optim.AdamW(model.parameters(), 3e-4, fused=True, capturable=mode in (GRAPH, COMPILE_GRAPH))
    forward = torch.compile(model) if mode in (COMPILE, COMPILE_GRAPH) else model
    autocast = bool(work.settings.get("autocast"))

    def step(batch: Sequence[torch.Tensor]) -> torch.Tensor:
        if autocast:
            with torch.autocast(batch[0].device.type, torch.bfloat16):
                loss = forward(*batch)
        else:
            loss = forward(*batch)
        loss.backward()
        optimizer.step()
        optimizer.zero_grad()
        return loss.detach()

    return step


def captured(step: Callable[[], object]) -> Callable[[], object]:
    side = torch.cuda.Stream()
    side.wait_stream(torch.cuda.current_stream())
    with torch.cuda.stream(side):
        for _ in range(3):
            step()
    torch.cuda.synchronize()
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        step()
    return lambda: (graph.replay(), step)  # `step` owns the weights that the graph uses


def watch_memory(bench: Bench) -> Callable[[], int]:
    """Returns a function that gives the most memory that PyTorch has taken since now."""
    gc.collect()
    if bench.on_gpu:
        torch.cuda.reset_peak_memory_stats()
        held = torch.cuda.memory_allocated()
        return lambda: int(torch.cuda.max_memory_allocated() - held)
    ctypes.CDLL(None).malloc_trim(0)
    Path("/proc/self/clear_refs").write_text("5")  # starts VmHWM anew
    idle = resident_bytes(os.getpid(), "VmRSS")
    return lambda: resident_bytes(os.getpid(), "VmHWM") - idle


@dataclass
class Peer:
    timer: Timer
    losses: list[torch.Tensor]
    first_seconds: float
    peak_bytes: int


def start_peer(bench: Bench, work: Training, mode: str) -> Peer:
    peak = watch_memory(bench) if work.memory_bars is not None else int
    batches = [[x.to(bench.device) for x in batch] for batch in work.batches]
    if work.channels_last:
        batches = [[x.to(memory_format=torch.channels_last) if x.dim() == 4 else x for x in batch] for batch in batches]
    step = make_step(bench, work, mode)
    if mode in (GRAPH, COMPILE_GRAPH):
        return Peer(bench.timer(captured(lambda: step(batches[0]))), [], 0, peak())
    losses = []
    first_seconds = bench.timer(lambda: losses.append(step(batches[0])))(1)
    if bench.on_gpu:
        torch.cuda.reset_peak_memory_stats()  # tuning in the first step takes memory that no later one needs
    steps = len(work.tolerances) if mode == EAGER else 3
    losses += [step(batches[i % len(batches)]) for i in range(1, steps)]
    timed = itertools.cycle(batches if work.cycles else batches[:1])
    return Peer(bench.timer(lambda: step(next(timed))), losses, first_seconds, peak())


def peak_bytes(bench: Bench, sinter: Sinter) -> float:
    return sinter.ask("peak") if bench.on_gpu else resident_bytes(sinter.process.pid, "VmHWM") - sinter.idle_bytes


def compare_first_steps(bench: Bench, work: Training, peers: Mapping[str, Peer], limits: Sequence[float]) -> None:
    theirs = {EAGER: peers[EAGER].first_seconds}
    if work.title in bench.cold_seconds:
        theirs[f"{COMPILE}, cold, beside other compiles"] = bench.cold_seconds[work.title]
        theirs[f"{COMPILE}, warm"] = peers[COMPILE].first_seconds
    with tempfile.TemporaryDirectory() as cache:
        for state, limit in zip(("empty", "warm"), limits, strict=True):
            with bench.sinter(Path(cache)) as sinter:
                sinter.ask(f"start {work.name}")
                ours = Figure([sinter.ask("check 1")])
            title = f"{work.title}, the first, {state} kernel cache"
            bench.rows += [Row(title, ours, mode, Figure([seconds])) for mode, seconds in theirs.items()]
            bench.rows.append(Row(title, ours, "the limit", Figure([limit]), 1))


def check_training(bench: Bench, work: Training) -> None:
    """Compares the losses of the saved work, and times nothing."""
    step = make_step(bench, work, EAGER)
    losses = [step([x.to(bench.device) for x in batch]) for batch in work.batches[: len(work.tolerances)]]
    with bench.sinter() as sinter:
        sinter.ask(f"start {work.name}")
        sinter.check(work.title, losses, work.tolerances, floor=1)


def compare_training(bench: Bench, work: Training) -> None:
    torch.backends.cudnn.allow_tf32 = bool(work.settings.get("tf32_conv"))
    torch.backends.cudnn.benchmark = work.channels_last
    if bench.precompiling:
        for mode in {COMPILE, COMPILE_GRAPH}.intersection(work.modes):
            bench.cold_seconds[work.title] = start_peer(bench, work, mode).first_seconds
        return
    if (plain := work.without_dropout) and not bench.alone:
        bench.save_work(plain.weights, plain.batches, plain.settings)
        check_training(bench, plain)
    bench.save_work(work.weights, work.batches, work.settings)
    if bench.alone:
        bench.time_alone([work.name])
        return
    modes = [mode for mode in (EAGER, *work.modes) if bench.compile or mode not in (COMPILE, COMPILE_GRAPH)]
    peers = {mode: start_peer(bench, work, mode) for mode in modes}
    with bench.sinter() as sinter:
        sinter.ask(f"start {work.name}")
        if not work.without_dropout:
            sinter.check(work.title, peers[EAGER].losses, work.tolerances, floor=1)
        rows = bench.race(
            work.title,
            (lambda calls: sinter.ask(f"cycle {calls}")) if work.cycles else sinter.timer,
            {**{mode: peer.timer for mode, peer in peers.items()}, **work.other_peers},
            work.bars,
        )
        if work.memory_bars is not None:
            ours = Figure([peak_bytes(bench, sinter)], MEMORY)
            bars = dict(work.memory_bars)
            if BEST in bars and bench.compile:
                bars[min(rows, key=lambda row: row.theirs.median).against] = bars[BEST]
            for mode, peer in peers.items():
                theirs = Figure([peer.peak_bytes], MEMORY)
                bench.rows.append(Row(f"{work.title}, peak memory", ours, mode, theirs, bars.get(mode)))
    if work.first_step_limits:
        compare_first_steps(bench, work, peers, work.first_step_limits)


def large_training(
    bench: Bench,
    name: str,
    title: str,
    model: Classifier,
    batches: Sequence[Sequence[torch.Tensor]],
    sizes: Mapping[str, int],
) -> Training:
    """A step under autocast, to be faster than eager and within 10% of compiled. On the CPU it is in f32."""
    work = Training(name, title, model, model.layers.state_dict(), batches, (COMPILE,), {EAGER: 1, COMPILE: 0.91})
    work.settings = {**sizes, "autocast": bench.on_gpu}
    if bench.on_gpu:
        work.tolerances = BF16_TOLERANCES
    return work


def against_best(
    bench: Bench,
    name: str,
    title: str,
    model: nn.Module,
    batches: Sequence[Sequence[torch.Tensor]],
    sizes: Mapping[str, int],
) -> Training:
    """A step under autocast, to be as fast as PyTorch's best mode in at most 1.1 times that mode's memory. On the CPU
    it is in f32. The batches should be on the host, so that each side's memory counts its copy of them."""
    work = Training(name, title, model, model.state_dict(), batches, (COMPILE,), {BEST: 1})
    work.settings, work.memory_bars = {**sizes, "autocast": bench.on_gpu}, {BEST: 1 / 1.1}
    if bench.on_gpu:
        work.tolerances = BF16_TOLERANCES
    return work
