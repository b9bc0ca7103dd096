"""Writes blocks.safetensors: random blocks of ggml's formats, and the values that the gguf package reads from them."""

from pathlib import Path

import numpy as np
from gguf import GGML_QUANT_SIZES, GGMLQuantizationType, dequantize
from safetensors.numpy import save_file

FORMATS = ("Q4_0", "Q4_1", "Q5_0", "Q5_1", "Q8_0", "Q2_K", "Q3_K", "Q4_K", "Q5_K", "Q6_K")
ROWS, COLUMNS = 3, 512


def random_blocks(kind: GGMLQuantizationType, random: np.random.Generator) -> np.ndarray:
    """Blocks of any bytes, but for those whose scales make the values huge, tiny or not finite."""
    values, size = GGML_QUANT_SIZES[kind]
    drawn = random.integers(0, 256, (20000, size), dtype=np.uint8)
    with np.errstate(all="ignore"):
        decoded = dequantize(drawn, kind)
        usable = (np.abs(decoded).max(axis=1) < 2) & (decoded[:, :16].std(axis=1) > 0.05)
    return drawn[usable][: ROWS * COLUMNS // values].reshape(ROWS, COLUMNS // values, size)


if __name__ == "__main__":
    generator = np.random.default_rng(0)
    arrays = {}
    for name in FORMATS:
        blocks = random_blocks(GGMLQuantizationType[name], generator)
        arrays[f"{name}.blocks"] = blocks
        arrays[f"{name}.values"] = dequantize(blocks.reshape(ROWS, -1), GGMLQuantizationType[name])
    save_file(arrays, Path(__file__).with_suffix(".safetensors"))
