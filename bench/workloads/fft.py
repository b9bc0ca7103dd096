"""One Fourier transform on the CPU, of a power of two and of a prime, against NumPy's in the same precision."""

from functools import partial

import numpy as np
import torch
from harness import Bench
from training import EAGER

BAR = 1 / 1.5
TOLERANCES = {torch.float32: 1e-5, torch.float64: 1e-13}


def compare_transform(bench: Bench, name: str, length: int, dtype: torch.dtype) -> None:
    stored = torch.randn((length, 2) if name == "fft" else (length,), dtype=dtype)
    bench.save_inputs([[stored]], {})
    if bench.alone:
        bench.time_alone([name])
        return
    x = torch.view_as_complex(stored) if name == "fft" else stored
    title = f"{name}, {length} points, {str(x.dtype).removeprefix('torch.')}"
    numpy = partial(getattr(np.fft, name), x.numpy())
    with bench.sinter() as sinter:
        sinter.ask(f"start {name}")
        sinter.check(title, [torch.view_as_real(torch.from_numpy(numpy()))], [TOLERANCES[dtype]], peer="NumPy")
        peers = {"NumPy": bench.timer(numpy), EAGER: bench.timer(partial(getattr(torch.fft, name), x))}
        bench.race(title, sinter.timer, peers, {"NumPy": BAR})


def fft(bench: Bench) -> None:
    if bench.on_gpu:
        return
    for name in ("fft", "rfft"):
        for length in (4096, 4099):
            for dtype in TOLERANCES:
                compare_transform(bench, name, length, dtype)


WORKLOADS = {"fft": fft}
