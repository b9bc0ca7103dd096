"""Runs "model.onnx" on "inputs.safetensors" in f32, with default optimizations, and answers the commands of serve.h.

Usage: onnx_runner.py "ONNX Runtime" | OpenVINO
"""

import os
import sys
from collections.abc import Callable
from typing import Any

from commands import answer
from safetensors.numpy import load_file

THREADS = int(os.environ["OMP_NUM_THREADS"])


def in_onnx_runtime(inputs: list[Any]) -> tuple[str, Callable[[], Any]]:
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = THREADS
    session = onnxruntime.InferenceSession("model.onnx", options, providers=["CPUExecutionProvider"])
    named = {port.name: x for port, x in zip(session.get_inputs(), inputs, strict=True)}
    return onnxruntime.__version__, lambda: session.run(None, named)[0]


def in_openvino(inputs: list[Any]) -> tuple[str, Callable[[], Any]]:
    sys.modules["openvino_telemetry"] = None  # type: ignore[assignment]  # without it OpenVINO reports to nobody
    import openvino

    settings = {"INFERENCE_PRECISION_HINT": "f32", "PERFORMANCE_HINT": "LATENCY", "INFERENCE_NUM_THREADS": THREADS}
    request = openvino.Core().compile_model("model.onnx", "CPU", settings).create_infer_request()
    return openvino.__version__, lambda: request.infer(inputs, share_inputs=True, share_outputs=True)[0]


RUNTIMES = {"ONNX Runtime": in_onnx_runtime, "OpenVINO": in_openvino}


def main() -> None:
    saved = load_file("inputs.safetensors")
    version, run = RUNTIMES[sys.argv[1]]([saved[key] for key in sorted(saved)])
    print(sys.argv[1], version, flush=True)
    answer(run)


if __name__ == "__main__":
    main()
