"""What it costs to have the library at all: a process that adds two tensors and exits, and the library's size."""

import sys
from collections.abc import Sequence
from pathlib import Path

import torch
from harness import Bench
from outside import output_of
from table import MEMORY, Figure, Row
from training import EAGER

PEER = "import torch; x = torch.tensor([1.0, 2.0]); assert (x + x).tolist() == [2, 4]"


def sizes_of(libraries: Sequence[Path]) -> str:
    return ", ".join(f"{path.name.partition('.so')[0]} {Figure([path.stat().st_size], MEMORY)}" for path in libraries)


def loaded_later(bench: Bench) -> list[Path]:
    def mapped(pid: int) -> set[Path]:
        return {Path(word) for word in Path(f"/proc/{pid}/maps").read_text().split() if ".so" in word}

    bench.save_inputs([[torch.ones(512, 512)]], {})
    with bench.sinter() as sinter:
        before = mapped(sinter.process.pid)
        sinter.ask("start matmul")
        sinter.timer(1)
        return sorted(mapped(sinter.process.pid) - before)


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
    others = [path for path in loaded if path != library]
    title = (
        f"stripped libsinter.so (its start loads {sum(path.stat().st_size for path in others) / 2**20:.1f} MiB more)"
    )
    bench.notes[f"libsinter.so loads at its start: {sizes_of(others)}"] = None
    bench.notes[f"and for its first large matmul: {sizes_of(loaded_later(bench)) or 'nothing'}"] = None
    bench.rows.append(Row(title, Figure([stripped.stat().st_size], MEMORY), "the limit", Figure([4e6], MEMORY), 1))


WORKLOADS = {"footprint": footprint}
