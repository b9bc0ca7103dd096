"""Rows for linalg.h."""

import torch
from cases import FLOATS, INF, NAN, NUMBERS, VIEWS, In, Shape, Table, of

SHAPES: list[tuple[Shape, Shape]] = [
    ((2, 3), (3, 4)),
    ((3,), (3,)),
    ((3,), (2, 3, 2)),
    ((2, 2, 3), (3,)),
    ((2, 1, 2, 3), (2, 3, 2)),
    ((2, 2, 3), (3, 2)),
]
EMPTY: list[tuple[Shape, Shape]] = [((2, 0), (0, 3)), ((0, 3), (3, 2)), ((0, 2, 3), (3, 2)), ((0,), (0,))]
SIZES = [(1, 17, 33), (33, 17, 1), (7, 1, 9), (15, 33, 17), (9, 257, 7), (31, 5, 65)]
EQUATIONS: dict[str, list[Shape]] = {
    "ij,jk->ik": [(2, 3), (3, 2)],
    "bij,bkj->bik": [(2, 2, 3), (2, 2, 3)],
    "ii": [(3, 3)],
    "iij->ji": [(2, 2, 3)],
    "i,j": [(2,), (3,)],
    "ba": [(2, 3)],
    "...i,...i->...": [(2, 1, 3), (2, 3)],
    "ij,jk,kl->li": [(2, 3), (3, 2), (2, 2)],
    "ij,ij->": [(2, 3), (1, 3)],
    ",i->i": [(), (3,)],
    "abc,cd->d": [(2, 2, 3), (3, 2)],
}


def grouped_matmul(x: torch.Tensor, weights: torch.Tensor, sizes: torch.Tensor) -> torch.Tensor:
    return torch.cat([rows @ weight for rows, weight in zip(x.split(sizes.tolist()), weights, strict=True)])


def add_grouped(table: Table) -> None:
    op = table.op("grouped_matmul", grouped_matmul)
    op.smooth(In((5, 2)), In((3, 2, 3)), of([1, 0, 4], "i64"))
    op(In((2, 3)), In((6, 3, 2), view="transposed"), of([0, 1, 0, 0, 1, 0], "u8"))
    op(In((40, 5), values="grid", view="stepped"), In((4, 5, 6), values="grid"), of([17, 1, 22, 0], "i32"))
    op.dtypes(["f16", "bf16"], In((9, 4), values="grid"), In((2, 4, 3), values="grid"), of([7, 2], "i64"))
    op(In((3, 1)), In((1, 1, 1)), of([3], "i64"))
    op(In((0, 2)), In((2, 2, 3)), of([0, 0], "i64"))
    op(In((3, 0)), In((2, 0, 2)), of([1, 2], "i64"))
    op(of([NAN, 1, 2, 3, 4], shape=(5, 1)), of([1, INF, 2], shape=(3, 1, 1)), of([1, 0, 4], "i64"))
    for sizes in ([1, 1], [3, 1], [-1, 4], [2**63 - 1, 2**63 - 1]):
        op.fails("INDEX", In((3, 2)), In((2, 2, 2)), of(sizes, "i64"))
    op.fails("SHAPE", In((3, 2)), In((2, 3, 2)), of([1, 2], "i64"))
    op.fails("SHAPE", In((3, 2)), In((2, 2, 2)), of([3], "i64"))
    op.fails("DTYPE", In((3, 2)), In((2, 2, 2)), of([1, 2]))
    op.rejects(["i32"], In((3, 2)), In((2, 2, 2)), of([1, 2], "i64"))


def integer_matmul(
    a: torch.Tensor, b: torch.Tensor, a_zero: torch.Tensor | None, b_zero: torch.Tensor | None
) -> torch.Tensor:
    return (a.int() - (0 if a_zero is None else a_zero.int())) @ (b.int() - (0 if b_zero is None else b_zero.int()))


def add_integer(table: Table) -> None:
    def codes(shape: Shape, dtype: str, view: str = "") -> In:
        return In(shape, dtype, range(256) if dtype == "u8" else range(-128, 128), view)

    op = table.op("integer_matmul", integer_matmul, "exact")
    for a, b in [*SHAPES, *EMPTY]:
        op(codes(a, "u8"), codes(b, "i8"), codes((), "u8"), None)
    for left, right in (("u8", "u8"), ("u8", "i8"), ("i8", "u8"), ("i8", "i8")):
        op(codes((3, 5), left), codes((5, 4), right), None, None)
        op(codes((2, 3, 5), left), codes((5, 4), right), codes((3, 1), left), codes((4,), right))
    op(codes((2, 3, 5), "u8"), codes((2, 5, 4), "i8"), codes((2, 3, 1), "u8"), codes((2, 1, 4), "i8"))
    for view in VIEWS:
        op(codes((3, 5), "u8", view), codes((5, 4), "i8", view), None, codes((1, 4), "i8", view))
    op.fails("SHAPE", codes((2, 3), "u8"), codes((4, 5), "u8"), None, None)
    op.fails("SHAPE", codes((2, 3), "u8"), codes((3, 5), "u8"), codes((3,), "u8"), None)
    op.fails("DTYPE", codes((2, 3), "u8"), codes((3, 5), "i8"), None, codes((), "u8"))
    op.rejects(["f32", "i32"], In((2, 2)), In((2, 2)), None, None)


def add_rows(table: Table) -> None:
    add_grouped(table)
    op = table.op("matmul", torch.matmul)
    for a, b in SHAPES:
        op.smooth(In(a), In(b))
    for a, b in [*EMPTY, ((2, 1, 2, 1, 1, 2, 2, 3), (2, 1, 1, 2, 1, 3, 2))]:
        op(In(a), In(b))
    for rows, inner, columns in SIZES:
        op(In((rows, inner), values="grid"), In((inner, columns), values="grid"), gradient=inner < 100)
    op.dtypes(NUMBERS, In((3, 5), values="grid"), In((5, 4), values="grid"))
    op.dtypes(FLOATS, In((2, 8, 16), values="grid", view="transposed"), In((16, 8), values="grid"))
    op.views(In((2, 3, 5)), In((2, 5, 4)))
    op(In((3, 5)), In((5, 4), view="transposed"))
    op(of([NAN, 1, INF, 0, 2, 3], shape=(3, 2)), of([0, 1, 1, -INF], shape=(2, 2)), gradient=False)
    op.fails("SHAPE", In((2, 3)), In((4, 5)))
    op.fails("SHAPE", In(()), In((3,)))
    op.fails("DTYPE", In((2, 3)), In((3, 2), "f64"))
    op.rejects(["bool"], In((2, 2)), In((2, 2)))

    op = table.op("einsum", torch.einsum)
    for equation, shapes in EQUATIONS.items():
        op.smooth(equation, *map(In, shapes))
    op.dtypes([*FLOATS, "i64"], "ij,kj->ik", In((3, 5), values="grid"), In((4, 5), values="grid"))
    op.views("bij,bjk->kbi", In((2, 3, 5)), In((2, 5, 4)))
    op("ij,jk->ik", In((2, 0)), In((0, 3)))
    op.fails("SHAPE", "ij,jk->ik", In((2, 3)), In((4, 5)))
    op.fails("ARGUMENT", "ij->ik", In((2, 3)))
