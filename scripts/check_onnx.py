"""Runs ONNX models through `sinter run` and through ONNX Runtime, and compares the outputs.

With no further arguments it checks published models, which it fetches from the Hugging Face hub. With --zoo it checks
models that PyTorch exports: the file is Python with a list ZOO of names, and build(name, small=True), which gives a
module and its inputs. Needs onnx, onnxruntime and huggingface_hub, and for --zoo also torch and onnxscript."""

import argparse
import math
import runpy
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import onnx
import onnxruntime

KOKORO_CUTS = ("/decoder/decoder/generator/m_source/l_sin_gen/Sin", "/decoder/decoder/generator/Transpose_3")
Arrays = dict[str, Any]


class Case(NamedTuple):
    name: str
    path: str
    inputs: list[Any]
    bound: float | None = 1e-4  # of the norm of an output's error, over the norm of the output; None only reports it
    cuts: tuple[str, ...] = ()


def published() -> Iterator[Case]:
    from huggingface_hub import hf_hub_download

    random = np.random.default_rng(0)
    mask = (np.arange(24) < np.array([[24], [15]])).astype(np.int64)
    sentences = [random.integers(1000, 20000, (2, 24)) * mask, mask, np.zeros_like(mask)]
    yield Case("MiniLM", hf_hub_download("Xenova/all-MiniLM-L6-v2", "onnx/model.onnx"), sentences)
    quantized = hf_hub_download("Xenova/all-MiniLM-L6-v2", "onnx/model_quantized.onnx")
    # Once a last bit tips one activation to the next of its 256 levels, later layers round differently everywhere. So
    # the pieces between the roundings must agree closely, and the error of the whole is only reported.
    yield Case("MiniLM, quantized, in pieces", quantized, sentences, cuts=("DynamicQuantizeLinear",))
    yield Case("MiniLM, quantized", quantized, sentences, None)
    # Both scales of noise are 0, so that nothing is random.
    voice = hf_hub_download("rhasspy/piper-voices", "en/en_US/ljspeech/medium/en_US-ljspeech-medium.onnx")
    phonemes = np.array([[1, 0, 20, 0, 59, 0, 24, 0, 120, 0, 27, 0, 100, 0, 3, 0, 35, 0, 62, 0, 24, 0, 17, 0, 2]])
    yield Case("Piper", voice, [phonemes, np.array([phonemes.size]), np.float32([0, 1, 0])])
    tokens = np.array([[0, 50, 83, 54, 156, 57, 135, 16, 65, 156, 87, 158, 54, 46, 0]])
    style = 0.1 * random.standard_normal((1, 256), np.float32)
    kokoro = hf_hub_download("onnx-community/Kokoro-82M-v1.0-ONNX", "onnx/model.onnx")
    # Kokoro takes the sine of a phase that has grown to many thousands, and the angles of a spectrum that in pauses is
    # only rounding error. So the pieces must agree closely. The error of the whole is reported, beside how far
    # ONNX Runtime moves when its optimizations are turned on.
    speech = {"input_ids": tokens, "style": style, "speed": np.float32([1])}
    yield Case("Kokoro, in pieces", kokoro, list(speech.values()), cuts=KOKORO_CUTS)
    spread = distance(reference(kokoro, speech, optimize=True)["waveform"], reference(kokoro, speech)["waveform"])
    print(f"{'Kokoro, ONNX Runtime with itself':32} {spread:8.1e}")
    yield Case("Kokoro", kokoro, list(speech.values()), None)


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


def reference(path: str, inputs: Arrays, optimize: bool = False) -> Arrays:
    options = onnxruntime.SessionOptions()
    options.log_severity_level = 3
    if not optimize:
        options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    session = onnxruntime.InferenceSession(path, options)
    return {port.name: y for port, y in zip(session.get_outputs(), session.run(None, inputs), strict=True)}


def cut(path: str, inputs: Arrays, places: tuple[str, ...], folder: Path) -> tuple[str, Arrays]:
    """The model with a cut before the nodes of those names or ops. What reached one is an output, and it gets ONNX
    Runtime's value instead."""
    model, target = onnx.load(path), str(folder / "cut.onnx")
    nodes = [node for node in model.graph.node if node.op_type in places or node.name in places]
    names = list(dict.fromkeys(node.input[0] for node in nodes))
    model.graph.output.extend(onnx.ValueInfoProto(name=name) for name in names)
    onnx.save(model, target)
    values = reference(target, inputs)
    for name in names:
        kind = onnx.helper.np_dtype_to_tensor_dtype(values[name].dtype)
        model.graph.input.append(onnx.helper.make_tensor_value_info(f"{name}.given", kind, values[name].shape))
    for node in nodes:
        node.input[0] += ".given"
    onnx.save(model, target)
    # Both sides get the same values, kept off the x axis, where Sinter's atan2 is PyTorch's on purpose.
    return target, inputs | {f"{name}.given": np.where(values[name], values[name], np.float32(1e-18)) for name in names}


def error_of(tool: list[str], case: Case, folder: Path) -> float:
    ports = onnx.load(case.path, load_external_data=False).graph.input
    path, inputs = case.path, {port.name: x for port, x in zip(ports, case.inputs, strict=True)}
    if case.cuts:
        path, inputs = cut(path, inputs, case.cuts, folder)
    np.savez(folder / "in.npz", **inputs)
    files = ["--input", str(folder / "in.npz"), "--output", str(folder / "out.npz")]
    if subprocess.run([tool[0], "run", path, *files, *tool[1:]], stdout=subprocess.DEVNULL, check=False).returncode:
        return math.inf
    with np.load(folder / "out.npz") as outputs:
        return float(np.max([distance(outputs[name], y) for name, y in reference(path, inputs).items()]))


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tool", default="build/sinter")
    parser.add_argument("--device", default="cpu")
    parser.add_argument("--zoo", type=Path)
    parser.add_argument("--keep", type=Path, help="a folder in which exported models are kept and found again")
    arguments = parser.parse_args()
    failures = 0
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        for case in exported(arguments.zoo, arguments.keep or folder) if arguments.zoo else published():
            error = error_of([arguments.tool, "--device", arguments.device], case, folder)
            verdict = "not judged"
            if case.bound is not None:
                failures += not error <= case.bound
                verdict = "ok" if error <= case.bound else f"FAILED: the bound is {case.bound:g}"
            print(f"{case.name:32} {error:8.1e}  {verdict}", flush=True)
    return 1 if failures else 0


if __name__ == "__main__":
    sys.exit(main())
