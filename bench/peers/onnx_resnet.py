"""ResNet-18 in ONNX Runtime with its default optimizations, on "weights.safetensors" and the raw image "x".

It answers the commands of serve.h.
"""

import os
from typing import Any

import numpy as np
import onnxruntime
from commands import answer
from onnx import TensorProto, helper, numpy_helper
from safetensors.numpy import load_file

SHAPE = (1, 3, 224, 224)


class Graph:
    def __init__(self) -> None:
        self.weights = load_file("weights.safetensors")
        self.nodes: list[Any] = []

    def add(self, kind: str, *inputs: str, **attributes: Any) -> str:
        result = f"value{len(self.nodes)}"
        self.nodes.append(helper.make_node(kind, inputs, [result], **attributes))
        return result

    def unit(self, x: str, conv: str, norm: str, stride: int) -> str:
        padding = self.weights[f"{conv}.weight"].shape[-1] // 2
        x = self.add("Conv", x, f"{conv}.weight", strides=[stride] * 2, pads=[padding] * 4)
        parts = ("weight", "bias", "running_mean", "running_var")
        return self.add("BatchNormalization", x, *(f"{norm}.{part}" for part in parts))

    def block(self, x: str, name: str, stride: int) -> str:
        y = self.add("Relu", self.unit(x, f"{name}.conv1", f"{name}.bn1", stride))
        y = self.unit(y, f"{name}.conv2", f"{name}.bn2", 1)
        if stride > 1:
            x = self.unit(x, f"{name}.downsample.0", f"{name}.downsample.1", stride)
        return self.add("Relu", self.add("Add", y, x))

    def resnet(self) -> bytes:
        x = self.add("Relu", self.unit("x", "conv1", "bn1", 2))
        x = self.add("MaxPool", x, kernel_shape=[3, 3], strides=[2, 2], pads=[1] * 4)
        for stage in range(1, 5):
            x = self.block(self.block(x, f"layer{stage}.0", min(stage, 2)), f"layer{stage}.1", 1)
        x = self.add("Gemm", self.add("Flatten", self.add("GlobalAveragePool", x)), "fc.weight", "fc.bias", transB=1)
        ends = [[helper.make_tensor_value_info(name, TensorProto.FLOAT, at)] for name, at in (("x", SHAPE), (x, None))]
        weights = [numpy_helper.from_array(value, name) for name, value in self.weights.items() if value.ndim]
        graph = helper.make_graph(self.nodes, "resnet18", *ends, weights)
        model = helper.make_model(graph, ir_version=8, opset_imports=[helper.make_opsetid("", 17)])
        return bytes(model.SerializeToString())


def main() -> None:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = int(os.environ["OMP_NUM_THREADS"])
    session = onnxruntime.InferenceSession(Graph().resnet(), options, providers=["CPUExecutionProvider"])
    inputs = {"x": np.fromfile("x", np.float32).reshape(SHAPE)}
    print(f"ONNX Runtime {onnxruntime.__version__}", flush=True)
    answer(lambda: session.run(None, inputs)[0])


if __name__ == "__main__":
    main()
