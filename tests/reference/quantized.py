"""Writes quantized.safetensors with MLX: weights that it quantized, and a small model's file and output."""

from pathlib import Path

import mlx.core as mx
from mlx import nn

DTYPES = {"f32": mx.float32, "f16": mx.float16, "bf16": mx.bfloat16}


def awkward_weight() -> mx.array:
    """Rows of mixed signs, of one sign, of one value, of zeros, of tiny values, and with ties between codes."""
    noise = mx.random.normal((4, 128))
    ties = (mx.arange(128) % 31) / 2 - 7
    return mx.stack([noise[0], noise[1] + 5, -mx.abs(noise[2]), mx.full(128, 0.3), mx.zeros(128), noise[3] / 1e8, ties])


def formats() -> dict[str, mx.array]:
    weight = awkward_weight()
    arrays = {"weight": weight}
    for row, bits in enumerate((2, 3, 4, 5, 6, 8)):
        for column, (name, dtype) in enumerate(DTYPES.items()):
            group = 32 << (row + column) % 3
            codes, scales, biases = mx.quantize(weight.astype(dtype), group, bits)
            values = mx.dequantize(codes, scales.astype(mx.float32), biases.astype(mx.float32), group, bits)
            parts = {"codes": codes, "scales": scales, "biases": biases, "values": values.astype(dtype)}
            arrays |= {f"{bits}.{name}.{part}": array for part, array in parts.items()}
    return arrays


def model() -> dict[str, mx.array]:
    embedding = nn.QuantizedEmbedding(10, 64, 32, 4)
    linear = nn.QuantizedLinear.from_linear(nn.Linear(64, 5), 32, 4)
    arrays = {"output": linear(embedding(mx.array([3, 0, 9])))}
    for index, layer in enumerate((embedding, linear)):
        arrays |= {f"model.{index}.{name}": array for name, array in layer.parameters().items()}
    return arrays


if __name__ == "__main__":
    mx.random.seed(0)
    mx.save_safetensors(str(Path(__file__).with_suffix(".safetensors")), formats() | model())
