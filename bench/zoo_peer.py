"""PyTorch's side of one model of the zoo, in a process of its own, so that many can export and compile at once.

Usage: zoo_peer.py JOB, where JOB is the fields of a Job in JSON. It fills the job's folder, compiles, and prints a
line. Then it answers each command with a number:

  start        makes each mode ready; for training, saves the first losses in "expected.safetensors"
  time MODE N  makes N calls in the mode with that index, waits, and prints the seconds a call
  peak MODE    prints the most device memory that a steady call takes, with its weights and its optimizer
"""

import copy
import fcntl
import gc
import json
import os
import sys
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import torch
import torch._functorch.config
from harness import Bench
from safetensors.torch import load_file, save_file
from torch.nn.attention import SDPBackend, sdpa_kernel

sys.path.append(str(Path(__file__).resolve().parent.parent / "tests/interop"))
import model_zoo as model_zoo

CHECKED_STEPS = 4
EAGER, CHANNELS_LAST, COMPILE, COMPILE_GRAPHS = (
    "PyTorch eager",
    "eager, channels-last",
    "compile",
    "compile + CUDA graphs",
)


@dataclass(frozen=True)
class Job:
    name: str
    trains: bool
    small: bool
    device: str
    modes: Sequence[str]  # of PyTorch; with none the process only exports
    onnx: bool  # whether to export "model.onnx" too
    folder: str
    lock: str  # a file, locked by whoever runs a model on the device

    def is_exported(self) -> bool:
        return all(Path(self.folder, name).exists() for name in ["model"] + ["model.onnx"] * self.onnx)


def make_model(job: Job) -> tuple[torch.nn.Module, list[torch.Tensor]]:
    torch.manual_seed(0)
    model, inputs = model_zoo.build(job.name, job.small)
    if job.trains:
        return model.train(), list(inputs)
    model_zoo.make_testable(model)
    return model.eval(), [x[:1].clone() for x in inputs]


def export(job: Job, bench: Bench, model: torch.nn.Module, inputs: list[torch.Tensor]) -> None:
    """The file "model" comes last, and marks the folder as complete."""
    program = torch.export.export(model, tuple(inputs))
    torch.export.save(program, bench.folder / "model.pt2")
    if job.trains:
        target = torch.randn(program.graph.output_node().args[0][-1].meta["val"].shape)
        inputs = [*inputs, target]
    else:
        with torch.no_grad():
            save_file({"0": model(*inputs).contiguous()}, bench.folder / "expected.safetensors")
    bench.save_inputs([inputs], {"autocast": bench.on_gpu})
    if job.onnx:
        with sdpa_kernel(SDPBackend.MATH):  # the exporter cannot follow views of the other kernels' results, as in T5
            torch.onnx.export(model, tuple(inputs), bench.folder / "model.onnx", verbose=False)
    (bench.folder / "model.pt2").replace(bench.folder / "model")


def has_dropout(model: torch.nn.Module) -> bool:
    rates = [module.p for module in model.modules() if isinstance(module, torch.nn.Dropout)]
    rates += [value for module in model.modules() for key, value in vars(module).items() if "drop" in key]
    return any(isinstance(rate, float) and rate > 0 for rate in rates)


class Mode:
    """One way to run a copy of the model. On a GPU images are always channels-last."""

    def __init__(self, job: Job, name: str, model: torch.nn.Module, after_compiling: Callable[[], object]) -> None:
        self.job, self.after_compiling, self.graphs = job, after_compiling, name == COMPILE_GRAPHS
        before = self.allocated()
        self.model = copy.deepcopy(model).to(job.device)
        saved = load_file(Path(job.folder, "inputs.safetensors"))
        self.inputs = [saved[key].to(job.device, copy=True) for key in sorted(saved)]
        if self.inputs[0].dim() == 4 and (name == CHANNELS_LAST or job.device != "cpu"):
            self.model.to(memory_format=torch.channels_last)
            self.inputs[0] = self.inputs[0].contiguous(memory_format=torch.channels_last)
        self.held_bytes = self.allocated() - before
        self.forward = self.loss if job.trains else self.model
        if name in (COMPILE, COMPILE_GRAPHS):
            self.forward = torch.compile(self.forward, backend=self.inductor)
        self.optimizer = torch.optim.AdamW(self.model.parameters(), 3e-4, fused=True)

    def allocated(self) -> int:
        return 0 if self.job.device == "cpu" else int(torch.cuda.memory_allocated())

    def inductor(self, graph: torch.fx.GraphModule, inputs: list[torch.Tensor]) -> Any:
        """torch.compile's own back end, in the default mode or in "reduce-overhead"."""
        from torch._inductor.compile_fx import compile_fx

        compiled = compile_fx(graph, inputs, config_patches={"triton.cudagraphs": True} if self.graphs else {})
        self.after_compiling()
        return compiled

    def loss(self, *inputs: torch.Tensor) -> torch.Tensor:
        return torch.nn.functional.mse_loss(self.model(*inputs[:-1]).float(), inputs[-1])

    def __call__(self) -> torch.Tensor:
        on_gpu = self.job.device != "cpu"
        with torch.set_grad_enabled(self.job.trains), torch.autocast(self.job.device, torch.bfloat16, on_gpu):
            result = self.forward(*self.inputs)
        if self.job.trains:
            result.backward()
            self.optimizer.step()
            self.optimizer.zero_grad()
        return result.detach()

    def peak_bytes(self) -> int:
        self.optimizer.state.clear()
        before = self.allocated()
        torch.cuda.reset_peak_memory_stats()
        for _ in range(2):
            self()
        return int(torch.cuda.max_memory_allocated()) - before + self.held_bytes


def compile_ahead(job: Job, model: torch.nn.Module) -> dict[str, Mode]:
    """Compiles beside the other jobs, but makes the first calls, which tune and need much memory, alone."""
    modes = {}
    with suppress(AttributeError):  # an older PyTorch compiles the backward pass in the first call
        torch._functorch.config.force_non_lazy_backward_lowering = True
    for name in {COMPILE, COMPILE_GRAPHS}.intersection(job.modes):
        with Path(job.lock).open("w") as lock:
            modes[name] = mode = Mode(job, name, model, partial(fcntl.flock, lock, fcntl.LOCK_EX))
            mode()
            mode.after_compiling = lambda: None
            mode.optimizer.state.clear()
            gc.collect()
            torch.cuda.empty_cache()
    return modes


def start(job: Job, model: torch.nn.Module, compiled: dict[str, Mode]) -> list[Mode]:
    modes = [compiled.get(name) or Mode(job, name, model, lambda: None) for name in job.modes]
    if job.trains:
        expected = {str(step): modes[0]().cpu() for step in range(CHECKED_STEPS)}
        save_file(expected | {"dropout": torch.tensor(has_dropout(model))}, Path(job.folder, "expected.safetensors"))
    else:
        outputs = {name: mode().float().cpu().contiguous() for name, mode in zip(job.modes, modes, strict=True)}
        save_file(outputs, Path(job.folder, "outputs.safetensors"))
    return modes


def main() -> None:
    answers = os.fdopen(os.dup(1), "w", buffering=1)
    os.dup2(2, 1)  # libraries print
    job = Job(**json.loads(sys.argv[1]))
    bench = Bench(Path(), job.device, Path(job.folder), False, 0)
    threads = torch.get_num_threads()
    torch.set_num_threads(1)  # other jobs have the other cores
    torch.backends.cudnn.benchmark = True
    model, inputs = make_model(job)
    if not job.is_exported():
        export(job, bench, model, inputs)
    compiled, modes = compile_ahead(job, model), []
    torch.set_num_threads(threads)
    print("ready", file=answers)
    for command, *numbers in map(str.split, sys.stdin):
        if command == "start":
            modes = start(job, model, compiled)
            print(0, file=answers)
        elif command == "time":
            print(bench.timer(modes[int(numbers[0])])(int(numbers[1])), file=answers)
        else:
            print(modes[int(numbers[0])].peak_bytes(), file=answers)


if __name__ == "__main__":
    main()
