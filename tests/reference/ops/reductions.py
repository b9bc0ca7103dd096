"""Rows for reduce.h."""

from collections.abc import Callable, Sequence
from typing import Any

import torch
from cases import ALL, EVERY, FLOATS, INF, INTEGERS, NAN, NUMBERS, RANKS, SIZES, In, Op, Shape, Table, extremes, of

Function = Callable[..., torch.Tensor]
SPECIALS = of(
    [2, 8, NAN, -1, 1, INF, 3, 0, -INF, 2, INF, 1, -INF, -INF, -INF, -INF, 0, -INF, 0, -INF, 200, 1e3, -300, 1e3],
    shape=(6, 4),
)
# PyTorch's gradient divides by the input, which gives NaN at a NaN or an infinity even where the derivative exists.
DIVIDING = ("cumprod",)
EDGES = of([5, 0, -2, 1, 0, 7, 0, 2, 3, 3, -1, -1, 0, 0, 0, 0], shape=(4, 4))  # zeros and ties


def over_axes(function: Function) -> Function:
    """Moves the axes to the end as one, since PyTorch takes an empty list to mean all, and prod takes only one."""

    def reduce(x: torch.Tensor, axes: Any, *rest: Any) -> torch.Tensor:
        chosen = sorted(range(x.dim()) if axes == ALL else (axis % x.dim() for axis in axes))
        others = [axis for axis in range(x.dim()) if axis not in chosen]
        size = torch.Size(x.shape[axis] for axis in chosen).numel()
        y = function(x.permute([*others, *chosen]).reshape(*(x.shape[axis] for axis in others), size), *rest[:-1])
        return y.reshape([1 if axis in chosen else x.shape[axis] for axis in range(x.dim())]) if rest[-1] else y

    return reduce


# The function along the last axis, its dtypes, the values for long axes, and whether it reduces an empty axis.
REDUCTIONS: dict[str, tuple[Function, Sequence[str], str, bool]] = {
    "sum": (lambda x: x.sum(-1), EVERY, "grid", True),
    "prod": (lambda x: x.prod(-1), EVERY, "near_one", True),
    "max": (lambda x: x.amax(-1), EVERY, "real", False),
    "min": (lambda x: x.amin(-1), EVERY, "real", False),
    "any": (lambda x: x.bool().any(-1), ["bool", "u8", "i64", "f16", "f32"], "grid", True),
    "all": (lambda x: x.bool().all(-1), ["bool", "i8", "u32", "bf16", "f32"], "grid", True),
    "mean": (lambda x: x.mean(-1), FLOATS, "grid", True),
    "logsumexp": (lambda x: x.logsumexp(-1), [*FLOATS, "i32"], "real", True),
    "var": (lambda x, correction: x.var(-1, correction=correction), FLOATS, "grid", True),
    "std": (lambda x, correction: x.std(-1, correction=correction), FLOATS, "grid", True),
    "norm": (lambda x, order: torch.linalg.vector_norm(x, order, -1), FLOATS, "grid", True),
}
SETTINGS: dict[str, Sequence[float]] = {"var": (1, 0, 2.5), "std": (1, 0), "norm": (2, 1, 0, 3, 0.5, -1, INF, -INF)}


def long_shapes(op: Op, every: bool) -> list[tuple[Shape, int]]:
    """Shapes and axes with sizes around the widths of vectors and blocks, along the axis and across it."""
    sizes = SIZES if every else SIZES[op.turn % 4 + 1 : 13 : 4]
    return [((size,), 0) for size in sizes] + [((33, 3), 0), ((3, 33), 0), ((2, 17, 3), 1)]


def add_reduction(op: Op, dtypes: Sequence[str], values: str, takes_empty: bool) -> None:
    settings: list[tuple[float, ...]] = [(setting,) for setting in SETTINGS.get(op.name, ())] or [()]
    for setting in settings:
        op.smooth(In((2, 4)), (1,), *setting, False)
        op(EDGES, (1,), *setting, False)
        # At a zero beside an infinity, the 0.5-norm's gradient is NaN in PyTorch, and here 0 as at any other zero.
        op(SPECIALS, (1,), *setting, False, gradient=setting != (0.5,))
    usual = settings[0]
    op.smooth(In((2, 3, 2)), (0, -1), *usual, True)
    op.dtypes(dtypes, In((3, 5)), (-1,), *usual, False)
    op.rejects(["i32"] if dtypes == FLOATS else [], In((2,)), ALL, *usual, False)
    op.views(In((3, 2, 5)), (0, 2), *usual, False)
    op(In((2, 3)), (), *usual, False)
    op(In((2, 3)), ALL, *usual, True)
    for shape in RANKS if op.name in ("sum", "max") else (RANKS[0], RANKS[4 + op.turn % 5]):
        op(In(shape), tuple(range(len(shape)))[::-2], *usual, len(shape) % 2 == 0)
    for shape, axis in long_shapes(op, every=op.name in ("sum", "max", "prod")):
        op(In(shape, values=values), (axis,), *usual, False, gradient=max(shape) < 70)
    for shape, axis in (((4099,), 0), ((1025, 3), 0), ((3, 1025), 1)):
        op(In(shape, values=values), (axis,), *usual, False, gradient=False)
    op(In((0, 3)), (1,), *usual, False)
    if takes_empty:
        op(In((2, 0)), (1,), *usual, False)
    else:
        op.fails("SHAPE", In((2, 0)), (1,), *usual, False)
    op.fails("any", In((2, 3)), (2,), *usual, False)
    op.fails("any", In((2, 3)), (1, -1), *usual, False)


def add_along_axis(op: Op, dtypes: Sequence[str], values: str, *rest: Any, every_size: bool = False) -> None:
    """The cases of an op that takes a tensor and one axis."""
    op.smooth(In((2, 4)), -1, *rest)
    op.smooth(In((3, 2)), 0, *rest)
    op.dtypes(dtypes, In((2, 5)), 1, *rest)
    op.views(In((3, 5)), op.turn % 2, *rest)
    op(EDGES, 1, *rest)
    op(SPECIALS, 1, *rest, gradient=op.name not in DIVIDING)
    op(In((0, 3)), 1, *rest)
    for shape in (RANKS[0], RANKS[4 + op.turn % 4], RANKS[8]):
        op(In(shape), -1 if len(shape) < 8 else 2, *rest)
    for shape, axis in long_shapes(op, every_size):
        op(In(shape, values=values), axis, *rest, gradient=max(shape) < 70)
    op.fails("any", In((2, 3)), -3, *rest)


def scan(name: str) -> Function:
    def function(x: torch.Tensor, axis: int, reverse: bool, inclusive: bool) -> torch.Tensor:
        y = getattr(torch, name)(x.flip(axis) if reverse else x, axis)
        y = y if isinstance(y, torch.Tensor) else y.values
        if not inclusive and y.numel():
            low, high = (-INF, INF) if y.is_floating_point() else (torch.iinfo(y.dtype).min, torch.iinfo(y.dtype).max)
            first = {"cumsum": 0, "cumprod": 1, "cummax": low, "cummin": high}[name]
            y = torch.cat([torch.full_like(y.narrow(axis, 0, 1), first), y.narrow(axis, 0, y.shape[axis] - 1)], axis)
        return y.flip(axis) if reverse else y

    return function


def add_rows(table: Table) -> None:
    for name, (function, dtypes, values, takes_empty) in REDUCTIONS.items():
        op = table.op(name, over_axes(function))
        add_reduction(op, dtypes, values, takes_empty)
        if name in ("sum", "max", "min"):
            for dtype in INTEGERS:
                op(of(extremes(dtype), dtype), ALL, False)
    for name in ("max", "min"):
        for op in (
            table.op(f"arg{name}", getattr(torch, f"arg{name}")),
            table.op(f"{name}_with_indices", getattr(torch, name)),
        ):
            add_along_axis(op, NUMBERS, "grid", False, every_size=op.name == "argmax")
            op(In((3, 1025), values="grid"), 1, True, gradient=False)
            op.fails("SHAPE", In((2, 0)), 1, False)
    for name in ("softmax", "log_softmax"):
        op = table.op(name, getattr(torch, name))
        add_along_axis(op, FLOATS, "real", every_size=name == "softmax")
        op(In((2, 0)), 1)
        op.rejects(["i64"], In((2,)), 0)
    for name, values in (("cumsum", "grid"), ("cumprod", "near_one"), ("cummax", "grid"), ("cummin", "grid")):
        op = table.op(name, scan(name))
        add_along_axis(op, EVERY, values, False, True, every_size=name == "cumsum")
        op(In((2, 0)), 1, False, True)
        for reverse, inclusive in ((False, False), (True, False), (True, True)):
            op(EDGES, 1, reverse, inclusive)
            op(SPECIALS, 1, reverse, inclusive, gradient=name not in DIVIDING)
            op(In((2, 5), "i16"), 1, reverse, inclusive)
            op(In((67, 2), values=values), 0, reverse, inclusive, gradient=False)
            finite = inclusive or name in ("cumsum", "cumprod")
            op(In((4, 2), "f64"), 0, reverse, inclusive, numeric=finite)
