"""Rows for elementwise.h."""

import itertools
import operator
from collections.abc import Callable, Sequence
from typing import Any

import torch
from cases import EVERY, FLOATS, INF, INTEGERS, NAN, NUMBERS, RANKS, SIZES, In, Op, Table, extremes, of

Function = Callable[..., torch.Tensor]
BITS = ["bool", *INTEGERS]
PROMOTING = [dtype for dtype in EVERY if dtype not in ("u16", "u32", "u64")]
EDGES = [0, 1, -1, 0.5, -0.5, 2, -2.5]  # kinks, poles and the ends of domains
SPECIALS = [NAN, INF, -INF, 0, -0.0, 1, -1, 0.5, -3, 4]
FAR = [1e-30, -1e-6, 1e-3, 0.49999997, -6.5, 7.5, 20, -20, 88.5, -87, 150, -150, 12345.678, 1e30]

# The domain of each function whose result is a float.
ANALYTIC = {
    "positive": "sqrt log log2 log10 log1p reciprocal rsqrt",
    "real": "exp expm1 sin cos atan sinh cosh tanh asinh erf sigmoid",
    "unit": "tan asin acos atanh",
    "above_one": "acosh",
}


def add_unary(op: Op, dtypes: Sequence[str], values: str = "real") -> None:
    main = "f32" if "f32" in dtypes else "i32"
    op(In((3, 11), main, values))
    for shape, view in op.some_layouts():
        op(In(shape, main, values, view))
    for dtype in dtypes:
        op(of(extremes(dtype), dtype) if dtype in INTEGERS and op.check == "exact" else In((5,), dtype, values))
    if "f32" in dtypes:
        op.smooth(In((2, 3), values=values))
        op(of(EDGES))
        for dtype in ("f32", "f64", FLOATS[op.turn % 2]):
            op(of(SPECIALS + FAR, dtype))


def erf(x: torch.Tensor) -> torch.Tensor:
    """PyTorch's vector code for bf16 is an approximation with a large relative error near 0."""
    return x.float().erf().bfloat16() if x.dtype == torch.bfloat16 else x.erf()


def add_unary_rows(table: Table) -> None:
    for values, names in ANALYTIC.items():
        for name in names.split():
            op = table.op(name, erf if name == "erf" else getattr(torch, name), "relative")
            add_unary(op, [*FLOATS, BITS[op.turn % 9]], values)
    add_unary(table.op("square", torch.square, "relative"), NUMBERS)
    for name in ("neg", "abs", "round", "floor", "ceil", "trunc"):
        add_unary(table.op(name, getattr(torch, name), "exact"), NUMBERS)
    add_unary(table.op("sign", torch.sign), NUMBERS)
    for name in ("isnan", "isinf", "isfinite", "logical_not"):
        add_unary(table.op(name, getattr(torch, name), "exact"), [*FLOATS, "bool", "u8", "i64"])
    op = table.op("bitwise_not", torch.bitwise_not, "exact")
    add_unary(op, BITS)
    op.rejects(["f32"], In((2,)))
    op = table.op("exp", torch.exp, "relative")
    for size in SIZES:
        op(In((size,)), gradient=False)


def dividing(function: Function) -> Function:
    """An integer over 0 gives 0, and the lowest one over -1 wraps."""

    def divide(a: Any, b: Any) -> torch.Tensor:
        if torch.result_type(a, b).is_floating_point or not isinstance(b, torch.Tensor):
            return function(a, b)
        by_minus_one = b.long() == -1
        safe = function(a, torch.where((b == 0) | by_minus_one, 1, b))
        return torch.where(b == 0, 0, torch.where(by_minus_one, -safe, safe))

    return divide


def floor_div(a: Any, b: Any) -> torch.Tensor:
    return torch.div(a, b, rounding_mode="floor")


def with_number(function: Function) -> Function:
    """The scalar form, by way of a tensor."""
    return lambda a, b: function(a.to(torch.result_type(a, b)), torch.tensor(b, dtype=torch.result_type(a, b)))


# The function, how its values are compared, its dtypes, and the kinds of values of its operands.
BINARY: dict[str, tuple[Function, str, Sequence[str], str, str]] = {
    "add": (torch.add, "exact", EVERY, "real", "real"),
    "sub": (torch.sub, "exact", NUMBERS, "real", "real"),
    "mul": (torch.mul, "exact", EVERY, "real", "real"),
    "div": (torch.div, "relative", EVERY, "real", "positive"),
    "pow": (torch.pow, "relative", NUMBERS, "positive", "real"),
    "atan2": (torch.atan2, "relative", [*FLOATS, "i32"], "real", "real"),
    "floor_div": (dividing(floor_div), "close", NUMBERS, "real", "positive"),
    "remainder": (dividing(torch.remainder), "close", NUMBERS, "real", "positive"),
    "fmod": (dividing(torch.fmod), "relative", NUMBERS, "real", "positive"),
    "maximum": (torch.maximum, "close", EVERY, "real", "real"),
    "minimum": (torch.minimum, "close", EVERY, "real", "real"),
    "equal": (torch.eq, "exact", EVERY, "grid", "grid"),
    "not_equal": (torch.ne, "exact", EVERY, "grid", "grid"),
    "less": (torch.lt, "exact", EVERY, "grid", "grid"),
    "less_equal": (torch.le, "exact", EVERY, "grid", "grid"),
    "greater": (torch.gt, "exact", EVERY, "grid", "grid"),
    "greater_equal": (torch.ge, "exact", EVERY, "grid", "grid"),
    "logical_and": (torch.logical_and, "exact", ["bool", "i32", "f32"], "grid", "grid"),
    "logical_or": (torch.logical_or, "exact", ["bool", "u8", "f32"], "grid", "grid"),
    "logical_xor": (torch.logical_xor, "exact", ["bool", "i64", "f32"], "grid", "grid"),
    "bitwise_and": (torch.bitwise_and, "exact", BITS, "real", "real"),
    "bitwise_or": (torch.bitwise_or, "exact", BITS, "real", "real"),
    "bitwise_xor": (torch.bitwise_xor, "exact", BITS, "real", "real"),
    "shift_left": (torch.bitwise_left_shift, "exact", INTEGERS, "real", "positive"),
    "shift_right": (torch.bitwise_right_shift, "exact", INTEGERS, "real", "positive"),
}


def all_pairs(values: Sequence[float], dtype: str) -> tuple[In, In]:
    left, right = zip(*itertools.product(values, repeat=2), strict=True)
    return of(left, dtype), of(right, dtype)


def add_binary(op: Op, dtypes: Sequence[str], left: str, right: str) -> None:
    main = "f32" if "f32" in dtypes else "i32"
    op(In((3, 1, 5), main, left), In((2, 1), main, right))
    for shape, view in op.some_layouts():
        op(In(shape, main, left, view), In(shape[-1:], main, right))
    for dtype in dtypes:
        op(*all_pairs(extremes(dtype), dtype) if dtype in INTEGERS else (In((9,), dtype, left), In((9,), dtype, right)))
    op(In((2, 3), "u8", left), In((3,), "i16", right))
    op.fails("SHAPE", In((2, 3), main), In((4,), main))
    if "f32" not in dtypes:
        op.rejects(["f32"], In((2,)), In((2,)))
        return
    op.smooth(In((2, 3), values=left), In((3,), values=right))
    op(In((4,), "i32", left), In((4,), "f16", right))
    op(*all_pairs(EDGES, "f32"))
    for dtype in ("f32", "f64"):
        op(*all_pairs(SPECIALS, dtype))


def add_scalar_form(op: Op, dtypes: Sequence[str], values: str, on_left: bool = False) -> None:
    def case(x: In, number: float, **options: Any) -> None:
        op(*((number, x) if on_left else (x, number)), **options)

    main = "f32" if "f32" in dtypes else "i32"
    for shape, view in op.some_layouts():
        case(In(shape, main, values, view), 2)
    for dtype in dtypes:
        if dtype in ("bool", "bf16", "f16", "i64", INTEGERS[op.turn % 7]):
            case(In((7,), dtype, values), 1 if dtype == "bool" else 3)
    if "f32" in dtypes:
        case(In((7,), "i32", values), 1.5)
        case(In((2, 3), "f64", values), 0.7, numeric=True)
        for number in (0, 0.5, 2, -1):
            case(of(EDGES), number)
        for number in (-2.5, INF, NAN):
            case(of(SPECIALS), number)


def add_binary_rows(table: Table) -> None:
    for name, (function, check, dtypes, left, right) in BINARY.items():
        add_binary(table.op(name, function, check), dtypes, left, right)
        if name != "atan2" and not name.startswith("logical"):
            # PyTorch turns a power of 0.5 into a square root, which differs at -0 and -inf.
            scalar = with_number(function) if name in ("maximum", "minimum", "pow") else function
            add_scalar_form(table.op(f"{name}_scalar", scalar, check), dtypes, left)
    add_scalar_form(table.op("scalar_sub", operator.sub, "exact"), NUMBERS, "real", on_left=True)
    add_scalar_form(table.op("scalar_div", operator.truediv, "relative"), NUMBERS, "positive", on_left=True)
    add_scalar_form(table.op("scalar_pow", torch.pow, "relative"), NUMBERS, "positive", on_left=True)

    add = table.op("add", torch.add, "exact")
    for a, b in itertools.product(PROMOTING, repeat=2):
        add(In((3,), a), In((3,), b), gradient=False)
        if PROMOTING.index(a) % 3 == PROMOTING.index(b) % 3:
            add(In((3,), a), In((), b), gradient=False)  # rank 0 counts for less in promotion
    mul = table.op("mul", torch.mul, "exact")
    for size in SIZES:
        mul(In((size,), values="grid"), In((), values="grid"), gradient=size < 300)
    for shape in RANKS:
        mul(In(shape), In(tuple(size if axis % 2 else 1 for axis, size in enumerate(shape))))
    mul.views(In((5, 17)), In((5, 17)))


def add_top_bit_rows(table: Table) -> None:
    """PyTorch cannot compute with u64, so Python's integers give the answers where the top bit matters."""

    def by_python(function: Callable[[int, int], int]) -> Function:
        def compute(a: torch.Tensor, b: torch.Tensor) -> torch.Tensor:
            results = [function(x % 2**64, y % 2**64) for x, y in zip(a.tolist(), b.tolist(), strict=True)]
            if isinstance(results[0], bool):
                return torch.tensor(results)
            return torch.tensor(results, dtype=torch.uint64).to(a.dtype)

        return compute

    functions: dict[str, Callable[[int, int], int]] = {
        "less": operator.lt,
        "maximum": max,
        "floor_div": lambda x, y: y and x // y,
        "remainder": lambda x, y: y and x % y,
        "shift_right": lambda x, y: x >> min(y, 64),
    }
    for name, function in functions.items():
        table.op(name, by_python(function), "exact")(*all_pairs([0, 3, 2**63 - 1, 2**63, 2**64 - 1], "u64"))


def clamp(x: torch.Tensor, low: float, high: float) -> torch.Tensor:
    return x.clamp(None if low == -INF else low, None if high == INF else high)


def add_other_rows(table: Table) -> None:
    x, row, column, mask = In((2, 3)), In((3,)), In((2, 1)), In((2, 3), "bool")
    rows: list[tuple[Op, Sequence[str], Callable[[In], Sequence[Any]]]] = [
        (table.op("lerp", torch.lerp), FLOATS, lambda a: (a, In(a.shape[-1:]), In(a.shape, values="unit"))),
        (table.op("lerp_scalar", torch.lerp), FLOATS, lambda a: (a, In(a.shape[-1:]), 0.75)),
        (table.op("clamp", clamp), NUMBERS, lambda a: (a, 1, 2)),
        (table.op("clamp_min", torch.clamp_min), NUMBERS, lambda a: (a, 1)),
        (table.op("clamp_max", torch.clamp_max), NUMBERS, lambda a: (a, 1)),
        (table.op("clamp_tensor", torch.clamp), NUMBERS, lambda a: (a, In(a.shape[-1:]), In((), values="above_one"))),
        (table.op("isclose", torch.isclose, "exact"), [*FLOATS, "i32"], lambda a: (a, In(a.shape), 0.5, 0.25, False)),
        (table.op("where", torch.where, "exact"), EVERY, lambda a: (In(a.shape, "bool"), a, In(a.shape[-1:]))),
        (table.op("masked_fill", torch.masked_fill, "exact"), EVERY, lambda a: (a, In(a.shape[-1:], "bool"), 1)),
    ]
    for op, dtypes, arguments in rows:
        op.smooth(*arguments(x))
        op.dtypes(dtypes, *arguments(In((9,))))
        op(*arguments(of(SPECIALS)))
        for shape, view in op.some_layouts():
            op(*arguments(In(shape, view=view)))
    ops = {op.name: op for op, _, _ in rows}
    for bounds in ((-1, 0.5), (-INF, 1), (0, INF), (2, -1)):
        ops["clamp"](of(EDGES), *bounds)
    ops["clamp"](In((9,), "i32"), -2.5, 3.5)
    ops["clamp_tensor"].smooth(x, None, column)
    ops["clamp_tensor"].smooth(x, row, None)
    ops["clamp_tensor"](*all_pairs(EDGES, "f32"), None)
    for equal_nan in (False, True):
        ops["isclose"](*all_pairs(SPECIALS, "f32"), 0.3, 0.5, equal_nan)
    ops["where"](mask, In((3,), "i64"), In((2, 1), "f16"))
    ops["where"](In((10,), "bool"), of(SPECIALS), of(SPECIALS[::-1]))
    ops["where"].fails("DTYPE", x, x, x)
    ops["masked_fill"](x, mask, -INF)


def add_rows(table: Table) -> None:
    add_unary_rows(table)
    add_binary_rows(table)
    add_other_rows(table)
    add_top_bit_rows(table)
