"""Rows for index.h."""

from collections.abc import Callable, Sequence
from typing import Any

import torch
from cases import END, EVERY, INTEGERS, NUMBERS, RANKS, In, Op, Table, of
from reductions import add_along_axis
from shapes import CUBE, EMPTY, MATRIX, SCALAR, add_move

Row = Callable[..., Op]


def sliced(x: torch.Tensor, *ranges: Sequence[int]) -> torch.Tensor:
    """PyTorch has no negative steps, so Python's own slices choose the positions."""
    for axis, *bounds in ranges:
        x = x.index_select(axis, torch.tensor(range(x.shape[axis])[slice(*bounds)], dtype=torch.int64))
    return x


def written(x: torch.Tensor, choose: Callable[[torch.Tensor], torch.Tensor], values: torch.Tensor, add: bool) -> Any:
    """x with `values` at the positions that `choose` takes from a tensor of its shape."""
    positions = choose(torch.arange(x.numel()).reshape(x.shape))
    flat = x.flatten().index_put((positions.flatten(),), values.expand(positions.shape).flatten(), accumulate=add)
    return flat.reshape(x.shape)


def add_slices(row: Row) -> None:
    ranges = [(1, 1, END, 1), (1, END, -END, -1), (1, -2, 0, -2), (0, -99, 99, 2), (1, 3, 1, 1), (-1, 0, -1, 7)]
    op = row("slice", lambda x, *bounds: sliced(x, bounds))
    add_move(op, (CUBE, 2, 1, 4, 2), (EMPTY, 1, 0, END, 1), (In(RANKS[8]), 2, 1, 3, 1), (In((129,)), 0, 1, 66, 1))
    for bounds in ranges:
        op(MATRIX, *bounds)
    op.fails("ARGUMENT", MATRIX, 0, 0, 2, 0)
    op = row("select", torch.select)
    add_move(op, (CUBE, 1, 2), (CUBE, -1, -4), (In((3,)), 0, 1), (EMPTY, 0, 1), (In(RANKS[8]), 2, 1))
    op.fails("any", MATRIX, 0, 3)
    for name, add in (("slice_assign", False), ("slice_add", True)):
        op = row(name, lambda x, *rest, add=add: written(x, lambda at: sliced(at, rest[:4]), rest[4], add))
        add_move(op, (MATRIX, 1, 1, 4, 2, In((3, 2))), (EMPTY, 2, 0, 2, 1, SCALAR))
        op(In(RANKS[8]), 2, 1, 3, 1, In((2,)))
        op(In((129,)), 0, 31, 96, 1, In((65,)))
        op.smooth(MATRIX, 0, END, -END, -2, In((4,)))
        for bounds in ranges:
            op(MATRIX, *bounds, SCALAR)
        op.fails("SHAPE", MATRIX, 1, 0, 2, 1, In((3,)))
    box = ((2, 3, 0, -2), (1, 1, END, 1))
    add_move(row("slice_axes", sliced), (CUBE, *box), (CUBE,), (EMPTY, *box), (In(RANKS[8]), *box))
    op = row("slice_axes_assign", lambda x, values, *ranges: written(x, lambda at: sliced(at, *ranges), values, False))
    add_move(op, (CUBE, In((2, 2)), *box), (CUBE, In((4,))), (EMPTY, SCALAR, *box), (In(RANKS[8]), SCALAR, *box))


def wrapped(x: torch.Tensor, axis: int, index: torch.Tensor) -> torch.Tensor:
    return index.long() % max(x.shape[axis] if x.dim() else 1, 1)


def gather(x: torch.Tensor, axis: int, index: torch.Tensor) -> torch.Tensor:
    return x.gather(axis, wrapped(x, axis, index))


def index_select(x: torch.Tensor, axis: int, index: torch.Tensor) -> torch.Tensor:
    return x.index_select(axis, wrapped(x, axis, index).flatten()).unflatten(axis, index.shape or (1,))


def scatter(add: bool) -> Callable[..., Any]:
    def function(x: torch.Tensor, axis: int, index: torch.Tensor, values: torch.Tensor) -> Any:
        used = values[tuple(slice(size) for size in index.shape)] if values.dim() else values
        return written(x, lambda at: gather(at, axis, index), used, add)

    return function


def add_gathers(row: Row) -> None:
    def index(*shape: int, size: int, dtype: str = "i64") -> In:
        return In(shape, dtype, range(-size if dtype[0] == "i" else 0, size))

    op = row("gather", gather)
    add_move(op, (MATRIX, 1, index(3, 5, size=4)), (CUBE, 0, index(3, 2, 2, size=2)), (MATRIX, 0, index(0, 4, size=3)))
    op(In(RANKS[8]), 2, index(*RANKS[8], size=3))
    op(In((33,), values="grid"), 0, index(257, size=33))
    op.dtypes(EVERY, In((5,)), 0, index(7, size=5))
    for dtype in INTEGERS:
        op(In((5,)), 0, index(7, size=5, dtype=dtype))
    op.fails("DTYPE", MATRIX, 0, MATRIX)
    op.fails("SHAPE", MATRIX, 0, index(3, size=3))
    select = row("index_select", index_select)
    add_move(select, (MATRIX, 1, index(5, size=4)), (CUBE, 1, index(2, 2, size=3)), (MATRIX, 0, index(size=3)))
    select(MATRIX, 0, index(0, size=3))
    select(In(RANKS[8]), 2, index(2, size=3, dtype="u8"))
    select(In((5, 33)), 0, index(7, size=5, dtype="i32"))
    for bad in (5, -6, 2**40):
        op.fails("INDEX", In((5,)), 0, of([0, bad], "i64"))
        select.fails("INDEX", In((5, 2)), 0, of([0, bad], "i64"))

    # Which of two values an overwrite keeps is open, so those rows repeat no index.
    distinct = of([3, -4, 1, 2, 0, -1], "i64", (3, 2))
    for name, add in (("scatter", False), ("scatter_add", True)):
        op = row(name, scatter(add), "close" if add else "exact")
        op.smooth(MATRIX, 1, distinct, In((3, 2)))
        op.dtypes(NUMBERS if add else EVERY, MATRIX, 1, distinct, In((3, 2)))
        op(In((3, 4), view="transposed"), 1, distinct, In((3, 2), view="stepped"))
        op(In((3, 4), view="broadcast"), 1, distinct, In((4, 3), view="flipped"))
        op(MATRIX, 1, distinct, SCALAR)
        op(MATRIX, 0, index(0, 4, size=3), In((0, 4)))
        op(In(RANKS[8]), 2, index(2, 1, 1, 2, 1, 2, 1, 2, size=3, dtype="u8"), In(RANKS[8]))
        op.fails("INDEX", In((5,)), 0, of([0, 5], "i64"), In((2,)))
    op.smooth(MATRIX, 0, index(5, 4, size=3), In((5, 4)))
    op.views(MATRIX, 0, index(5, 4, size=3), In((5, 4)))
    op(In((17,), values="grid"), 0, index(1025, size=17), In((1025,), values="grid"), gradient=False)
    for name, add in (("index_assign", False), ("index_add", True)):
        op = row(
            name, lambda x, axis, at, values, add=add: written(x, lambda p: index_select(p, axis, at), values, add)
        )
        op.smooth(MATRIX, 1, of([3, -4], "i32"), In((3, 2)))
        op.dtypes(NUMBERS if add else EVERY, MATRIX, 0, of([2, 0], "u8"), In((4,)))
        op(In((4, 3), view="transposed"), 0, of([3, 0, 1, 2], "i64", (2, 2)), In((2, 2, 3), view="stepped"))
        op(MATRIX, 0, index(0, size=3), SCALAR)
        op(In(RANKS[8]), 2, of([1], "i64", ()), SCALAR)
        op.fails("INDEX", In((5, 2)), 0, of([0, -6], "i64"), SCALAR)
    op.smooth(In((3, 2)), 0, index(5, size=3), In((5, 2)))
    op(In((5, 33), values="grid"), 0, index(9, size=5), In((9, 33), values="grid"))


def add_searches(row: Row) -> None:
    op = row("masked_select", torch.masked_select)
    add_move(op, (MATRIX, In((3, 4), "bool")), (In((3, 1)), In((4,), "bool")), (SCALAR, In((), "bool")))
    op(EMPTY, In((3,), "bool"))
    op(MATRIX, of([0], "bool"))
    op(In(RANKS[8]), In(RANKS[8], "bool"))
    op(In((257,)), In((257,), "bool"))
    op = row("nonzero", torch.nonzero)
    add_move(op, (In((3, 4), values=range(-1, 2)),), (EMPTY,), (SCALAR,), (of([0, -0.0]),), (In((257,), "bool"),))
    op(In(RANKS[8], "bool"))


def sort(x: torch.Tensor, axis: int, descending: bool) -> Any:
    return x.sort(dim=axis, descending=descending, stable=True)


def topk(x: torch.Tensor, axis: int, k: int, largest: bool) -> Sequence[torch.Tensor]:
    return [y.narrow(axis, 0, k) if y.dim() else y for y in sort(x, axis, largest)]


def add_sorts(row: Row) -> None:
    add_along_axis(row("sort", lambda *a: sort(*a).values), EVERY, "grid", False, every_size=True)
    add_along_axis(row("argsort", lambda *a: sort(*a).indices), EVERY, "grid", True)
    op = row("sort_with_indices", sort)
    add_along_axis(op, ["i8", "u64", "bf16"], "grid", True)
    op(In((2, 0)), 1, False)
    op(In((1025,), "i8"), 0, True)
    op = row("topk", topk)
    add_along_axis(op, NUMBERS, "real", 1, True)
    for k in (0, 3, 5):
        op.smooth(In((2, 5)), 1, k, k == 3)
    op(In((2, 1025)), 1, 40, True, gradient=False)
    # Long enough to be cut into blocks, with some elements left over.
    op(In((2, 1025)), 1, 5, True, gradient=False)
    op(In((1025,), "i8"), 0, 3, False)
    op.fails("any", MATRIX, 1, 5, True)
    # Many orders are right, so the test gives the element that lands at `kth`, or NaN if the two sides are wrong.
    op = row("argpartition", lambda x, axis, kth: sort(x.detach(), axis, False).values.narrow(axis, kth, 1).double())
    for x, axis, kth in ((MATRIX, 1, 2), (In((65, 2), values="grid"), 0, 17), (In(RANKS[8], "i16"), 2, 0)):
        op(x, axis, kth)
    op.views(CUBE, -1, 3)
    op(EMPTY, 2, 1)
    op.fails("any", MATRIX, 1, 4)


def add_rows(table: Table) -> None:
    def row(name: str, function: Callable[..., Any], check: str = "exact") -> Op:
        return table.op(name, function, "close" if name == "index_add" else check)

    add_slices(row)
    add_gathers(row)
    add_searches(row)
    add_sorts(row)
