"""Writes special.safetensors: arguments over each special function's whole range, with mpmath's values in f64."""

from pathlib import Path
from typing import Any

import mpmath as mp
import numpy as np
from safetensors.numpy import save_file

mp.mp.dps = 50
random = np.random.default_rng(0)


def spread(low: float, high: float, count: int = 60) -> Any:
    """Evenly over the exponents."""
    return np.exp(random.uniform(np.log(low), np.log(high), count))


def around(centre: float, nearest: float) -> Any:
    return centre + spread(nearest, 0.3, 30) * random.choice([-1, 1], 30)


tensors = {}
for name, dtype, erfc_end in (("f32", np.float32, 9.1), ("f64", np.float64, 26.5)):
    eps, tiny = float(np.finfo(dtype).eps), float(np.finfo(dtype).tiny) * 1e3
    positive = [
        spread(tiny, 1 / tiny),
        random.uniform(0, 12, 200),
        *(around(x, eps) for x in (1, 1.461632144968362, 2)),
    ]
    negative = [-spread(tiny, 1), -spread(1, 1e5), random.uniform(-10, 0, 100), around(-3, 4 * eps)]
    functions: dict[str, tuple[Any, list[Any]]] = {
        "erfc": (mp.erfc, [spread(tiny, 1), random.uniform(-6, erfc_end, 200), random.uniform(-1, 2, 100)]),
        "erfinv": (mp.erfinv, [spread(tiny, 1), random.uniform(-1, 1, 200), 1 - spread(eps / 2, 0.1, 100)]),
        "lgamma": (mp.loggamma, positive),
        "digamma": (mp.digamma, positive),
        "trigamma": (lambda x: mp.psi(1, x), [spread(tiny**0.5, 1 / tiny), random.uniform(-10, 12, 200)]),
        "lgamma_below_0": (lambda x: mp.loggamma(x).real, negative),
        "digamma_below_0": (mp.digamma, negative),
    }
    for function, (exact, parts) in functions.items():
        points = [float(x) for x in np.concatenate(parts).astype(dtype) if x > 0 or x != np.round(x)]
        tensors[f"{function}.{name}"] = np.array([points, [float(exact(mp.mpf(x))) for x in points]])
save_file(tensors, Path(__file__).with_suffix(".safetensors"))
