"""Rows for complex numbers and fp8. Most take an earlier family's PyTorch function, so this one comes after those."""

from dataclasses import replace
from typing import Any

import torch
from cases import ALL, DTYPES, END, INF, NAN, In, Table, of

FP8 = ("f8_e4m3", "f8_e5m2")


def moves(dtype: str) -> dict[str, tuple[Any, ...]]:
    x, row, index = In((2, 3), dtype), In((3,), dtype), of([2, 0], "i64")
    return {
        "reshape": (x, (3, -1)),
        "flatten": (x, 0, -1),
        "squeeze": (In((2, 1), dtype), ALL),
        "unsqueeze": (x, -1),
        "permute": (x, (-1, 0)),
        "transpose": (x, -1, -2),
        "move_axis": (x, 0, -1),
        "flip": (x, ALL),
        "expand": (row, (2, -1)),
        "diagonal": (x, 1, 0, -1),
        "unfold": (x, -1, 2, 1),
        "tile": (row, (2, 2)),
        "repeat": (x, -1, 2),
        "roll": (x, -1, 1),
        "select": (x, -1, 1),
        "slice": (x, -1, 1, END, 1),
        "slice_axes": (x, (-1, 0, 3, 2), (0, 1, 2, 1)),
        "slice_assign": (x, 0, 1, 2, 1, row),
        "slice_axes_assign": (x, row, (0, 1, 2, 1)),
        "split": (x, -1, 2, (1, 2)),
        "cat": (x, x, -1),
        "stack": (x, x, -1),
        "gather": (x, -1, of([2, 0], "i64", (2, 1))),
        "index_select": (x, -1, index),
        "index": (x, None, index),
        "where": (In((3,), "bool"), x, row),
        "to_device": (x,),
    }


def add_moves(table: Table) -> None:
    """PyTorch moves fp8 with few of these, so there the bytes are moved."""
    for name, arguments in moves("c64").items():
        table.ops[name](*arguments)
    for turn, name in enumerate(moves("c64")):
        op, dtype = table.ops[name], DTYPES[FP8[turn % 2]]

        def on_bytes(*arguments: Any, function: Any = op.function, dtype: torch.dtype = dtype) -> Any:
            result = function(*(x.view(torch.uint8) if getattr(x, "dtype", None) == dtype else x for x in arguments))
            return result.view(dtype) if isinstance(result, torch.Tensor) else [y.view(dtype) for y in result]

        replace(op, function=on_bytes)(*moves(FP8[turn % 2])[name])
    z = In((2, 3), "c64")
    table.ops["slice_add"](z, 0, 1, 2, 1, In((3,), "c64"))
    table.ops["pad"](z, (1,), (2,), 0, 1.5)
    table.ops["cat"](In((2, 3), "f64"), z, 0)
    table.ops["reshape"].fails("SHAPE", z, (3, 2, 2))
    table.ops["reshape"].fails("SHAPE", z, (1, 1, 1, 1, 1, 1, 2, 3))
    table.ops["select"].fails("SHAPE", z, 2, 0)
    table.ops["cat"].fails("DTYPE", In((2,), "u8"), In((2,), FP8[0]), 0)
    table.ops["slice_assign"].fails("DTYPE", In((2, 3)), 0, 1, 2, 1, In((3,), "c64"))


def add_casts(table: Table) -> None:
    cast = table.op("cast", lambda x, dtype: x.to(dtype), "exact")
    # Ties, subnormals, and the last numbers before each format overflows.
    edges = [0.0, -0.0, 1.0625, 1.1875, -1.125, 1.375, 2**-9, 2**-10, 3 * 2**-10, 2**-17, 1.1 * 2**-17, 0.0154, 1e-30]
    edges += [448, 464, 465, -1e4, 57344, 61439, 61440, 1e30, INF, -INF, NAN]
    for name in FP8:
        for source in ("f32", "bf16", "f64"):
            cast(of(edges, source), DTYPES[name], gradient=False)
        cast(of(edges, name), torch.float32)
        cast(In((5,), "i32"), DTYPES[name])
        table.op("bitcast", lambda x, dtype: x.view(dtype), "exact")(In((5,), name), torch.int8)
        table.ops["bitcast"](In((5,), "u8"), DTYPES[name])
    cast(In((5,), FP8[0]), DTYPES[FP8[1]])
    for source, target in (("f32", "c64"), ("i32", "c64"), ("c64", "c128"), ("c128", "c64")):
        cast(In((5,), source), DTYPES[target])
    cast.fails("DTYPE", In((5,), "c64"), torch.float32)
    table.ops["bitcast"].fails("DTYPE", In((5,), "c64"), torch.int64)
    for dtype in ("c64", FP8[0]):
        table.op("full", lambda shape, value, dtype: torch.full(shape, value, dtype=dtype), "exact")(
            (2,), 1.5, DTYPES[dtype]
        )
        table.ops["full_like"](In((2,), dtype), 1.5)
        for name in ("zeros_like", "ones_like", "empty_like"):
            table.ops[name](In((2,), dtype))
    table.ops["eye"].fails("DTYPE", 2, 2, torch.complex64)


def add_functions(table: Table) -> None:
    z, axes = In((3,), "c64"), of([2, 2j, -2j, -2 + 0j, complex(-2, -0.0)], "c64")
    far = of([3e30 - 4e30j, -3e-30 + 4e-30j], "c64")
    for name in ("abs", "angle", "conj", "neg", "square", "reciprocal", "exp", "log", "sqrt", "sin", "cos", "imag"):
        op = table.op(name, getattr(torch, name))
        op.smooth(z)
        if name in ("abs", "angle", "log", "sqrt", "reciprocal"):
            op(axes)
            op(far, check="relative", gradient=False)
        if name in ("abs", "angle", "sqrt"):
            op(of([0, complex(-0.0, 0)], "c64"), gradient=name != "sqrt")
    table.ops["abs"](of([complex(1, -INF), complex(NAN, 1)], "c64"), gradient=False)
    table.ops["abs"](In((2, 0), "c64"))
    table.ops["angle"](of([-2, 0, 3, NAN]), gradient=False)
    table.ops["conj"](In((3,)))
    table.ops["imag"].fails("DTYPE", In((3,)))
    table.op("real", torch.real, "exact").smooth(z)
    table.ops["real"](In((3,)))
    for name in ("isnan", "isinf", "isfinite"):
        table.ops[name](of([1j, complex(1, NAN), complex(INF, 0)], "c64"))
    table.op("view_as_real", torch.view_as_real, "exact").smooth(In((), "c64"))
    table.op("view_as_complex", torch.view_as_complex, "exact").smooth(In((3, 2)))
    table.ops["view_as_complex"].fails("SHAPE", In((2, 3)))
    table.ops["view_as_complex"].fails("DTYPE", In((3, 2), "f16"))
    for name in ("complex", "polar"):
        table.op(name, getattr(torch, name)).smooth(In((2, 1), values="positive"), In((2,)))
        table.ops[name].fails("DTYPE", In((2,)), In((2,), "f16"))


def add_arithmetic(table: Table) -> None:
    a, b = In((2, 1), "c64"), In((2,), "c64")
    for name in ("add", "sub", "mul", "div"):
        op = table.op(name, getattr(torch, name))
        op.smooth(a, b)
        op(In((2,)), b)
        op(a, In((2,), "i32", "positive"))
        op(a, In((), "c128"), gradient=False)
        op.fails("SHAPE", b, In((3,), "c64"))
        op.fails("DTYPE", b, In((2,), FP8[0]))
        table.op(f"{name}_scalar", getattr(torch, name))(b, 1.5)
    table.ops["div"](In((2,), "f64"), b)
    table.ops["div"](of([1e30 + 2e30j, 1 + 1j], "c64"), of([3e30 - 1e30j, INF], "c64"), gradient=False)
    table.ops["scalar_sub"](1.5, b)
    table.ops["scalar_div"](1.5, b)
    for name in ("equal", "not_equal"):
        table.ops[name](of([1 + 2j, 1 + 2j, 1 + 2j], "c64"), of([1 + 2j, 1 - 2j, 2j], "c64"))
        table.ops[f"{name}_scalar"](of([1, 1 + 2j], "c64"), 1)
    for name in ("sum", "mean"):
        table.ops[name](In((2, 3), "c64"), (-1,), False)
        table.ops[name](In((2, 3), "c64"), ALL, True)
    table.ops["cumsum"](In((2, 3), "c64"), -1, False, True)
    table.op("matmul", torch.matmul).smooth(In((2, 2), "c64"), b)
    table.ops["matmul"].fails("DTYPE", In((2, 2)), b)


def add_rows(table: Table) -> None:
    add_moves(table)
    add_casts(table)
    add_functions(table)
    add_arithmetic(table)
