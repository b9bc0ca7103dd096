"""How a row of the table becomes cases with PyTorch's answers. tests/ops/case.h describes the files."""

import math
import zlib
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import torch

DTYPES = {
    **{"bool": torch.bool, "u8": torch.uint8, "u16": torch.uint16, "u32": torch.uint32, "u64": torch.uint64},
    **{"i8": torch.int8, "i16": torch.int16, "i32": torch.int32, "i64": torch.int64},
    **{"f16": torch.float16, "bf16": torch.bfloat16, "f32": torch.float32, "f64": torch.float64},
}
EVERY = list(DTYPES)  # but the encoded ones, which few ops take
DTYPES |= {"c64": torch.cfloat, "c128": torch.cdouble, "f8_e4m3": torch.float8_e4m3fn, "f8_e5m2": torch.float8_e5m2}
NAMES = {dtype: name for name, dtype in DTYPES.items()}
NUMBERS, INTEGERS, FLOATS = EVERY[1:], EVERY[1:9], EVERY[9:]
WIDE_UNSIGNED = ("u16", "u32", "u64")  # PyTorch stores these but computes little with them

NAN, INF, END = math.nan, math.inf, 2**63 - 1
ALL = "all"  # SN_ALL_AXES
Shape = tuple[int, ...]
RANKS: list[Shape] = [(2, 1, 3, 2, 1, 2, 1, 2)[8 - rank :] if rank > 3 else (2, 3, 5)[3 - rank :] for rank in range(9)]
SIZES = (1, 7, 9, 15, 16, 17, 31, 33, 63, 65, 127, 129, 255, 257, 1023, 1025)
VIEWS = ("transposed", "stepped", "flipped", "broadcast")

# The range that each kind of values is drawn from: for floats, and for integers.
RANGES = {
    "real": ((-3, 3), (-9, 9)),
    "positive": ((0.25, 3), (1, 5)),
    "unit": ((-0.9, 0.9), (-1, 1)),
    "above_one": ((1.25, 4), (1, 9)),
    "near_one": ((0.9, 1.1), (1, 2)),
    "grid": ((-4, 4), (-3, 3)),  # multiples of 1/4: there are ties, and sums are exact in any order
}


@dataclass(frozen=True)
class In:
    """A tensor argument. `values` is a kind from RANGES, the integers to draw from, or the elements themselves."""

    shape: Shape
    dtype: str = "f32"
    values: str | range | tuple[complex, ...] = "real"
    view: str = ""

    def stored(self, position: int) -> torch.Tensor:
        """What is uploaded; the view of it has `shape`."""
        shape = list(self.shape)
        if self.view == "transposed":
            shape.reverse()
        elif self.view == "stepped":
            shape[-1] = 2 * shape[-1] + 1
        elif self.view == "broadcast":
            shape[0] = 1
        return self.draw(math.prod(shape), position).reshape(shape)

    def draw(self, count: int, position: int) -> torch.Tensor:
        dtype = DTYPES[self.dtype]
        if isinstance(self.values, tuple):
            return torch.tensor(self.values, dtype=dtype)
        if dtype.is_complex:
            return torch.view_as_complex(
                replace(self, dtype=NAMES[dtype.to_real()]).draw(2 * count, position).view(-1, 2)
            )
        generator = torch.Generator().manual_seed(zlib.crc32(f"{self.values} {position}".encode()))
        uniform = torch.rand(count, dtype=torch.float64, generator=generator)
        if isinstance(self.values, range):
            return (uniform * len(self.values) + self.values.start).floor().to(dtype)
        if self.dtype == "bool":
            return uniform < 0.6
        low, high = RANGES[self.values][not dtype.is_floating_point]
        if not dtype.is_floating_point:
            low = low if dtype.is_signed else max(low, 0)
            return (uniform * (high - low + 1) + low).floor().to(dtype)
        x = uniform * (high - low) + low
        return ((x * 4).round() / 4 + 0.0 if self.values == "grid" else x).to(dtype)

    def viewed(self, x: torch.Tensor) -> torch.Tensor:
        if self.view == "transposed":
            return x.permute(*reversed(range(x.dim())))
        if self.view == "stepped":
            return x[..., 1::2]
        if self.view == "flipped":
            return x.flip(tuple(range(x.dim())))
        return x.expand(self.shape)


def of(values: Sequence[complex], dtype: str = "f32", shape: Shape | None = None) -> In:
    return In((len(values),) if shape is None else shape, dtype, tuple(values))


def extremes(dtype: str) -> list[int]:
    """Integers where arithmetic wraps. Those of u64 stop short of its top bit, which PyTorch cannot compute with."""
    limits = torch.iinfo(DTYPES["i64" if dtype == "u64" else dtype])
    return [0, 1, 2, 7, limits.max - 1, limits.max, *([-1, -11, limits.min] if dtype[0] == "i" else [])]


def weights(x: torch.Tensor) -> torch.Tensor:
    """The gradient that an output is given: exact in every float dtype, and never 0."""
    if x.is_complex():
        return torch.view_as_complex(weights(torch.view_as_real(x.resolve_conj())))
    return ((torch.arange(x.numel()) * 7 % 11 - 4.5) / 4).reshape(x.shape).to(x.dtype)


def takes_gradient(x: torch.Tensor) -> bool:
    return bool(x.is_complex() or (x.is_floating_point() and x.itemsize > 1))


def spell(argument: Any) -> str:
    if isinstance(argument, tuple):
        return f"({','.join(map(str, argument))})"
    if isinstance(argument, torch.dtype):
        return NAMES[argument]
    if isinstance(argument, str):
        return argument if argument == ALL else f"'{argument}'"
    return "null" if argument is None else repr(int(argument) if isinstance(argument, bool) else argument)


class Table:
    def __init__(self) -> None:
        self.lines: dict[str, None] = {}
        self.data = bytearray()
        self.turn = 0
        self.ops: dict[str, Op] = {}  # the latest of each name

    def store(self, x: torch.Tensor) -> int:
        """Returns where the elements lie in the data, which holds each run of bytes once."""
        raw = bytes(
            x.detach()
            .resolve_conj()
            .resolve_neg()
            .flatten()
            .clone(memory_format=torch.contiguous_format)
            .view(torch.uint8)
            .tolist()
        )
        if (offset := self.data.find(raw)) >= 0:
            return offset
        self.data += raw
        return len(self.data) - len(raw)

    def token(self, x: torch.Tensor, stored: torch.Tensor | None = None) -> str:
        return f"{NAMES[x.dtype]}[{','.join(map(str, x.shape))}]@{self.store(x if stored is None else stored)}"

    def op(self, name: str, function: Callable[..., Any], check: str = "close", gradient: bool = True) -> "Op":
        self.turn += 1
        self.ops[name] = Op(self, name, function, check, gradient, self.turn)
        return self.ops[name]

    def write(self, stem: Path) -> None:
        stem.with_suffix(".txt").write_text("".join(f"{line}\n" for line in self.lines))
        stem.with_suffix(".bin").write_bytes(self.data)
        print(f"{len(self.lines)} cases, {len(self.data)} bytes of data")


@dataclass
class Op:
    """A row: the C function sn_`name`, and a PyTorch function of the same arguments, less the device."""

    table: Table
    name: str
    function: Callable[..., Any]
    check: str
    gradient: bool
    turn: int  # spreads ranks and views over the rows

    def __call__(self, *arguments: Any, gradient: bool = True, check: str = "", numeric: bool = False) -> None:
        """Adds a case."""
        check = check or self.check
        stored = {at: x.stored(at) for at, x in enumerate(arguments) if isinstance(x, In)}
        leaves = [x.requires_grad_() for x in stored.values() if takes_gradient(x)]
        outputs = self.evaluate(arguments, stored)
        floats = [y for y in outputs if y.requires_grad]
        if check == "moments":
            moments = [torch.stack([y.double().mean(), y.double().std()]) for y in outputs]
            results = list(map(self.table.token, outputs, moments))
        else:
            results = list(map(self.table.token, outputs))
        if gradient and self.gradient and floats:
            gradients = torch.autograd.grad(floats, leaves, list(map(weights, floats)), materialize_grads=True)
            results += ["numeric" if numeric else "gradients", *map(self.table.token, gradients)]
        self.add(arguments, [check, *results])

    def evaluate(self, arguments: Sequence[Any], stored: dict[int, torch.Tensor]) -> list[torch.Tensor]:
        wide = next((x.dtype for x in arguments if isinstance(x, In) and x.dtype in WIDE_UNSIGNED), None)

        def run(stand_in: torch.dtype) -> list[torch.Tensor]:
            given = list(arguments)
            for at, x in stored.items():
                given[at] = given[at].viewed(x.to(stand_in) if given[at].dtype == wide else x)
            result = self.function(*given)
            return [result] if isinstance(result, torch.Tensor) else list(result)

        outputs = run(torch.int64)
        if not wide or self.name in ("cast", "bitcast", "one_hot"):
            return outputs
        # i64 gave the values. What u8 keeps, a wider unsigned dtype keeps too; and sums of u64 stay u64.
        stays = wide == "u64" and self.name in ("sum", "prod", "cumsum", "cumprod")
        keeps = [stays or y.dtype == torch.uint8 for y in run(torch.uint8)]
        return [y.to(DTYPES[wide]) if keep else y for y, keep in zip(outputs, keeps, strict=True)]

    def add(self, arguments: Sequence[Any], results: Sequence[str]) -> None:
        words = [self.name]
        for at, x in enumerate(arguments):
            if isinstance(x, In):
                size = str(x.shape[0]) if x.view == "broadcast" else ""
                words.append(self.table.token(x.stored(at)) + (f"/{x.view}{size}" if x.view else ""))
            else:
                words.append(spell(x))
        self.table.lines[" ".join([*words, "->", *results])] = None

    def fails(self, status: str, *arguments: Any) -> None:
        """Adds a case that must give SN_ERROR_`status`."""
        self.add(arguments, ["error", status])

    def smooth(self, *arguments: Any) -> None:
        """Adds a case in f32, and one in f64 whose derivatives are also compared with finite differences."""
        self(*arguments)
        self(*retyped(arguments, "f64"), numeric=True)

    def dtypes(self, dtypes: Sequence[str], *arguments: Any) -> None:
        """Adds a case for each dtype, in the place of f32."""
        for dtype in dtypes:
            self(*retyped(arguments, dtype))

    def rejects(self, dtypes: Sequence[str], *arguments: Any) -> None:
        for dtype in dtypes:
            self.fails("DTYPE", *retyped(arguments, dtype))

    def views(self, *arguments: Any) -> None:
        """Adds a case for each kind of view, of every tensor argument that has axes."""
        for view in VIEWS:
            self(*(replace(x, view=view) if isinstance(x, In) and x.shape else x for x in arguments))

    def some_layouts(self) -> Iterator[tuple[Shape, str]]:
        """Rank 0, an empty shape, and a rank and a view that change from row to row."""
        yield (), ""
        yield ((0,), (2, 0), (0, 3, 1))[self.turn % 3], ""
        yield RANKS[1 + self.turn % 8], VIEWS[self.turn // 8 % 4]


def retyped(arguments: Sequence[Any], dtype: str) -> list[Any]:
    new = {"f32": dtype, "c64": "c128" if dtype == "f64" else "c64"}
    return [replace(x, dtype=new.get(x.dtype, x.dtype)) if isinstance(x, In) else x for x in arguments]
