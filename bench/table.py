"""The table of results, in Markdown."""

import statistics
from collections.abc import Sequence
from dataclasses import dataclass

TIME = ((1, "s"), (1e-3, "ms"), (1e-6, "µs"), (1e-9, "ns"))
MEMORY = ((2**30, "GiB"), (2**20, "MiB"), (2**10, "KiB"))
HEADER = ("Work", "Sinter", "Against", "Its figure", "Ratio", "Bar", "")


@dataclass(frozen=True)
class Figure:
    samples: Sequence[float]
    units: Sequence[tuple[float, str]] = TIME

    @property
    def median(self) -> float:
        return statistics.median(self.samples)

    def __str__(self) -> str:
        size, unit = next((pair for pair in self.units if self.median >= pair[0]), self.units[-1])
        text = f"{self.median / size:.4g} {unit}"
        if len(self.samples) == 1:
            return text
        low, _, high = statistics.quantiles(self.samples, method="inclusive")
        return f"{text} ±{(high - low) / 2 / self.median:.0%}"


@dataclass(frozen=True)
class Row:
    work: str
    ours: Figure
    against: str
    theirs: Figure
    bar: float | None = None

    @property
    def ratio(self) -> float:
        return self.theirs.median / self.ours.median

    def cells(self) -> tuple[str, ...]:
        verdict = ("", "") if self.bar is None else (f"{self.bar:.3g}", "met" if self.ratio >= self.bar else "missed")
        return (self.work, str(self.ours), self.against, str(self.theirs), f"{self.ratio:.2f}", *verdict)


@dataclass(frozen=True)
class Absent:
    """The row of a peer that could not be installed."""

    work: str
    against: str
    bar: float

    def cells(self) -> tuple[str, ...]:
        return (self.work, "", self.against, "could not be installed", "", f"{self.bar:g}", "not measured")


def render(rows: Sequence[Row | Absent]) -> str:
    lines = [HEADER, *(row.cells() for row in rows)]
    widths = [max(len(cell) for cell in column) for column in zip(*lines, strict=True)]
    lines.insert(1, tuple("-" * width for width in widths))
    text = ["| " + " | ".join(map(str.ljust, line, widths)) + " |" for line in lines]
    legend = "Medians, with half the interquartile range. A ratio above 1 means that Sinter is faster or smaller."
    return "\n".join([*text, "", legend])
