"""Writes training_*.npy: PyTorch's losses over ten steps of the MLP and the CNN, for tests/training."""

from pathlib import Path

import numpy as np
import torch
from torch import nn

STEPS, BATCH = 10, 32


def noise(stream: int, count: int) -> torch.Tensor:
    """f32 values in [-1, 1), the same as test_ten_steps.c makes."""
    x = torch.arange(count) + stream * 2**22
    for _ in range(3):
        x = (x ^ x >> 16) * 0x45D9F3B & 0xFFFFFFFF
    return (x >> 8).float() / 2**23 - 1


def losses(model: nn.Module) -> torch.Tensor:
    for stream, parameter in enumerate(model.parameters(), 1):
        scale = parameter[0].numel() ** -0.5 if parameter.dim() > 1 else 0.1
        parameter.data = noise(stream, parameter.numel()).view_as(parameter) * scale
    optimizer = torch.optim.AdamW(model.parameters(), 1e-3)
    patterns = noise(100, 10 * 784).view(10, 1, 28, 28)
    curve = []
    for step in range(STEPS):
        labels = (torch.arange(BATCH) * 7 + step) % 10
        images = patterns[labels] + noise(101 + step, BATCH * 784).view(BATCH, 1, 28, 28)
        loss = nn.functional.cross_entropy(model(images), labels)
        loss.backward()
        optimizer.step()
        optimizer.zero_grad()
        curve.append(loss.detach())
    return torch.stack(curve)


def main() -> None:
    mlp = [nn.Flatten(), nn.Linear(784, 256), nn.ReLU(), nn.Linear(256, 128), nn.ReLU(), nn.Linear(128, 10)]
    cnn = [nn.Conv2d(1, 32, 3, padding=1), nn.ReLU(), nn.MaxPool2d(2)]
    cnn += [nn.Conv2d(32, 64, 3, padding=1), nn.ReLU(), nn.MaxPool2d(2)]
    cnn += [nn.Flatten(), nn.Linear(3136, 128), nn.ReLU(), nn.Linear(128, 10)]
    for name, layers in (("mlp", mlp), ("cnn", cnn)):
        np.save(Path(__file__).with_name(f"training_{name}.npy"), losses(nn.Sequential(*layers)).numpy())


if __name__ == "__main__":
    main()
