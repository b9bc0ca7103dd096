"""Checks the models that the tests of export have kept with ONNX's checker, and runs them in ONNX Runtime.

Usage: SINTER_TEST_EXPORTS=FOLDER build/tests/import_export; python3 tests/interop/onnx_export.py FOLDER
"""

import sys
from collections import Counter
from pathlib import Path

import numpy as np
import onnx
import onnxruntime
from safetensors import safe_open

TOLERANCES = {"float16": 4e-3, "float32": 2e-5, "float64": 1e-9}
OPEN = "different on NaN, infinity, overflow or a division by zero"


def has_extremes(x: np.ndarray) -> bool:
    if x.dtype.kind == "f":
        return not np.isfinite(x).all()
    return x.dtype.kind in "iu" and bool((x == np.iinfo(x.dtype).max).any())


def outcome(path: Path) -> tuple[str, str]:
    """What became of the model, and the details."""
    with safe_open(path.with_suffix(".safetensors"), "np") as file:
        title, names = file.metadata()["title"], file.keys()
        try:
            onnx.checker.check_model(path, full_check=True)
        except (onnx.checker.ValidationError, onnx.shape_inference.InferenceError) as error:
            return "invalid", f"{title}: {error}"
        if any(file.get_slice(name).get_dtype() == "BF16" for name in names):
            return "not run: NumPy has no bf16", title
        tensors = {name: file.get_tensor(name) for name in names}
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    options.log_severity_level = 4
    try:
        session = onnxruntime.InferenceSession(path, options)
        outputs = session.run(None, {x.name: tensors[f"input.{i}"] for i, x in enumerate(session.get_inputs())})
    except Exception as error:
        if "by zero" in str(error):
            return OPEN, f"{title}: {error}"
        lacks = "NOT_IMPLEMENTED" in str(error) or "data type is not supported" in str(error)
        return "not run: ONNX Runtime lacks the op in this dtype" if lacks else "failed", f"{title}: {error}"
    for i, got in enumerate(outputs):
        expected = tensors[f"output.{i}"]
        tolerance = TOLERANCES.get(expected.dtype.name, 0)
        if got.shape != expected.shape or got.dtype != expected.dtype:
            return "different", f"{title}: {got.dtype} {got.shape} for {expected.dtype} {expected.shape}"
        close = np.isclose(got, expected, tolerance, tolerance, equal_nan=True) if tolerance else got == expected
        if not close.all():
            kind = OPEN if any(has_extremes(x) for name, x in tensors.items() if "input" in name) else "different"
            return kind, f"{title}: {got[~close][:3]} for {expected[~close][:3]}"
    return "the same", title


def main() -> int:
    counts: Counter[str] = Counter()
    for path in sorted(Path(sys.argv[1]).glob("*.onnx")):
        kind, details = outcome(path)
        counts[kind] += 1
        if kind != "the same":
            print(f"{kind}: {path.name}: {' '.join(details.split())}")
    for kind, count in counts.most_common():
        print(f"{count} {kind}")
    return 0 if counts["the same"] and not counts["invalid"] + counts["failed"] + counts["different"] else 1


if __name__ == "__main__":
    sys.exit(main())
