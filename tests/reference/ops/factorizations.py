"""Rows for the linear algebra of linalg.h. The matrices are well conditioned, and their eigenvalues and singular values
lie apart, also in the other orders of their elements that the test of vmap tries."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import torch
from cases import INF, NAN, In, Op, Shape, Table, of, retyped

DEFAULT = -1  # SN_DEFAULT_CUTOFF
SQUARE = of([1, 4, -1, 0.5, -1, 3, 5, 2, 0.25], shape=(3, 3))
PAIR = of([1, 3, -2, 0.5, 4, -1, 0.75, 2], shape=(2, 2, 2))
TALL = of([1, 4, -2, 0.5, 3, -1, 0.25, 2], shape=(4, 2))
WIDE = replace(TALL, shape=(2, 4))
TALL_PAIR = of([1, 4, -2, 0.5, 3, -1, 0.25, 2, -3, 1, 1.5, 2.5], shape=(2, 3, 2))
WIDE_PAIR = replace(TALL_PAIR, shape=(2, 2, 3))
DEFINITE = of([9, 1, 0.5, 3, 6, 1.5, 1, 2, 4], shape=(3, 3))  # by either triangle
DEFINITE_PAIR = of([5, 1, 2, 3, 6, -1, 1.5, 4], shape=(2, 2, 2))
SINGULAR = of([1, 2, 2, 4], shape=(2, 2))
RANK_ONE = of([1, 2, 2, 4, -1, -2], shape=(3, 2))
RECTANGLES = (SQUARE, TALL, WIDE, TALL_PAIR, WIDE_PAIR)
EMPTY: list[Shape] = [(0, 0), (0, 2, 2), (2, 0, 0)]
EMPTY_RECTANGLES: list[Shape] = [*EMPTY, (2, 0), (0, 2)]


def with_last(value: float) -> In:
    return of([2, 1, 1, value], shape=(2, 2))


def dominant(size: int) -> In:
    values = In((size, size), values="unit").stored(0) / size + torch.diag(torch.linspace(1, 3, size))
    return of(values.flatten().tolist(), shape=(size, size))


def row(table: Table, name: str, function: Callable[..., Any], a: In, *rest: Any, square: bool = False) -> Op:
    """Begins a row with a plain case, that case on views and at the highest rank, and the errors that all share."""
    op = table.op(name, function)
    op.smooth(a, *rest)
    for view in ("transposed", "flipped"):
        op(replace(a, view=view), *rest)
    op(replace(a, shape=(1,) * (8 - len(a.shape)) + a.shape), *rest)
    op.rejects(["i32", "f16", "bf16"], a, *rest)
    op.fails("SHAPE", In((3,)), *rest)
    if square:
        op.fails("SHAPE", In((3, 2)), *rest)
    return op


def symmetric_if(a: torch.Tensor, asked: bool) -> torch.Tensor:
    return a + a.mT if asked else a


def solve_triangular(a: torch.Tensor, b: torch.Tensor, upper: bool, unit: bool) -> torch.Tensor:
    x: torch.Tensor = torch.linalg.solve_triangular(
        a, b[:, None] if b.dim() == 1 else b, upper=upper, unitriangular=unit
    )
    return x[..., 0] if b.dim() == 1 else x


def lstsq(a: torch.Tensor, b: torch.Tensor, cutoff: float) -> torch.Tensor:
    if a.dim() > b.dim() + 1:  # PyTorch adds no batch axes to b
        b = b.expand(a.shape[:-2] + b.shape)
    x: torch.Tensor = torch.linalg.lstsq(a, b, None if cutoff == DEFAULT else cutoff, driver="gelsd").solution
    return x


def pinv(a: torch.Tensor, cutoff: float) -> torch.Tensor:
    p: torch.Tensor = torch.linalg.pinv(a, rtol=None if cutoff == DEFAULT else cutoff)
    return p


def lu(a: torch.Tensor) -> list[torch.Tensor]:
    permutation, lower, upper = torch.linalg.lu(a)
    return [upper, permutation, lower]


def slogdet(a: torch.Tensor) -> list[torch.Tensor]:
    sign, logarithm = torch.linalg.slogdet(a)
    return [logarithm, sign]


# These three take a flag that only says whether the case asks for the further results. case_call.c drops the vectors'
# signs in the same way.


def qr(a: torch.Tensor, complete: bool, with_q: bool) -> list[torch.Tensor]:
    q, r = torch.linalg.qr(a, "complete" if complete else "reduced")
    return [r, q] if with_q else [r]


def svd(a: torch.Tensor, full: bool, vectors: bool) -> list[torch.Tensor]:
    u, s, vh = torch.linalg.svd(a, full)
    return [s, u * u[..., :1, :], vh * vh[..., :1]] if vectors else [torch.linalg.svdvals(a)]


def eigh(a: torch.Tensor, upper: bool, symmetric: bool, vectors: bool) -> list[torch.Tensor]:
    a, triangle = symmetric_if(a, symmetric), "U" if upper else "L"
    values, v = torch.linalg.eigh(a, triangle)
    return [values, v * v[..., :1, :]] if vectors else [torch.linalg.eigvalsh(a, triangle)]


def add_solvers(table: Table) -> None:
    op = row(table, "solve", torch.linalg.solve, SQUARE, In((3, 2)), square=True)
    for b in ((2,), (2, 2), (3, 1, 2, 2)):  # one vector, one for each matrix, and batch axes that broadcast both ways
        op.smooth(PAIR, In(b))
    op(SQUARE, In((2, 3, 4), view="stepped"))
    op(replace(PAIR, shape=(2, 1, 2, 2)), In((3, 2, 1)))
    op(dominant(17), In((17, 3)))
    op(SQUARE, In((3, 0)))
    op(In((0, 0)), In((0, 2)))
    op(In((0, 2, 2)), In((2, 1)))
    op(with_last(NAN), In((2, 1)), gradient=False)
    op.fails("INDEX", SINGULAR, In((2, 1)))
    op.fails("SHAPE", SQUARE, In((2, 3)))
    op.fails("SHAPE", PAIR, In((3, 2, 2)))
    op.fails("DTYPE", SQUARE, In((3, 1), "f64"))

    op = row(table, "solve_triangular", solve_triangular, DEFINITE, In((3, 2)), False, False, square=True)
    for upper, unit in ((False, True), (True, False), (True, True)):
        op.smooth(DEFINITE_PAIR, In((2, 2)), upper, unit)
    op(DEFINITE, In((3,)), True, False)
    op(DEFINITE, In((2, 3, 2)), False, False)
    op(of([NAN, NAN, 2, 0], shape=(2, 2)), In((2, 1)), False, True, gradient=False)
    op(In((0, 0)), In((0, 2)), False, False)
    op.fails("INDEX", with_last(0), In((2, 1)), False, False)

    op = row(table, "inverse", torch.linalg.inv, SQUARE, square=True)
    op.smooth(PAIR)
    op(of([4], shape=(1, 1)))
    for shape in EMPTY:
        op(In(shape))
    op.fails("INDEX", of([1, 0, 0, 1, 1, 2, 2, 4], shape=(2, 2, 2)))

    for name, function in (("det", torch.linalg.det), ("slogdet", slogdet)):
        op = row(table, name, function, SQUARE, square=True)
        op.smooth(PAIR)
        op(dominant(9))
        op(SINGULAR, gradient=False)
        for shape in EMPTY:
            op(In(shape))

    op = row(table, "lstsq", lstsq, TALL, In((4, 2)), DEFAULT)
    op.smooth(WIDE, In((2, 3)), DEFAULT)
    op.smooth(TALL_PAIR, In((2, 3)), DEFAULT)
    op(SQUARE, In((3,)), DEFAULT)
    op(replace(TALL, shape=(1, 4, 2)), In((3, 4, 1)), DEFAULT)
    op(RANK_ONE, In((3, 2)), 1e-3)
    op(TALL, In((4, 1)), 0.95, gradient=False)
    op(In((0, 2)), In((0, 3)), DEFAULT)
    op.fails("INDEX", with_last(INF), In((2, 1)), DEFAULT)
    op.fails("SHAPE", TALL, In((2, 1)), DEFAULT)
    op.fails("ARGUMENT", TALL, In((4, 1)), NAN)

    op = row(table, "pinv", pinv, TALL, DEFAULT)
    for a in (SQUARE, WIDE_PAIR, of([0, 2, 2, 0], shape=(2, 2))):  # the last has equal singular values
        op.smooth(a, DEFAULT)
    op(RANK_ONE, DEFAULT)
    op(*retyped([RANK_ONE], "f64"), DEFAULT)
    op(of([0] * 6, shape=(2, 3)), 0)
    for shape in EMPTY_RECTANGLES:
        op(In(shape), DEFAULT)
    op.fails("INDEX", with_last(NAN), DEFAULT)
    op.fails("ARGUMENT", TALL, -0.5)


def add_rows(table: Table) -> None:
    add_solvers(table)

    op = row(table, "lu", lu, SQUARE)
    for a in RECTANGLES:
        op.smooth(a)
    op(SINGULAR, gradient=False)
    for shape in (*EMPTY, (0, 2)):
        op(In(shape), gradient=False)

    op = row(
        table,
        "cholesky",
        lambda a, upper, symmetric: torch.linalg.cholesky(symmetric_if(a, symmetric), upper=upper),
        DEFINITE,
        False,
        True,
        square=True,
    )
    op.smooth(DEFINITE_PAIR, True, True)
    for upper in (False, True):
        op(DEFINITE, upper, False)
    op(of([4, NAN, 1, 3], shape=(2, 2)), False, False, gradient=False)
    for shape in EMPTY:
        op(In(shape), False, False)
    for value in (0.5, -1, NAN, INF):
        op.fails("INDEX", of([4, 1, 1, value / 2], shape=(2, 2)), False, False)

    op = row(table, "qr", qr, TALL, False, True)
    for a in RECTANGLES:
        op.smooth(a, False, True)
    op.smooth(WIDE, True, False)
    op(TALL_PAIR, True, True, gradient=False)
    for with_q in (False, True):
        op(TALL, True, with_q, gradient=False)
    for shape in EMPTY_RECTANGLES:
        op(In(shape), True, True, gradient=False)

    op = row(table, "svd", svd, TALL, False, True)
    for a in RECTANGLES:
        op.smooth(a, False, True)
    for a in (TALL_PAIR, WIDE_PAIR):  # one further vector, which is unique but for its sign
        op(a, True, True)
        op.smooth(a, True, False)
    op(RANK_ONE, False, False, gradient=False)
    for shape in EMPTY_RECTANGLES:
        op(In(shape), False, True, gradient=False)
    for value in (NAN, INF):
        op.fails("INDEX", with_last(value), False, False)

    op = row(table, "eigh", eigh, SQUARE, False, True, True, square=True)
    op.smooth(PAIR, True, True, True)
    op.smooth(SQUARE, False, True, False)
    for upper in (False, True):
        op(SQUARE, upper, False, True)
    op(of([4, NAN, 1, 3], shape=(2, 2)), False, False, False, gradient=False)
    for shape in EMPTY:
        op(In(shape), False, False, True, gradient=False)
    for value in (NAN, -INF):
        op.fails("INDEX", with_last(value), False, False, False)
