"""Single ops on square matrices: 8192 x 8192 on a GPU and 2048 x 2048 on the CPU."""

import statistics
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial

import torch
from harness import Bench, Sinter, Timer
from table import Figure, Row
from training import COMPILE, EAGER

COPY = "share of copy bandwidth"


@dataclass(frozen=True)
class Op:
    function: Callable[..., torch.Tensor]
    passes: int  # inputs read plus outputs written, in matrices
    cpu_bar: float = 1
    copy_bar: float | None = None  # on a GPU, the share of copy bandwidth
    tolerance: float = 1e-4
    compiled: bool = False  # torch.compile has something to gain


OPS = {
    "add": Op(lambda a, b, c: a + b, 3),
    "chain": Op(lambda a, b, c: torch.tanh(a * b + c) * torch.exp(-a.abs()) + 1, 4, 4, 0.9, compiled=True),
    "row_softmax": Op(lambda a, b, c: a.softmax(-1), 2, 1, 0.9, compiled=True),
    "column_softmax": Op(lambda a, b, c: a.softmax(0), 2, 3, 0.6, compiled=True),
    "logsumexp": Op(lambda a, b, c: a.logsumexp(-1), 1, 1, 0.9, compiled=True),
    "row_cumsum": Op(lambda a, b, c: a.cumsum(-1), 2, 1, 0.6),
    "column_cumsum": Op(lambda a, b, c: a.cumsum(0), 2, 5, 0.6, compiled=True),
    "column_sum": Op(lambda a, b, c: a.sum(0), 1, 1, 0.9),
    "argmax": Op(lambda a, b, c: a.argmax(-1), 1, 1, 0.9, tolerance=0),
    "layer_norm": Op(lambda a, b, c: torch.nn.functional.layer_norm(a, a.shape[-1:]), 2, 1, 0.9, compiled=True),
    "transpose": Op(lambda a, b, c: a.T.contiguous(), 2, 1, 0.6, tolerance=0),
    "row_sort": Op(lambda a, b, c: a.sort(-1).values, 0, tolerance=0),
}


def compare_op(
    bench: Bench, sinter: Sinter, name: str, op: Op, inputs: Sequence[torch.Tensor], bars: Mapping[str, float]
) -> Row:
    title = f"{name.replace('_', ' ')}, {' x '.join(map(str, inputs[0].shape))}"
    sinter.ask(f"start {name}")
    sinter.check(title, [op.function(*inputs)], [op.tolerance])
    peers = {EAGER: bench.timer(partial(op.function, *inputs))}
    if bench.on_gpu and op.passes:
        peers[COPY] = copy_timer(bench, inputs[0], op.passes)
    if bench.compile and op.compiled:
        peers[COMPILE] = bench.timer(partial(torch.compile(op.function), *inputs))
    return bench.race(title, sinter.timer, peers, bars)[0]


def copy_timer(bench: Bench, x: torch.Tensor, passes: int) -> Timer:
    """The time that PyTorch's copy takes to move as many bytes."""
    copy = bench.timer(partial(torch.empty_like(x).copy_, x))
    return lambda calls: copy(calls) * passes / 2


def ops(bench: Bench) -> None:
    size = 256 if bench.small else 8192 if bench.on_gpu else 2048
    inputs = [torch.randn(size, size, device=bench.device) for _ in range(3)]
    if bench.precompiling:
        for op in OPS.values():
            if op.compiled:
                torch.compile(op.function)(*inputs)
        return
    bench.save_inputs([inputs], {})
    if bench.alone:
        bench.time_alone(list(OPS))
        return
    plain = []
    with bench.sinter() as sinter:
        for name, op in OPS.items():
            bars = {EAGER: op.cpu_bar}
            if bench.on_gpu:
                bars = {COPY: op.copy_bar} if op.copy_bar else {} if op.passes else {EAGER: 1}
            row = compare_op(bench, sinter, name, op, inputs, bars)
            if op.cpu_bar == 1:
                plain.append(row)
    if not bench.on_gpu:
        ours = Figure([statistics.geometric_mean(row.ours.median for row in plain)])
        theirs = Figure([statistics.geometric_mean(row.theirs.median for row in plain)])
        bench.rows.append(Row("geometric mean of the ops with a bar of 1", ours, EAGER, theirs, 1.5))


def compare_alone(bench: Bench, name: str, op: Op, x: torch.Tensor, bar: float) -> None:
    bench.save_inputs([[x]], {})
    if bench.alone:
        bench.time_alone([name])
        return
    with bench.sinter() as sinter:
        compare_op(bench, sinter, name, op, [x], {EAGER: bar})


def matmul(bench: Bench) -> None:
    size, dtype, tolerance, bar = (
        (8192, torch.bfloat16, 2**-7, 0.97) if bench.on_gpu else (1024, torch.float32, 1e-4, 1)
    )
    x = torch.randn(size, size, dtype=dtype, device=bench.device)
    compare_alone(bench, "matmul", Op(lambda a: a @ a, 0, tolerance=tolerance), x, bar)


def top_5(bench: Bench) -> None:
    x = torch.randn(32, 50000, device=bench.device)
    compare_alone(bench, "top_5", Op(lambda a: a.topk(5).values, 0, tolerance=0), x, 1)


def tiny_add(bench: Bench) -> None:
    if not bench.on_gpu:
        compare_alone(bench, "tiny_add", Op(lambda a: a + a, 0, tolerance=0), torch.randn(8), 2)


WORKLOADS = {"ops": ops, "matmul": matmul, "top_5": top_5, "tiny_add": tiny_add}
COMPILED = ("ops",)
