"""Attention with a window and on packed sequences, and the grouped matmul, in f32."""

from collections.abc import Callable, Sequence

import torch
from harness import Bench
from torch.nn import functional


def compare(
    bench: Bench, name: str, title: str, inputs: Sequence[torch.Tensor], peer: str, run: Callable[[], torch.Tensor]
) -> None:
    bench.save_inputs([inputs], {})
    if bench.alone:
        bench.time_alone([name])
        return
    with bench.sinter() as sinter:
        sinter.ask(f"start {name}")
        sinter.check(title, [run()], [1e-4])
        bench.race(title, sinter.timer, {peer: bench.timer(run)}, {})


def partial_attention(bench: Bench) -> None:
    length = 256 if bench.small else 2048
    q, k, v = torch.randn(3, 1, 8, length, 64, device=bench.device)
    at = torch.arange(length, device=bench.device)
    ids = torch.randint(8, (length,), device=bench.device).sort().values
    behind = at[:, None] - at

    def race(name: str, title: str, seen: torch.Tensor) -> None:
        mask = seen & (behind >= 0)
        title = f"causal attention, 8 heads of {length} x 64, {title}"
        compare(
            bench,
            name,
            title,
            [q, k, v, ids],
            "PyTorch eager, with a mask",
            lambda: functional.scaled_dot_product_attention(q, k, v, mask),
        )

    race("windowed_attention", f"window {length // 8}", behind < length // 8)
    race("packed_attention", "8 packed sequences", ids[:, None] == ids)


def grouped_matmul(bench: Bench) -> None:
    rows, groups, width = (256, 8, 64) if bench.small else (4096, 32, 512)
    x, weights = torch.randn(rows, width, device=bench.device), torch.randn(groups, width, width, device=bench.device)
    sizes = torch.multinomial(torch.rand(groups), rows, True).bincount(minlength=groups).to(bench.device)

    def loop() -> torch.Tensor:
        return torch.cat([part @ weight.T for part, weight in zip(x.split(sizes.tolist()), weights, strict=True)])

    title = f"grouped matmul, {rows} rows in {groups} uneven groups of {width} x {width}"
    compare(bench, "grouped_matmul", title, [x, weights, sizes], "PyTorch eager, a matmul for each", loop)


WORKLOADS = {"partial_attention": partial_attention, "grouped_matmul": grouped_matmul}
