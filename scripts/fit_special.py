"""Writes src/ops/elementwise/special_fits.h: polynomials that interpolate smooth parts of the special functions at
Chebyshev points of -1 to 1. It needs mpmath. Run `make format` afterwards."""

from pathlib import Path
from typing import Any

import mpmath as mp

mp.mp.dps = 60
ROOT = mp.findroot(mp.digamma, 1.46)


def scaled_erfc(t: Any) -> Any:
    """(1 + 2 x) exp(x^2) erfc(x), where t = (x - 3) / (x + 3)."""
    x = 3 * (1 + t) / (1 - t)
    return (1 + 2 * x) * mp.exp(x * x) * mp.erfc(x)


def lgamma(t: Any) -> Any:
    """lgamma(1 + r) / (r (r - 1)), where t = 2 r - 1."""
    r = (t + 1) / 2
    return mp.loggamma(1 + r) / (r * (r - 1))


def digamma(t: Any) -> Any:
    """digamma(1 + r) / (1 + r - its root), where t = 2 r - 1."""
    x = (t + 3) / 2
    return mp.digamma(x) / (x - ROOT)


def shortest_fit(function: Any, error: float) -> str:
    """The fewest coefficients whose relative error is below `error`."""
    points = [(t, function(t)) for t in mp.linspace(-0.9999, 0.9999, 200)]
    for count in range(5, 40):
        # chebyfit also tries the ends, where the quotients have only limits.
        terms = mp.chebyfit(lambda t: function(min(max(t, -0.999999), 0.999999)), [-1, 1], count)
        if all(abs(mp.polyval(terms, t) / y - 1) < error for t, y in points):
            return ", ".join(repr(float(term)) for term in terms)
    raise ArithmeticError(f"no polynomial fits {function.__name__}")


lines = [
    "/* Written by scripts/fit_special.py. Each is a polynomial in t, from the highest power down. */",
    "#ifndef SINTER_OPS_SPECIAL_FITS_H\n#define SINTER_OPS_SPECIAL_FITS_H",
]
for fitted in (scaled_erfc, lgamma, digamma):
    lines.append(f"\n/* {fitted.__doc__} */")
    for dtype, bound in (("F32", 2.0**-24), ("F64", 2.0**-53)):
        lines.append(f"static const double {fitted.__name__.upper()}_{dtype}[] = {{{shortest_fit(fitted, bound)}}};")
high = float(mp.floor((ROOT - 1) * 2**24) / 2**24)
parts = (high, float(ROOT - 1) - high, float(ROOT - 1 - float(ROOT - 1)))
lines.append(
    "\n/* The root of digamma, less 1, in parts: f32 holds the first exactly, and f64 the first two together. */"
)
lines.append(f"static const double DIGAMMA_ROOT[] = {{{', '.join(map(repr, parts))}}};\n\n#endif\n")
(Path(__file__).resolve().parent.parent / "src/ops/elementwise/special_fits.h").write_text("\n".join(lines))
