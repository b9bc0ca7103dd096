"""Matrix products in f32 on the CPU, against the faster of oneDNN and OpenBLAS."""

from pathlib import Path

import torch
from harness import Bench
from outside import compiled, installed, result_of, running, write_raw
from table import Absent

BAR = 0.95
SHAPES = {  # batch, m, k, n
    "square": (1, 1024, 1024, 1024),
    "tall and thin": (1, 16384, 256, 32),
    "batched": (64, 128, 64, 128),
    "matrix-vector": (1, 4096, 4096, 1),
}


def compare_product(bench: Bench, title: str, sizes: tuple[int, int, int, int], programs: list[Path]) -> None:
    batch, m, k, n = sizes
    a, b = torch.randn(batch, m, k), torch.randn(batch, k, n)
    bench.save_inputs([[a, b]], {})
    write_raw(bench, "a", a)
    write_raw(bench, "b", b)
    with (
        bench.sinter() as sinter,
        running(bench, programs[0], *sizes) as onednn,
        running(bench, programs[1], *sizes) as openblas,
    ):
        peers = {"oneDNN": onednn, "OpenBLAS": openblas}
        sinter.ask("start product")
        for name, peer in peers.items():
            sinter.check(title, [result_of(peer)], [1e-4], peer=name)
        timers = {name: peer.timer for name, peer in peers.items()}
        rows = bench.race(title, sinter.timer, timers, dict.fromkeys(peers, BAR))
        bench.rows.remove(max(rows, key=lambda row: row.ratio))
        bench.rows_printed = len(bench.rows)


def products(bench: Bench) -> None:
    if bench.on_gpu:
        return
    programs = []
    if installed("native"):
        programs = [compiled(bench, "onednn", "-ldnnl"), compiled(bench, "openblas", "-lopenblas")]
    for name, (batch, m, k, n) in SHAPES.items():
        title = f"matmul, {name}, {f'{batch} of ' if batch > 1 else ''}{m} x {k} x {n}"
        if programs:
            compare_product(bench, title, (batch, m, k, n), programs)
        else:
            bench.rows.append(Absent(title, "oneDNN and OpenBLAS", BAR))


WORKLOADS = {"products": products}
