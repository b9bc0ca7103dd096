"""A training step of depthwise convolutions: MobileNetV2's blocks, and then ConvNeXt's."""

import torch
from harness import Bench
from torch import nn
from training import Classifier, against_best, compare_training

from workloads.vision import CLASSES, random_batches

SIZES = {"narrow": 32, "wide": 192, "layers": 3, "classes": CLASSES}
SMALL_SIZES = {"narrow": 4, "wide": 24, "layers": 1, "classes": CLASSES}


class Residual(nn.Module):
    def __init__(self, *layers: nn.Module) -> None:
        super().__init__()
        self.body = nn.Sequential(*layers)

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        return x + self.body(x)


class MoveAxis(nn.Module):
    def __init__(self, source: int, target: int) -> None:
        super().__init__()
        self.source, self.target = source, target

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        return x.movedim(self.source, self.target)


def normed_conv(inputs: int, outputs: int, window: int, groups: int) -> nn.Module:
    conv = nn.Conv2d(inputs, outputs, window, padding=window // 2, groups=groups, bias=False)
    return nn.Sequential(conv, nn.BatchNorm2d(outputs))


def mobile_block(width: int, wide: int) -> nn.Module:
    return Residual(
        *(normed_conv(width, wide, 1, 1), nn.ReLU6(inplace=True)),
        *(normed_conv(wide, wide, 3, wide), nn.ReLU6(inplace=True)),
        normed_conv(wide, width, 1, 1),
    )


def next_block(width: int) -> nn.Module:
    return Residual(
        *(nn.Conv2d(width, width, 7, padding=3, groups=width), MoveAxis(1, 3), nn.LayerNorm(width)),
        *(nn.Linear(width, 4 * width), nn.GELU(), nn.Linear(4 * width, width), MoveAxis(3, 1)),
    )


def build_model(narrow: int, wide: int, layers: int, classes: int) -> Classifier:
    return Classifier(
        *(nn.Conv2d(3, narrow, 4, 4), nn.Sequential(*(mobile_block(narrow, wide) for _ in range(layers)))),
        *(nn.Conv2d(narrow, wide, 2, 2), nn.Sequential(*(next_block(wide) for _ in range(layers)))),
        *(nn.AdaptiveAvgPool2d(1), nn.Flatten(), nn.Linear(wide, classes)),
    )


def depthwise(bench: Bench) -> None:
    if not (bench.on_gpu or bench.small):
        return
    batch, side, sizes = (4, 32, SMALL_SIZES) if bench.small else (128, 224, SIZES)
    model, title = build_model(**sizes), f"Depthwise blocks step, {batch} x {side}²"
    work = against_best(bench, "depthwise", title, model, random_batches(batch, side), sizes)
    work.weights, work.channels_last = model.layers.state_dict(), True
    compare_training(bench, work)


WORKLOADS = {"depthwise": depthwise}
COMPILED = tuple(WORKLOADS)
