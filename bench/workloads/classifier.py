"""A training step of the MLP and of the CNN, on a batch of 128 images of 28 x 28."""

import torch
from harness import BEST, Bench
from torch import nn
from training import COMPILE_GRAPH, EAGER, GRAPH, Classifier, Training, compare_training


def training(bench: Bench, name: str, title: str, model: Classifier, cpu_bar: float, gpu_bar: float) -> Training:
    batches = [(torch.rand(128, 1, 28, 28), torch.randint(10, (128,))) for _ in range(10)]
    modes = (GRAPH, COMPILE_GRAPH) if bench.on_gpu else ()
    bars = {GRAPH: 0.8, BEST: gpu_bar} if bench.on_gpu else {EAGER: cpu_bar}
    return Training(name, title, model, model.layers.state_dict(), batches, modes, bars)


def mlp_training(bench: Bench) -> Training:
    model = Classifier(nn.Flatten(), nn.Linear(784, 256), nn.ReLU(), nn.Linear(256, 128), nn.ReLU(), nn.Linear(128, 10))
    return training(bench, "mlp", "MLP step", model, cpu_bar=2, gpu_bar=1.5)


def mlp(bench: Bench) -> None:
    compare_training(bench, mlp_training(bench))


def cnn_training(bench: Bench, title: str) -> Training:
    model = Classifier(
        *(nn.Conv2d(1, 32, 3, padding=1), nn.ReLU(), nn.MaxPool2d(2)),
        *(nn.Conv2d(32, 64, 3, padding=1), nn.ReLU(), nn.MaxPool2d(2)),
        *(nn.Flatten(), nn.Linear(3136, 128), nn.ReLU(), nn.Linear(128, 10)),
    )
    return training(bench, "cnn", title, model, cpu_bar=2.5, gpu_bar=1.1)


def cnn(bench: Bench) -> None:
    work = cnn_training(bench, "CNN step")
    work.memory_bars = None if bench.on_gpu else {EAGER: 1}
    compare_training(bench, work)


def cnn_tf32(bench: Bench) -> None:
    if not bench.on_gpu:
        return
    work = cnn_training(bench, "CNN step, TF32 convolutions")
    work.settings = {"tf32_conv": True}
    work.tolerances = (1e-3,) * 3 + (5e-3,) * 7  # TF32 keeps 10 bits
    compare_training(bench, work)


WORKLOADS = {"mlp": mlp, "cnn": cnn, "cnn_tf32": cnn_tf32}
COMPILED = tuple(WORKLOADS)
