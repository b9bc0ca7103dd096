"""More cases for onnx_cases.py, with ONNX Runtime's outputs as the expected ones.

They reach what ONNX's own do not: older opsets, attributes in combination, and ONNX Runtime's own ops.
"""

import itertools
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
import onnx
import onnxruntime

RUNTIME = "com.microsoft"
generator = np.random.default_rng(0)


class Fixed(NamedTuple):
    """An input that is stored in the model."""

    array: Any


class Variant(NamedTuple):
    op: str
    inputs: list[Any]
    attributes: dict[str, Any]
    outputs: str
    opset: int
    domain: str


def node(op: str, *inputs: Any, outputs: str = "y", version: int = 22, domain: str = "", **attributes: Any) -> Variant:
    """`outputs` has a letter for each, or "-" for one that is left out."""
    return Variant(op, list(inputs), attributes, outputs, version, domain)


def floats(*shape: int) -> Any:
    return generator.standard_normal(shape).astype(np.float32)


def codes(dtype: Any, *shape: int) -> Any:
    return generator.integers(np.iinfo(dtype).min, np.iinfo(dtype).max, shape, dtype, endpoint=True)


def scales(*shape: int) -> Any:
    return generator.uniform(0.01, 0.03, shape).astype(np.float32)


def f32(value: Any) -> Any:
    return np.array(value, np.float32)


def i32(value: Any) -> Any:
    return np.array(value, np.int32)


def i64(value: Any) -> Any:
    return np.array(value, np.int64)


def combinations(**choices: Any) -> Iterator[dict[str, Any]]:
    for chosen in itertools.product(*choices.values()):
        yield {name: value for name, value in zip(choices, chosen, strict=True) if value is not None}


def windows() -> Iterator[Variant]:
    paddings: list[dict[str, Any]] = [{"pads": [1, 1, 1, 1]}, {"pads": [2, 0, 0, 1]}, {"pads": [2, 1, 2, 1]}]
    paddings += [{"auto_pad": rule} for rule in ("SAME_UPPER", "SAME_LOWER", "VALID")]
    for padding, more in itertools.product(paddings, combinations(strides=[None, [2, 3]], dilations=[None, [2, 1]])):
        if "auto_pad" in padding and "dilations" in more:
            continue
        both, x = padding | more, floats(2, 4, 8, 7)
        yield node("Conv", x, floats(6, 2, 3, 2), floats(6), group=2, **both)
        yield node("ConvTranspose", x, floats(4, 3, 3, 3), floats(6), group=2, **both)
        for ceil in (0, 1)[: 1 + ("pads" in padding)]:
            pool = both | {"kernel_shape": [3, 2], "ceil_mode": ceil}
            yield node("MaxPool", x, outputs="yi", storage_order=ceil, **pool)
            yield node("MaxPool", codes(np.int8, 1, 2, 8, 7), **pool)
            yield node("AveragePool", x, **pool)
            yield node("LpPool", x, p=3, **pool)
            if not (ceil and "dilations" in more):
                yield node("AveragePool", x, count_include_pad=1, **pool)
    for extra in combinations(output_padding=[None, [1]], output_shape=[None, [13], [16]], pads=[None, [2, 1]]):
        yield node("ConvTranspose", floats(1, 2, 5), floats(2, 3, 4), floats(3), strides=[3], **extra)


def resizing() -> Iterator[Variant]:
    x = floats(1, 2, 10, 7)
    placements = ["half_pixel", "pytorch_half_pixel", "align_corners", "asymmetric", "half_pixel_symmetric"]
    for how in combinations(mode=["nearest", "linear", "cubic"], coordinate_transformation_mode=placements):
        yield node("Resize", x, None, Fixed(f32([1, 1, 0.7, 2.3])), **how)
        yield node("Resize", x, None, None, i64([1, 2, 23, 4]), **how)
    for rounding in "floor", "ceil", "round_prefer_ceil":
        how = {"nearest_mode": rounding, "coordinate_transformation_mode": "asymmetric"}
        yield node("Resize", floats(1, 2, 36), None, Fixed(f32([1, 1, 1 / 3])), **how)
        yield node("Resize", codes(np.uint8, 1, 2, 5), None, Fixed(f32([1, 1, 6])), **how)
    for mode in "linear", "cubic":
        yield node("Resize", x, None, None, i64([1, 2, 3, 5]), mode=mode, antialias=1, exclude_outside=1)
    for mode in "nearest", "linear":
        yield node("Resize", x, Fixed(f32([1, 1, 0.6, 1.5])), mode=mode, version=10)
        yield node("Upsample", x, Fixed(f32([1, 1, 2, 1.5])), mode=mode, version=9)


def recurrences() -> Iterator[Variant]:
    for op, gates in ("RNN", 1), ("GRU", 3), ("LSTM", 4):
        names = {"RNN": ["Relu"], "GRU": ["HardSigmoid", "Softsign"], "LSTM": ["Sigmoid", "ScaledTanh", "Elu"]}[op]
        kinds: list[dict[str, Any]] = [{}, {"clip": 0.6}]
        kinds.append({"activations": 2 * names, "activation_alpha": [0.3, 0.7] * 2, "activation_beta": [0.4, 0.9]})
        kinds += {"RNN": [], "GRU": [{"linear_before_reset": 1}], "LSTM": [{"input_forget": 1}]}[op]
        for kind, lengths in itertools.product(kinds, (None, i32([5, 2, 3]))):
            weights = floats(2, 4 * gates, 6) / 2, floats(2, 4 * gates, 4) / 2, floats(2, 8 * gates)
            inputs = [floats(5, 3, 6), *weights, lengths, floats(2, 3, 4)]
            if op == "LSTM":
                inputs += [floats(2, 3, 4), floats(2, 12) if kind else None]
            outputs = "yhc" if op == "LSTM" else "yh"
            yield node(op, *inputs, outputs=outputs, hidden_size=4, direction="bidirectional", **kind)


def older_opsets() -> Iterator[Variant]:
    x = floats(2, 4, 3)
    for op in "Softmax", "LogSoftmax", "Hardmax":
        yield node(op, x, version=11)
    yield node("Clip", x, min=-0.5, version=9)
    yield node("Pad", x, pads=[0, 1, -1, 0, 2, 1], value=1.5, version=9)
    yield node("TopK", x, k=2, axis=1, outputs="yi", version=9)
    yield node("BatchNormalization", x, floats(4), floats(4), floats(4), scales(4), version=9)
    for op in "ReduceSum", "ReduceMean", "ReduceProd", "ReduceL1", "ReduceL2", "ReduceMin":
        yield node(op, (9 * x).astype(np.int32), axes=[-1], keepdims=0, version=11)
    yield node(
        "RoiAlign",
        floats(2, 2, 8, 8),
        Fixed(f32([[1, 2, 9, 7]])),
        i64([1]),
        output_width=3,
        spatial_scale=0.5,
        version=10,
    )


def others() -> Iterator[Variant]:
    x = floats(2, 4, 3)
    yield node("LayerNormalization", x, floats(3), floats(4, 1), axis=1)
    yield node("Pad", i64([[1, 2]]), i64([0, 1, 1, 0]), i64(2**60 + 1))
    yield node("Div", i64([-7, 7, 2**60 + 1]), i64([2, -2, 1]))
    yield node("GatherND", floats(2, 3, 4, 2), i64([[[[0, -1]], [[2, 1]]]] * 2), batch_dims=1)
    yield node("ScatterND", x, i64([[1, -1], [0, 2], [1, 3]]), floats(3, 3), reduction="mul")
    yield node("Unique", i64([[2, 1], [0, 5], [2, 1], [2, 0]]), axis=0, sorted=0, outputs="yijc")
    yield node("NonMaxSuppression", floats(2, 40, 4), floats(2, 3, 40), i64([9]), f32([0.2]), f32([-0.5]))
    moves = floats(2, 24, 3, 5), floats(6), floats(2, 12, 3, 5)
    grouped: dict[str, Any] = {"group": 2, "offset_group": 2, "strides": [2, 1], "pads": [1, 0, 0, 1]}
    yield node("DeformConv", floats(2, 4, 6, 5), floats(6, 2, 3, 2), *moves, **grouped)
    yield node("LogSoftmax", x, axis=1)
    yield node("LpNormalization", x, axis=1)
    yield node("DFT", floats(2, 6, 1), i64(7), i64(1))
    yield node("STFT", floats(2, 30, 1), i64(4), floats(8), onesided=0)


def modes() -> Iterator[Variant]:
    """test_onnx_nodes.c also runs these in training mode."""
    yield node("Dropout", floats(4000), Fixed(f32(0.25)))
    yield node("BatchNormalization", f32([[1], [3]]), *(Fixed(f32([number])) for number in (2, 1, 0, 1)), epsilon=0.0)


def draws() -> Iterator[Variant]:
    """test_onnx_nodes.c checks their means and deviations."""
    yield node("RandomNormal", shape=[4000], mean=3.0, scale=2.0, version=13)
    yield node("RandomNormalLike", floats(4000), mean=-1.0, version=13)
    yield node("RandomUniform", shape=[4000], low=2.0, high=8.0, version=13)
    yield node("RandomUniformLike", floats(4000), version=13)
    yield node("Multinomial", np.log(f32([[1, 3]])), sample_size=4000, version=13)
    yield node("Bernoulli", np.full(4000, 0.1, np.float32), version=15)


def integer_products() -> Iterator[Variant]:
    """The long sums pass 2^24, past which an f32 is not exact. Bytes are unsigned: some processors saturate others."""
    high = np.uint8(200)
    yield node("MatMulInteger", codes(np.uint8, 2, 3, 700) | high, codes(np.uint8, 700, 5) | high)
    yield node("MatMulInteger", codes(np.uint8, 3, 300), codes(np.uint8, 300, 5), codes(np.uint8), codes(np.uint8, 5))
    for group in 1, 2:
        x, weight = codes(np.uint8, 1, 70 * group, 5, 5) | high, codes(np.uint8, 4, 70, 3, 3) | high
        yield node("ConvInteger", x, weight, np.uint8(3), np.uint8(1), group=group, pads=[1, 0, 1, 1])
    left = codes(np.uint8, 1, 3, 5, 5), scales(), np.uint8(120)
    right = codes(np.uint8, 4, 3, 2, 2), scales(4), np.full(4, 128, np.uint8)
    yield node("QLinearConv", *left, *right, f32(0.2), np.uint8(100), i32([900, -50, 0, 7]))


def runtime_layers() -> Iterator[Variant]:
    x = floats(2, 3, 8)
    yield node("Gelu", x, domain=RUNTIME)
    yield node("BiasGelu", x, floats(8), domain=RUNTIME)
    yield node("FastGelu", x, floats(8), domain=RUNTIME)
    yield node("QuickGelu", x, domain=RUNTIME)
    yield node("FusedMatMul", x, floats(2, 5, 8), transB=1, alpha=0.5, domain=RUNTIME)
    yield node("SimplifiedLayerNormalization", x, floats(8), axis=-1, epsilon=1e-3)
    for op, vectors in ("SkipLayerNormalization", 3), ("SkipSimplifiedLayerNormalization", 2):
        yield node(op, x, floats(2, 3, 8), *floats(vectors, 8), epsilon=1e-3, outputs="y--s", domain=RUNTIME)
    ids, tables = i32([[1, 4, 2], [3, 0, 0]]), (floats(5, 8), floats(4, 8), floats(2, 8))
    inputs = ids, ids % 2, *tables, floats(8), floats(8), i32(ids > 0)
    yield node("EmbedLayerNormalization", *inputs, outputs="yms", domain=RUNTIME)


def runtime_attention() -> Iterator[Variant]:
    def heads(op: str, *inputs: Any, **attributes: Any) -> Variant:
        return node(op, *inputs, num_heads=4, domain=RUNTIME, **attributes)

    x, tables = floats(2, 3, 64), (floats(9, 8), floats(9, 8))
    projection = floats(64, 192) / 8, floats(192)
    for causal, mask in itertools.product((0, 1), (None, i32([3, 2]), i32([[1, 1, 1], [1, 0, 1]]))):
        yield heads("Attention", x, *projection, mask, None, floats(1, 4, 3, 3), unidirectional=causal)
        yield heads("MultiHeadAttention", *floats(3, 2, 3, 64), floats(192), mask, unidirectional=causal)
    yield heads("Attention", x, *projection, None, floats(2, 2, 4, 2, 16), unidirectional=1, outputs="yp")
    pasts = floats(2, 2, 4, 2, 16)
    yield heads("MultiHeadAttention", *floats(3, 2, 3, 64), None, None, None, *pasts, unidirectional=1, outputs="ykv")
    yield heads("MultiHeadAttention", x, *floats(2, 2, 4, 5, 16), floats(192), scale=0.1)
    for interleaved in 0, 1:
        yield node("RotaryEmbedding", x, i64([2]), *tables, interleaved=interleaved, domain=RUNTIME)
        places = i64([[0, 1, 2], [4, 6, 8]])
        yield heads("RotaryEmbedding", x, places, *floats(2, 9, 4), interleaved=interleaved, rotary_embedding_dim=8)
    kinds: list[dict[str, Any]] = [{}, {"do_rotary": 1}, {"do_rotary": 1, "rotary_interleaved": 1, "scale": 0.1}]
    kinds += [{"local_window_size": 2}, {"softcap": 1.5}]
    for kind, (batch, length, past) in itertools.product(kinds, ((2, 4, 0), (2, 1, 5), (1, 3, 2))):
        last = i32([past + length - 1] * batch), i32(past + length)
        rest = [*floats(2, batch, 2, past, 16), *last, *(tables if "do_rotary" in kind else ())]
        kind |= {"kv_num_heads": 2, "outputs": "ykv"}
        yield heads("GroupQueryAttention", floats(batch, length, 64), *floats(2, batch, length, 32), *rest, **kind)
        yield heads("GroupQueryAttention", floats(batch, length, 128), None, None, *rest, **kind)
    pasts = floats(2, 2, 2, 5, 16)
    pasts[:, 1, :, 2:] = 0  # The second row is shorter.
    rest = [*pasts, i32([5, 2]), i32(6), None, None, None, floats(2, 1, 1, 6), floats(4)]
    yield heads("GroupQueryAttention", floats(2, 1, 128), None, None, *rest, kv_num_heads=2, outputs="ykv")


def runtime_quantized() -> Iterator[Variant]:
    def operand(*shape: int) -> tuple[Any, ...]:
        return codes(np.uint8, *shape), Fixed(scales()), Fixed(np.uint8(120))

    result = Fixed(f32(0.03)), Fixed(np.uint8(110))
    for op in "QLinearAdd", "QLinearMul":
        yield node(op, *operand(2, 5), *operand(5), *result, domain=RUNTIME)
    for op in "QLinearSigmoid", "QLinearLeakyRelu", "QLinearGlobalAveragePool":
        yield node(op, *operand(2, 3, 3, 3), *result, domain=RUNTIME)
    yield node(
        "QLinearAveragePool", *operand(1, 4, 4, 2), *result, kernel_shape=[3, 3], channels_last=1, domain=RUNTIME
    )
    yield node("QLinearSoftmax", *operand(2, 5), Fixed(f32(1 / 256)), Fixed(np.uint8(0)), opset=13, domain=RUNTIME)
    yield node("QLinearConcat", *result, *operand(2, 3), *operand(2, 2), axis=1, domain=RUNTIME)
    for last in (), (f32(0.2), np.uint8(99)):
        yield node("QGemm", *operand(2, 9), *operand(3, 9), i32([5, -900, 70]), *last, transB=1, domain=RUNTIME)
    weight, zero = codes(np.uint8, 9, 4), codes(np.uint8, 4)
    yield node("DynamicQuantizeMatMul", floats(2, 3, 9), weight, scales(4), zero, floats(4), domain=RUNTIME)
    left = codes(np.uint8, 3, 9)
    yield node("MatMulIntegerToFloat", left, weight, scales(), scales(4), np.uint8(7), zero, floats(4), domain=RUNTIME)
    for bits, (width, size), has_zeros in itertools.product((4, 8), ((96, 32), (128, 128), (40, 16)), (False, True)):
        blocks = -(-width // size)
        stored = Fixed(codes(np.uint8, 6, blocks, size * bits // 8)), Fixed(scales(6 * blocks) / 2**bits)
        zeros = Fixed(codes(np.uint8, 6, -(-blocks * bits // 8))) if has_zeros else None
        layout: dict[str, Any] = {"K": width, "N": 6, "bits": bits, "block_size": size}
        yield node("MatMulNBits", floats(2, 3, width), *stored, zeros, None, floats(6), domain=RUNTIME, **layout)


def as_model(variant: Variant) -> tuple[Any, dict[str, Any]]:
    """The model, and what it is fed."""
    names = ["" if value is None else f"x{i}" for i, value in enumerate(variant.inputs)]
    feeds, stored = {}, []
    for name, value in zip(names, variant.inputs, strict=True):
        if isinstance(value, Fixed):
            stored.append(onnx.numpy_helper.from_array(np.asarray(value.array), name))
        elif name:
            feeds[name] = np.asarray(value)
    helper, outputs = onnx.helper, [letter.strip("-") for letter in variant.outputs]
    graph = helper.make_graph(
        [helper.make_node(variant.op, names, outputs, domain=variant.domain, **variant.attributes)],
        variant.op,
        [helper.make_tensor_value_info(n, helper.np_dtype_to_tensor_dtype(x.dtype), x.shape) for n, x in feeds.items()],
        [helper.make_empty_tensor_value_info(name) for name in outputs if name],
        stored,
    )
    opsets = [helper.make_opsetid("", variant.opset), helper.make_opsetid(RUNTIME, 1)]
    return helper.make_model(graph, opset_imports=opsets, ir_version=10), feeds


def variant_cases() -> Iterator[tuple[str, Any, list[Any], list[Any]]]:
    """Each case's name, model, inputs and outputs."""
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    options.log_severity_level = 3
    families = [windows, resizing, recurrences, older_opsets, others, modes, draws, integer_products]
    for family in [*families, runtime_layers, runtime_attention, runtime_quantized]:
        for number, variant in enumerate(family()):
            model, feeds = as_model(variant)
            outputs = onnxruntime.InferenceSession(model.SerializeToString(), options).run(None, feeds)
            yield f"variant_{family.__name__}_{number}_{variant.op}", model, list(feeds.values()), outputs
