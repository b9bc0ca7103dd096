"""Rows for scatter.h and statistics.h."""

from typing import Any

import torch
from cases import INF, NAN, RANKS, In, Table, extremes, of
from shapes import CUBE, EMPTY, MATRIX, SCALAR

AGGREGATIONS = ("sum", "mean", "prod", "amax", "amin")
SUM, MEAN, PROD, MAX, MIN = range(5)
METHODS = ("linear", "lower", "higher", "nearest", "midpoint")
ODD = [NAN, 1, -INF, -2, -3, INF, 0, 1e-30, -INF]


def ids(*values: int, shape: tuple[int, ...] | None = None) -> In:
    return of(values, "i64", shape)


def subscript(indices: Any) -> tuple[Any, ...]:
    return tuple(slice(None) if at is None else at if at.dtype == torch.bool else at.long() for at in indices)


def index_put(x: torch.Tensor, values: torch.Tensor, *rest: Any) -> torch.Tensor:
    places = torch.arange(x.numel()).reshape(x.shape)[subscript(rest[:-1])]
    return x.flatten().index_put((places.flatten(),), values.expand(places.shape).flatten(), rest[-1]).view(x.shape)


def add_several(table: Table) -> None:
    read = table.op("index", lambda x, *indices: x[subscript(indices)], "exact")
    write = table.op("index_put", index_put)
    pair, column, one = ids(1, -2), of([2, 0, 1], "u8", (3, 1)), ids(1, shape=())
    rows, plane = of([1, 0, 1], "bool"), In((3, 4), "bool")
    for indices in (
        (pair, column),
        (None, column, pair),
        (pair, None, column),
        (one, None, pair),
        (None, plane),
        (pair, rows),
        (None, of([0, 0, 0], "bool")),
        (of([1], "bool", ()), pair),
        (one, one, one),
        (),
    ):
        read(CUBE, *indices)
        write(CUBE, SCALAR, *indices, len(indices) == 2)
    read.smooth(MATRIX, ids(0, 2, 0), ids(1, -1, 1))
    read.dtypes(["bool", "i8", "f16"], In((2, 3, 4), view="transposed"), pair, None, pair)
    read(In((2, 3, 2, 3)), None, pair, None, pair)
    read(EMPTY, pair)
    write.smooth(MATRIX, In((3,)), ids(0, 2, 0), ids(1, -1, 1), True)
    write.smooth(CUBE, In((2, 3)), pair, None, pair, False)
    write(In((2, 3, 2, 2)), In((2, 1)), None, None, pair, False)
    write(MATRIX, In((2, 4)), rows, False)
    write(MATRIX, SCALAR, rows, False)
    read.fails("INDEX", MATRIX, ids(0, 0), ids(1, 4))
    write.fails("INDEX", MATRIX, SCALAR, ids(3), ids(0), False)
    for bad in ((pair, ids(0, 1, 2)), (pair, pair, pair), (None, rows), (In(RANKS[8], "i64", range(2)),)):
        read.fails("SHAPE", MATRIX, *bad)
    read.fails("DTYPE", MATRIX, In((2,)))
    write.fails("SHAPE", MATRIX, In((3,)), pair, pair, False)


def scatter_reduce(x: torch.Tensor, axis: int, index: torch.Tensor, values: torch.Tensor, kind: int, own: bool) -> Any:
    """Halves are rounded once, and a value of x that is left out does not count among the ties."""
    dtype, values = x.dtype, values[tuple(slice(size) for size in index.shape)]
    if dtype in (torch.float16, torch.bfloat16):
        x, values = x.float(), values.float()
    if not own and x.is_floating_point():
        x = x.scatter(axis, index, 0.123)
    return x.scatter_reduce(axis, index, values, AGGREGATIONS[kind], include_self=own).to(dtype)


def index_reduce(x: torch.Tensor, axis: int, index: torch.Tensor, values: torch.Tensor, kind: int, own: bool) -> Any:
    spread = index.long().view(-1, *[1] * (x.dim() - 1 - axis % x.dim())).expand(values.shape)
    return scatter_reduce(x, axis, spread, values, kind, own)


def segment_reduce(x: torch.Tensor, axis: int, segments: torch.Tensor, count: int, kind: int) -> Any:
    shape = list(x.shape)
    shape[axis] = count
    return index_reduce(x.new_full(shape, kind == PROD), axis, segments, x, kind, False)


def segment_softmax(x: torch.Tensor, axis: int, segments: torch.Tensor, count: int) -> torch.Tensor:
    parts = [x.index_select(axis, (segments == i).nonzero()[:, 0]).softmax(axis) for i in range(count)]
    return torch.cat(parts, axis).index_select(axis, segments.argsort(stable=True).argsort())


def add_aggregates(table: Table) -> None:
    scatter, index = table.op("scatter_reduce", scatter_reduce), table.op("index_reduce", index_reduce)
    segment = table.op("segment_reduce", segment_reduce)
    places, groups = ids(0, 2, 0, 0, 0, 2, 1, 2, shape=(4, 2)), ids(3, 0, 3, 1, 1, 3, 0, 4, 5)
    for kind in range(5):
        scatter(In((3, 2), "f64"), 0, places, In((4, 2), "f64"), kind, kind % 2 == 0, numeric=True)
        scatter(In((4, 3), values=range(3)), 1, places, In((5, 2), values=range(3)), kind, kind % 2 == 1)
        index(In((2, 6), "i16"), -1, groups, In((2, 9), "i16"), kind, kind > MEAN)
        segment(In((9, 2), "f16" if kind % 2 else "f32", view="transposed"), 0, groups, 7, kind)
        segment(of(ODD), 0, groups, 6, kind, gradient=False)
        segment(In((0, 2)), 0, ids(), 2, kind)
    for kind in (MAX, MIN):
        segment(of(ODD, "f64"), 0, groups, 6, kind, gradient=False)
        segment(In((2, 300), values="grid"), 1, In((300,), "i32", range(40)), 41, kind)
        for dtype in ("i8", "i32", "i64"):
            segment(of(extremes(dtype), dtype), 0, groups, 6, kind)
        for dtype in ("u8", "u32", "u64"):
            segment(of(extremes(dtype), dtype), 0, ids(0, 1, 0, 1, 1, 0), 2, kind)
    index.smooth(In((3, 2)), 0, ids(2, 0, 2), In((3, 2)), MAX, True)
    segment(of([0, 2, 0, 3, 0, 5, 7], "f64"), 0, ids(0, 0, 1, 1, 1, 0, 2), 3, PROD, numeric=True)
    segment(In((70,), values="near_one"), 0, In((70,), "u8", range(2)), 2, PROD)
    scatter.fails("INDEX", In((2,)), 0, ids(0, 2), In((2,)), MAX, True)
    scatter.fails("ARGUMENT", In((2,)), 0, ids(0, 1), In((2,)), 5, True)
    index.rejects(["bool"], In((2,)), 0, ids(0, 1), In((2,)), MAX, True)
    segment.fails("INDEX", In((2,)), 0, ids(0, -1), 2, MIN)
    segment.fails("SHAPE", In((3,)), 0, ids(0, 1), 2, SUM)
    segment.fails("SHAPE", In((2,)), 0, ids(0, 1), -1, SUM)

    op = table.op("segment_softmax", segment_softmax)
    op.smooth(In((9, 2)), 0, groups, 7)
    op.dtypes(["bf16"], In((2, 9)), -1, groups, 6)
    op(of([1000, -1000, 1001, -INF, 3, 999, -1001, 1e30, -1e30]), 0, groups, 6)
    op(In((0, 2)), 0, ids(), 1)
    op.fails("INDEX", In((2,)), 0, ids(0, 2), 2)

    op = table.op("repeat_interleave", lambda x, axis, counts, _: x.repeat_interleave(counts.long(), axis), "exact")
    op.smooth(MATRIX, 1, ids(0, 3, 0, 1), -1)
    op.dtypes(["bool", "f16"], MATRIX, 0, of([2, 1, 0], "u8"), 3)
    op(CUBE, -1, ids(2, shape=()), 8)
    op(MATRIX, 0, ids(0, 0, 0), -1)
    op(EMPTY, 1, ids(), -1)
    for counts, total in ((ids(2, -1), -1), (ids(2, -1), 1), (ids(2, 1), 4), (ids(2, 9), 2), (ids(2**62, 2**62), -1)):
        op.fails("INDEX", In((2,)), 0, counts, total)
    op.fails("SHAPE", MATRIX, 0, ids(1, 2), -1)


def histogram(x: torch.Tensor, edges: torch.Tensor, weights: torch.Tensor | None) -> torch.Tensor:
    totals = torch.histogram(
        x.detach().double(), edges.detach().double(), weight=None if weights is None else weights.detach().double()
    ).hist
    return totals.to(torch.int64 if weights is None else weights.dtype)


def bincount(x: torch.Tensor, weights: torch.Tensor | None, length: int) -> torch.Tensor:
    counts = x.flatten().bincount(minlength=max(length, 0))
    return counts if weights is None else counts.to(weights.dtype).zero_().index_add(0, x.flatten(), weights.flatten())


def add_counts(table: Table) -> None:
    steps, grid = of([-3, -1, -1, 0.5, 2, 2, 2]), In((3, 11), values="grid")
    op = table.op("searchsorted", lambda rows, x, right: torch.searchsorted(rows, x, right=right), "exact")
    bucketize = table.op("bucketize", lambda x, edges, right: torch.bucketize(x, edges, right=right), "exact")
    for right in (False, True):
        for size in (0, 1, 2, 6, 16):
            op(of(range(size), "i32"), of(range(-1, size + 1), "i64"), right)
        op(of([0, 1, 1, -4, 2, 3], shape=(2, 3)), In((2, 5), values=range(-4, 5)), right)
        op(steps, of(ODD), right)
        bucketize(grid, steps, right)
    op.dtypes(["bf16", "f64"], steps, SCALAR, True)
    op(steps, EMPTY, False)
    bucketize(grid, ids(-1, 0, 2), False)
    op.fails("SHAPE", MATRIX, In((2, 4)), False)
    bucketize.fails("SHAPE", MATRIX, MATRIX, False)

    op = table.op("isin", torch.isin, "exact")
    op.dtypes(["f32", "f16", "u8", "i64"], grid, In((2, 3), values="grid"))
    for x, candidates in ((of(ODD), of([NAN, -0.0, INF])), (grid, EMPTY), (EMPTY, grid), (grid, ids(2, shape=()))):
        op(x, candidates)

    op = table.op("unique", lambda x: x.detach().unique(return_inverse=True, return_counts=True), "exact")
    op.dtypes(["f32", "bool", "i8", "i64", "bf16"], In((3, 11), values=range(2, 9)))
    for x in (SCALAR, EMPTY, of(ODD), In((257,), "i32", view="flipped")):
        op(x)

    op = table.op("bincount", bincount)
    for x, length in ((In((33,), "u8"), -1), (In((2, 5), "i32", range(4)), 6), (ids(), -1), (ids(), 2)):
        op(x, None, length)
    op.smooth(ids(3, 0, 3), In((3,)), -1)
    for x, length in ((ids(0, -1), -1), (ids(-2), -1), (ids(0, 2), 2)):
        op.fails("INDEX", x, None, length)
    op.fails("SHAPE", ids(0, 1), In((3,)), 2)
    op.fails("SHAPE", ids(2**63 - 1), None, -1)

    op, edges = table.op("histogram", histogram), of([-3, -1, 0.5, 1])
    for x in (grid, of(ODD[1:]), EMPTY, In((9,), "i8")):
        op(x, edges, None)
    op.dtypes(["f32", "f64"], grid, edges, In((3, 11)))
    op.fails("INDEX", grid, of([0, 2, 1]), None)
    op.fails("SHAPE", grid, of([0]), None)


def quantile(x: torch.Tensor, q: torch.Tensor, axis: int, method: int, keepdims: bool) -> torch.Tensor:
    wide = x.to(torch.promote_types(x.dtype, torch.float32))
    return wide.quantile(q.to(wide.dtype), axis, keepdims, interpolation=METHODS[method]).to(x.dtype)


def add_order_statistics(table: Table) -> None:
    op = table.op("median", torch.median, "exact")
    op.smooth(CUBE, 1, False)
    op.dtypes(["f32", "u8", "i64", "f16"], In((2, 8), values="grid"), -1, True)
    for x, axis in ((SCALAR, 0), (EMPTY, 2), (of([1, NAN, 0, NAN, 2, 3], shape=(2, 3)), 1), (In(RANKS[8]), 2)):
        op(x, axis, False)
    op.fails("SHAPE", EMPTY, 1, False)
    op = table.op("quantile", quantile)
    for method in range(5):
        op(In((2, 11)), of([0, 0.1, 0.25, 0.35, 0.5, 0.77, 1]), 1, method, method % 2 == 1)
    op.smooth(CUBE, of([0.3, 0.9]), 1, 0, False)
    op.dtypes(["f32", "f16"], MATRIX, of([0.375], shape=()), 0, 0, True)
    op(of([1, NAN, 0, 5, 2, 3], shape=(2, 3)), of([0, 0.75]), 1, 0, False, gradient=False)
    op(SCALAR, of([0.5]), 0, 0, False)
    for q in (-0.1, 1.5, NAN):
        op.fails("INDEX", MATRIX, of([q]), 1, 0, False)
    op.fails("SHAPE", MATRIX, MATRIX, 1, 0, False)
    op.fails("ARGUMENT", MATRIX, of([0.5]), 1, 5, False)
    op.rejects(["i32"], MATRIX, of([0.5], "f16"), 1, 0, False)


def add_rows(table: Table) -> None:
    add_several(table)
    add_aggregates(table)
    add_counts(table)
    add_order_statistics(table)
