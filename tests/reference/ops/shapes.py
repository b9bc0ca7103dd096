"""Rows for shape.h."""

from collections.abc import Callable, Sequence
from typing import Any

import torch
from cases import ALL, EVERY, INF, NAN, RANKS, In, Op, Table, of

CUBE, MATRIX, EMPTY, SCALAR = In((2, 3, 4)), In((3, 4)), In((2, 0, 3)), In(())
SPECIALS = (NAN, INF, -INF, -0.0, 1e-40, 3)


def add_move(op: Op, usual: Sequence[Any], *others: Sequence[Any]) -> None:
    """An op that only moves elements: its usual arguments get the derivatives, views, dtypes and special values."""
    op.smooth(*usual)
    op.views(*usual)
    op.dtypes([EVERY[(op.turn + step) % 13] for step in (0, 3, 6, 9)], *usual)
    shape = usual[0].shape
    op(of([SPECIALS[i % 6] for i in range(torch.Size(shape).numel())], shape=shape), *usual[1:])
    for arguments in others:
        op(*arguments)


def pad(x: torch.Tensor, before: Sequence[int], after: Sequence[int], mode: int, value: float) -> torch.Tensor:
    counts = [count for pair in reversed(list(zip(before, after, strict=True))) for count in pair]
    if mode == 0:
        return torch.nn.functional.pad(x, counts, value=value)
    # PyTorch wants one leading axis for these modes.
    leading, last = x.shape[: -len(before)], x.shape[-len(before) :]
    y = torch.nn.functional.pad(x.reshape(-1, *last), counts, ("reflect", "replicate", "circular")[mode - 1])
    return y.reshape(*leading, *y.shape[1:])


def split(x: torch.Tensor, axis: int, count: int, sizes: Sequence[int]) -> Sequence[torch.Tensor]:
    return list(x.split(list(sizes), axis) if sizes else x.tensor_split(count, axis))


def add_views(row: Callable[..., Op]) -> None:
    op = row("reshape", torch.reshape)
    add_move(op, (CUBE, (4, -1)), (SCALAR, (1, 1)), (In((1,)), ()), (EMPTY, (0, 5)), (In(RANKS[8]), (3, 4, 4)))
    op(In((6, 8), view="transposed"), RANKS[8])
    op.fails("SHAPE", CUBE, (5, -1))
    op.fails("any", CUBE, (-1, -1))
    op = row("flatten", torch.flatten)
    add_move(op, (CUBE, 1, -1), (CUBE, 1, 1), (SCALAR, 0, -1), (EMPTY, 0, 1), (In(RANKS[8]), 2, 5))
    op.fails("any", CUBE, 2, 1)
    op = row("squeeze", lambda x, axes: x.squeeze() if axes == ALL else x.squeeze(axes))
    add_move(op, (In((3, 1, 2, 1)), (1, 2)), (In(RANKS[8]), ALL), (SCALAR, ALL), (In((1, 0)), (0,)), (In((1, 2)), ()))
    op = row("unsqueeze", torch.unsqueeze)
    add_move(op, (MATRIX, 1), (MATRIX, -1), (SCALAR, 0), (EMPTY, 3), (In(RANKS[7]), -8))
    op.fails("any", In(RANKS[8]), 0)
    op = row("transpose", torch.transpose)
    add_move(op, (CUBE, 0, -1), (CUBE, 1, 1), (SCALAR, 0, 0), (EMPTY, 0, 1), (In(RANKS[8]), 2, 7))
    for rows, columns in ((15, 17), (33, 31), (65, 9)):
        op(In((rows, columns)), 0, 1, gradient=False)
    op.dtypes(EVERY, In((9, 5)), 0, 1)
    op.fails("any", CUBE, 0, 3)
    op = row("permute", torch.permute)
    add_move(op, (CUBE, (1, -1, 0)), (EMPTY, (2, 0, 1)))
    for shape in RANKS:
        op(In(shape), tuple((axis + 3) % len(shape) for axis in reversed(range(len(shape)))))
    op.fails("any", CUBE, (0, 1, 1))
    add_move(row("move_axis", torch.movedim), (CUBE, 0, -1), (CUBE, 2, 0), (EMPTY, 1, 2), (In(RANKS[8]), 7, 2))
    op = row("flip", lambda x, axes: x.flip(tuple(range(x.dim())) if axes == ALL else axes))
    add_move(op, (CUBE, (0, -1)), (CUBE, ()), (SCALAR, ALL), (EMPTY, (1, 2)), (In(RANKS[8]), ALL), (In((65,)), (0,)))
    op = row("expand", lambda x, shape: x.expand(shape))
    add_move(op, (In((3, 1)), (2, -1, 4)), (SCALAR, (17,)), (In((1, 3)), (0, 3)), (In((2, 1, 1)), RANKS[8]))
    op.fails("SHAPE", MATRIX, (2, 4))
    op = row("diagonal", torch.diagonal)
    add_move(op, (CUBE, 1, 1, 2), (CUBE, -1, 2, 0), (MATRIX, 0, 0, 1), (MATRIX, 9, 0, 1), (EMPTY, 0, 1, 2))
    op(In(RANKS[8]), 0, 2, 7)
    op.fails("any", CUBE, 0, 1, 1)
    op = row("unfold", lambda x, *window: x.unfold(*window))
    add_move(op, (In((2, 7)), 1, 3, 2), (CUBE, 1, 3, 1), (In((33,)), 0, 2, 5), (EMPTY, 2, 2, 1), (MATRIX, 0, 0, 1))
    op(In(RANKS[7]), 1, 2, 1)
    op.fails("any", MATRIX, 0, 4, 1)


def add_copies(row: Callable[..., Op]) -> None:
    op = row("tile", torch.tile)
    add_move(op, (In((2, 3)), (2, 3)), (MATRIX, (2,)), (MATRIX, (2, 1, 2)), (SCALAR, (3,)), (MATRIX, (0, 2)))
    op(In(RANKS[8]), (1, 2, 1, 1, 1, 1, 1, 2))
    op = row("repeat", lambda x, axis, count: x.repeat_interleave(count, axis))
    add_move(op, (MATRIX, 0, 2), (MATRIX, -1, 3), (MATRIX, 1, 0), (EMPTY, 2, 2), (In(RANKS[8]), 2, 2))
    op = row("roll", lambda x, axis, shift: x.roll(shift, axis))
    add_move(op, (MATRIX, 1, 1), (MATRIX, 0, -7), (MATRIX, 1, 4), (EMPTY, 1, 2), (In(RANKS[8]), 2, 1))
    op(In((65,)), 0, 17)
    op = row("pad", pad)
    add_move(op, (MATRIX, (1, 0), (2, 3), 0, 1), (MATRIX, (-1, 2), (1, -3), 0, -INF), (EMPTY, (1, 0), (1, 0), 0, 7))
    op(In(RANKS[8]), (1,), (0,), 0, 0)
    for mode in (1, 2, 3):
        op.smooth(MATRIX, (2, 0), (1, 3), mode, 0)
        op(In((2, 17), view="stepped"), (16,), (5,), mode, 0)
        op(In((5,), "i32"), (-1,), (2,), mode, 0)
    op.fails("any", MATRIX, (4,), (0,), 1, 0)
    for name in ("tril", "triu"):
        op = row(name, getattr(torch, name))
        add_move(op, (CUBE, 0), (MATRIX, 2), (MATRIX, -1), (MATRIX, 99), (EMPTY, 0), (In(RANKS[8]), 0))
        op(In((17, 9)), -3)
        op.fails("SHAPE", In((3,)), 0)


def add_joins(row: Callable[..., Op]) -> None:
    op = row("cat", lambda *arguments: torch.cat(arguments[:-1], arguments[-1]))
    add_move(op, (In((2, 3)), In((2, 1)), In((2, 2)), -1), (MATRIX, 0), (In((0, 4)), MATRIX, 0), (EMPTY, EMPTY, 2))
    op(In((15,)), In((33,)), In((17,)), 0)
    op(In(RANKS[8]), In(RANKS[8]), 4)
    op(In((2,), "i32"), In((3,), "f16"), In((1,), "bool"), 0)
    op.dtypes(EVERY, In((2, 3)), In((1, 3)), 0)
    op.fails("SHAPE", MATRIX, In((2, 3)), 0)
    op = row("stack", lambda *arguments: torch.stack(arguments[:-1], arguments[-1]))
    add_move(op, (In((2, 3)), In((2, 3)), 1), (SCALAR, SCALAR, SCALAR, 0), (MATRIX, -1), (EMPTY, EMPTY, 3))
    op(In(RANKS[7]), In(RANKS[7]), 2)
    op.fails("SHAPE", MATRIX, In((2, 4)), 0)
    op = row("split", split)
    add_move(op, (MATRIX, 1, 3, (1, 0, 3)), (MATRIX, 0, 3, ()), (EMPTY, 1, 2, ()), (In(RANKS[8]), 2, 2, (2, 1)))
    op.fails("any", MATRIX, 1, 2, (1, 2))


def add_rows(table: Table) -> None:
    def row(name: str, function: Callable[..., Any]) -> Op:
        return table.op(name, function, "exact")

    add_views(row)
    add_copies(row)
    add_joins(row)
