"""What every workload uses: Sinter's process, the check that both sides agree, and timing."""

import math
import os
import subprocess
import sys
import threading
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path

import kernel_costs
import torch
from safetensors.torch import load_file, save_file
from table import Absent, Figure, Row

BEST = "best"  # in bars: whichever of PyTorch's modes is fastest
SAMPLE = 2**18  # about this many elements of a large result are compared
WARM_CALLS = 6  # by then Sinter has tuned the shapes that recur, and packed weights
Timer = Callable[[int], float]  # makes that many calls, waits, and returns the seconds a call


class BenchError(Exception):
    """A workload could not run, or the two sides disagree."""


class Server:
    """A process that describes itself in a line, and then answers each command with a number."""

    def __init__(self, process: "subprocess.Popen[str]", folder: Path) -> None:
        self.process, self.folder = process, folder
        self.description = self.answer()
        self.idle_bytes = resident_bytes(process.pid, "VmRSS")

    def answer(self) -> str:
        assert self.process.stdout
        line = self.process.stdout.readline()
        if not line:
            raise BenchError(f"{self.process.args!r} ended with status {self.process.wait()}")
        return line.strip()

    def ask(self, command: str) -> float:
        assert self.process.stdin
        with suppress(BrokenPipeError):
            print(command, file=self.process.stdin, flush=True)
        return float(self.answer())

    def timer(self, calls: int) -> float:
        return self.ask(f"time {calls}")


class Sinter(Server):
    """The running sinter-bench; server.c lists its commands."""

    def results(self) -> dict[str, torch.Tensor]:
        """Those of the last `check`, by the number of the call."""
        return dict(load_file(self.folder / "results.safetensors"))

    def check(
        self,
        work: str,
        expected: Sequence[torch.Tensor],
        tolerances: Sequence[float],
        floor: float = 0,
        peer: str = "PyTorch",
    ) -> float:
        """Compares a call's result with each expected one, relative to the largest of the element, a typical element
        and `floor`. Returns the seconds that the first call took."""
        first_seconds = self.ask(f"check {len(expected)}")
        results = self.results()
        worst = 0.0
        for call, (whole, tolerance) in enumerate(zip(expected, tolerances, strict=True)):
            theirs = whole.detach().flatten()[:: whole.numel() // SAMPLE | 1].cpu()
            ours = results[str(call)]
            if (ours.shape, ours.dtype) != (theirs.shape, theirs.dtype):
                raise BenchError(f"{work}: {ours.dtype} {ours.shape}, but {peer} has {theirs.dtype} {theirs.shape}")
            ours, theirs = ours.double(), theirs.double()
            errors = (ours - theirs).abs() / theirs.abs().clamp(min=max(floor, float(theirs.abs().mean())))
            at = errors.argmax()
            if not errors[at] <= tolerance:
                values = f"{ours[at]:.8g}, but {peer} has {theirs[at]:.8g}"
                raise BenchError(f"{work}: call {call + 1} gives {values} (tolerance {tolerance:g})")
            worst = max(worst, float(errors[at]))
        print(f"{work}: agrees with {peer} to {worst:.1e} over {len(expected)} call(s)", file=sys.stderr)
        return first_seconds


def resident_bytes(pid: int, key: str) -> int:
    lines = Path(f"/proc/{pid}/status").read_text().splitlines()
    return next((int(line.split()[1]) * 1024 for line in lines if line.startswith(key)), 0)


def status_fields(folder: Path) -> list[str]:
    """The state, the parent and so on of a process or thread in /proc; none if it has ended."""
    try:
        return (folder / "stat").read_text().rpartition(")")[2].split()
    except OSError:
        return []


def wait_for_spinning_threads() -> None:
    """Idle threads spin after their last work, LLVM's OpenMP for 200 ms and OpenBLAS for about 100, and would take a
    core from whichever side is timed next. Waits for those of this process and its children, for at most a second."""
    own, caller = str(os.getpid()), str(threading.get_native_id())
    family = [each for each in Path("/proc").glob("[0-9]*") if own in (each.name, *status_fields(each)[1:2])]
    threads = [thread for each in family for thread in each.glob("task/*") if thread.name != caller]
    for _ in range(100):
        time.sleep(0.01)
        if not any(status_fields(thread)[:1] == ["R"] for thread in threads):
            return


@dataclass
class Bench:
    program: Path
    device: str
    folder: Path
    compile: bool
    rounds: int
    description: str = "on the CPU"
    rows: list[Row | Absent] = field(default_factory=list)
    notes: dict[str, None] = field(default_factory=dict)  # lines above the table, each once
    rows_printed: int = 0
    small: bool = False
    alone: bool = False  # a workload calls time_alone and nothing of PyTorch's
    precompiling: bool = False  # a workload only makes the first call of what it compiles; see precompile.py
    cold_seconds: dict[str, float] = field(default_factory=dict)  # of those calls, by the workload's title
    models: Sequence[str] = ()  # of the zoo
    jobs: int = 1  # models of the zoo that are prepared side by side
    profile: bool = False  # Sinter's kernels are listed by cost
    keeps_files: bool = False
    save_table: Callable[[], object] = lambda: None

    @property
    def on_gpu(self) -> bool:
        return self.device != "cpu"

    def wait(self) -> None:
        if self.on_gpu:
            torch.cuda.synchronize()

    def save_inputs(self, batches: Sequence[Sequence[torch.Tensor]], settings: Mapping[str, int]) -> None:
        tensors = {f"{b}.{i}": x.to("cpu", copy=True) for b, batch in enumerate(batches) for i, x in enumerate(batch)}
        metadata = {key: str(int(value)) for key, value in {**settings, "sample": SAMPLE}.items()}
        save_file(tensors, self.folder / "inputs.safetensors", metadata)

    def save_work(
        self,
        weights: Mapping[str, torch.Tensor],
        batches: Sequence[Sequence[torch.Tensor]],
        settings: Mapping[str, int],
    ) -> None:
        self.save_inputs(batches, settings)
        save_file(dict(weights), self.folder / "weights.safetensors")

    @contextmanager
    def sinter(
        self, kernel_cache: Path | None = None, profile: Path | None = None, launcher: Sequence[str] = ()
    ) -> Iterator[Sinter]:
        """A fresh process that has loaded the saved inputs."""
        environment = dict(os.environ, OMP_NUM_THREADS=str(torch.get_num_threads()))
        if kernel_cache:
            environment["SINTER_CACHE_DIR"] = str(kernel_cache)
        if profile:
            environment["SINTER_PROFILE"] = str(profile)
        command = [*launcher, str(self.program), self.device, str(self.folder)]
        pipe = subprocess.PIPE
        with subprocess.Popen(command, stdin=pipe, stdout=pipe, text=True, env=environment) as process:
            sinter = Sinter(process, self.folder)
            self.description = sinter.description
            sinter.ask("inputs")
            yield sinter

    def timer(self, function: Callable[[], object]) -> Timer:
        def timed(calls: int) -> float:
            self.wait()
            begin = time.perf_counter()
            for _ in range(calls):
                function()
            self.wait()
            return (time.perf_counter() - begin) / calls

        return timed

    def race(self, work: str, ours: Timer, peers: Mapping[str, Timer], bars: Mapping[str, float]) -> list[Row]:
        """Adds a row for each peer. The sides take turns, so that a change in the machine's speed meets them all."""
        seconds_a_round = 0.02 if self.on_gpu else 0.1
        timers = [ours, *peers.values()]
        calls = []
        for timer in timers:
            if not self.on_gpu and min(timer(1), timer(1)) > seconds_a_round:
                calls.append(1)
                continue
            timer(3)
            calls.append(max(3 if self.on_gpu else 1, math.ceil(seconds_a_round / timer(3))))
        samples: list[list[float]] = [[] for _ in timers]
        for _ in range(self.rounds):
            for timer, count, taken in zip(timers, calls, samples, strict=True):
                if not self.on_gpu:
                    wait_for_spinning_threads()
                if count > 1:
                    timer(1)
                taken.append(timer(count))
        figures = dict(zip(peers, map(Figure, samples[1:]), strict=True))
        if BEST in bars and self.compile:
            bars = {**bars, min(figures, key=lambda peer: figures[peer].median): bars[BEST]}
        rows = [Row(work, Figure(samples[0]), peer, figure, bars.get(peer)) for peer, figure in figures.items()]
        self.rows += rows
        self.print_new_rows()
        return rows

    def print_new_rows(self) -> None:
        for row in self.rows[self.rows_printed :]:
            print(" | ".join(row.cells()), file=sys.stderr)
        self.rows_printed = len(self.rows)

    def time_alone(self, names: Sequence[str]) -> None:
        """Prints the time of a call of each, and with `profile` its kernels."""
        with self.sinter() as sinter:
            for name in names:
                sinter.ask(f"start {name}")
                sinter.timer(3)
                calls = max(3, math.ceil(0.02 / sinter.timer(3)))
                print(f"{name}: {Figure([sinter.timer(calls) for _ in range(self.rounds)])} a call", flush=True)
        if self.profile:
            self.list_kernels(names)

    def list_kernels(self, names: Sequence[str], kernel_cache: Path | None = None) -> None:
        """Prints the kernels of a steady call of each, which a process of its own times one by one."""
        trace = self.folder / "profile.json"
        trace.unlink(missing_ok=True)
        with self.sinter(kernel_cache, trace) as sinter:
            for name in names:
                sinter.ask(f"start {name}")
                for _ in range(WARM_CALLS):
                    sinter.timer(1)
                begin = trace.stat().st_size
                sinter.timer(1)
                print(f"{name}: {kernel_costs.summarize(trace.read_bytes()[begin:].decode())}\n", flush=True)
