"""Writes ONNX's node tests, which the onnx package makes, and those of onnx_variants.py, for test_onnx_nodes.c.

Usage: onnx_cases.py FOLDER

Each case is NAME.onnx and NAME.safetensors, which holds the inputs "in0", "in1", ... and the expected "out0", ... A
sequence has its items under "in0.0", "in0.1", ... and its length in the metadata, and an empty optional is left out.
FOLDER/cases has a line for each case: its name, its group, and its relative and absolute tolerances. The groups are 0
for node tests that have only tensors of the common dtypes, 1 for the other node tests, and 2 for the variants. Cases
with a dtype that cannot be imported are left out.
"""

import json
import sys
import warnings
from pathlib import Path
from typing import Any

import numpy as np
import onnx
from onnx.backend.test.loader import load_model_tests
from onnx_variants import variant_cases

COMMON = {
    "bool": "BOOL",
    "uint8": "U8",
    "int8": "I8",
    "int32": "I32",
    "int64": "I64",
    "float16": "F16",
    "bfloat16": "BF16",
    "float32": "F32",
    "float64": "F64",
}
DTYPES = COMMON | {"int16": "I16", "uint16": "U16", "uint32": "U32", "uint64": "U64"}


def as_array(value: Any) -> Any:
    if isinstance(value, onnx.TensorProto):
        return onnx.numpy_helper.to_array(value)
    return np.asarray(value)


def safetensors(arrays: dict[str, Any], metadata: dict[str, str]) -> bytes:
    header: dict[str, Any] = {"__metadata__": metadata}
    data = b""
    for name, array in arrays.items():
        offsets = [len(data), len(data) + array.nbytes]
        header[name] = {"dtype": DTYPES[array.dtype.name], "shape": array.shape, "data_offsets": offsets}
        data += array.tobytes()
    text = json.dumps(header).encode()
    return len(text).to_bytes(8, "little") + text + data


def write_case(folder: Path, name: str, model: Any, inputs: Any, outputs: Any) -> set[str]:
    """Returns its dtypes, and writes nothing if Sinter lacks one."""
    arrays: dict[str, Any] = {}
    lengths = {}
    for kind, values in ("in", inputs), ("out", outputs):
        for i, value in enumerate(values):
            if isinstance(value, list):
                lengths[f"{kind}{i}"] = str(len(value))
                arrays |= {f"{kind}{i}.{j}": as_array(item) for j, item in enumerate(value)}
            elif value is not None:
                arrays[f"{kind}{i}"] = as_array(value)
    dtypes = {array.dtype.name for array in arrays.values()}
    if dtypes <= DTYPES.keys():
        (folder / f"{name}.onnx").write_bytes(model.SerializeToString())
        (folder / f"{name}.safetensors").write_bytes(safetensors(arrays, lengths))
    return dtypes


def main() -> None:
    folder = Path(sys.argv[1])
    folder.mkdir(parents=True, exist_ok=True)
    warnings.simplefilter("ignore")  # Cases overflow and divide by zero on purpose.
    lines = []
    for case in load_model_tests(kind="node"):
        name, graph = case.name.removeprefix("test_"), case.model.graph
        ((inputs, outputs),) = case.data_sets
        dtypes = write_case(folder, name, case.model, inputs, outputs)
        tensors = all(port.type.HasField("tensor_type") for port in [*graph.input, *graph.output])
        if dtypes <= DTYPES.keys():
            lines.append(f"{name} {0 if tensors and dtypes <= COMMON.keys() else 1} {case.rtol} {case.atol}\n")
    for name, model, inputs, outputs in variant_cases():
        write_case(folder, name, model, inputs, outputs)
        lines.append(f"{name} 2 1e-4 2e-5\n")
    (folder / "cases").write_text("".join(sorted(lines)))


if __name__ == "__main__":
    main()
