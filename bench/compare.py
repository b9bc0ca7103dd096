"""Runs Sinter and its peers on the same weights and inputs, checks that they agree, and prints a table of ratios."""

import argparse
import gc
import importlib
import os
import pkgutil
import platform
import sys
import tempfile
import time
import traceback
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

import precompile
import table
import torch
import workloads
from harness import Bench, BenchError

MODULES = [importlib.import_module(f"workloads.{found.name}") for found in pkgutil.iter_modules(workloads.__path__)]
WORKLOADS: dict[str, Callable[[Bench], None]] = {name: run for each in MODULES for name, run in each.WORKLOADS.items()}
assert len(WORKLOADS) == sum(len(each.WORKLOADS) for each in MODULES), "two workloads have one name"
COMPILED = {name for each in MODULES for name in getattr(each, "COMPILED", ())}
ON_REQUEST = ("gpt_threads", "tokenizer", "zoo", "zoo_inference", "zoo_training", "minilm")


def parse_arguments(names: list[str]) -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    choices = f"of {', '.join(names)} (default: all but {', '.join(ON_REQUEST)})"
    parser.add_argument("names", nargs="*", metavar="WORKLOAD", help=choices)
    parser.add_argument("--program", type=Path, default=Path("build/bench/sinter-bench"), help="the built sinter-bench")
    parser.add_argument("--device", choices=["auto", "cpu", "cuda"], default="auto")
    parser.add_argument("--compile", action=argparse.BooleanOptionalAction, help="torch.compile; default: on CUDA")
    parser.add_argument("--alone", action="store_true", help="times only Sinter, unchecked, and lists its kernels")
    parser.add_argument("--small", action="store_true", help="tiny sizes for the large workloads, to try them anywhere")
    parser.add_argument("--markdown", type=Path, metavar="FILE", help="also gets the table, after each workload")
    parser.add_argument("--precompile", action="store_true", help=argparse.SUPPRESS)
    parser.add_argument("--threads", type=int, default=torch.get_num_threads(), help="for both sides")
    parser.add_argument("--rounds", type=int, default=9, help="timings behind each median")
    parser.add_argument("--keep", type=Path, metavar="FOLDER", help="keeps the last workload's files, for a profiler")
    parser.add_argument("--models", default="zoo", metavar="A,B", help="for the zoo: timm's names, or hf:TYPE")
    parser.add_argument("--jobs", type=int, default=len(os.sched_getaffinity(0)), help="zoo models prepared at once")
    parser.add_argument("--profile", action="store_true", help="lists Sinter's kernels, for the zoo or with --alone")
    arguments = parser.parse_args()
    if unknown := set(arguments.names) - set(names):
        parser.error(f"no workload {', '.join(sorted(unknown))}; there are {', '.join(names)}")
    if not arguments.program.is_file():
        parser.error(f"{arguments.program} is not there; `make` builds it")
    if min(arguments.threads, arguments.rounds, arguments.jobs) < 1:
        parser.error("--threads, --rounds and --jobs must be at least 1")
    if arguments.device == "auto":
        arguments.device = "cuda" if torch.cuda.is_available() else "cpu"
    if arguments.device == "cuda" and not torch.cuda.is_available():
        parser.error(f"PyTorch {torch.__version__} sees no CUDA device")
    if arguments.markdown and not arguments.markdown.parent.is_dir():
        parser.error(f"--markdown: there is no folder {arguments.markdown.parent}")
    if arguments.compile is None or arguments.alone:
        arguments.compile = arguments.device == "cuda" and not arguments.alone
    return arguments


def processor_name() -> str:
    lines = Path("/proc/cpuinfo").read_text().splitlines()
    return next((line.partition(":")[2].strip() for line in lines if line.startswith("model name")), platform.machine())


def run_workload(bench: Bench, name: str) -> list[str]:
    """Returns what failed."""
    begin, failures = time.perf_counter(), []
    torch.manual_seed(0)
    try:
        WORKLOADS[name](bench)
    except BenchError as error:
        failures.append(f"{name} FAILED: {error}")
    except Exception as error:
        traceback.print_exc()
        failures.append(f"{name} FAILED: {traceback.format_exception_only(error)[0].splitlines()[0]}")
    bench.print_new_rows()
    print(*failures, f"{name} took {time.perf_counter() - begin:.0f} s", sep="\n", file=sys.stderr)
    if bench.compile:
        torch.compiler.reset()  # or the next model of the same class would be compiled for dynamic shapes
    gc.collect()
    if bench.on_gpu:
        with suppress(RuntimeError):  # a fault on the device, which the next workload reports
            torch.cuda.empty_cache()
    return failures


def report(bench: Bench, failures: list[str]) -> str:
    lines = [
        f"Processor: {processor_name()}, {torch.get_num_threads()} thread(s) on each side",
        f"Sinter: {bench.description}",
        f"PyTorch: {torch.__version__}" + (f" on {torch.cuda.get_device_name()}" if bench.on_gpu else ""),
        *bench.notes,
    ]
    if bench.small:
        lines.append("Sizes are cut down, so the bars mean nothing")
    if bench.on_gpu and not bench.compile:
        lines.append("Without torch.compile, so the bars against PyTorch's best mode are left out")
    return "\n".join([*(f"- {line}" for line in lines + failures), "", table.render(bench.rows), ""])


def main() -> int:
    arguments = parse_arguments(list(WORKLOADS))
    torch.set_num_threads(arguments.threads)
    names = arguments.names or [name for name in WORKLOADS if name not in ON_REQUEST]
    failures: list[str] = []
    with tempfile.TemporaryDirectory() as temporary:
        folder = (arguments.keep or Path(temporary)).resolve()
        folder.mkdir(parents=True, exist_ok=True)
        bench = Bench(arguments.program.resolve(), arguments.device, folder, arguments.compile, arguments.rounds)
        bench.small, bench.alone, bench.precompiling = arguments.small, arguments.alone, arguments.precompile
        bench.models, bench.jobs, bench.keeps_files = arguments.models.split(","), arguments.jobs, bool(arguments.keep)
        bench.profile = arguments.profile or (bench.alone and bench.on_gpu)
        if arguments.markdown:
            bench.save_table = lambda: arguments.markdown.write_text(report(bench, failures))
        if bench.precompiling:
            WORKLOADS[names[0]](bench)
            precompile.finish(bench)
            return 0
        if bench.compile:
            precompile.run(bench, [name for name in names if name in COMPILED], Path(temporary) / "inductor")
        for name in names:
            failures += run_workload(bench, name)
            bench.save_table()
    print(f"\n{report(bench, failures)}", end="")
    return 1 if failures else 0


if __name__ == "__main__":
    sys.exit(main())
