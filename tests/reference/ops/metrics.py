"""Rows for metrics.h, with scikit-learn's answers."""

from collections.abc import Callable
from typing import Any

import torch
from cases import NAN, In, Table, of
from sklearn import metrics
from torch import Tensor

AVERAGES = ("macro", "micro", "weighted", None)


def top_k(scores: Tensor, targets: Tensor, k: int) -> Tensor:
    """scikit-learn ranks the higher of two tied classes first, so it gets the classes in reverse."""
    last = scores.shape[1] - 1
    mirrored = scores.detach().double().flip(1)
    return torch.tensor(metrics.top_k_accuracy_score(last - targets, mirrored, k=k, labels=range(last + 1))).float()


def confusion(predictions: Tensor, targets: Tensor, classes: int) -> Tensor:
    flat = [x.flatten().long() for x in (targets, predictions)]
    return torch.tensor(metrics.confusion_matrix(*flat, labels=range(classes)))


def from_matrix(measure: Callable[..., Any]) -> Callable[[Tensor, int], Tensor]:
    def of_samples(matrix: Tensor, average: int) -> Tensor:
        cells = torch.arange(matrix.numel()).repeat_interleave(matrix.flatten())
        labels = None if AVERAGES[average] else range(len(matrix))
        targets, predictions = cells // len(matrix), cells % len(matrix)
        result = measure(targets, predictions, labels=labels, average=AVERAGES[average], zero_division=0)
        return torch.tensor(result).float()

    return of_samples


def auroc(scores: Tensor, targets: Tensor) -> Tensor:
    if scores.dim() == 2:
        return torch.stack([auroc(column, targets == i) for i, column in enumerate(scores.T)])
    return torch.tensor(
        NAN if scores.isnan().any() else metrics.roc_auc_score(targets, scores.detach().double())
    ).float()


def add_rows(table: Table) -> None:
    scores, targets = In((40, 5), values="grid"), In((40,), "i64", range(5))
    op = table.op("top_k_accuracy", top_k)
    for k in (1, 3, 5):
        op(scores, targets, k)
    op.dtypes(["bf16"], scores, In((40,), "u8", range(5)), 2)
    op.fails("INDEX", In((2, 3)), of([0, 3], "i64"), 1)
    op.fails("SHAPE", scores, In((40, 1), "i64", range(5)), 1)
    op.fails("ARGUMENT", scores, targets, 0)
    table.op("top_k_accuracy", lambda *_: torch.tensor(0.5))(of([1, NAN, 0, 1], shape=(2, 2)), of([0, 1], "i64"), 2)

    op = table.op("confusion_matrix", confusion, "exact")
    op(In((6, 7), "u8", range(4)), In((6, 7), "i32", range(3)), 5)
    op(In((9,), "bool"), In((9,), "bool"), 2)
    op.fails("INDEX", of([0, -1], "i64"), of([0, 1], "i64"), 2)
    op.fails("DTYPE", In((40,)), targets, 5)
    op.fails("SHAPE", In((40, 1), "i64", range(5)), targets, 5)

    # Class 1 is never predicted, class 2 is never the target, and class 3 does not occur.
    matrix = of([5, 0, 1, 0, 2, 3, 0, 0, 0, 1, *[0] * 10, 1, 0, 2, 0, 7], "i64", (5, 5))
    for name in ("precision", "recall", "f1_score"):
        op = table.op(name, from_matrix(getattr(metrics, name if name == "f1_score" else f"{name}_score")))
        for average in range(4):
            op(matrix, average)
        op.fails("SHAPE", In((2, 3), "i64"), 0)

    op = table.op("auroc", auroc)
    op(In((50,)), In((50,), "bool"))
    op.dtypes(["f32", "f16"], In((50,), values="grid"), In((50,), "i64", range(2)))
    op(scores, In((40,), "i32", range(4)))
    op(of([2, 2, 2]), of([0, 1, 0], "i64"))
    op(of([1, NAN, 2]), of([0, 1, 1], "i64"))
    op.fails("INDEX", In((2,)), of([-1, 1], "i64"))
    op.fails("SHAPE", In((3,)), of([0, 1], "i64"))
