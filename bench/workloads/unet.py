"""A training step of a diffusion model's U-Net, which predicts the noise in an image."""

import torch
from harness import Bench
from torch import nn
from training import against_best, compare_training

LEVELS, HEADS, TIME_STEPS = 3, 4, 1000


def normed_conv(groups: int, inputs: int, outputs: int) -> nn.Module:
    return nn.Sequential(nn.GroupNorm(groups, inputs), nn.SiLU(), nn.Conv2d(inputs, outputs, 3, padding=1))


class Block(nn.Module):
    def __init__(self, groups: int, time_width: int, inputs: int, outputs: int) -> None:
        super().__init__()
        self.first, self.second = normed_conv(groups, inputs, outputs), normed_conv(groups, outputs, outputs)
        self.time = nn.Linear(time_width, outputs)
        self.shortcut = nn.Identity() if inputs == outputs else nn.Conv2d(inputs, outputs, 1)

    def forward(self, x: torch.Tensor, time: torch.Tensor) -> torch.Tensor:
        return self.second(self.first(x) + self.time(time)[:, :, None, None]) + self.shortcut(x)


class UNet(nn.Module):
    def __init__(self, width: int, groups: int) -> None:
        super().__init__()
        self.time = nn.Sequential(nn.Embedding(TIME_STEPS, width), nn.Linear(width, 4 * width), nn.SiLU())
        self.stem, self.head = nn.Conv2d(3, width, 3, padding=1), normed_conv(groups, width, 3)
        for i in range(LEVELS):
            own = width << i
            for name, inputs in (("first_down", own), ("second_down", own), ("first_up", 2 * own), ("second_up", own)):
                self.add_module(f"{name}{i}", Block(groups, 4 * width, inputs, own))
            if i > 0:
                self.add_module(f"shrink{i}", nn.Conv2d(own // 2, own, 3, 2, 1))
                grow = nn.Sequential(nn.Upsample(scale_factor=2), nn.Conv2d(own, own // 2, 3, padding=1))
                self.add_module(f"grow{i}", grow)
        widest = width << (LEVELS - 1)
        self.attention_norm = nn.GroupNorm(groups, widest)
        self.attention = nn.MultiheadAttention(widest, HEADS, batch_first=True)

    def attend(self, x: torch.Tensor) -> torch.Tensor:
        pixels = self.attention_norm(x).flatten(2).transpose(1, 2)
        return x + self.attention(pixels, pixels, pixels, need_weights=False)[0].transpose(1, 2).reshape(x.shape)

    def forward(self, images: torch.Tensor, steps: torch.Tensor, noise: torch.Tensor) -> torch.Tensor:
        x, time, skips = self.stem(images), self.time(steps), []
        for i in range(LEVELS):
            if i > 0:
                x = getattr(self, f"shrink{i}")(x)
            x = getattr(self, f"second_down{i}")(getattr(self, f"first_down{i}")(x, time), time)
            skips.append(x)
        x = self.attend(x)
        for i in reversed(range(LEVELS)):
            x = torch.cat([x, skips[i]], 1)
            x = getattr(self, f"second_up{i}")(getattr(self, f"first_up{i}")(x, time), time)
            if i > 0:
                x = getattr(self, f"grow{i}")(x)
        return nn.functional.mse_loss(self.head(x).float(), noise)


def unet(bench: Bench) -> None:
    if not (bench.on_gpu or bench.small):
        return
    batch, side, width, groups = (2, 8, 8, 2) if bench.small else (32, 64, 64, 32)
    images, noise = torch.randn(2, batch, 3, side, side)
    batches = [(0.6 * images + 0.8 * noise, torch.randint(TIME_STEPS, (batch,)), noise)]
    title, sizes = f"Diffusion U-Net step, {batch} x {side}²", {"width": width, "groups": groups}
    work = against_best(bench, "unet", title, UNet(**sizes), batches, sizes)
    work.channels_last = True
    compare_training(bench, work)


WORKLOADS = {"unet": unet}
COMPILED = tuple(WORKLOADS)
