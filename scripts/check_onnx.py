"""Runs ONNX models through `sinter run` and through ONNX Runtime, and compares the outputs.

With no further arguments it checks published models, which it fetches from the Hugging Face hub. With --zoo it checks
models that PyTorch exports: the file is Python with a list ZOO of names, and build(name, small=True), which gives a
module and its inputs.

Two published models magnify a last bit until ONNX Runtime does not agree with itself. Each is checked in pieces, which
get ONNX Runtime's values and must agree closely. As a whole it may be no further from ONNX Runtime than SLACK times as
far as that moves when the weights change in their last bit. A run that is known to be wrong must fail that test.

Needs onnx, onnxruntime and huggingface_hub, and for --zoo also torch and onnxscript."""

import argparse
import math
import runpy
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import onnx
import onnxruntime

KOKORO_CUTS = ("/decoder/decoder/generator/m_source/l_sin_gen/Sin", "/decoder/decoder/generator/Transpose_3")
KOKORO = ("onnx-community/Kokoro-82M-v1.0-ONNX", "onnx/model.onnx")
MINILM = ("Xenova/all-MiniLM-L6-v2", "onnx/model.onnx")
QUANTIZED = (MINILM[0], "onnx/model_quantized.onnx")
BOUND = 1e-4  # of the norm of an output's error, over the norm of the output
SLACK = 1.5
Arrays = dict[str, Any]


class Case(NamedTuple):
    name: str
    path: str
    inputs: list[Any]
    cuts: tuple[str, ...] = ()


def fetch(model: str, file: str) -> str:
    from huggingface_hub import hf_hub_download

    return str(hf_hub_download(model, file))


def speech(seed: int) -> Arrays:
    tokens = np.array([[0, 50, 83, 54, 156, 57, 135, 16, 65, 156, 87, 158, 54, 46, 0]])
    style = 0.1 * np.random.default_rng(seed).standard_normal((1, 256), np.float32)
    return {"input_ids": tokens, "style": style, "speed": np.float32([1])}


def published() -> Iterator[Case]:
    random = np.random.default_rng(0)
    mask = (np.arange(24) < np.array([[24], [15]])).astype(np.int64)
    sentences = [random.integers(1000, 20000, (2, 24)) * mask, mask, np.zeros_like(mask)]
    yield Case("MiniLM", fetch(*MINILM), sentences)
    yield Case("MiniLM, quantized, in pieces", fetch(*QUANTIZED), sentences, ("DynamicQuantizeLinear",))
    # Both scales of noise are 0, so that nothing is random.
    voice = fetch("rhasspy/piper-voices", "en/en_US/ljspeech/medium/en_US-ljspeech-medium.onnx")
    phonemes = np.array([[1, 0, 20, 0, 59, 0, 24, 0, 120, 0, 27, 0, 100, 0, 3, 0, 35, 0, 62, 0, 24, 0, 17, 0, 2]])
    yield Case("Piper", voice, [phonemes, np.array([phonemes.size]), np.float32([0, 1, 0])])
    yield Case("Kokoro, in pieces", fetch(*KOKORO), list(speech(0).values()), KOKORO_CUTS)


def exported(zoo: Path, folder: Path) -> Iterator[Case]:
    import torch

    models = runpy.run_path(str(zoo))
    for name in models["ZOO"]:
        torch.manual_seed(0)
        model, inputs = models["build"](name, small=True)
        path = folder / f"{name.removeprefix('hf:')}.onnx"
        if not path.exists():
            # A head that starts as zeros would make any model agree, and exporters merge parameters that are equal.
            for parameter in model.parameters():
                if parameter.min() == parameter.max():
                    parameter.data += 0.02 * torch.randn_like(parameter)
            try:
                torch.onnx.export(model.eval(), inputs, path, verbose=False)
            except torch.onnx.OnnxExporterError:  # as for T5; the older exporter can do it
                torch.onnx.export(model.eval(), inputs, path, dynamo=False)
        yield Case(name, str(path), [x.numpy() for x in inputs])


def distance(actual: Any, expected: Any) -> float:
    if actual.shape != expected.shape:
        return math.inf
    return float(np.linalg.norm(actual.astype(np.float64) - expected) / np.linalg.norm(expected.astype(np.float64)))


def embedding_distance(actual: Any, expected: Any) -> float:
    """One less the cosine of the means over the tokens."""
    a, b = (x[0].astype(np.float64).mean(0) for x in (actual, expected))
    return float(1 - a @ b / np.linalg.norm(a) / np.linalg.norm(b))


def mel_distance(actual: Any, expected: Any) -> float:
    """The mean difference in decibels of 80 mel bands at 24 kHz, down to 60 below the loudest."""
    if actual.shape != expected.shape:
        return math.inf
    edges, hertz = 700 * np.expm1(np.linspace(0, np.log1p(12000 / 700), 82)), np.linspace(0, 12000, 513)
    bands = np.array([np.interp(hertz, edges[i : i + 3], [0, 1, 0]) for i in range(80)])
    frames = np.lib.stride_tricks.sliding_window_view(np.stack([actual.ravel(), expected.ravel()]), 1024, 1)[:, ::256]
    power = np.abs(np.fft.rfft(frames * np.hanning(1024))) ** 2 @ bands.T
    levels = 10 * np.log10(np.maximum(power, 1e-6 * power[1].max()))
    return float(np.abs(levels[0] - levels[1]).mean())


def references(model: str | onnx.ModelProto, feeds: Sequence[Arrays]) -> list[Arrays]:
    options = onnxruntime.SessionOptions()
    options.log_severity_level = 3
    options.add_session_config_entry("session.intra_op.allow_spinning", "0")
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    session = onnxruntime.InferenceSession(model if isinstance(model, str) else model.SerializeToString(), options)
    names = [port.name for port in session.get_outputs()]
    return [dict(zip(names, session.run(None, feed), strict=True)) for feed in feeds]


def run(tool: list[str], path: str, inputs: Arrays, folder: Path) -> Arrays:
    np.savez(folder / "in.npz", **inputs)
    files = ["--input", str(folder / "in.npz"), "--output", str(folder / "out.npz")]
    subprocess.run([tool[0], "run", path, *files, *tool[1:]], stdout=subprocess.DEVNULL, check=True)
    with np.load(folder / "out.npz") as outputs:
        return dict(outputs)


def cut(path: str, inputs: Arrays, places: tuple[str, ...], folder: Path) -> tuple[str, Arrays]:
    """The model with a cut before the nodes of those names or ops. What reached one is an output, and it gets ONNX
    Runtime's value instead."""
    model, target = onnx.load(path), str(folder / "cut.onnx")
    nodes = [node for node in model.graph.node if node.op_type in places or node.name in places]
    names = list(dict.fromkeys(node.input[0] for node in nodes))
    model.graph.output.extend(onnx.ValueInfoProto(name=name) for name in names)
    onnx.save(model, target)
    values = references(target, [inputs])[0]
    for name in names:
        kind = onnx.helper.np_dtype_to_tensor_dtype(values[name].dtype)
        model.graph.input.append(onnx.helper.make_tensor_value_info(f"{name}.given", kind, values[name].shape))
    for node in nodes:
        node.input[0] += ".given"
    onnx.save(model, target)
    # Both sides get the same values, without the exact zeros that ONNX Runtime's spectra never have.
    return target, inputs | {f"{name}.given": np.where(values[name], values[name], np.float32(1e-18)) for name in names}


def error_of(tool: list[str], case: Case, folder: Path) -> float:
    ports = onnx.load(case.path, load_external_data=False).graph.input
    path, inputs = case.path, {port.name: x for port, x in zip(ports, case.inputs, strict=True)}
    if case.cuts:
        path, inputs = cut(path, inputs, case.cuts, folder)
    try:
        outputs = run(tool, path, inputs, folder)
    except subprocess.CalledProcessError:
        return math.inf
    return float(np.max([distance(outputs[name], y) for name, y in references(path, [inputs])[0].items()]))


def nudged(model: onnx.ModelProto) -> onnx.ModelProto:
    """Moves each element of the f32 vectors, such as biases, to the next number up or down."""
    random = np.random.default_rng(0)
    for tensor in model.graph.initializer:
        if tensor.data_type == onnx.TensorProto.FLOAT and len(tensor.dims) == 1 and tensor.dims[0] >= 128:
            x = onnx.numpy_helper.to_array(tensor)
            moved = np.nextafter(x, random.choice(np.float32([-np.inf, np.inf]), x.shape))
            tensor.CopyFrom(onnx.numpy_helper.from_array(moved, tensor.name))
    return model


def with_plain_stft(path: str, zero: float) -> onnx.ModelProto:
    """Kokoro with its STFT written as a convolution, and `zero` in the place of each 0 that this gives.

    The first and last bins of a real signal's spectrum are real. ONNX Runtime's STFT gives them imaginary parts of
    4e-7 of the frame's sum, whose signs turn angles of pi into -pi, which the network then reads."""
    model = onnx.load(path)
    at, stft = next((at, node) for at, node in enumerate(model.graph.node) if node.op_type == "STFT")
    window = next(onnx.numpy_helper.to_array(x) for x in model.graph.initializer if x.name == stft.input[2])
    waves = np.fft.rfft(np.diag(window.astype(np.float64))).T
    basis = np.stack([waves.real, waves.imag], 1).reshape(-1, 1, len(window)).astype(np.float32)
    model.graph.initializer.append(onnx.numpy_helper.from_array(basis, "basis"))
    part = onnx.parser.parse_graph(f"""g () => ()
        <int64[3] rows = {{1, 1, -1}}, int64[4] pairs = {{0, 0, -1, 2}}, float none = {{0}}, float zero = {{{zero}}}> {{
        signal = Reshape("{stft.input[0]}", rows)  bins = Conv<strides = [5]>(signal, basis)
        frames = Transpose<perm = [0, 2, 1]>(bins)  spectrum = Reshape(frames, pairs)
        empty = Equal(spectrum, none)  "{stft.output[0]}" = Where(empty, zero, spectrum) }}""")
    model.graph.initializer.extend(part.initializer)
    del model.graph.node[at]
    for node in reversed(part.node):
        model.graph.node.insert(at, node)
    return model


def judge_whole(name: str, measure: Callable[[Any, Any], float], expected: list[Arrays], **runs: list[Arrays]) -> bool:
    """`runs` are `ours`, ONNX Runtime's `own`, and perhaps `wrong` ones. Each distance is the mean over the inputs."""
    far = {
        key: np.mean([measure(a[output], b[output]) for a, b in zip(results, expected, strict=True) for output in b])
        for key, results in runs.items()
    }
    passes = bool(far["ours"] <= SLACK * far["own"] < far.get("wrong", math.inf))
    others = f"ONNX Runtime from itself {far['own']:.2g}" + (
        f", a wrong run {far['wrong']:.2g}" if "wrong" in far else ""
    )
    print(f"{name:40} {far['ours']:8.2g}  {'ok' if passes else 'FAILED'}: {others}", flush=True)
    return passes


def whole_quantized(tool: list[str], folder: Path) -> Iterator[bool]:
    """A last bit tips an activation to the next of its 256 levels, and later layers then round differently everywhere.
    The wrong run is the model that does not round."""
    path, random = fetch(*QUANTIZED), np.random.default_rng(0)
    feeds = [
        {"input_ids": ids, "attention_mask": np.ones_like(ids), "token_type_ids": np.zeros_like(ids)}
        for ids in (random.integers(1000, 20000, (1, length)) for length in range(5, 37))
    ]
    expected, ours = references(path, feeds), [run(tool, path, feed, folder) for feed in feeds]
    runs = {"ours": ours, "own": references(nudged(onnx.load(path)), feeds), "wrong": references(fetch(*MINILM), feeds)}
    yield judge_whole("MiniLM, quantized", distance, expected, **runs)
    yield judge_whole("MiniLM, quantized, 1 - cosine", embedding_distance, expected, **runs)


def whole_kokoro(tool: list[str], folder: Path) -> Iterator[bool]:
    """It takes the sine of a phase that has grown to many thousands, and the angles of a spectrum that is partly
    rounding error. The wrong run has -pi for pi."""
    path, feeds = fetch(*KOKORO), [speech(seed) for seed in range(3)]
    ours, plain = [run(tool, path, feed, folder) for feed in feeds], references(with_plain_stft(path, 1e-18), feeds)
    own, wrong = (
        references(nudged(with_plain_stft(path, 1e-18)), feeds),
        references(with_plain_stft(path, -1e-18), feeds),
    )
    yield judge_whole("Kokoro with a plain STFT", distance, plain, ours=ours, own=own)
    yield judge_whole("Kokoro with a plain STFT, decibels", mel_distance, plain, ours=ours, own=own, wrong=wrong)
    # Here ONNX Runtime's distance from itself is that between the two ways to compute the STFT.
    yield judge_whole("Kokoro, decibels", mel_distance, references(path, feeds), ours=ours, own=plain, wrong=wrong)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tool", default="build/sinter")
    parser.add_argument("--device", default="cpu")
    parser.add_argument("--zoo", type=Path)
    parser.add_argument("--keep", type=Path, help="a folder in which exported models are kept and found again")
    arguments = parser.parse_args()
    failures = 0
    with tempfile.TemporaryDirectory() as scratch:
        tool, folder = [arguments.tool, "--device", arguments.device], Path(scratch)
        for case in exported(arguments.zoo, arguments.keep or folder) if arguments.zoo else published():
            error = error_of(tool, case, folder)
            failures += not error <= BOUND
            print(
                f"{case.name:40} {error:8.1e}  {'ok' if error <= BOUND else f'FAILED: the bound is {BOUND}'}",
                flush=True,
            )
        if not arguments.zoo:
            failures += [*whole_quantized(tool, folder), *whole_kokoro(tool, folder)].count(False)
    return 1 if failures else 0


if __name__ == "__main__":
    sys.exit(main())
