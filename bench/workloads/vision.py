"""A training step of ResNet-18, and of a vision Transformer: ViT-B/16 with 8 of its 12 layers."""

import torch
from harness import BEST, Bench
from torch import nn
from training import Classifier, compare_training, large_training

CLASSES, PATCH = 1000, 16
VIT_SIZES = {"side": 224, "width": 768, "heads": 12, "layers": 8}
SMALL_VIT_SIZES = {"side": 48, "width": 32, "heads": 2, "layers": 2}


def normed_conv(inputs: int, outputs: int, window: int, stride: int) -> nn.Module:
    return nn.Sequential(nn.Conv2d(inputs, outputs, window, stride, window // 2, bias=False), nn.BatchNorm2d(outputs))


class Residual(nn.Module):
    def __init__(self, inputs: int, outputs: int) -> None:
        super().__init__()
        first, second = normed_conv(inputs, outputs, 3, outputs // inputs), normed_conv(outputs, outputs, 3, 1)
        self.body = nn.Sequential(first, nn.ReLU(inplace=True), second)
        self.shortcut = nn.Identity() if inputs == outputs else normed_conv(inputs, outputs, 1, 2)

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        return (self.body(x) + self.shortcut(x)).relu_()


def build_resnet(width: int) -> Classifier:
    stages = [(width, width), (width, 2 * width), (2 * width, 4 * width), (4 * width, 8 * width)]
    return Classifier(
        *(normed_conv(3, width, 7, 2), nn.ReLU(inplace=True), nn.MaxPool2d(3, 2, 1)),
        *(nn.Sequential(Residual(inputs, outputs), Residual(outputs, outputs)) for inputs, outputs in stages),
        *(nn.AdaptiveAvgPool2d(1), nn.Flatten(), nn.Linear(8 * width, CLASSES)),
    )


class Block(nn.TransformerEncoderLayer):
    """PyTorch's layer, but for the copies that its attention makes to put the length first."""

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        attention = self.self_attn
        qkv = nn.functional.linear(self.norm1(x), attention.in_proj_weight, attention.in_proj_bias)
        q, k, v = qkv.unflatten(-1, (3, attention.num_heads, -1)).permute(2, 0, 3, 1, 4)
        x = x + attention.out_proj(nn.functional.scaled_dot_product_attention(q, k, v).transpose(1, 2).flatten(2))
        return x + self.linear2(nn.functional.gelu(self.linear1(self.norm2(x))))


class Encoder(nn.Module):
    def __init__(self, side: int, width: int, heads: int, layers: int) -> None:
        super().__init__()
        self.class_token = nn.Parameter(0.02 * torch.randn(1, 1, width))
        self.positions = nn.Parameter(0.02 * torch.randn((side // PATCH) ** 2 + 1, width))
        self.patches = nn.Conv2d(3, width, PATCH, PATCH)
        self.blocks = nn.Sequential(*(Block(width, heads, 4 * width) for _ in range(layers)))

    def forward(self, images: torch.Tensor) -> torch.Tensor:
        tokens = [self.class_token.expand(len(images), -1, -1), self.patches(images).flatten(2).transpose(1, 2)]
        return self.blocks(torch.cat(tokens, 1) + self.positions)[:, 0]


def random_batches(batch: int, side: int) -> list[tuple[torch.Tensor, torch.Tensor]]:
    """Only one, which the model learns by heart: the loss falls quickly, and a wrong gradient shows in its curve."""
    return [(torch.randn(batch, 3, side, side), torch.randint(CLASSES, (batch,)))]


def resnet(bench: Bench) -> None:
    if not (bench.on_gpu or bench.small):
        return
    batch, side, width = (4, 64, 8) if bench.small else (256, 224, 64)
    with torch.device(bench.device):
        model, batches = build_resnet(width), random_batches(batch, side)
    work = large_training(bench, "resnet", f"ResNet-18 step, {batch} x {side}²", model, batches, {"width": width})
    work.bars, work.channels_last = {BEST: 1}, True
    compare_training(bench, work)


def vit(bench: Bench) -> None:
    if not (bench.on_gpu or bench.small):
        return
    batch, sizes = (4, SMALL_VIT_SIZES) if bench.small else (128, VIT_SIZES)
    with torch.device(bench.device):
        model = Classifier(Encoder(**sizes), nn.LayerNorm(sizes["width"]), nn.Linear(sizes["width"], CLASSES))
        batches = random_batches(batch, sizes["side"])
    title = f"Vision Transformer step, {batch} x {sizes['side']}²"
    work = large_training(bench, "vit", title, model, batches, sizes)
    work.channels_last = True
    compare_training(bench, work)


WORKLOADS = {"resnet": resnet, "vit": vit}
COMPILED = tuple(WORKLOADS)
