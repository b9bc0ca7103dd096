"""Fills an empty torch.compile cache for all workloads at once, each in a process of its own, before any is timed."""

import json
import os
import subprocess
import sys
import time
from collections.abc import Sequence
from pathlib import Path

import torch
from harness import Bench


def run(bench: Bench, names: Sequence[str], cache: Path) -> None:
    """A workload that fails here is compiled again when its turn comes, and its failure is reported then."""
    begin = time.perf_counter()
    os.environ["TORCHINDUCTOR_CACHE_DIR"] = str(cache)
    os.environ["TRITON_CACHE_DIR"] = str(cache / "triton")
    threads = torch.get_num_threads()
    command = [sys.executable, str(Path(__file__).with_name("compare.py")), "--precompile", "--compile"]
    command += ["--program", str(bench.program), "--device", bench.device, "--threads", str(threads)]
    command += ["--small"] * bench.small
    processes = {name: subprocess.Popen([*command, name], stdout=subprocess.PIPE, text=True) for name in names}
    for name, process in processes.items():
        output = process.communicate()[0]
        if process.returncode:
            print(f"{name}: compiling ahead ended with status {process.returncode}", file=sys.stderr)
        else:
            bench.cold_seconds.update(json.loads(output.splitlines()[-1]))
    print(f"compiling ahead took {time.perf_counter() - begin:.0f} s", file=sys.stderr)


def finish(bench: Bench) -> None:
    """Ends one of those processes' work."""
    print(json.dumps(bench.cold_seconds))
