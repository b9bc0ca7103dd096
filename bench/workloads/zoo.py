"""Models that others wrote, imported: a training step, and inference at batch 1. zoo_peer.py has PyTorch's side."""

import shutil
import statistics
import sys
import tempfile
import traceback
from collections import defaultdict
from collections.abc import Callable, Sequence
from contextlib import ExitStack
from functools import partial
from pathlib import Path

import torch
import zoo_jobs
from harness import SAMPLE, WARM_CALLS, Bench, BenchError, Server, Sinter, Timer
from outside import PEERS, result_of, running
from safetensors.torch import load_file
from table import MEMORY, Figure, Row
from zoo_peer import CHANNELS_LAST, CHECKED_STEPS, COMPILE, COMPILE_GRAPHS, EAGER, Job, model_zoo

RUNTIMES = ("ONNX Runtime", "OpenVINO")
STEP, INFERENCE, PEAK, FIRST = "step", "inference", "step, peak memory", "step, the first, empty kernel cache"
# For the geometric mean, and for each model.
GPU_BARS = {STEP: (1.15, 0.9), INFERENCE: (1.3, 0.9), PEAK: (None, 0.91)}
CPU_BARS = {STEP: (1.5, 1.0), INFERENCE: (1.0, 0.8)}
FIRST_MEDIAN_SECONDS, FIRST_WORST_SECONDS = 5, 10
F32_TOLERANCE, ROUNDED_TOLERANCE = 1e-3, 0.1  # of an output's root mean square; the second is for bf16 and for 8 bits
DROPOUT_TOLERANCE = 5e-2  # of a loss, where the two sides draw different masks


def check_output(work: str, side: str, output: torch.Tensor, expected: torch.Tensor, tolerance: float) -> None:
    if output.numel() != expected.numel():
        raise BenchError(f"{work}: {side} gives {output.numel()} elements for {expected.numel()}")
    wanted = expected.flatten().double()
    error = float((output.flatten() - wanted).norm() / wanted.norm())
    if not error <= tolerance:
        raise BenchError(f"{work}: {side} is off by {error:.1e} (tolerance {tolerance:g})")
    print(f"{work}: {side} agrees to {error:.1e}", file=sys.stderr)


def check_inference(work: str, sinter: Sinter, expected: torch.Tensor, tolerance: float) -> None:
    """Checks the first call, and a steady one."""
    sinter.ask(f"check {WARM_CALLS}")
    sample = expected.flatten()[:: expected.numel() // SAMPLE | 1]
    for call in (0, WARM_CALLS - 1):
        check_output(work, f"Sinter's call {call + 1}", sinter.results()[str(call)], sample, tolerance)


def check_training(bench: Bench, work: str, sinter: Sinter) -> float:
    """Returns the seconds of the first step. Adam follows the signs of tiny gradients, so later losses drift apart."""
    expected = load_file(bench.folder / "expected.safetensors")
    first = 2e-2 if bench.on_gpu else 1e-3
    tolerances = [DROPOUT_TOLERANCE if expected["dropout"] else first] + [5e-2] * (CHECKED_STEPS - 1)
    return sinter.check(work, [expected[str(step)] for step in range(CHECKED_STEPS)], tolerances, floor=1)


def start_runtime(bench: Bench, stack: ExitStack, name: str) -> Server:
    return stack.enter_context(running(bench, sys.executable, PEERS / "onnx_runner.py", name))


def mode_timer(peer: Server, mode: int) -> Timer:
    return lambda calls: peer.ask(f"time {mode} {calls}")


class Zoo:
    """Measures jobs, and keeps each model's row against its fastest peer."""

    def __init__(self, bench: Bench) -> None:
        self.bench, self.root = bench, bench.folder
        self.bars = GPU_BARS if bench.on_gpu else CPU_BARS
        self.best: dict[str, dict[str, Row]] = defaultdict(dict)
        self.failed: list[str] = []

    def job(self, name: str, trains: bool) -> Job:
        bench = self.bench
        small = bench.small or (trains and not bench.on_gpu)
        modes = [EAGER] if trains or bench.on_gpu else []
        modes += [CHANNELS_LAST] * (trains and not bench.on_gpu and not name.startswith("hf:"))
        modes += [COMPILE if trains else COMPILE_GRAPHS] * (bench.compile and bool(modes))
        words = [name.replace(":", "_").replace("/", "_"), STEP if trains else INFERENCE, bench.device]
        folder = self.root / "-".join(words + ["small"] * small)
        onnx = not modes and not bench.alone
        return Job(
            name, trains, small, bench.device, modes * (not bench.alone), onnx, str(folder), str(self.root / "lock")
        )

    def add(self, job: Job, kind: str, ours: Figure, against: str, theirs: Figure) -> None:
        judged = self.bench.compile or not self.bench.on_gpu
        bar = 1 if kind == FIRST else self.bars[kind][1] if judged else None
        self.best[kind][job.name] = Row(f"{job.name} {kind}", ours, against, theirs, bar)
        self.bench.rows.append(self.best[kind][job.name])

    def peers(self, job: Job, work: str, peer: Server | None, stack: ExitStack) -> dict[str, Timer]:
        """Starts them, and checks their outputs against eager PyTorch in f32."""
        folder, timers = self.bench.folder, {}
        outputs: dict[str, torch.Tensor] = {}
        if peer and job.modes:
            peer.ask("start")
            timers = {name: mode_timer(peer, mode) for mode, name in enumerate(job.modes)}
            outputs = {} if job.trains else load_file(folder / "outputs.safetensors")
        for name in RUNTIMES * job.onnx:
            try:
                runtime = start_runtime(self.bench, stack, name)
                timers[name], outputs[name] = runtime.timer, result_of(runtime)
            except BenchError:
                self.bench.notes[f"{name} could not run {job.name}"] = None
        for name, output in outputs.items():
            check_output(work, name, output, load_file(folder / "expected.safetensors")["0"], self.tolerance)
        if not timers:
            raise BenchError("no peer runs it")
        return timers

    @property
    def tolerance(self) -> float:
        return ROUNDED_TOLERANCE if self.bench.on_gpu else F32_TOLERANCE

    def compare(self, job: Job, kind: str, peer: Server | None, sinter: Sinter, stack: ExitStack) -> None:
        bench, work = self.bench, f"{job.name} {kind}"
        timers = self.peers(job, work, peer, stack)
        if job.trains:
            first = Figure([check_training(bench, work, sinter)])
        else:
            check_inference(work, sinter, load_file(bench.folder / "expected.safetensors")["0"], self.tolerance)
        rows = bench.race(work, sinter.timer, timers, {})
        best = min(rows, key=lambda row: row.ratio)
        bench.rows.remove(best)
        self.add(job, kind, best.ours, best.against, best.theirs)
        if job.trains and bench.on_gpu and peer:
            theirs = Figure([peer.ask(f"peak {job.modes.index(best.against)}")], MEMORY)
            self.add(job, PEAK, Figure([sinter.ask("peak")], MEMORY), best.against, theirs)
            self.add(job, FIRST, first, "the limit", Figure([FIRST_WORST_SECONDS]))

    def time_alone(self, work: str, sinter: Sinter) -> None:
        first = Figure([sinter.timer(1)])
        calls = max(3 if self.bench.on_gpu else 1, int(0.02 / min(sinter.timer(1) for _ in range(WARM_CALLS))))
        steady = Figure([sinter.timer(calls) for _ in range(self.bench.rounds)])
        print(f"{work}: {steady} a call, the first {first}, peak {Figure([sinter.ask('peak')], MEMORY)}", flush=True)

    def measure(self, job: Job, process: zoo_jobs.Process | None) -> None:
        bench, kind = self.bench, STEP if job.trains else INFERENCE
        name = "zoo_training" if job.trains else "zoo_inference"
        bench.folder = Path(job.folder)
        try:
            peer = Server(process, bench.folder) if process else None
            with tempfile.TemporaryDirectory() as empty_cache:
                with bench.sinter(Path(empty_cache)) as sinter, ExitStack() as stack:
                    sinter.ask(f"start {name}")
                    if bench.alone:
                        self.time_alone(f"{job.name} {kind}", sinter)
                    else:
                        self.compare(job, kind, peer, sinter, stack)
                if bench.profile:
                    print(job.name, end=" ")
                    bench.list_kernels([name], Path(empty_cache))
        except Exception as error:  # the other models go on
            if not isinstance(error, BenchError):
                traceback.print_exc()
            self.failed.append(f"{job.name} {kind}")
            print(f"{job.name} {kind} FAILED: {error}", file=sys.stderr)
        if not bench.keeps_files:
            shutil.rmtree(bench.folder)
        bench.folder = self.root
        bench.print_new_rows()
        bench.save_table()

    def summarize(self) -> None:
        for kind, by_name in self.best.items():
            rows, work = list(by_name.values()), f"{len(by_name)} model(s), {kind}"
            name, worst = min(by_name.items(), key=lambda pair: pair[1].ratio)
            if kind == FIRST:
                median = Figure([statistics.median(row.ours.median for row in rows)])
                self.bench.rows.append(Row(f"{work}: median", median, "the limit", Figure([FIRST_MEDIAN_SECONDS]), 1))
            else:
                ours, theirs = mean([row.ours for row in rows]), mean([row.theirs for row in rows])
                bar = worst.bar and self.bars[kind][0]
                self.bench.rows.append(Row(f"{work}: geometric mean", ours, "the fastest peer", theirs, bar))
            self.bench.rows.append(
                Row(f"{work}: the worst, {name}", worst.ours, worst.against, worst.theirs, worst.bar)
            )


def mean(figures: Sequence[Figure]) -> Figure:
    return Figure([statistics.geometric_mean(figure.median for figure in figures)], figures[0].units)


def run_zoo(trainings: Sequence[bool], bench: Bench) -> None:
    zoo = Zoo(bench)
    names = dict.fromkeys(model_zoo.expand(bench.models))
    zoo_jobs.run([zoo.job(name, trains) for trains in trainings for name in names], bench.jobs, zoo.measure)
    zoo.summarize()
    if zoo.failed:
        raise BenchError(f"left out of the means: {', '.join(zoo.failed)}")


def minilm(bench: Bench) -> None:
    """One query of a published sentence encoder, from the same ONNX file on both sides."""
    if bench.on_gpu:
        return
    from huggingface_hub import hf_hub_download

    peer = RUNTIMES[0]
    for file, words, tolerance in (("model", "", F32_TOLERANCE), ("model_quantized", ", quantized", ROUNDED_TOLERANCE)):
        for name in ("model", "model.onnx"):
            shutil.copyfile(hf_hub_download("Xenova/all-MiniLM-L6-v2", f"onnx/{file}.onnx"), bench.folder / name)
        for length in (5, 12, 32):
            work, ids = f"all-MiniLM-L6-v2{words}, {length} tokens", torch.randint(1000, 20000, (1, length))
            ids[0, 0], ids[0, -1] = 101, 102  # [CLS] and [SEP]
            bench.save_inputs([[ids, torch.ones_like(ids), torch.zeros_like(ids)]], {})
            if bench.alone:
                print(work, end=" ")
                bench.time_alone(["zoo_inference"])
                continue
            with bench.sinter() as sinter, ExitStack() as stack:
                runtime = start_runtime(bench, stack, peer)
                for name, title in (("zoo_inference", work), ("zoo_compiled", f"{work}, under sn_compile")):
                    sinter.ask(f"start {name}")
                    check_inference(title, sinter, result_of(runtime), tolerance)
                    bench.race(title, sinter.timer, {peer: runtime.timer}, {peer: 1})


WORKLOADS: dict[str, Callable[[Bench], None]] = {
    "zoo": partial(run_zoo, (True, False)),
    "zoo_training": partial(run_zoo, (True,)),
    "zoo_inference": partial(run_zoo, (False,)),
    "minilm": minilm,
}
