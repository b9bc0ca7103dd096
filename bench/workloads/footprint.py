"""What it costs to have the library at all: a process that adds two tensors and exits, and the library's size."""

import subprocess
import sys
from collections.abc import Sequence
from pathlib import Path

from harness import Bench, BenchError
from table import MEMORY, Figure, Row
from training import EAGER

PEER = "import torch; x = torch.tensor([1.0, 2.0]); assert (x + x).tolist() == [2, 4]"


def output_of(command: Sequence[str | Path]) -> str:
    done = subprocess.run(command, capture_output=True, text=True)
    if done.returncode:
        raise BenchError(f"{command[0]} ended with status {done.returncode}: {done.stderr.strip()}")
    return done.stdout


def footprint(bench: Bench) -> None:
    if bench.on_gpu:
        return
    program = bench.program.with_name("add-and-exit")
    ours = bench.timer(lambda: output_of([program]))
    theirs = bench.timer(lambda: output_of([sys.executable, "-c", PEER]))
    rounds = [(ours(5), theirs(1)) for _ in range(bench.rounds + 1)][1:]
    our_times, their_times = zip(*rounds, strict=True)
    bench.rows.append(Row("a process that adds and exits", Figure(our_times), EAGER, Figure(their_times), 100))

    loaded = [Path(word) for word in output_of(["ldd", program]).split() if word.startswith("/")]
    library = next(path for path in loaded if path.name.startswith("libsinter"))
    stripped = bench.folder / "stripped.so"
    output_of(["strip", "-o", stripped, library])
    others = sum(path.stat().st_size for path in loaded if path != library) / 2**20
    title = f"stripped libsinter.so (its start loads {others:.1f} MiB more)"
    bench.rows.append(Row(title, Figure([stripped.stat().st_size], MEMORY), "the limit", Figure([4e6], MEMORY), 1))


WORKLOADS = {"footprint": footprint}
