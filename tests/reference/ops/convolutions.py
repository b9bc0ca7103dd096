"""Rows for convolution and its transpose. The lists are the stride, the padding and the dilation."""

from typing import Any

from cases import In, Shape, Table
from functions import rounded_once
from torch import Tensor
from torch.nn import functional


def conv(x: Tensor, weight: Tensor, bias: Tensor | None, *options: Any) -> Tensor:
    stride, padding, dilation, groups, same = options
    function = getattr(functional, f"conv{weight.dim() - 2}d")
    y: Tensor = function(x, weight, bias, stride or 1, "same" if same else padding or 0, dilation or 1, groups)
    return y


def conv_transpose(x: Tensor, weight: Tensor, bias: Tensor | None, *options: Any) -> Tensor:
    stride, padding, dilation, extra, groups = options
    function = getattr(functional, f"conv_transpose{weight.dim() - 2}d")
    y: Tensor = function(x, weight, bias, stride or 1, padding or 0, extra or 0, groups, dilation or 1)
    return y


def units(*shapes: Shape | None) -> list[In | None]:
    return [None if shape is None else In(shape, values="unit") for shape in shapes]


def add_rows(table: Table) -> None:
    op = table.op("conv", rounded_once(conv))
    op(*units((2, 3, 11), (5, 3, 3), (5,)), (2,), (2,), (2,), 1, False)
    op.dtypes(["f32", "f16", "bf16"], *units((2, 3, 5, 4), (2, 3, 3, 3), (2,)), (), (1,), (), 1, False)
    op(*units((2, 4, 6, 7), (6, 2, 3, 2), (6,)), (2, 3), (1, 0), (1, 2), 2, False)
    op(*units((3, 5, 4), (3, 1, 2, 3), None), (), (), (), 3, False)
    op(*units((2, 3, 4, 5), (2, 3, 1, 1), None), (2,), (), (), 1, False)
    op(*units((1, 1, 2, 3), (2, 1, 2, 2), None), (2,), (3,), (), 1, False)
    op(*units((1, 2, 5, 4), (3, 2, 2, 3), None), (), (), (1, 2), 1, True)
    op.dtypes(["f32", "f64"], *units((2, 2, 3, 5, 3), (4, 1, 2, 2, 3), (4,)), (1, 2, 1), (1, 0, 1), (), 2, False)
    op(
        *(In(shape, "f64") for shape in ((1, 2, 3, 3), (2, 1, 2, 2), (2,))),
        (2, 1),
        (1, 0),
        (1, 2),
        2,
        False,
        numeric=True,
    )
    op(In((2, 3, 5), view="transposed"), In((2, 3, 2), view="flipped"), In((2,), view="stepped"), (), (), (), 1, False)
    op(*units((0, 2, 4), (3, 2, 2), (3,)), (), (), (), 1, False)
    op.fails("SHAPE", *units((1, 3, 4), (2, 2, 2), None), (), (), (), 1, False)
    op.fails("SHAPE", *units((1, 2, 2), (2, 2, 3), None), (), (), (), 1, False)
    op.fails("ARGUMENT", *units((1, 2, 4), (2, 2, 3), None), (2,), (), (), 1, True)

    op = table.op("conv_transpose", rounded_once(conv_transpose))
    op.dtypes(["f32", "f16"], *units((2, 3, 5), (3, 2, 4), (2,)), (3,), (1,), (), (2,), 1)
    op(*units((3, 5), (3, 2, 2), None), (), (), (3,), (2,), 1)
    op(*units((2, 4, 3, 2), (4, 3, 3, 2), (6,)), (2,), (1, 0), (1, 2), (1, 0), 2)
    op.dtypes(["f32", "f64"], *units((1, 2, 2, 3, 2), (2, 3, 2, 2, 1), None), (2, 1, 2), (), (), (), 1)
    op(*(In(shape, "f64") for shape in ((1, 2, 3), (2, 1, 3), (2,))), (2,), (1,), (), (1,), 2, numeric=True)
    op.fails("ARGUMENT", *units((1, 2, 3), (2, 1, 3), None), (2,), (), (), (2,), 1)
