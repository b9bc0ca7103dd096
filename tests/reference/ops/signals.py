"""Rows for Fourier transforms, spectrograms, windows, mel filters and resampling."""

import math
from collections.abc import Callable, Sequence
from typing import Any

import torch
from cases import ALL, In, Table, of
from torch import Tensor
from transformers.audio_utils import mel_filter_bank

NORMS = ("backward", "ortho", "forward")
REFLECT, ZEROS, NONE = range(3)


def along_one(name: str) -> Callable[..., Any]:
    return lambda x, length, axis, norm: getattr(torch.fft, name)(x, length or None, axis, NORMS[norm])


def along_several(name: str) -> Callable[..., Any]:
    def function(x: Tensor, lengths: Sequence[int], axes: Any, norm: int) -> Any:
        return getattr(torch.fft, name)(
            x, [n or -1 for n in lengths] or None, None if axes == ALL else axes, NORMS[norm]
        )

    return function


def add_transforms(table: Table) -> None:
    for name in ("fft", "ifft", "rfft", "irfft"):
        dtype = "f32" if name == "rfft" else "c64"
        op, several = table.op(name, along_one(name)), table.op(f"{name}n", along_several(f"{name}n"))
        op.smooth(In((3,), dtype), 4, -1, 0)
        op(In((6, 2), dtype, view="transposed"), 5, 0, 1)
        op(In((2, 7), dtype), 0, 1, 2)
        several(In((3, 4), dtype), (), ALL, 0)
        several(In((2, 2, 3), dtype), (0, 5), (-1, 0), 1)
        op.fails("ARGUMENT", In((3,), dtype), -1, 0, 0)
        op.fails("ARGUMENT", In((0,), dtype), 0, 0, 0)
        op.fails("SHAPE", In((3,), dtype), 0, 1, 0)
        several.fails("SHAPE", In((3, 4), dtype), (2,), (0, 1), 0)
    fft, rfft, irfft = table.ops["fft"], table.ops["rfft"], table.ops["irfft"]
    fft(In((1,), "c64"), 0, 0, 0)
    fft(In((4,), "i32"), 0, 0, 0)
    rfft(In((3,)), 2, 0, 0)
    irfft(In((2,)), 1, 0, 0)
    # On a device without the kernel, these are split into factors, and turned into a convolution.
    rfft(In((130,), values="unit"), 0, 0, 1)
    fft(In((131,), "c64", "unit"), 0, 0, 1)
    fft.fails("ARGUMENT", In((3,), "c64"), 2**27 + 1, 0, 0)
    fft.fails("ARGUMENT", In((3,), "c64"), 0, 0, 3)
    fft.fails("SHAPE", In((), "c64"), 0, 0, 0)
    fft.fails("SHAPE", In((1,) * 8), 0, 0, 0)
    irfft.fails("ARGUMENT", In((1,), "c64"), 0, 0, 0)
    table.ops["fftn"].fails("SHAPE", In((3, 4), "c64"), (), (1, -1), 0)
    for name in ("fftshift", "ifftshift"):
        op = table.op(
            name, lambda x, axes, name=name: getattr(torch.fft, name)(x, None if axes == ALL else axes), "exact"
        )
        op(In((2, 5), "c64"), ALL)
        op(In((3, 4)), (0,))


def framing(window: Tensor | None, hop: int, edges: int, normalized: bool) -> dict[str, Any]:
    settings = {"hop_length": hop or None, "window": window, "center": edges != NONE, "normalized": normalized}
    return settings | {"win_length": None if window is None else len(window)}


def stft(x: Tensor, window: Tensor | None, size: int, hop: int, edges: int, normalized: bool, both: bool) -> Tensor:
    mode, one_sided = "constant" if edges == ZEROS else "reflect", not both and not x.is_complex()
    settings = framing(window, hop, edges, normalized)
    return torch.stft(x, size, **settings, pad_mode=mode, onesided=one_sided, return_complex=True)


def istft(
    x: Tensor, window: Tensor | None, size: int, hop: int, edges: int, normalized: bool, both: bool, length: int
) -> Tensor:
    settings = framing(window, hop, edges, normalized)
    return torch.istft(x, size, **settings, onesided=not both, length=length or None, return_complex=both)


def add_spectrograms(table: Table) -> None:
    op, window = table.op("stft", stft), In((4,), values="positive")
    op.smooth(In((5,)), window, 4, 2, REFLECT, False, False)
    op(In((2, 11)), window, 7, 3, ZEROS, True, True)
    op(In((11,), "c64"), None, 8, 0, NONE, False, False)
    op.fails("SHAPE", In((4,)), None, 8, 0, REFLECT, False, False)
    op.fails("SHAPE", In((7,)), None, 8, 0, NONE, False, False)
    op.fails("SHAPE", In((9,)), window, 3, 1, NONE, False, False)
    op.fails("ARGUMENT", In((9,)), None, 3, 0, NONE, False, False)
    op.fails("DTYPE", In((9,)), In((4,), "c64"), 4, 0, NONE, False, False)
    op = table.op("istft", istft)
    op.smooth(In((3, 2), "c64"), window, 4, 2, REFLECT, False, False, 0)
    op(In((2, 4, 3), "c64"), In((6,), values="positive"), 7, 3, REFLECT, True, False, 8)
    op(In((4, 3), "c64"), None, 4, 0, NONE, False, True, 9)
    op.fails("INDEX", In((3, 2), "c64"), of([0, 0.5, 1, 0.5]), 4, 2, NONE, False, False, 0)
    op.fails("SHAPE", In((4, 2), "c64"), window, 4, 2, REFLECT, False, False, 0)
    op.fails("DTYPE", In((3, 2)), window, 4, 2, REFLECT, False, False, 0)
    op.fails("ARGUMENT", In((3, 2), "c64"), window, 4, 2, REFLECT, False, False, -1)


def mel_filters(sizes: Sequence[int], rate: int, low: float, high: float, slaney: bool, area: bool, dtype: Any) -> Any:
    scale, norm = "slaney" if slaney else "htk", "slaney" if area else None
    return torch.from_numpy(mel_filter_bank(sizes[0], sizes[1], low, high or rate / 2, rate, norm, scale)).to(dtype)


def add_tables(table: Table) -> None:
    for name in ("hann", "hamming", "blackman", "bartlett", "kaiser"):
        make, beta = getattr(torch, f"{name}_window"), [8.5] if name == "kaiser" else []
        op = table.op(f"{name}_window", lambda *arguments, make=make: make(*arguments[:-1], dtype=arguments[-1]))
        for length, periodic, dtype in ((8, True, torch.float32), (7, False, torch.float64), (1, True, torch.float32)):
            op(length, periodic, *beta, dtype)
        op(0, False, *beta, torch.float32)
        op.fails("SHAPE", -1, True, *beta, torch.float32)
        op.fails("DTYPE", 4, True, *beta, torch.int32)
    table.ops["kaiser_window"].fails("ARGUMENT", 4, True, -1, torch.float32)
    for name in ("fftfreq", "rfftfreq"):
        op = table.op(name, lambda n, spacing, dtype, name=name: getattr(torch.fft, name)(n, spacing, dtype=dtype))
        op(6, 0.5, torch.float32)
        op(5, 1, torch.float64)
        op.fails("ARGUMENT", 0, 1, torch.float32)
    op = table.op("mel_filters", mel_filters)  # PyTorch has none; these are the ones of transformers
    op((17, 4), 16000, 0, 0, False, False, torch.float32)
    op((17, 5), 8000, 300, 3400, True, True, torch.float64)
    op.fails("ARGUMENT", (17, 4), 8000, 5000, 0, False, False, torch.float32)
    op.fails("ARGUMENT", (1, 4), 8000, 0, 0, False, False, torch.float32)


def resample(x: Tensor, rate: int, new_rate: int, crossings: int, rolloff: float) -> Tensor:
    """The definition behind torchaudio's: every new sample is a sum over all the old ones."""
    if rate == new_rate:
        return x.clone()
    crossings, cutoff = crossings or 6, min(rate, new_rate) * (rolloff or 0.99)
    old, new = torch.arange(x.shape[-1]).double(), torch.arange(math.ceil(x.shape[-1] * new_rate / rate)).double()
    distance = (old[:, None] / rate - new / new_rate) * cutoff
    taper = torch.cos(math.pi / 2 * distance / crossings).square() * (distance.abs() < crossings)
    return (x.double() @ (distance.sinc() * taper * cutoff / rate)).to(x.dtype)


def add_rows(table: Table) -> None:
    add_transforms(table)
    add_spectrograms(table)
    add_tables(table)
    op = table.op("resample", resample)
    op.smooth(In((5,)), 2, 3, 0, 0)
    op(In((2, 2, 40)), 48000, 16000, 0, 0)
    op(In((50,), "bf16"), 44100, 16000, 4, 0.9)
    op(In((5,)), 8000, 8000, 0, 0)
    op.fails("ARGUMENT", In((5,)), 0, 8000, 0, 0)
    op.fails("ARGUMENT", In((5,)), 44101, 16000, 0, 0)
    op.fails("DTYPE", In((5,), "i16"), 2, 3, 0, 0)
