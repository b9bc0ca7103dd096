"""Rows for special.h, and for the activations."""

import sys
from collections.abc import Callable
from typing import Any

import torch
from cases import INF, NAN, In, Table, of
from shapes import CUBE, EMPTY, MATRIX, SCALAR
from torch.nn import functional

LIMITS = [NAN, INF, -INF, 0, -0.0, 1, -1, 2, -3, 1e-30, 1e30]


def rounded_once(function: Callable[..., Any]) -> Callable[..., Any]:
    def wide(*arguments: Any) -> Any:
        dtype = arguments[0].dtype
        if dtype not in (torch.float16, torch.bfloat16):
            return function(*arguments)
        return function(*(x.float() if isinstance(x, torch.Tensor) else x for x in arguments)).to(dtype)

    return wide


def digamma(x: torch.Tensor) -> torch.Tensor:
    """PyTorch's own gradient has nine digits in f64, so there its zeta function gives the slope."""
    if x.dtype != torch.float64:
        return x.digamma()
    return x.detach().digamma() + torch.special.zeta(2, x.detach()) * (x - x.detach())


def add_special(table: Table) -> None:
    for name in ("lgamma", "digamma", "erfc", "erfinv"):
        op = table.op(name, rounded_once(digamma if name == "digamma" else getattr(torch, name)))
        values = "unit" if name == "erfinv" else "positive"
        op.smooth(In((3,), values=values))
        op.dtypes(["bf16", "i32"], In((5,), values=values))
        op(of([-0.5, -0.25] if name == "erfinv" else [-0.5, -2.25, -7.5]))
        op(of(LIMITS), gradient=False)
        op(EMPTY)
    for name, values in (("logaddexp", "real"), ("xlogy", "positive")):
        op = table.op(name, rounded_once(getattr(torch, name)))
        op.smooth(In((2, 1)), In((3,), values=values))
        op.dtypes(["f16"], MATRIX, In((), values=values))
        op(of(LIMITS, shape=(11, 1)), of(LIMITS), gradient=False)
        op(of([0, 0, 90, -200]), of([2, 1, 91, 300]))
        op(EMPTY, SCALAR)
        op.fails("SHAPE", MATRIX, In((3,)))
    op(In((3,), "i64"), In((3,), "i8", "positive"))
    op = table.op("logcumsumexp", rounded_once(torch.logcumsumexp))
    op.smooth(In((5, 2)), 0)
    for x, axis in ((In((2, 3, 4), "f16"), 1), (In((2, 70), view="flipped"), -1), (SCALAR, 0), (EMPTY, 1)):
        op(x, axis)
    op(of([-INF, -1000, -999, 0, 1000, -INF, INF, INF, NAN, 1]), 0, gradient=False)
    op = table.op("nan_to_num", torch.nan_to_num, "exact")
    op.dtypes(["f32", "f64"], of(LIMITS), 0.5, 7, -INF)
    op(In((3,), "i32"), 0, 1, 2)
    op = table.op("nan_to_num", lambda x, *_: x.nan_to_num(), "exact")
    op.dtypes(["f16", "bf16", "f32", "f64"], of(LIMITS), 0, sys.float_info.max, -sys.float_info.max)


def add_distances(table: Table) -> None:
    op = table.op("cdist", rounded_once(torch.cdist))
    for order in (0, 0.5, 1, 2, 3, INF):
        op(In((2, 1, 3, 4), values="grid"), In((2, 2, 4), values="grid"), order)
        op(of([1, 2, 3, 5], shape=(2, 2)), of([1, 2], shape=(1, 2)), order)
    for order in (2, 1.5):
        op(In((3, 2), "f64"), In((2, 2), "f64"), order, numeric=True)
    op.dtypes(["bf16"], MATRIX, MATRIX, 2)
    op(In((0, 4)), MATRIX, 2)
    op(In((2, 0)), In((3, 0)), INF, gradient=False)
    op.fails("SHAPE", MATRIX, In((3, 1)), 2)
    op.fails("SHAPE", CUBE, In((3, 3, 4)), 2)
    op.fails("ARGUMENT", MATRIX, MATRIX, -1)


def add_grids(table: Table) -> None:
    op = table.op("meshgrid", lambda *vectors: torch.meshgrid(*vectors, indexing="ij"), "exact")
    op.smooth(In((2,)), In((3,)))
    op(In((2,), "i64"), In((), "i64"), In((3,), "i64"))
    op(In((0,)), In((3,)))
    op.fails("SHAPE", MATRIX, In((3,)))
    diag, embed = table.op("diag", torch.diag, "exact"), table.op("diag_embed", torch.diag_embed, "exact")
    for offset in (-2, 0, 1):
        diag(of([NAN, -INF, 2]), offset)
        diag(MATRIX, offset)
    diag.dtypes(["bool", "i8"], In((3,)), 0)
    diag(In((0,)), 2)
    embed.smooth(In((2, 3)), -1)
    diag.fails("SHAPE", CUBE, 0)
    embed.fails("SHAPE", SCALAR, 0)
    embed.fails("SHAPE", MATRIX, -(2**63))


def add_activations(table: Table) -> None:
    for name, *numbers in (
        ("hard_tanh", -1, 2),
        ("relu6",),
        ("threshold", 1, -5),
        ("selu",),
        ("celu", 0.5),
        ("softsign",),
        ("tanh_shrink",),
        ("hard_shrink", 1),
        ("soft_shrink", 1),
        ("softmin", -1),
    ):
        op = table.op(name, rounded_once(getattr(functional, name.replace("_", ""))))
        op(In((2, 3), "f64"), *numbers, numeric=True)
        op.dtypes(["f32", "f16"], of([-200, -3, -1, 0, 0.5, 1, 2, 6, 200]), *numbers)
        op(of(LIMITS), *numbers, gradient=False)
        op.rejects(["i32"], MATRIX, *numbers)
        if name in ("hard_tanh", "celu", "soft_shrink"):
            op.fails("ARGUMENT", MATRIX, *[NAN] * len(numbers))
    op = table.op("rrelu", lambda x, low, high: functional.rrelu(x, low, high, training=True))
    op(MATRIX, 0.25, 0.25)
    op(In((10000, 2), values=(-1, -2), view="broadcast"), 0.1, 0.4, check="moments", gradient=False)
    op.fails("ARGUMENT", MATRIX, 0.4, 0.1)


def add_common_activations(table: Table) -> None:
    functions: dict[str, Callable[..., Any]] = {
        "gelu_tanh": lambda x: functional.gelu(x, approximate="tanh"),
        "hard_sigmoid": lambda x: functional.relu6(x + 3) / 6,  # PyTorch's own rounds its slope to f32
        "hard_swish": functional.hardswish,
        "log_sigmoid": functional.logsigmoid,
    }
    for name in ("relu", "leaky_relu", "elu", "gelu", "silu", "mish", "softplus", *functions):
        op = table.op(name, rounded_once(functions.get(name) or getattr(functional, name)))
        numbers = {"leaky_relu": [0.2], "elu": [1.5]}.get(name, [])
        op(In((2, 3), "f64"), *numbers, numeric=True)
        op.dtypes(["f32", "f16"], of([-200, -4.5, -2.75, -1, -0.25, 0, 0.5, 1, 2.5, 3.25, 6, 200]), *numbers)
        if name == "relu":
            op(In((5,), "i32"))
        else:
            op.rejects(["i32"], MATRIX, *numbers)
    op = table.op("prelu", rounded_once(functional.prelu))
    op.smooth(In((2, 3, 2)), In((3,)))
    op.dtypes(["f32", "f16"], In((7,)), In((1,)))
    op.fails("SHAPE", In((2, 3)), In((2,)))
    op = table.op("glu", rounded_once(functional.glu))
    op.smooth(In((2, 4, 2)), 1)
    op(In((3, 6), "f16"), -1)
    op.fails("SHAPE", In((2, 3)), 1)


def add_rows(table: Table) -> None:
    add_special(table)
    add_distances(table)
    add_grids(table)
    add_activations(table)
    add_common_activations(table)
