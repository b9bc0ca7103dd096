"""Writes network.safetensors: PyTorch's values and gradients for the rows of tests/network/cases.c.

For each case it holds NAME.input0..., NAME.output, NAME.seed (the gradient of the output) and NAME.gradient0... for
the inputs that take one. Inputs and seeds are exact in every floating-point dtype; the results are computed in f64.
"""

import zlib
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import torch
import torch.nn.functional as F
from safetensors.torch import save_file
from torch import Tensor

REDUCTIONS = ("none", "sum", "mean")
Maker = Callable[[], Tensor]
saved: dict[str, Tensor] = {}


def rounded(x: Tensor) -> Tensor:
    return x.bfloat16().half().double()


def normal(*shape: int) -> Maker:
    return lambda: rounded(torch.randn(shape) * 1.5).requires_grad_()


def uniform(low: float, high: float, *shape: int, fixed: bool = False) -> Maker:
    return lambda: rounded(torch.rand(shape) * (high - low) + low).requires_grad_(not fixed)


def distinct(*shape: int) -> Maker:
    """No two elements of a plane are equal, so that a maximum is differentiable."""
    count = torch.Size(shape).numel()
    plane = torch.Size(shape[2:]).numel()
    return (
        lambda: ((torch.rand(count // plane, plane).argsort() - plane // 2) / 16).double().view(shape).requires_grad_()
    )


def given(values: Any) -> Maker:
    return lambda: torch.tensor(values, dtype=torch.float64 if torch.tensor(values).is_floating_point() else None)


def classes(count: int, *shape: int) -> Maker:
    return lambda: torch.randint(count, shape)


def case(name: str, function: Callable[..., Tensor], *makers: Maker) -> None:
    torch.manual_seed(zlib.crc32(name.encode()))
    inputs = [make() for make in makers]
    output = function(*[x.clone() for x in inputs])
    seed = rounded(torch.randn(output.shape))
    torch.autograd.backward(output, seed)
    saved[f"{name}.output"] = output.detach().contiguous()
    saved[f"{name}.seed"] = seed.bfloat16()
    for i, x in enumerate(inputs):
        saved[f"{name}.input{i}"] = x.detach().float() if x.is_floating_point() else x
        if x.grad is not None:
            saved[f"{name}.gradient{i}"] = x.grad.contiguous()


def loss(name: str, function: Callable[..., Tensor], *makers: Maker, **options: Any) -> None:
    for reduction in REDUCTIONS:
        case(f"{name}.{reduction}", partial(function, reduction=reduction, **options), *makers)


def formula(name: str, function: Callable[..., Tensor], *makers: Maker) -> None:
    """A loss that PyTorch does not have, from the losses of its samples."""

    def reduced(*inputs: Tensor, reduction: str) -> Tensor:
        each = function(*inputs)
        return {"none": each, "sum": each.sum(), "mean": each.mean()}[reduction]

    loss(name, reduced, *makers)


def activations() -> None:
    x = uniform(-5, 5, 3, 13)
    case("prelu", F.prelu, normal(2, 3, 5), normal(3))
    case("gelu", F.gelu, x)
    case("softplus", F.softplus, x)


def rope(x: Tensor, positions: Tensor, frequencies: Tensor, interleaved: bool) -> Tensor:
    half = len(frequencies)
    turned, rest = x[..., : 2 * half], x[..., 2 * half :]
    a, b = (turned[..., 0::2], turned[..., 1::2]) if interleaved else turned.chunk(2, -1)
    angles = positions[..., None] * frequencies
    z = torch.complex(a, b) * torch.complex(angles.cos(), angles.sin())
    return torch.cat([torch.view_as_real(z).flatten(-2) if interleaved else torch.cat([z.real, z.imag], -1), rest], -1)


def steps(count: int) -> Tensor:
    return torch.arange(count, dtype=torch.float64)


def add_sinusoids(x: Tensor) -> Tensor:
    angles = (steps(5)[:, None] + 3) * 10000 ** (-2 * steps(4) / 7)
    return x + torch.stack([angles.sin(), angles.cos()], -1).flatten(1)[:, :7]


def maps() -> None:
    case("linear", F.linear, normal(5, 7), normal(3, 7), normal(3))
    case("linear_batched", F.linear, normal(2, 3, 5), normal(7, 5), normal(7))
    case("linear_vector", F.linear, normal(5), normal(3, 5))
    case(
        "linear_strided", lambda x, w, b: F.linear(x.transpose(0, 2), w.T, b), normal(5, 3, 2), normal(5, 1), normal(1)
    )
    case("embedding", F.embedding, classes(5, 3, 4), normal(5, 3))
    case("embedding_padding", partial(F.embedding, padding_idx=0), given([0, 2, 0, 4, 2]), normal(5, 3))
    case("embedding_scalar", partial(F.embedding, padding_idx=-1), given(3), normal(5, 3))
    case("dropout_nothing", partial(F.dropout, p=0.0), normal(7))
    case("dropout_everything", partial(F.dropout, p=1.0), normal(7))
    case("rope", lambda x: rope(x, steps(5), 10000 ** (-steps(3) / 3), False), normal(2, 5, 6))
    case("rope_interleaved", lambda x: rope(x, (steps(5) + 7) / 4, 500 ** (-steps(3) / 3), True), normal(2, 5, 6))
    case("rope_partial", lambda x: rope(x, steps(3) + 2, 10000 ** (-steps(2) / 2), False), normal(2, 3, 7))
    own = (normal(2, 2, 3, 5), classes(9, 2, 1, 3), uniform(0, 1, 2))
    case("rope_own", lambda x, at, frequencies: rope(x, at + 1.0, frequencies, True), *own)
    case("sinusoidal_positions", add_sinusoids, normal(5, 7))


def convolutions() -> None:
    case("conv2_same", partial(F.conv2d, padding="same", dilation=(1, 2)), normal(1, 2, 5, 4), normal(3, 2, 2, 3))
    up2 = partial(F.conv_transpose2d, stride=2, padding=(1, 0), output_padding=(1, 0), dilation=(1, 2), groups=2)
    case("conv_transpose2", up2, normal(2, 4, 3, 2), normal(4, 3, 3, 2), normal(6))


def pools() -> None:
    line, plane, volume = distinct(2, 3, 11), distinct(2, 2, 7, 6), distinct(1, 2, 5, 4, 5)
    case("max_pool_tiled", partial(F.max_pool2d, kernel_size=2), distinct(2, 3, 4, 6))
    case("max_pool_remainder", partial(F.max_pool2d, kernel_size=(3, 4)), plane)
    case("max_pool_overlap", partial(F.max_pool2d, kernel_size=3, stride=2, padding=1), plane)
    case("max_pool_gaps", partial(F.max_pool1d, kernel_size=2, stride=3, ceil_mode=True), distinct(2, 3, 10))
    case("max_pool_dilated", partial(F.max_pool1d, kernel_size=3, stride=2, padding=1, dilation=3), line)
    case("max_pool_sliding", partial(F.max_pool2d, kernel_size=5, stride=1, padding=2), plane)
    case("max_pool3", partial(F.max_pool3d, kernel_size=(2, 3, 2), stride=(2, 1, 2), ceil_mode=True), volume)
    case("max_pool3_tiled", partial(F.max_pool3d, kernel_size=2), distinct(1, 2, 4, 2, 6))
    case("avg_pool_tiled", partial(F.avg_pool2d, kernel_size=2), distinct(2, 3, 4, 6))
    case("avg_pool_remainder", partial(F.avg_pool1d, kernel_size=3), line)
    case("avg_pool_overlap", partial(F.avg_pool2d, kernel_size=3, stride=2, padding=1, ceil_mode=True), plane)
    real = partial(F.avg_pool2d, kernel_size=(3, 2), stride=(2, 1), padding=1, count_include_pad=False)
    case("avg_pool_real", real, plane)
    case("avg_pool3", partial(F.avg_pool3d, kernel_size=2, stride=(1, 3, 2), ceil_mode=True), volume)
    case("adaptive_max_pool", partial(F.adaptive_max_pool2d, output_size=(3, 4)), plane)
    case("adaptive_max_pool_up", partial(F.adaptive_max_pool1d, output_size=8), distinct(2, 2, 3))
    case("adaptive_max_pool_global", partial(F.adaptive_max_pool3d, output_size=1), volume)
    case("adaptive_avg_pool", partial(F.adaptive_avg_pool2d, output_size=(5, 3)), plane)
    case("adaptive_avg_pool_global", partial(F.adaptive_avg_pool2d, output_size=1), plane)
    case("adaptive_avg_pool3", partial(F.adaptive_avg_pool3d, output_size=(3, 7, 2)), volume)
    case("resize_nearest", partial(F.interpolate, size=(10, 4)), plane)
    case("resize_nearest_whole", partial(F.interpolate, size=(6, 6)), distinct(2, 2, 3, 2))
    case("resize_linear", partial(F.interpolate, size=4, mode="linear"), line)
    case("resize_bilinear", partial(F.interpolate, size=(9, 11), mode="bilinear"), distinct(1, 2, 4, 5))
    case("resize_corners", partial(F.interpolate, size=(10, 1), mode="bilinear", align_corners=True), plane)
    case("resize_trilinear", partial(F.interpolate, size=(3, 4, 7), mode="trilinear"), volume)


def running_statistics(x: Tensor, mean: Tensor, variance: Tensor) -> Tensor:
    y = F.batch_norm(x, mean, variance, training=True, momentum=0.25)
    return y + (mean + 2 * variance)[:, None]


def norms() -> None:
    rows, planes = normal(2, 3, 7), normal(3, 6, 2, 3)
    case("layer_norm", lambda x, w, b: F.layer_norm(x, (7,), w, b), rows, normal(7), normal(7))
    case("layer_norm_plain", lambda x: F.layer_norm(x, (9,), eps=0.1), normal(9))
    case("layer_norm_bias", lambda x, b: F.layer_norm(x, (7,), None, b), rows, normal(7))
    case("rms_norm", lambda x, w: F.rms_norm(x, (7,), w, 1e-5), rows, normal(7))
    case("rms_norm_plain", lambda x: F.rms_norm(x, (7,), eps=0.1), rows)
    case("group_norm", lambda x, w, b: F.group_norm(x, 2, w, b), planes, normal(6), normal(6))
    case("group_norm_plain", lambda x: F.group_norm(x, 1), normal(3, 5))
    case("batch_norm", lambda x, w, b: F.batch_norm(x, None, None, w, b, True), planes, normal(6), normal(6))
    case("batch_norm_rows", lambda x: F.batch_norm(x, None, None, training=True), normal(7, 3))
    running = (uniform(-1, 1, 3, fixed=True), uniform(0.5, 2, 3, fixed=True))
    case("batch_norm_running", running_statistics, rows, *running)
    case("batch_norm_eval", F.batch_norm, rows, *running, normal(3), normal(3))
    case("normalize", partial(F.normalize, dim=1), rows)
    case("normalize_floor", partial(F.normalize, dim=-1, eps=4.1), rows)
    case("cosine_similarity", partial(F.cosine_similarity, dim=-1), rows, normal(3, 7))


def focal(x: Tensor, t: Tensor, alpha: float, gamma: float) -> Tensor:
    right = x.sigmoid() * t + (1 - x.sigmoid()) * (1 - t)
    each: Tensor = F.binary_cross_entropy_with_logits(x, t, reduction="none") * (1 - right) ** gamma
    return each if alpha < 0 else each * (alpha * t + (1 - alpha) * (1 - t))


def dice(p: Tensor, t: Tensor) -> Tensor:
    each: Tensor = 1 - (2 * (p * t).sum((1, 2)) + 0.5) / (p.sum((1, 2)) + t.sum((1, 2)) + 0.5)
    return each


def class_losses() -> None:
    x, weight = normal(5, 7), uniform(0.5, 2, 7, fixed=True)
    loss("cross_entropy", F.cross_entropy, x, classes(7, 5))
    loss("cross_entropy_one", F.cross_entropy, normal(7), given(2))
    loss("cross_entropy_ignored", F.cross_entropy, x, given([3, -100, 0, 6, -100]), label_smoothing=0.25)
    some = given([3, 0, 0, 6, 1])
    loss("cross_entropy_options", F.cross_entropy, x, some, weight, ignore_index=0, label_smoothing=0.125)
    loss("cross_entropy_planes", F.cross_entropy, normal(2, 7, 3, 2), classes(7, 2, 3, 2), weight)
    loss("cross_entropy_soft", F.cross_entropy, x, uniform(0, 0.3, 5, 7))
    soft = (normal(2, 7, 3), uniform(0, 0.3, 2, 7, 3), weight)
    loss("cross_entropy_soft_options", F.cross_entropy, *soft, label_smoothing=0.125)
    loss("nll", F.nll_loss, x, classes(7, 5))
    loss("nll_options", F.nll_loss, x, some, weight, ignore_index=6)

    p, t, each = uniform(0.05, 0.95, 3, 5), uniform(0, 1, 3, 5), uniform(0.5, 2, 5, fixed=True)
    hard = given([[1.0, 0, 0, 1, 0]] * 3)
    loss("binary", F.binary_cross_entropy, p, t, each)
    loss("binary_logits", F.binary_cross_entropy_with_logits, normal(3, 5), t)

    def weighted(x: Tensor, t: Tensor, w: Tensor, positive: Tensor, reduction: str) -> Tensor:
        return F.binary_cross_entropy_with_logits(x, t, w, reduction=reduction, pos_weight=positive)

    loss("binary_logits_options", weighted, normal(3, 5), t, each, each)
    formula("focal", partial(focal, alpha=0.25, gamma=2), normal(3, 5), hard)
    formula("focal_even", partial(focal, alpha=-1, gamma=0.5), normal(3, 5), t)
    formula("dice", dice, uniform(0, 1, 3, 2, 5), uniform(0, 1, 3, 2, 5))
    loss("kl", F.kl_div, normal(3, 5), p)
    loss("kl_log", F.kl_div, normal(3, 5), uniform(-3, 0, 3, 5), log_target=True)
    case("kl_batch", partial(F.kl_div, reduction="batchmean"), normal(3, 5), hard)


def contrastive(a: Tensor, b: Tensor, similar: Tensor) -> Tensor:
    distance = (a - b).square().sum(-1).sqrt()
    each: Tensor = (similar * distance**2 + (1 - similar) * F.relu(5.5 - distance) ** 2) / 2
    return each


def info_nce(queries: Tensor, keys: Tensor) -> Tensor:
    similarities = F.cosine_similarity(queries[:, None], keys[None], dim=-1)
    return -(similarities / 0.25).log_softmax(-1).diagonal()


def value_losses() -> None:
    x, signs = normal(5, 7), given([1, -1, -1, 1, -1])
    case("reduce_loss", lambda x: x.sum() / 5, x)
    loss("mse", F.mse_loss, x, x)
    loss("mse_broadcast", lambda a, b, reduction: F.mse_loss(a, b.expand(5, 7), reduction=reduction), x, normal(7))
    loss("l1", F.l1_loss, x, x)
    loss("huber", F.huber_loss, x, x, delta=1.3)
    loss("smooth_l1", F.smooth_l1_loss, x, x, beta=0.7)
    loss("smooth_l1_sharp", F.smooth_l1_loss, x, x, beta=0.0)
    loss("gaussian", F.gaussian_nll_loss, x, x, uniform(0.5, 2, 5, 7))
    loss("gaussian_options", F.gaussian_nll_loss, x, x, uniform(0.5, 2, 5), full=True, eps=0.4)
    counts = given([0.0, 1, 2, 5, 0, 3, 11])
    loss("poisson", F.poisson_nll_loss, normal(7), uniform(0, 4, 7))
    loss("poisson_options", F.poisson_nll_loss, uniform(0.5, 4, 7), counts, log_input=False, full=True, eps=0.01)
    loss("margin_ranking", F.margin_ranking_loss, normal(5), normal(5), signs, margin=0.3)
    loss("cosine_embedding", F.cosine_embedding_loss, x, x, signs, margin=-0.1)
    formula("contrastive", contrastive, x, x, given([1, 0, 0, 1, 0]))
    loss("triplet", F.triplet_margin_loss, x, x, x)
    loss("triplet_options", F.triplet_margin_loss, x, x, x, margin=0.5, p=3, eps=0.01, swap=True)
    formula("info_nce", info_nce, normal(3, 7), x)


if __name__ == "__main__":
    for group in (activations, maps, convolutions, pools, norms, class_losses, value_losses):
        group()
    save_file(saved, Path(__file__).with_suffix(".safetensors"))
