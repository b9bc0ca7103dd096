"""The MLP's training step in MLX's Python API, on its CPU device. With the argument "compile", under mx.compile.

It reads the files that sinter-bench does, and answers the commands of serve.h. `check` takes a step on each batch and
gives the losses.
"""

import array
import sys
import time
from pathlib import Path
from typing import Any

import mlx.core as mx
from mlx import nn, optimizers


def main() -> None:
    mx.set_default_device(mx.cpu)
    inputs = mx.load("inputs.safetensors")
    batches = [(inputs[f"{i}.0"], inputs[f"{i}.1"]) for i in range(len(inputs) // 2)]
    layers = (nn.Identity(), nn.Linear(784, 256), nn.ReLU(), nn.Linear(256, 128), nn.ReLU(), nn.Linear(128, 10))
    model = nn.Sequential(*layers)
    model.load_weights([(f"layers.{name}", value) for name, value in mx.load("weights.safetensors").items()])
    optimizer = optimizers.AdamW(3e-4, bias_correction=True)
    optimizer.init(model.trainable_parameters())
    state = [model.state, optimizer.state]
    mx.eval(state, batches)

    def loss_of(images: Any, labels: Any) -> Any:
        return nn.losses.cross_entropy(model(images.flatten(1)), labels, reduction="mean")

    def record_step(images: Any, labels: Any) -> Any:
        loss, gradients = nn.value_and_grad(model, loss_of)(images, labels)
        optimizer.update(model, gradients)
        return loss

    record = mx.compile(record_step, inputs=state, outputs=state) if sys.argv[1:] == ["compile"] else record_step

    def step(batch: tuple[Any, Any]) -> Any:
        loss = record(*batch)
        mx.eval(loss, state)
        return loss

    print(f"MLX {mx.__version__} for Python", flush=True)
    for line in sys.stdin:
        work = batches if line == "check\n" else batches[:1] * int(line.removeprefix("time "))
        begin = time.perf_counter()
        losses = [step(batch) for batch in work]
        seconds = time.perf_counter() - begin
        if line == "check\n":
            Path("result").write_bytes(array.array("f", map(float, losses)))
        print(seconds / len(work), flush=True)


if __name__ == "__main__":
    main()
