"""Rows for vision.h and augment.h, and for the resizing and the pooling with indices of spatial.h."""

from collections.abc import Sequence

import torch
import torchvision
from cases import INF, NAN, In, Shape, Table, of
from torch import Tensor
from torch.nn import functional

NEAREST, NEAREST_EXACT, LINEAR, CUBIC, AREA = range(5)
PICTURE = In((2, 2, 5, 7))
SMALL = In((1, 1, 4, 5))
NO_PICTURES = In((0, 2, 5, 7))
HALVES = ["f16", "bf16"]


def wide(x: Tensor) -> Tensor:
    """Sinter computes halves in f32, where PyTorch rounds positions and weights or has no kernel."""
    return x.float() if x.dtype in (torch.float16, torch.bfloat16) else x


def resize(x: Tensor, sizes: Shape, mode: int, aligned: bool, antialias: bool, *factors: float) -> Tensor:
    linear = ("linear", "bilinear", "trilinear")[x.dim() - 3]
    name = ("nearest", "nearest-exact", linear, "bicubic", "area")[mode]
    factor = factors[0] if len(factors) == 1 else factors or None
    result: Tensor = functional.interpolate(wide(x), sizes or None, factor, name, aligned or None, None, antialias)
    return result.to(x.dtype)


def add_resizing(table: Table) -> None:
    op = table.op("resize", resize)
    for mode, aligned, antialias in [
        *((mode, False, False) for mode in range(5)),
        *((mode, flag, not flag) for mode in (LINEAR, CUBIC) for flag in (False, True)),
    ]:
        op(PICTURE, (3, 11), mode, aligned, antialias)
        op(PICTURE, (), mode, aligned, antialias, 1.7, 0.45)
    for mode in (LINEAR, CUBIC):
        op.smooth(SMALL, (3, 2), mode, False, True)
        op(In((1, 1, 3, 40)), (1, 3), mode, False, True)
        op(In((1, 2, 1, 4)), (3, 1), mode, True, False)
    op.smooth(SMALL, (3, 6), CUBIC, False, False)
    op(In((1, 2, 9)), (), NEAREST_EXACT, False, False, 0.5)
    op(In((1, 1, 2, 3, 4)), (), LINEAR, False, False, 1.5)
    op(NO_PICTURES, (3, 11), CUBIC, False, False)
    op(of([NAN, *range(15)], shape=(1, 1, 2, 8)), (2, 3), LINEAR, False, True, gradient=False)
    op.dtypes(HALVES, PICTURE, (3, 4), CUBIC, False, True)
    op.dtypes(["u8"], PICTURE, (3, 11), NEAREST_EXACT, False, False)
    op.rejects(["u8"], PICTURE, (3, 11), CUBIC, False, False)
    op.fails("ARGUMENT", PICTURE, (), LINEAR, False, False)
    op.fails("ARGUMENT", PICTURE, (3, 3), LINEAR, False, False, 2)
    op.fails("ARGUMENT", PICTURE, (), LINEAR, False, False, 0.1)
    op.fails("ARGUMENT", In((1, 1, 4)), (), LINEAR, False, False, 2, 2)
    op.fails("ARGUMENT", PICTURE, (3, 3), NEAREST, False, True)
    op.fails("ARGUMENT", PICTURE, (3, 3), CUBIC, True, True)
    op.fails("ARGUMENT", PICTURE, (3, 3), 5, False, False)


def max_pool(x: Tensor, window: Shape, stride: Shape, padding: Shape, dilation: Shape, ceil: bool) -> list[Tensor]:
    return list(getattr(functional, f"max_pool{x.dim() - 2}d")(x, window, stride, padding, dilation, ceil, True))


def add_pooling(table: Table) -> None:
    op = table.op("max_pool_with_indices", max_pool, "exact")
    op.smooth(SMALL, (2, 2), (2, 2), (0, 0), (1, 1), False)
    op(In((2, 2, 5, 7), values="grid"), (3, 2), (2, 2), (1, 1), (1, 2), True)
    op(In((1, 2, 3, 4, 4), "bf16"), (2, 2, 2), (1, 2, 2), (0, 1, 0), (1, 1, 1), False)
    op(of([-INF, -INF, 1, NAN, 2], shape=(1, 1, 5)), (3,), (3,), (1,), (1,), False, gradient=False)
    op(NO_PICTURES, (2, 2), (2, 2), (0, 0), (1, 1), False)
    op.fails("SHAPE", In((4, 4)), (2,), (2,), (0,), (1,), False)

    op = table.op("adaptive_max_pool_with_indices", functional.adaptive_max_pool2d_with_indices, "exact")
    op(In((2, 2, 5, 7), values="grid"), (3, 4))
    op.fails("ARGUMENT", PICTURE, (0, 4))

    op = table.op("max_unpool", lambda x, at, sizes: functional.max_unpool2d(x, at, 2, output_size=sizes), "exact")
    op.smooth(In((1, 2, 2, 2)), of([5, 3, 12, 14, 0, 7, 8, 15], "i64", (1, 2, 2, 2)), (4, 4))
    op(of([1, 1, 2, 3], shape=(1, 1, 2, 2)), of([6, 6, 24, 0], "i64", (1, 1, 2, 2)), (5, 5))
    op.fails("INDEX", In((1, 1, 2)), of([0, 4], "i64", (1, 1, 2)), (4,))
    op.fails("SHAPE", In((1, 1, 2)), of([0, 1], "i64"), (4,))
    op.fails("DTYPE", In((1, 1, 2)), In((1, 1, 2)), (4,))


def grid_sample(x: Tensor, grid: Tensor, mode: int, outside: int, aligned: bool) -> Tensor:
    modes, outsides = ("bilinear", "nearest", "bicubic"), ("zeros", "border", "reflection")
    return functional.grid_sample(wide(x), wide(grid), modes[mode], outsides[outside], aligned).to(x.dtype)


def affine_grid(theta: Tensor, sizes: Shape, aligned: bool) -> Tensor:
    return functional.affine_grid(wide(theta), [len(theta), 1, *sizes], aligned).to(theta.dtype)


def add_grids(table: Table) -> None:
    op = table.op("grid_sample", grid_sample)
    for mode in range(3):
        for outside in range(3):
            op(PICTURE, In((2, 3, 4, 2), values="real" if outside else "unit"), mode, outside, mode == outside)
    on_pixels = of([-1, -1, 1, 1, 0, 0, 0.5, -0.5, -1.25, 0.25, 1.5, 9], shape=(1, 2, 3, 2))
    for mode, outside in [(0, 0), (0, 1), (1, 0), (2, 0)]:
        op(In((1, 2, 5, 5)), on_pixels, mode, outside, True)
    op.smooth(In((1, 1, 3, 4)), In((1, 1, 3, 2), values="unit"), 0, 0, False)
    op(In((1, 2, 1, 3)), In((1, 2, 2, 2)), 0, 2, True)
    op(In((2, 1, 3, 2, 4)), In((2, 2, 1, 3, 3), values="unit"), 0, 0, False)
    op(In((1, 1, 3, 2, 4)), In((1, 2, 2, 3, 3)), 1, 2, False)
    op(SMALL, of([NAN, 0, 1e30, 0], shape=(1, 1, 2, 2)), 0, 0, False, gradient=False)
    op(NO_PICTURES, In((0, 3, 4, 2)), 0, 0, False)
    op.dtypes(HALVES, PICTURE, In((2, 3, 4, 2), values="unit"), 0, 1, False)
    op.fails("SHAPE", PICTURE, In((1, 3, 4, 2)), 0, 0, False)
    op.fails("SHAPE", PICTURE, In((2, 2, 3, 4)), 0, 0, False)
    op.fails("ARGUMENT", PICTURE, In((2, 3, 4, 2)), 3, 0, False)
    op.rejects(["i32"], PICTURE, In((2, 3, 4, 2)), 0, 0, False)

    op = table.op("affine_grid", affine_grid)
    op.smooth(In((1, 2, 3)), (2, 3), False)
    op(In((2, 2, 3)), (1, 4), True)
    op(In((2, 3, 4)), (2, 3, 2), True)
    op.dtypes(["f16"], In((2, 2, 3)), (3, 1), False)
    op.fails("SHAPE", In((2, 3, 3)), (2, 3), False)
    op.fails("ARGUMENT", In((2, 2, 3)), (1, 1, 2, 3), False)


def add_patches(table: Table) -> None:
    settings = [((2, 3), (1, 1), (0, 0), (1, 1)), ((3, 2), (2, 3), (2, 1), (1, 2)), ((1, 1), (2, 2), (0, 0), (1, 1))]
    op = table.op("im2col", lambda x, window, s, p, d: functional.unfold(x, window, d, p, s), "exact")
    for setting in settings:
        op(PICTURE, *setting)
    op.smooth(SMALL, *settings[1])
    op(NO_PICTURES, *settings[1])
    op(In((2, 2, 5, 7), "f16", "grid", "transposed"), *settings[0])
    op.fails("SHAPE", SMALL, (5, 5), (1,), (0,), (1,))

    op = table.op("col2im", lambda x, sizes, window, s, p, d: functional.fold(x, sizes, window, d, p, s))
    for shape, setting in zip([(2, 12, 20), (2, 12, 12), (2, 2, 12)], settings, strict=True):
        op(In(shape), (5, 7), *setting)
    op.smooth(In((1, 6, 4)), (3, 4), *settings[0])
    op(In((1, 6, 4), "bf16", "grid"), (3, 4), *settings[0])
    op.fails("SHAPE", In((1, 6, 5)), (3, 4), *settings[0])
    op.fails("SHAPE", In((1, 7, 4)), (3, 4), *settings[0])

    op = table.op("channel_dropout", functional.dropout2d)
    for probability in (0.0, 1.0):
        op(PICTURE, probability)
    op.fails("ARGUMENT", PICTURE, 1.5)

    op = table.op("pixel_shuffle", functional.pixel_shuffle, "exact")
    op.smooth(In((8, 2, 3)), 2)
    op(In((2, 1, 9, 1, 2), "u8"), 3)
    op.fails("SHAPE", In((1, 6, 2, 2)), 2)
    op.fails("ARGUMENT", In((1, 4, 2, 2)), 0)

    op = table.op("pixel_unshuffle", functional.pixel_unshuffle, "exact")
    op.smooth(In((2, 4, 6)), 2)
    op(In((2, 2, 3, 6), "i64", view="flipped"), 3)
    op.fails("SHAPE", In((1, 1, 4, 3)), 2)


def rows(boxes: Sequence[Sequence[float]]) -> In:
    return of([number for box in boxes for number in box], shape=(len(boxes), len(boxes[0])))


def roi_align(x: Tensor, boxes: Tensor, sizes: Shape, scale: float, samples: int, aligned: bool) -> Tensor:
    result: Tensor = torchvision.ops.roi_align(wide(x), wide(boxes).detach(), sizes, scale, samples, aligned)
    return result.to(x.dtype)


def add_boxes(table: Table) -> None:
    corners = torch.rand(60, 2, 2, generator=torch.Generator().manual_seed(0)).mul(20).cumsum(1)
    crowd = rows(corners.flatten(1).tolist())
    # The second overlaps the first by exactly a half, and the last two have no area.
    exact = rows([(0, 0, 2, 2), (0, 0, 2, 1), (0, 0, 2, 2), (5, 5, 5, 5), (5, 5, 5, 5)])
    op = table.op("nms", torchvision.ops.nms, "exact")
    for threshold in (0.0, 0.3, 1.0):
        op(crowd, In((60,)), threshold)
    op.dtypes(["f32", "f64"], exact, of([1, 1, 1, 2, 0]), 0.5)
    op(In((0, 4)), In((0,)), 0.5)
    op.fails("SHAPE", crowd, In((59,)), 0.5)
    op.fails("SHAPE", In((3, 5)), In((3,)), 0.5)
    op.fails("ARGUMENT", crowd, In((60,)), 50)

    op = table.op("batched_nms", torchvision.ops.batched_nms, "exact")
    op(crowd, In((60,)), In((60,), "i64", range(3)), 0.2)
    op.fails("DTYPE", crowd, In((60,)), In((60,)), 0.2)

    regions = rows([(1, 0.5, 1, 6, 4.25), (0, -3, -2.5, 3, 2), (1, 4, 3, 11.5, 9), (0, 2, 2, 2.25, 2), (0, 0, 0, 7, 5)])
    op = table.op("roi_align", roi_align)
    for scale, samples, aligned in [(1, 0, False), (1, 0, True), (0.5, 2, True), (0.75, 3, False)]:
        op(PICTURE, regions, (2, 3), scale, samples, aligned)
    op.dtypes(["f16", "f64"], PICTURE, regions, (2, 2), 1, 2, True)
    op(PICTURE, In((0, 5)), (2, 3), 1, 0, False)
    op.fails("INDEX", PICTURE, rows([(2, 0, 0, 1, 1)]), (1, 1), 1, 2, False)
    for samples in (0, 2):
        op.fails("INDEX", PICTURE, rows([(0, 0, NAN, 1, 1)]), (1, 1), 1, samples, False)
    op.fails("ARGUMENT", PICTURE, rows([(0, 0, 0, 1e9, 1)]), (1, 1), 1, 0, False)
    op.fails("SHAPE", PICTURE, In((3, 4)), (1, 1), 1, 2, False)


def mixup(x: Tensor, shares: Tensor) -> Tensor:
    share = shares.reshape(-1, *[1] * (x.dim() - 1))
    return share * x + (1 - share) * x.roll(1, 0)


def add_augmentation(table: Table) -> None:
    """Cases that draw nothing that matters. tests/nn/test_augment.c has the others."""
    op = table.op("random_crop", lambda x, _, padding: functional.pad(x, [padding] * 4), "exact")
    op(PICTURE, (7, 9), 1)
    op.fails("SHAPE", PICTURE, (8, 9), 1)
    op.fails("ARGUMENT", PICTURE, (2, 2), -1)

    op = table.op("random_flip", lambda x, axis, _: x.flip(axis), "exact")
    op(PICTURE, -2, 1)
    op.fails("ARGUMENT", PICTURE, 0, 0.5)

    op = table.op("color_jitter", lambda x, *_: x * 1)
    op(of([0.25, 0.5, 0.75], shape=(1, 1, 1, 3)), 0, 0, 0.5)
    op.fails("INDEX", of([0, 128, 255], shape=(1, 3, 1, 1)), 0.5, 0, 0)
    op.fails("SHAPE", PICTURE, 0.5, 0, 0)

    op = table.op("mixup", mixup)
    op.smooth(In((3, 2, 2)), of([0.25, 1, 0.625]))
    op(In((3, 4)), of([0.25], shape=()))
    op.fails("SHAPE", In((3, 4)), In((4,)))
    op.fails("DTYPE", In((3,), "i64"), In((3,)))


def add_rows(table: Table) -> None:
    for add in (add_resizing, add_pooling, add_grids, add_patches, add_boxes, add_augmentation):
        add(table)
