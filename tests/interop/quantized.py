"""MLX loads a model that Sinter quantized and saved. Usage: quantized.py PATH/TO/libsinter.so"""

import ctypes
import sys
import tempfile
from ctypes import c_char_p, c_int, c_int64, c_size_t, c_void_p
from pathlib import Path

import mlx.core as mx
from mlx import nn

WIDTH = 256
SIGNATURES = {
    "sn_last_error": (c_char_p, []),
    "sn_device_open": (c_void_p, [c_char_p]),
    "sn_nn_embedding": (c_void_p, [c_void_p, c_int64, c_int64, c_void_p]),
    "sn_nn_linear": (c_void_p, [c_void_p, c_int64, c_int64, c_void_p]),
    "sn_module_quantize": (c_int, [c_void_p, c_int, c_int, c_void_p]),
    "sn_nn_sequential": (c_void_p, [c_void_p, c_size_t]),
    "sn_module_save": (c_int, [c_void_p, c_char_p]),
    "sn_module_release": (None, [c_void_p]),
}


def save_models(sinter: ctypes.CDLL, bits: int, group: int, plain: Path, quantized: Path) -> None:
    device = sinter.sn_device_open(b"cpu")
    layers = (c_void_p * 2)(
        sinter.sn_nn_embedding(device, 50, WIDTH, None), sinter.sn_nn_linear(device, WIDTH, 7, None)
    )
    model = sinter.sn_nn_sequential(layers, 2)
    if (
        sinter.sn_module_save(model, bytes(plain))
        or sinter.sn_module_quantize(model, bits, group, None)
        or sinter.sn_module_save(model, bytes(quantized))
    ):
        sys.exit(sinter.sn_last_error().decode())
    sinter.sn_module_release(model)


def load(model: nn.Module, path: Path) -> None:
    model.load_weights([(f"layers.{name}", array) for name, array in mx.load(str(path)).items()], strict=True)


def agrees(sinter: ctypes.CDLL, bits: int, group: int, folder: Path) -> bool:
    """Whether our file gives just what MLX's own quantization of the same weights does."""
    plain, quantized = folder / "plain.safetensors", folder / "quantized.safetensors"
    save_models(sinter, bits, group, plain, quantized)
    model = nn.Sequential(nn.Embedding(50, WIDTH), nn.Linear(WIDTH, 7))
    load(model, plain)
    nn.quantize(model, group, bits)
    expected = model(mx.arange(50))
    load(model, quantized)
    return bool(mx.array_equal(model(mx.arange(50)), expected))


def main() -> None:
    sinter = ctypes.CDLL(sys.argv[1])
    for name, (result, arguments) in SIGNATURES.items():
        getattr(sinter, name).restype = result
        getattr(sinter, name).argtypes = arguments
    formats = [(bits, group) for bits in (2, 3, 4, 5, 6, 8) for group in (32, 64, 128)]
    with tempfile.TemporaryDirectory() as folder:
        failed = [(bits, group) for bits, group in formats if not agrees(sinter, bits, group, Path(folder))]
    if failed:
        sys.exit(f"MLX computes something else from these bits and group sizes: {failed}")
    print(f"MLX loads all {len(formats)} formats, and they equal its own")


if __name__ == "__main__":
    main()
