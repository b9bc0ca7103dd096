"""Peers that run in processes of their own, from the programs in peers/, so that their thread pools never meet."""

import functools
import math
import os
import subprocess
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

import torch
from harness import Bench, BenchError, Server, Timer

ROOT = Path(__file__).resolve().parent.parent
PEERS = ROOT / "bench/peers"
DEPS = Path(os.environ.get("DEPS", ROOT / "build/deps")).resolve()
RUNTIMES_PYTHON = DEPS / "runtimes/bin/python"


def output_of(command: Sequence[str | Path]) -> str:
    done = subprocess.run(command, capture_output=True, text=True)
    if done.returncode:
        raise BenchError(f"{command[0]} ended with status {done.returncode}: {done.stderr.strip()}")
    return done.stdout


@functools.cache
def installed(group: str) -> bool:
    """Whether a group of scripts/packages.txt is there, after trying to install it."""
    setup = os.environ.get("SETUP", "scripts/setup.sh")
    subprocess.run([setup, group], cwd=ROOT, stdout=sys.stderr, env=dict(os.environ, DEPS=str(DEPS)))
    return (DEPS / group / "packages").is_file()


def compiled(bench: Bench, name: str, *flags: str, prefix: Path = DEPS / "native", serves: bool = True) -> Path:
    """Builds peers/NAME.c against the libraries under `prefix`. One that `serves` gets its main from serve.c."""
    program = bench.folder / name
    search = [f"-I{prefix}/include", f"-L{prefix}/lib", f"-Wl,-rpath,{prefix}/lib", "-Wl,--allow-shlib-undefined"]
    sources = [PEERS / f"{name}.c", *([PEERS / "serve.c"] if serves else [])]
    output_of([os.environ.get("CC", "cc"), "-O2", "-o", program, *sources, *search, *flags])
    return program


@contextmanager
def running(bench: Bench, *command: object) -> Iterator[Server]:
    """A peer, started in the folder of the workload's files; peers/serve.h lists its commands."""
    threads = str(torch.get_num_threads())
    environment = dict(os.environ, OMP_NUM_THREADS=threads, OPENBLAS_NUM_THREADS=threads)
    pipe, words = subprocess.PIPE, list(map(str, command))
    with subprocess.Popen(words, stdin=pipe, stdout=pipe, text=True, env=environment, cwd=bench.folder) as process:
        peer = Server(process, bench.folder)
        bench.notes[peer.description] = None
        yield peer


def write_raw(bench: Bench, name: str, x: torch.Tensor) -> None:
    x.contiguous().numpy().tofile(bench.folder / name)


def result_of(peer: Server) -> torch.Tensor:
    peer.ask("check")
    return torch.frombuffer(bytearray((peer.folder / "result").read_bytes()), dtype=torch.float32)


@contextmanager
def fma_peak(bench: Bench, flops: float) -> Iterator[Timer]:
    """Times that many FLOPs of independent multiply-adds, on all threads."""
    program = compiled(bench, "peak", "-march=native", "-ffp-contract=fast", "-fopenmp")
    # Two threads that were left on one core would halve the peak, and flatter Sinter.
    with running(bench, "env", "OMP_PLACES=cores", "OMP_PROC_BIND=spread", program) as peak:
        loops = flops / float(result_of(peak)[0])
        yield lambda calls: loops * peak.timer(math.ceil(loops * calls))
