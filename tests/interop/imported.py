"""Checks models of timm and transformers, with random weights, through torch.export against PyTorch.

Usage: imported.py PROBE [--device cuda] [--jobs 8] [--keep FOLDER] [--dynamic] [--uses] [--f64] [NAME...]
PROBE is the build's tests/imported_probe. A name is any of timm's, "hf:" and a model type of transformers', or one of
the lists "zoo" (the default) and "more".

PyTorch runs on the CPU. Each model is exported in evaluation mode with dropout off, and Sinter must agree in the
output, and in training mode in the gradients, the losses of five steps of SGD, and what those steps add to each
parameter and buffer. Deep nets with batch norm magnify rounding. So where the two differ by more than the tolerance,
PyTorch runs again in f64, and Sinter passes if it is at most SLACK times as far from that as PyTorch's own f32 is. That
says little where PyTorch's f32 is itself far off, so check such a model with --f64 too, which runs both sides in f64.
"""

import argparse
import copy
import multiprocessing
import os
import subprocess
import sys
import tempfile
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from typing import Any

import numpy as np
from model_zoo import build, expand, make_testable
from safetensors.numpy import load_file, save_file

TOLERANCES = {"output": 1e-4, "gradient": 1e-3, "loss": 1e-4, "change": 1e-2}
# How far each use of the module may move the output: --uses.
USES = {"saved": 1e-5, "threads": 1e-5, "lora": 1e-5, "bf16": 0.1, "quantized": 0.1}
SLACK = 10
STEPS = 5
SAMPLE = 16384

Arrays = dict[str, Any]


def summary(tensor: Any) -> Any:
    """Evenly spaced elements, and last the root mean square of all. The probe does the same."""
    import torch

    flat = tensor.detach().flatten()
    spread = flat[:: flat.numel() // SAMPLE | 1].double()
    return torch.cat([spread, (flat.double() if flat.numel() < SAMPLE else flat).square().mean().sqrt()[None]]).numpy()


def reference(model: Any, case: Arrays) -> Arrays:
    """What the probe should give. Sets the case's target and rate if it has none."""
    import torch

    dtype = next(model.parameters()).dtype
    inputs = [torch.from_numpy(case[str(i)]) for i in range(sum(key.isdigit() for key in case))]
    inputs = [x.to(dtype) if x.is_floating_point() else x for x in inputs]
    with torch.no_grad():
        results = {"output": model.eval()(*inputs).numpy()}
    target = torch.from_numpy(case.setdefault("target", torch.randn(results["output"].shape).numpy()))
    before = {key: value.clone() for key, value in model.train().state_dict().items()}
    losses = []
    for step in range(STEPS):
        model.zero_grad()
        loss = (model(*inputs) - target).square().mean()
        loss.backward()
        losses.append(loss.item())
        reached = {key: value for key, value in model.named_parameters() if value.grad is not None}
        if step == 0:
            results |= {f"gradient {key}": summary(value.grad) for key, value in reached.items()}
            length = sum(value.grad.square().sum().item() for value in reached.values()) ** 0.5
            case.setdefault("rate", np.array([0.02 / length]))
        with torch.no_grad():
            for value in reached.values():
                value.add_(value.grad, alpha=-case["rate"][0])
    results |= {f"change {key}": summary((value - before[key]).to(dtype)) for key, value in model.state_dict().items()}
    return results | {"loss": np.array(losses)}


def make_model(name: str) -> tuple[Any, tuple[Any, ...]]:
    import torch

    torch.manual_seed(0)
    model, inputs = build(name, small=True)
    make_testable(model)
    return model.eval(), inputs


def export(name: str, folder: Path, dynamic: bool) -> None:
    import torch

    model, inputs = make_model(name)
    shapes = None
    if dynamic:  # it is exported for another batch than it gets, and every size that can be is left free
        example = tuple(torch.cat([x, x[:1]]) for x in inputs)
        shapes = torch.export.ShapesCollection()
        for x in example:
            shapes[x] = dict.fromkeys(range(x.dim()), torch.export.Dim.AUTO)
    program = torch.export.export(model, example if dynamic else inputs, dynamic_shapes=shapes)
    torch.export.save(program, folder / "model.pt2")
    del program
    case = {str(i): x.numpy() for i, x in enumerate(inputs)}
    results = reference(copy.deepcopy(model), case)
    save_file(case, folder / "case.safetensors")
    save_file({key: np.ascontiguousarray(value) for key, value in results.items()}, folder / "f32.safetensors")


def distance(ours: Arrays, theirs: Arrays, kind: str) -> tuple[float, str]:
    """The worst relative error among the tensors of a kind. One that is nearly zero is held to the others' scale."""
    keys = [key for key in theirs if key.split()[0] == kind]
    floor = 0.1 * float(np.median([np.sqrt(np.mean(np.square(theirs[key], dtype=float))) for key in keys]))
    worst = (0.0, "")
    for key in keys:
        if key not in ours or ours[key].shape != theirs[key].shape:
            return float("inf"), key
        wanted = theirs[key].astype(float).ravel()
        wrong = ours[key].ravel() - wanted
        parts = (slice(-1), slice(-1, None)) if " " in key else (slice(None),)
        scale = max(np.sqrt(np.mean(wanted**2)), abs(wanted[-1]) if " " in key else 0, floor, 1e-30)
        error = max(np.sqrt(np.mean(wrong[part] ** 2)) for part in parts) / scale
        worst = max(worst, (float(np.nan_to_num(error, nan=np.inf)), key))
    return worst


def in_f64(name: str, folder: Path) -> Arrays:
    if not (folder / "f64.safetensors").exists():
        results = reference(make_model(name)[0].double(), load_file(folder / "case.safetensors"))
        save_file({key: np.ascontiguousarray(value) for key, value in results.items()}, folder / "f64.safetensors")
    return dict(load_file(folder / "f64.safetensors"))


def judge(name: str, folder: Path, ours: Arrays, f64: bool) -> tuple[bool, str]:
    theirs = in_f64(name, folder) if f64 else load_file(folder / "f32.safetensors")
    passed, words = True, []
    for kind, tolerance in TOLERANCES.items():
        error, key = distance(ours, theirs, kind)
        words.append(f"{kind} {error:.0e}")
        if tolerance < error < float("inf") and not f64:
            double = in_f64(name, folder)
            (error, key), own = distance(ours, double, kind), distance(theirs, double, kind)[0]
            words[-1] = f"{kind} {error:.0e} from f64 (PyTorch {own:.0e})"
            tolerance = max(tolerance, SLACK * own)
        if error > tolerance:
            passed = False
            words[-1] += f" WRONG at {key}"
    for use, tolerance in USES.items():
        if use in ours:
            error = distance({"output": ours[use]}, {"output": ours["output"]}, "output")[0]
            passed &= error <= tolerance
            words.append(f"{use} {error:.0e}" + (" WRONG" if error > tolerance else ""))
    return passed, ", ".join(words)


def check(name: str, options: argparse.Namespace) -> bool:
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(options.keep or scratch, name.replace(":", "_") + ("_dynamic" if options.dynamic else ""))
        folder.mkdir(parents=True, exist_ok=True)
        try:
            if not (folder / "f32.safetensors").exists():
                export(name, folder, options.dynamic)
        except Exception as error:  # whatever PyTorch raises, the other models go on
            print(f"FAILED {name}: PyTorch could not export or train it: {error!s:.300}", flush=True)
            return False
        result = Path(scratch, "ours.safetensors")
        command = [options.probe, options.device, folder / "model.pt2", folder / "case.safetensors", result]
        run = subprocess.run(
            command + (["f64"] if options.f64 else ["uses"] * options.uses), capture_output=True, text=True, check=False
        )
        passed, words = (
            (False, run.stderr.strip()) if run.returncode else judge(name, folder, load_file(result), options.f64)
        )
    print(f"{'ok' if passed else 'FAILED'} {name}: {words}", flush=True)
    return passed


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("probe")
    parser.add_argument("names", nargs="*", default=["zoo"])
    parser.add_argument("--device", default="cpu")
    parser.add_argument("--jobs", type=int, default=1, help="models to check side by side")
    parser.add_argument("--keep", help="a folder that keeps the exports and PyTorch's results for the next run")
    parser.add_argument("--dynamic", action="store_true", help="export with free sizes, for another batch")
    parser.add_argument("--uses", action="store_true", help="also save, load, share, add LoRA, cast and quantize")
    parser.add_argument("--f64", action="store_true", help="cast the model to f64 on both sides")
    options = parser.parse_intermixed_args()
    names = expand(options.names)
    os.environ.setdefault("OMP_NUM_THREADS", str(max(1, (os.cpu_count() or 1) // options.jobs)))
    with ProcessPoolExecutor(options.jobs, multiprocessing.get_context("spawn")) as pool:
        passed = sum(pool.map(check, names, [options] * len(names)))
    print(f"{passed} of {len(names)} models agree with PyTorch")
    return int(passed < len(names))


if __name__ == "__main__":
    sys.exit(main())
