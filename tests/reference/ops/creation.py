"""Rows for create.h and random.h."""

from collections.abc import Callable
from typing import Any

import torch
from cases import DTYPES, EVERY, FLOATS, INF, INTEGERS, NAN, NUMBERS, RANKS, SIZES, In, Shape, Table, extremes, of

F32, I64 = torch.float32, torch.int64


def cast(x: torch.Tensor, dtype: torch.dtype) -> torch.Tensor:
    """Float to integer saturates, and NaN gives 0."""
    if not x.is_floating_point() or dtype.is_floating_point or dtype == torch.bool:
        return x.to(dtype)
    limits = torch.iinfo(dtype)
    whole = [0 if value != value else int(min(max(value, limits.min), limits.max)) for value in x.flatten().tolist()]
    return torch.tensor(whole, dtype=dtype).reshape(x.shape)


def made(create: Callable[..., torch.Tensor]) -> Callable[..., torch.Tensor]:
    """Takes the dtype as the last argument, and makes the wide unsigned ones through i64."""

    def function(*arguments: Any) -> torch.Tensor:
        dtype = arguments[-1]
        direct = dtype.is_floating_point or dtype == torch.bool
        return create(*arguments[:-1], dtype=dtype if direct else I64).to(dtype)

    return function


def add_fills(table: Table) -> None:
    for name, value in (("full", (3,)), ("zeros", ()), ("ones", ()), ("empty", ())):
        source, check = ("zeros", "unspecified") if name == "empty" else (name, "exact")
        op = table.op(name, made(getattr(torch, source)), check)
        like = table.op(f"{name}_like", getattr(torch, f"{source}_like"), check)
        for dtype in EVERY:
            op((2, 3), *value, DTYPES[dtype])
            like(In((2, 3), dtype), *value)
        for shape in ((), (0, 2), RANKS[8]):
            op(shape, *value, F32)
            like(In(shape), *value)
        op.fails("SHAPE", (2, -3), *value, F32)
        op.fails("SHAPE", (2**40, 2**40), *value, F32)
    for special in (NAN, -INF, -0.0, 1 / 7):
        for dtype in FLOATS:
            table.op("full", made(torch.full), "exact")((3,), special, DTYPES[dtype])


def add_sequences(table: Table) -> None:
    arange = table.op("arange", made(torch.arange))
    linspace = table.op("linspace", made(torch.linspace))
    eye = table.op("eye", made(torch.eye), "exact")
    for dtype in NUMBERS:
        arange(2, 19, 3, DTYPES[dtype])
        linspace(0, 12, 5, DTYPES[dtype])
    for bounds in ((5, -4, -2), (0, 1, 0.1), (-1.5, 1.5, 0.25), (3, 3, 1), (0, 257, 1)):
        arange(*bounds, F32)
    arange(2**40, 2**40 + 3, 1, I64)
    for spacing in ((-1, 1, 33), (3, -2.5, 7), (4, 9, 1), (4, 9, 0), (2, 2, 3)):
        linspace(*spacing, F32)
    for dtype in EVERY:
        eye(3, 4, DTYPES[dtype])
    for rows, columns in ((0, 3), (5, 2), (17, 17)):
        eye(rows, columns, F32)

    one_hot = table.op("one_hot", lambda x, n, dtype: torch.nn.functional.one_hot(x.long(), n).to(dtype), "exact")
    for turn, dtype in enumerate(EVERY):
        one_hot(In((2, 3), INTEGERS[turn % 8], range(5)), 5, DTYPES[dtype])
    for shape in ((), (0,), RANKS[7]):
        one_hot(In(shape, "i64", range(3)), 3, F32)
    one_hot.views(In((3, 2), "i32", range(17)), 17, F32)
    one_hot.fails("INDEX", of([0, 3], "i64"), 3, F32)
    one_hot.fails("INDEX", of([-1, 2], "i64"), 3, F32)


def add_casts(table: Table) -> None:
    op = table.op("cast", cast, "exact")
    floats = [NAN, INF, -INF, -0.0, 0.75, -2.75, 1 / 7, 127.5, 300, -300, 65519, 7e4, 3e9, -3e9, 1e19, 3e19, 1e-7]
    for source in EVERY:
        values = floats if source in FLOATS else [0, 1] if source == "bool" else extremes(source)
        for target in EVERY:
            op(of(values, source), DTYPES[target])
    for size in SIZES:
        op(In((size,)), torch.bfloat16, gradient=False)
    for shape, view in op.some_layouts():
        op(In(shape, view=view), torch.float16)
    op.smooth(In((2, 3)), torch.float64)

    def bitcast(x: torch.Tensor, dtype: torch.dtype, source: str) -> torch.Tensor:
        return x.detach().to(DTYPES[source]).contiguous().view(dtype)

    for source in NUMBERS:
        op = table.op("bitcast", lambda x, dtype, source=source: bitcast(x, dtype, source), "exact")
        for target in NUMBERS:
            if DTYPES[target].itemsize == DTYPES[source].itemsize:
                op(In((5,), source), DTYPES[target])
    op.views(In((2, 3), "f64"), I64)
    op.fails("DTYPE", In((2,)), I64)

    op = table.op("to_device", lambda x: x.clone(), "exact")
    op.smooth(In((2, 3)))
    op.dtypes(EVERY, In((3,)))
    for shape, view in op.some_layouts():
        op(In(shape, view=view))


def add_random(table: Table) -> None:
    """The streams differ from PyTorch's, so large samples are compared by their means and deviations."""
    torch.manual_seed(0)
    many: Shape = (200, 101)
    uniform = table.op("uniform", lambda s, a, b, dtype: torch.empty(s, dtype=dtype).uniform_(a, b), "moments")
    normal = table.op("normal", lambda s, m, d, dtype: torch.empty(s, dtype=dtype).normal_(m, d), "moments")
    bernoulli = table.op("bernoulli", lambda s, p, dtype: (torch.rand(s) < p).to(dtype), "moments")
    randint = table.op("randint", lambda s, a, b, dtype: torch.randint(a, b, s).to(dtype), "moments")
    for dtype in FLOATS:
        uniform(many, -1, 3, DTYPES[dtype])
        normal(many, 2, 0.5, DTYPES[dtype])
    for dtype in EVERY:
        bernoulli(many, 0.3, DTYPES[dtype])
    for dtype in INTEGERS:
        randint(many, 2, 7, DTYPES[dtype])
    randint(many, -(2**40), 2**41, I64)
    for shape in ((), (0, 2), RANKS[8]):
        uniform(shape, 0, 1, F32, check="unspecified")
        normal(shape, 0, 1, F32, check="unspecified")
    uniform.fails("DTYPE", (2,), 0, 1, I64)

    chances = In((5000, 4), values=(0, 0.1, 0.5, 1), view="broadcast")
    table.op("bernoulli_tensor", lambda p: torch.bernoulli(p.detach()), "moments")(chances)
    logits = In((20000, 4), values=(0, -INF, 1, -1), view="broadcast")
    table.op("categorical", lambda x, axis: torch.multinomial(x.softmax(axis), 1)[:, 0], "moments")(logits, 1)
    permutation = table.op("permutation", torch.randperm, "moments")
    permutation(1025)
    permutation(0, check="exact")


def add_distributions(table: Table) -> None:
    op = table.op("multinomial", torch.multinomial, "moments")
    op(of([1, 0, 6, 3]), 20000, True)
    op(In((80, 500), "bf16", tuple(range(500)), "broadcast"), 250, False)
    for replacement in (False, True):
        op(of([0, 5, 0, 0, 0, 1e-30], shape=(2, 3)), 1, replacement, check="exact")
        for weights in ([1, -1], [1, NAN], [1, INF], [0, 0]):
            op.fails("INDEX", of(weights), 1, replacement)
    op.fails("INDEX", of([1, 0]), 2, False)
    op.fails("SHAPE", of([1, 1]), 3, False)
    op.fails("SHAPE", of([]), 1, True)

    gamma = table.op("standard_gamma", lambda a: torch.distributions.Gamma(a, 1).sample(), "moments")
    beta = table.op("beta", lambda a, b: torch.distributions.Beta(a, b).sample(), "moments")
    poisson = table.op("poisson", lambda rates: torch.poisson(rates.detach()), "moments")
    mixed = In((5000, 4), values=(0.5, 1, 4, 20), view="broadcast")
    gamma(mixed)
    beta(mixed, of([2], shape=()))
    poisson(mixed)
    poisson(of([0, 0], "f16"), check="exact")
    poisson(of([]), check="exact")
    for bad in (-1, NAN, INF):
        gamma.fails("INDEX", of([1, bad]))
        beta.fails("INDEX", of([1, 1]), of([1, bad]))
        poisson.fails("INDEX", of([1, bad]))
    gamma.fails("INDEX", of([1, 0]))
    poisson.fails("DTYPE", of([1], "i32"))

    def truncated_normal(shape: Shape, *rest: Any) -> Any:
        return torch.nn.init.trunc_normal_(torch.empty(shape), *rest[:4]).to(rest[4])

    op = table.op("truncated_normal", truncated_normal, "moments")
    op((20000,), 1, 2, -1, 6, torch.float32)
    op((20000,), -1, 0.5, -3, -1.5, torch.float16)
    for numbers in ((0, 0, -1, 1), (0, 1, 1, -1), (NAN, 1, 0, 1), (0, 1, INF, INF)):
        op.fails("ARGUMENT", (2,), *numbers, torch.float32)


def add_rows(table: Table) -> None:
    add_fills(table)
    add_sequences(table)
    add_casts(table)
    add_random(table)
    add_distributions(table)
