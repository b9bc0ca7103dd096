"""Rows for the CTC loss, embedding bags, recurrences and instance norm."""

import torch
from cases import INF, NAN, In, Table, of
from torch import Tensor
from torch.nn import functional

MEAN, SUM, NONE = range(3)


def ctc(logits: Tensor, targets: Tensor, frames: Tensor, lengths: Tensor, blank: int, how: int, zero: bool) -> Tensor:
    scores = logits.to(torch.promote_types(logits.dtype, torch.float32)).log_softmax(2).transpose(0, 1)
    reduction = ("mean", "sum", "none")[how]
    return functional.ctc_loss(scores, targets.long(), frames, lengths, blank, reduction, zero).to(logits.dtype)


def add_ctc(table: Table) -> None:
    op = table.op("ctc_loss", ctc)
    logits, frames, lengths = In((3, 6, 4)), of([6, 4, 3], "i64"), of([3, 2, 0], "i32")
    targets = of([1, 1, 2, 2, 1, -100, 9, 9, 9], "i64", (3, 3))
    for how in (MEAN, SUM, NONE):
        op(logits, targets, frames, lengths, 0, how, False)
    op(logits, of([0, 0, 2, 2, 1, 0, 0, 0, 0], "u8", (3, 3)), frames, lengths, 3, MEAN, False)
    op.dtypes(["bf16"], logits, targets, frames, lengths, 0, MEAN, False)
    one = [of([3], "i64"), of([2], "i64")]
    op.smooth(In((1, 3, 3)), of([2, 1], "i64", (1, 2)), *one, 0, SUM, False)
    # Two equal labels need a blank between them, and so the first sample needs four frames.
    op(logits, targets, of([3, 4, 0], "i64"), lengths, 0, NONE, False, gradient=False)
    op(logits, targets, of([3, 4, 3], "i64"), lengths, 0, MEAN, True)
    odd = of([0, 1, -INF, 2, 0, 1, NAN, NAN, NAN], shape=(1, 3, 3))
    op(odd, of([1], "i64", (1, 1)), of([2], "i64"), of([1], "i64"), 0, SUM, False, gradient=False)
    for bad in ([0, 1], [1, 3], [-1, 1]):
        op.fails("INDEX", In((1, 3, 3)), of(bad, "i64", (1, 2)), *one, 0, SUM, False)
    op.fails("INDEX", logits, targets, of([7, 4, 3], "i64"), lengths, 0, MEAN, False)
    op.fails("INDEX", logits, targets, frames, of([3, 2, -1], "i64"), 0, MEAN, False)
    op.fails("SHAPE", In((6, 3, 4)), targets, frames, lengths, 0, MEAN, False)
    op.fails("ARGUMENT", logits, targets, frames, lengths, 4, MEAN, False)


def embedding_bag(
    indices: Tensor, weight: Tensor, offsets: Tensor | None, shares: Tensor | None, mode: int, pads: bool, padding: int
) -> Tensor:
    name = ("mean", "sum", "max")[mode]
    return functional.embedding_bag(
        indices, weight, offsets, mode=name, per_sample_weights=shares, padding_idx=padding if pads else None
    )


def add_bags(table: Table) -> None:
    op = table.op("embedding_bag", embedding_bag)
    weight, indices, offsets = In((5, 3)), of([4, 4, 0, 2, 1, 2, 4], "i64"), of([0, 0, 2, 6, 6], "i64")
    for mode in range(3):
        op(indices, weight, offsets, None, mode, False, 0)
        op(indices, weight, offsets, None, mode, True, -1)
        op(In((3, 4), "i32", range(5)), weight, None, None, mode, True, 2)
    op.smooth(indices, weight, of([0, 3, 7], "i64"), In((7,)), 1, True, 0)
    op(indices, In((5, 3), "bf16", "grid"), offsets, None, 1, False, 0)
    op(In((0,), "i64"), weight, of([0, 0], "i64"), None, 0, False, 0)
    for bad in ([1, 2], [0, 3, 2], [0, 8]):
        op.fails("INDEX", indices, weight, of(bad, "i64"), None, 0, False, 0)
    op.fails("INDEX", indices, In((4, 3)), offsets, None, 0, False, 0)
    op.fails("ARGUMENT", indices, weight, None, None, 0, False, 0)
    op.fails("ARGUMENT", indices, weight, offsets, In((7,)), 0, False, 0)


TANH, LSTM, GRU = range(3)


def recurrence(cell: int, projected: Tensor, weight: Tensor, *optional: Tensor | None) -> list[Tensor]:
    """PyTorch's cells, with the identity for the input's weight."""
    wide = torch.promote_types(projected.dtype, torch.float32)
    zeros = torch.zeros(projected.shape[1], weight.shape[1], dtype=wide)
    bias, hidden, memory, mask = optional
    identity = torch.eye(len(weight), dtype=wide)
    biases = (None, None) if bias is None else (torch.zeros(len(weight), dtype=wide), bias.to(wide))
    parameters = (identity, weight.to(wide), *biases)
    state = [zeros if x is None else x.to(wide) for x in (hidden, memory)][: 2 if cell == LSTM else 1]
    outputs = []
    for step, x in enumerate(projected.to(wide)):
        if cell == LSTM:
            fresh = list(torch.lstm_cell(x, state, *parameters))
        else:
            fresh = [(torch.gru_cell if cell == GRU else torch.rnn_tanh_cell)(x, state[0], *parameters)]
        state = fresh if mask is None else [a.where(mask[step, :, None], b) for a, b in zip(fresh, state, strict=True)]
        outputs.append(state[0])
    return [y.to(projected.dtype) for y in (torch.stack(outputs), *state)]


def add_recurrences(table: Table) -> None:
    op = table.op("recurrence", recurrence)
    mask, state = of([1, 0, 0, 1, 1, 1], "bool", (3, 2)), In((2, 2), values="unit")
    for cell, gates in ((TANH, 1), (LSTM, 4), (GRU, 3)):
        projected, weight = In((3, 2, 2 * gates)), In((2 * gates, 2), values="unit")
        op(cell, projected, weight, In((2 * gates,)), state, state if cell == LSTM else None, mask)
        op.smooth(cell, In((2, 1, 2 * gates)), weight, None, None, None, None)
    projected, weight = In((3, 2, 8)), In((8, 2), values="unit")
    op(LSTM, In((1, 2, 8), view="transposed"), In((8, 2), view="stepped"), None, None, state, None)
    op(LSTM, In((2, 0, 8)), weight, None, None, None, None)
    op.dtypes(["bf16"], LSTM, In((2, 2, 8)), weight, None, None, None, None)
    op.fails("ARGUMENT", 3, projected, weight, None, None, None, None)
    op.fails("ARGUMENT", TANH, In((3, 2, 2)), In((2, 2)), None, state, state, None)
    op.fails("SHAPE", GRU, projected, weight, None, None, None, None)
    op.fails("SHAPE", LSTM, In((0, 2, 8)), weight, None, None, None, None)
    op.fails("SHAPE", LSTM, projected, In((2, 8)), None, None, None, None)
    op.fails("SHAPE", LSTM, projected, weight, In((2,)), None, None, None)
    op.fails("SHAPE", LSTM, projected, weight, None, In((1, 2, 2)), None, None)
    op.fails("SHAPE", LSTM, projected, weight, None, None, None, In((2, 3), "bool"))
    op.fails("DTYPE", LSTM, projected, weight, None, None, None, In((3, 2)))
    op.fails("DTYPE", LSTM, projected, weight, None, In((2, 2), "f16"), None, None)
    op.rejects(["i32"], LSTM, projected, weight, None, None, None, None)


def add_rows(table: Table) -> None:
    add_ctc(table)
    add_recurrences(table)
    add_bags(table)
    op = table.op("instance_norm", lambda x, w, b, eps: functional.instance_norm(x, weight=w, bias=b, eps=eps))
    op.smooth(In((2, 2, 2, 3)), In((2,)), In((2,)), 1e-5)
    op(In((2, 3, 5)), None, None, 0.1)
    op.fails("SHAPE", In((2, 3, 1)), None, None, 0.1)
