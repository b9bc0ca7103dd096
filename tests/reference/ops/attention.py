"""Rows for attention.h.

PyTorch has no key lengths, windows, packed sequences, soft cap or sinks, and aligns its causal mask to the first key.
So those are given to it as a mask. A sink is one more key, whose value is zero and whose score is all in the mask.
"""

from typing import Any

import torch
from cases import INF, In, Table, of
from torch import Tensor
from torch.nn import functional
from torch.nn.attention import SDPBackend, sdpa_kernel


def visible(queries: int, keys: int, lengths: Tensor | None, ids: Tensor | None, causal: bool, window: int) -> Tensor:
    used = torch.tensor(keys) if lengths is None else lengths.long()
    used, key = used.view(-1, 1, 1, 1), torch.arange(keys)
    own = torch.arange(queries).view(-1, 1) + (0 if queries == keys and not causal else used - queries)
    seen = (key < used) & ((key <= own) | (not causal))
    if window:
        seen = seen & ((key - own).abs() < window)
    if ids is None:
        return seen
    runs = torch.stack([row.unique_consecutive(return_inverse=True)[1] for row in ids.view(-1, keys)])
    runs = runs.view(-1, 1, 1, keys)
    own_run = torch.where(key == own, runs, -1).amax(-1, keepdim=True)
    return seen & (runs == own_run)


def attention(*arguments: Any) -> Tensor:
    wide = [x.double() if isinstance(x, Tensor) and x.is_floating_point() else x for x in arguments]
    q, k, v, mask, lengths, sinks, ids, causal, scale, window, cap = wide
    (batch, heads, queries, width), keys = q.shape, k.shape[2]
    scale = scale or width**-0.5
    k, v = k.expand(batch, -1, -1, -1), v.expand(batch, -1, -1, -1)
    added = q.new_zeros(batch, heads, queries, keys)
    if cap:
        scores = scale * q @ k.repeat_interleave(heads // k.shape[1], 1).mT
        added = cap * (scores / cap).tanh() - scores
    if mask is not None:
        added = added + mask if mask.is_floating_point() else added.masked_fill(~mask, -INF)
    added = added.masked_fill(~visible(queries, keys, lengths, ids, causal, window), -INF)
    if sinks is not None:
        k, v = functional.pad(k, (0, 0, 0, 1)), functional.pad(v, (0, 0, 0, 1))
        added = torch.cat([added, sinks.view(-1, 1, 1).expand(batch, -1, queries, 1)], -1)
    with sdpa_kernel(SDPBackend.MATH):
        y = functional.scaled_dot_product_attention(q, k, v, added, scale=scale, enable_gqa=True)
    return y.to(arguments[0].dtype)


def given(queries: int = 5, keys: int = 5, heads: int = 2, batch: int = 2, **options: Any) -> list[Any]:
    key_shape = (options.pop("key_batch", batch), options.pop("key_heads", heads), keys)
    defaults = {"mask": None, "lengths": None, "sinks": None, "ids": None}
    settings = defaults | {"causal": False, "scale": 0, "window": 0, "cap": 0} | options
    return [In((batch, heads, queries, 3)), In((*key_shape, 3)), In((*key_shape, 2)), *settings.values()]


def add_rows(table: Table) -> None:
    op = table.op("attention", attention)
    lengths, ids = of([7, 3], "i64"), of([4, 4, 0, 0, 0, 4, 4, 9, 1, 1, 1, 1, 1, 2, 2, 2], "i32", (2, 8))
    op(*given(8, 8, causal=True, window=3, ids=ids, lengths=lengths, cap=2))
    op(*given(keys=7))
    op(*given(keys=8, causal=True, scale=0.7))
    op(*given(7, 5, causal=True, key_batch=1))
    op(*given(mask=of([1, 0, 1, 1, 0, *[0] * 5, *[0, 1, 1] * 5], "bool", (5, 5))))
    op(*given(scale=-0.5, mask=In((2, 1, 5))))
    op(*given(keys=8, causal=True, lengths=lengths))
    op(*given(heads=4, key_heads=2, causal=True, sinks=In((4,))))
    op(*given(1, 8, heads=4, key_heads=2, lengths=lengths))
    op.dtypes(["f16", "bf16"], *given(causal=True))
    op(
        In((2, 2, 5, 3), view="transposed"),
        In((2, 2, 5, 3), view="stepped"),
        In((2, 2, 5, 2), view="flipped"),
        *given()[3:],
    )

    op(*given(8, 8, window=2, lengths=lengths))
    op(*given(2, 8, window=3, lengths=lengths, mask=In((2, 8), "bool")))
    op(*given(5, 8, causal=True, window=2**63 - 1))
    op(*given(8, 8, ids=ids, mask=In((8, 8))))
    op(*given(7, 5, ids=of([1, 1, 2, 2, 2], "u8"), window=4))
    op(*given(1, 8, causal=True, ids=ids, lengths=lengths, cap=0.5))
    op(*given(cap=1.5, mask=In((5,)), sinks=In((2,))))
    op.dtypes(["bf16"], *given(causal=True, window=2, cap=30))

    small: dict[str, Any] = {"queries": 3, "keys": 3, "batch": 1, "key_heads": 1, "causal": True}
    op.smooth(*given(**small, mask=In((3,)), sinks=In((2,)), lengths=of([2], "i32")))
    op.smooth(*given(**small, window=2, ids=of([0, 1, 1], "i64"), cap=2))
    op(*given(0, 5, window=2))
    op.fails("INDEX", *given(window=2, lengths=of([5, 6], "i64")))
    op.fails("SHAPE", *given(heads=3, key_heads=2))
    op.fails("SHAPE", *given(ids=ids))
    op.fails("SHAPE", *given(ids=In((2, 1), "i64")))
    op.fails("DTYPE", *given(ids=In((5,))))
    op.fails("ARGUMENT", *given(window=-1))
    op.fails("ARGUMENT", *given(cap=-1))
    op.fails("ARGUMENT", *given(cap=INF))
