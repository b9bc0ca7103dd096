"""Runs Sinter and its peers on the same weights and inputs, checks that they agree, and prints a table of ratios."""

import argparse
import importlib
import pkgutil
import platform
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path

import table
import torch
import workloads
from harness import Bench, BenchError

ON_REQUEST = ("gpt_threads",)


def find_workloads() -> dict[str, Callable[[Bench], None]]:
    modules = [importlib.import_module(f"workloads.{found.name}") for found in pkgutil.iter_modules(workloads.__path__)]
    return {name: run for module in modules for name, run in module.WORKLOADS.items()}


def parse_arguments(names: list[str]) -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    choices = f"of {', '.join(names)} (default: all but {', '.join(ON_REQUEST)})"
    parser.add_argument("names", nargs="*", metavar="WORKLOAD", help=choices)
    parser.add_argument("--program", type=Path, default=Path("build/bench/sinter-bench"), help="the built sinter-bench")
    parser.add_argument("--device", choices=["auto", "cpu", "cuda"], default="auto")
    parser.add_argument("--compile", action="store_true", help="on CUDA, also time torch.compile, which takes minutes")
    parser.add_argument("--threads", type=int, default=torch.get_num_threads(), help="for both sides")
    parser.add_argument("--rounds", type=int, default=9, help="timings behind each median")
    parser.add_argument("--keep", type=Path, metavar="FOLDER", help="keeps the last workload's files, for a profiler")
    arguments = parser.parse_args()
    if unknown := set(arguments.names) - set(names):
        parser.error(f"no workload {', '.join(sorted(unknown))}; there are {', '.join(names)}")
    if not arguments.program.is_file():
        parser.error(f"{arguments.program} is not there; `make` builds it")
    if min(arguments.threads, arguments.rounds) < 1:
        parser.error("--threads and --rounds must be at least 1")
    if arguments.device == "auto":
        arguments.device = "cuda" if torch.cuda.is_available() else "cpu"
    if arguments.device == "cuda" and not torch.cuda.is_available():
        parser.error(f"PyTorch {torch.__version__} sees no CUDA device")
    return arguments


def processor_name() -> str:
    lines = Path("/proc/cpuinfo").read_text().splitlines()
    return next((line.partition(":")[2].strip() for line in lines if line.startswith("model name")), platform.machine())


def main() -> int:
    known = find_workloads()
    arguments = parse_arguments(list(known))
    torch.set_num_threads(arguments.threads)
    failures = []
    with tempfile.TemporaryDirectory() as temporary:
        folder = arguments.keep or Path(temporary)
        folder.mkdir(parents=True, exist_ok=True)
        bench = Bench(arguments.program.resolve(), arguments.device, folder, arguments.compile, arguments.rounds)
        for name in arguments.names or [name for name in known if name not in ON_REQUEST]:
            torch.manual_seed(0)
            try:
                known[name](bench)
            except BenchError as error:
                failures.append(f"{name} FAILED: {error}")
                print(failures[-1], file=sys.stderr)
    print(f"\nProcessor: {processor_name()}, {arguments.threads} thread(s) on each side")
    print(f"Sinter: {bench.description}\nPyTorch: {torch.__version__}")
    print(*bench.notes, "", sep="\n")
    print(table.render(bench.rows), *failures, sep="\n")
    return 1 if failures else 0


if __name__ == "__main__":
    sys.exit(main())
