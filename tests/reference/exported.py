"""Writes the tiny torch.export archives in exported/, and what PyTorch gives for each in exported.safetensors.

Each model's inputs are "NAME.input.N" and its outputs "NAME.output.N". "NAME.gradient.KEY" is the gradient, for a
parameter, of the sum of the sines of all float outputs, and "NAME.state.KEY" a buffer after that one call. The archives
are packed again with compression, and without their stack traces and sample inputs, which name local paths.
"""

import io
import json
import zipfile
from collections.abc import Callable
from pathlib import Path
from typing import Any

import torch
from PIL import Image
from safetensors.torch import save_file
from torch import Tensor, nn
from torch.export import Dim
from torch.nn import functional as F

HERE = Path(__file__).parent
RESULTS: dict[str, Tensor] = {}


def strip(graph: dict[str, Any]) -> None:
    for node in graph["nodes"]:
        node["metadata"] = {key: value for key, value in node["metadata"].items() if key == "nn_module_stack"}
        for argument in node["inputs"]:
            if "as_graph" in argument["arg"]:
                strip(argument["arg"]["as_graph"]["graph"])


def write_seed(name: str, archive: zipfile.ZipFile) -> None:
    """The three JSON members, cut down and with zero bytes between, for the fuzzer's harness to pack."""
    unread = {
        "metadata",
        "kind",
        "device",
        "is_hop_single_tensor_return",
        "sym_int_values",
        "sym_bool_values",
        "in_spec",
    }

    def shorten(found: dict[str, Any]) -> dict[str, Any]:
        if "tensor_values" in found and name != "good_views":  # which depend on their layouts
            inputs = [argument.get("as_tensor", {}).get("name") for argument in found["inputs"]]
            found["tensor_values"] = {key: value for key, value in found["tensor_values"].items() if key in inputs[-2:]}
        return {
            key: value for key, value in found.items() if key not in unread and (key != "name" or "target" not in found)
        }

    ends = ("models/model.json", "weights_config.json", "constants_config.json")
    members = [next(member for member in archive.namelist() if member.endswith(end)) for end in ends]
    parts = [
        json.dumps(json.loads(archive.read(member), object_hook=shorten), separators=(",", ":")) for member in members
    ]
    (HERE.parent / "fuzz/corpus/exported" / name).write_text("\0".join(parts))


def write(name: str, program: torch.export.ExportedProgram) -> None:
    whole = io.BytesIO()
    torch.export.save(program, whole)
    with zipfile.ZipFile(whole) as old, zipfile.ZipFile(HERE / "exported" / f"{name}.pt2", "w") as new:
        for member in old.namelist():
            data = old.read(member)
            if member.endswith("models/model.json"):
                model = json.loads(data)
                strip(model["graph_module"]["graph"])
                data = json.dumps(model).encode()
            if "sample_inputs" not in member and "serialization_id" not in member:
                new.writestr(zipfile.ZipInfo(member), data, zipfile.ZIP_DEFLATED, 9)
        if name in ("language", "control", "in_place", "classifier", "guarded", "lacking", "views", "interleaved"):
            write_seed(name if name == "lacking" else f"good_{name}", old)


def case(name: str, model: nn.Module, inputs: tuple[Tensor, ...], **settings: Any) -> None:
    program = torch.export.export(model, settings.get("example", inputs), dynamic_shapes=settings.get("shapes"))
    write(name, program.run_decompositions() if settings.get("decompose") else program)
    found = {f"input.{i}": x.clone() for i, x in enumerate(inputs)}
    outputs = [
        torch.as_tensor(y)
        for y in torch.utils._pytree.tree_leaves((model.train() if settings.get("train") else model)(*inputs))
    ]
    torch.stack([y.float().sin().sum() for y in outputs if y.is_floating_point()]).sum().backward()
    found |= {f"output.{i}": y for i, y in enumerate(outputs)}
    found |= {f"gradient.{key}": value.grad for key, value in model.named_parameters() if value.grad is not None}
    found |= {f"state.{key}": value for key, value in model.named_buffers()}
    RESULTS.update({f"{name}.{key}": value.detach().clone().contiguous() for key, value in found.items()})


class Of(nn.Module):
    """A function of the input times a parameter, so that gradients pass through it."""

    def __init__(self, function: Callable[..., Any], shape: tuple[int, ...], **parts: Any) -> None:
        super().__init__()
        self.function, self.gain = function, nn.Parameter(torch.rand(shape) + 0.5)
        for key, part in parts.items():
            if isinstance(part, Tensor):
                self.register_buffer(key, part, persistent=key != "unsaved")
            else:
                self.add_module(key, part)

    def forward(self, x: Tensor) -> Any:
        results = self.function(self, x * self.gain)
        return results if isinstance(results, dict) else tuple(torch.utils._pytree.tree_leaves(results))


def elementwise(_: Any, x: Tensor) -> Any:
    y, p, n, b = x.flip(0), x.sigmoid(), (x * 4).long(), x > 0
    same = (
        "abs neg sign sgn square exp exp2 expm1 sin cos atan sinh cosh tanh asinh erf erfc floor ceil trunc frac round"
    )
    small = "sqrt rsqrt reciprocal log log2 log10 log1p tan asin acos atanh erfinv lgamma digamma logit"
    active = """relu relu6 selu silu mish logsigmoid hardsigmoid hardswish leaky_relu celu hardshrink softshrink gelu
        elu softplus hardtanh glu rrelu"""
    pairs = """add sub rsub mul maximum minimum max min atan2 hypot logaddexp eq ne lt le gt ge logical_and logical_or
        logical_xor isclose"""
    return (
        [getattr(torch, name)(x) for name in same.split()], [getattr(torch, name)(p) for name in small.split()],
        [getattr(F, name)(x) for name in active.split()], [getattr(torch, name)(x, y) for name in pairs.split()],
        x.add(y, alpha=2), x.sub(3, alpha=2), 2 - x, 2 / (p + 1), 2**x, p**x, x**2, x % 0.7, x.fmod(0.7),
        x.detach() // 0.7, x.xlogy(p), n * 2.0, n + 1, n / 2, n // 3, n % 3, n.div(3, rounding_mode="trunc"),
        x.div(p, rounding_mode="floor"), 1 - n, n > 0.5, n & 3, n | 4, n ^ n.flip(0), ~n, n.abs() << 2, n >> 1, b * 2,
        b * 0.5, b + b, b & True, ~b, b == 0, n + 2**60, x.addcmul(y, p, value=2), x.addcdiv(y, p), x.lerp(y, 0.3),
        x.lerp(y, p), (p + 1).acosh(), x.round(decimals=1), torch.where(b, x, y), torch.where(b, 1.5, n),
        torch.where(b, x, 0), torch.where(b, 1, 0), torch.where(b, 1, 0.5), x.masked_fill(b, float("-inf")).exp(),
        n.masked_fill(b, n[0, 0]), x.clamp(-0.5, 0.5), x.clamp(max=y), n.clamp(min=0.5), n.clamp_max(1),
        x.clamp_min(0.1), x.masked_fill(b, float("nan")).nan_to_num(2), x.isfinite(), x.isnan(), x.isinf(),
        F.gelu(x, approximate="tanh"), F.elu(x, 0.5), F.softplus(x, 2, 1), F.threshold(x, 0.1, 2),
        F.hardtanh(x, 0, 0.5), F.leaky_relu(x, 0.3), F.prelu(x, p[0]), torch.ops.aten.elu(x, 2, 3, 0.5),
    )  # fmt: skip


def shapes(_: Any, x: Tensor) -> Any:
    m, v = x[0], x[0, 0]
    return (
        x.view(4, -1), x.mT.reshape(-1), x.flatten(1), x.ravel(), x.unflatten(2, (2, -1)), x[:1].squeeze(),
        x[:1].squeeze((0, 1)), x[None, ..., 1:-1:2], v.expand(2, -1), v.expand_as(x), v.broadcast_to(2, 4),
        x.permute(2, 0, 1), m.T, m.t(), x.swapaxes(0, 1), x.movedim(0, -1), x.movedim((0, 2), (1, 0)),
        x.narrow(2, -3, 2), x.split(3, 2), x.split([1, 2], 1), x.chunk(3, 2), x.tensor_split(3, 2),
        x.tensor_split([1, 3], 2), x.unbind(1), x.diagonal(1, 1, 2), x.unfold(2, 2, 1), torch.cat([x, x], -1),
        torch.stack([m, m], 1), torch.vstack([v, m]), torch.hstack([v, v]), torch.hstack([m, m]),
        x.roll((1, -1), (1, 2)), x.roll(5), m.repeat(2, 1, 2), x.tile(2), x.repeat_interleave(2, 1),
        v.repeat_interleave(torch.tensor([1, 0, 2, 1])), m.tril(), m.triu(1), v.diag(), m.diag_embed(1),
        torch.meshgrid(v, m[:, 0], indexing="xy"), torch.broadcast_tensors(v, m[:, :1]),
        F.pad(x, (1, 2, -1, 1), value=3), [F.pad(x, (2, 1), mode) for mode in ("reflect", "replicate", "circular")],
        x.int(), x.to(x > 0), x.int().type_as(x), x.detach(), x.clone(), x.mT.contiguous(), x.flatten().view_as(x),
        x.slice_scatter(m[:, :2].expand(2, 3, 2), 2, 1, 3), x.select_scatter(m, 0, -1), torch.zeros(2, 3),
        torch.ones(2, dtype=torch.bool), torch.full((2,), 3), torch.full((2,), 0.5), torch.full_like(x, 2),
        x.new_ones(2), x.new_zeros(2, dtype=torch.int32), x.new_full((2,), 7), torch.arange(4),
        torch.arange(1, 2, 0.25), torch.linspace(0, 1, 5), torch.eye(2, 3), F.one_hot(v.argsort(), 5),
        torch.scalar_tensor(2), torch.tensor([1.5, 2]),
    )  # fmt: skip


def reductions(_: Any, x: Tensor) -> Any:
    m, v, order, i = x[0], x[0, 0], x.argsort(-1), torch.tensor([2, 0])
    return (
        x.sum(), x.sum((0, 2), True), (x > 0).sum(1, dtype=torch.int32), x.mean(), x.mean(-1), x.prod(1),
        x.logsumexp(1), x.amax((0, 1)), x.amin(), x.max(), x.min(), x.max(1), x.min(2, True), x.argmax(), x.argmin(1),
        x.argmax(keepdim=True), (x > 0).any(1), (x > 0).all(), (x > 0).count_nonzero(1), x.var(),
        x.var(1, unbiased=False), x.std(2, keepdim=True), torch.var_mean(x, 1, correction=0), torch.std_mean(x, 2),
        x.median(1), x.norm(), x.norm(1, 2), torch.linalg.norm(x, dim=(1, 2)), F.normalize(x, dim=1), x.softmax(1),
        x.log_softmax(-1), x.cumsum(1), (x > 0).cumsum(2, dtype=torch.int32), x.cumprod(2), x.logcumsumexp(1),
        x.diff(2), x.diff(dim=0, prepend=x[:1]), x @ v, m.mm(m.T), x.bmm(x.mT), m.mv(v), v.dot(v), v.outer(v),
        torch.addmm(v[:3], m, m.T), torch.baddbmm(v[:3], x, x.mT, beta=0.5, alpha=2), torch.einsum("bij,kj->bki", x, m),
        torch.cdist(m, x[1]), F.cosine_similarity(m, x[1]), x[:, i], x[i // 2, :, i], x[x > 0], x.index_select(2, i),
        x.gather(2, order), x.take(i), x.take_along_dim(order[:1], 2), x.scatter(2, order, x),
        x.scatter(2, order[..., :1], 5), x.scatter_add(2, order // 2, x),
        x.scatter_reduce(2, order // 2, x * 2, "amax", include_self=False), m.index_copy(0, i, x[1, :2]),
        m.index_fill(1, i, 2), m.index_add(0, i, x[1, :2], alpha=2), m.index_put((i,), v, accumulate=True),
        m.masked_scatter(m > 0, x[1]), x.masked_select(x > 0), (m > 0).nonzero(), torch.where(m > 0),
        x.sort(1, descending=True), x.topk(2, largest=False), torch.searchsorted(v.sort()[0], m),
        torch.bucketize(order, torch.tensor([1, 2]), right=True), torch.isin(order, i, invert=True),
        F.cross_entropy(m, order[0, :, 0], label_smoothing=0.1, ignore_index=1),
        F.nll_loss(m, order[0, :, 0], reduction="sum"), F.mse_loss(m, x[1], reduction="none"), F.l1_loss(m, x[1]),
        F.huber_loss(m, x[1], delta=0.5), F.smooth_l1_loss(m, x[1], beta=2),
        F.binary_cross_entropy_with_logits(m, x[1].sigmoid().detach(), pos_weight=v.abs().detach()),
        F.binary_cross_entropy(m.sigmoid(), (x[1] > 0).float()),
    )  # fmt: skip


def pictures(self: Any, x: Tensor) -> Any:
    pooled, places = F.max_pool2d(x, 2, return_indices=True)
    grid = F.affine_grid(x[:, :2, 0, :3], [2, 4, 3, 3], align_corners=False)
    columns = F.unfold(x, 2, padding=1, stride=2)
    return (
        [layer(x) for layer in self.layers], self.line(x[0]), pooled, places, F.max_unpool2d(pooled, places, 2),
        F.max_pool2d(x[0], 3, 2, 1, ceil_mode=True), F.avg_pool2d(x, 3, 2, 1, count_include_pad=False),
        F.avg_pool1d(x[0], 2), F.max_pool3d(x[None], 2), F.adaptive_avg_pool2d(x, (3, 1)), F.adaptive_max_pool2d(x, 3),
        F.adaptive_avg_pool1d(x[0, 0], 1),
        [F.interpolate(x[:1, :1], (3, 5), mode=mode) for mode in ("nearest", "nearest-exact", "bilinear",
         "bicubic", "area")],
        F.interpolate(x[:1, :1], scale_factor=(1.5, 2), mode="bilinear", align_corners=True),
        F.interpolate(x[0], scale_factor=2), F.interpolate(x, 2, mode="bilinear", antialias=True),
        F.pixel_shuffle(x, 2), F.pixel_unshuffle(x, 2), F.channel_shuffle(x, 2), columns,
        F.fold(columns, 4, 2, padding=1, stride=2), F.grid_sample(x, grid, padding_mode="border", align_corners=False),
    )  # fmt: skip


def sequences(self: Any, x: Tensor) -> Any:
    attend, heads, row = F.scaled_dot_product_attention, x.unflatten(2, (2, 2)).transpose(1, 2), x[:, 0]
    return (
        self.lstm(x), self.gru(x), self.rnn(x), self.lstm_cell(row), self.gru_cell(row), self.attention(x, x, x),
        self.block(x), attend(x, x, x, is_causal=True), attend(x[:, :2], x, x, is_causal=True),
        attend(x[0], x[1], x[1], x[0, :, :3], scale=2), attend(heads, heads[:, :1], heads[:, :1], enable_gqa=True),
        attend(heads[None], heads[None], heads[None], x[0, :, :3] > -1), self.bilinear(row, row),
        F.layer_norm(x, (3, 4), x[0], x[1]), F.rms_norm(x, (4,), row[0]),
    )  # fmt: skip


def experts(_: Any, x: Tensor) -> Any:
    counts = torch.histc(x[:, 0].detach().sign(), 2, -1, 1)
    rows = x.detach().bfloat16().round()  # whole numbers, whose products every device gets exactly
    weights = torch.stack([rows, rows.flip(0)])
    return x, x.detach().histc(3, -1, 0.5), torch._grouped_mm(rows, weights, counts.cumsum(0, dtype=torch.int32))


def signals(_: Any, x: Tensor) -> Any:
    z, fft = torch.view_as_complex(x.unflatten(1, (-1, 2))), torch.fft
    results = (
        z * torch.polar(x[:, :4].abs(), x[:, 4:]) * 0.5, torch.complex(z.imag, z.real).conj() + 1, fft.fft(x, 6),
        fft.ifft(z, dim=0, norm="ortho"), fft.rfft2(x), fft.fftn(x, (4,)), fft.ifftn(z), fft.fftshift(z, 1),
        fft.ifftshift(z), torch.stft(x, 4, 2, window=torch.hann_window(4), return_complex=True),
    )  # fmt: skip
    return [torch.view_as_real(y) for y in results], z.abs(), z.angle(), fft.irfft(z), torch.hamming_window(3, False)


def in_place(self: Any, x: Tensor) -> Any:
    before, old = x.clone(), self.count.clone()
    row, columns = x[1], x.t()
    x[:, 1:3] += 1
    row.mul_(2)
    columns[0] = 5
    x.view(-1)[::5].neg_()
    x.narrow(1, 2, 2).add_(before[:, :2])
    x.diagonal().zero_()
    copied = columns.reshape(-1)  # no view can do this, so the write stays in the copy
    copied += 100
    columns.contiguous().add_(100)
    x.float().contiguous().sub_(0.5)
    x[x > 2] = 0.25
    x[torch.tensor([0, 2]), 1] = before[0, :2]
    whole = torch.zeros(3, 4, dtype=torch.int64)
    whole[1:] = before[1:] * 3
    whole |= 8
    grown = before.clone().unsqueeze_(0).masked_fill_(before > 0, 3).clamp_(max=2)
    whole.chunk(2, 1)[1].mul_(3)
    self.count += 1
    self.unsaved[1:].copy_(before[0, :3].detach())
    with torch.no_grad():
        still = before * 2
        self.mean.lerp_(before.mean(0), 0.1)
    return x, before, row, columns, copied, whole, grown, old, self.count * 1, still * before, before + self.mean


def control(_: Any, x: Tensor) -> Any:
    rows = x.shape[0]
    branches = [
        torch.cond(test, lambda a: a.sin(), lambda a: a * a.shape[0], (x,)) for test in (x.sum() > -99, rows > 99)
    ]
    with torch.no_grad():
        _, doubled = torch.while_loop(
            lambda i, a: i < rows, lambda i, a: (i + 1, a * 1.5), (torch.tensor(0), x.detach())
        )
    with torch.autocast("cpu", torch.bfloat16):
        rounded = x.detach().round() @ x.detach().round().T
    chosen = x[x > 0]
    return {"first": branches[0], "second": branches[1], "loop": doubled, "rounded": rounded, "rows": rows,
            "halves": x.view(rows // 2, -1) * (rows - 7) ** 2 / rows**0.5, "chosen": chosen.sum() / chosen.shape[0],
            "padded": F.pad(x, (0, 0, 0, (-rows) % 4)), "item": x + x.argmax().item()}  # fmt: skip


class Language(nn.Module):
    """Its sizes let it be quantized."""

    def __init__(self) -> None:
        super().__init__()
        self.embed, self.norm, self.drop = nn.Embedding(6, 32, padding_idx=0), nn.LayerNorm(32), nn.Dropout(0.5)
        self.attention = nn.ModuleDict({"qkv": nn.Linear(32, 12), "out": nn.Linear(4, 32)})
        self.head, self.tied = nn.Linear(32, 6), nn.Linear(32, 6, bias=False)
        self.tied.weight = self.head.weight
        self.norm.bias.requires_grad_(False)

    def forward(self, ids: Tensor, mask: Tensor) -> Tensor:
        x = self.embed(ids) + torch.arange(ids.shape[1]).float()[:, None].sin()
        q, k, v = self.attention["qkv"](self.norm(x))[:, None].chunk(3, -1)
        x = x + self.attention["out"](F.scaled_dot_product_attention(q, k, v, mask[:, None, None].bool())[:, 0])
        hidden = (x @ x.mT).masked_fill(ids[:, :, None] > 3, torch.finfo(x.dtype).min)  # some rows wholly
        return torch.as_tensor(self.head(self.drop(hidden.softmax(-1) @ x)))


def classifier(layout: torch.memory_format) -> nn.Module:
    convolution = nn.Conv2d(3, 4, 3, padding=1, bias=False).to(memory_format=layout)
    parts = {
        "conv": convolution,
        "norm": nn.BatchNorm2d(4),
        "relu": nn.ReLU(inplace=True),
        "pool": nn.AdaptiveAvgPool2d(1),
    }
    model = nn.Sequential()
    for key, part in (parts | {"flatten": nn.Flatten(), "fc": nn.Linear(4, 5)}).items():
        model.add_module(key, part)
    return model


def unseen(self: Any, x: Tensor) -> Any:
    """Writes that autograd does not see, writes on both sides of dropout, and a counter that is no batch norm's."""
    clamped, zeroed, doubled, before, apart = (x * k for k in range(1, 6))
    with torch.no_grad():
        clamped.clamp_(-0.3, 0.3)
        zeroed[:, 0] = 0
    doubled.detach().mul_(2)
    after = F.dropout(before, 0.5, False).mul_(2)
    before.add_(1)
    dropped = F.dropout(apart, 1.0, True).add_(2)
    apart.add_(1)
    self.num_batches_tracked.add_(1)
    return clamped + 1, zeroed, doubled, before, after, apart, dropped, F.dropout(x * 6, 1.0, True, inplace=True)


def narrow_integers(_: Any, x: Tensor) -> Any:
    """A Python integer wraps around to the tensor's dtype."""
    u, i = (x.detach() * 0 + torch.tensor([0, 44, 200, 255])).to(torch.uint8), torch.tensor([-128, 0, 44, 127])
    small, wide, big = i.to(torch.int8), i.int(), torch.tensor(300)
    return (
        x, u == 300, u < 300, u > -1, u != -1, u >= 256, small < 200, small == 300, wide < 2**31, wide == 2**32 + 44,
        u + 300, u * -1, 300 - u, u // 300, u % 300, u.fmod(300), u.div(300, rounding_mode="trunc"), u / 300, u & 300,
        u.clamp(min=-1), torch.where(u > 1, u, -1), u.masked_fill(u > 1, -2), u < big, u + big, torch.isin(u, 300),
        (u > 0) == 2, u.xlogy(300) / 1000, torch.xlogy(-1, u[1:]), u.any(), u.all(0), small.any(),
        torch.full_like(u, -3),
    )  # fmt: skip


def views(self: Any, x: Tensor) -> Any:
    """Views that ops make of the items of a list, or by strides, with writes on both of their sides."""
    a, b, c, d, row, column = x * 2, x * 3, x * 4, x * 5, x[0] * 6, x[:, 0] * 7
    turned, summed = torch.einsum("ij->ji", a), torch.einsum("ikj->ij", a[:, None])
    turned[0].add_(1)
    a.mul_(2)
    torch.einsum("ii->i", b[:, :3]).zero_()
    grids = torch.meshgrid(row, column, indexing="xy")
    column.add_(3)
    torch.meshgrid(row, column[:1], indexing="ij")[0].mul_(2)
    same, spread = torch.broadcast_tensors(c, row)
    same[1:] = 5
    row.sub_(1)
    windows = d.as_strided((3, 2), (1, 2), 1)
    d.as_strided((3,), (5,)).neg_()
    self.twin.add_(1)
    return a, turned, summed, b, grids, row, c, spread, windows, d, self.count * 1


def bags(self: Any, x: Tensor) -> Any:
    ids, starts = torch.tensor([[1, 0, 2], [3, 3, 1]]), torch.tensor([0, 2, 2, 6])
    flat, table = ids.flatten(), self.bag.weight * x[0, 0]
    return (
        self.bag(ids), F.embedding_bag(flat, table, starts, mode="max"),
        F.embedding_bag(flat, table, starts, mode="sum", per_sample_weights=x[:, :, 0].flatten(), padding_idx=-1,
                        include_last_offset=True),
        self.lstm(x, (x[:, :1, :2].repeat(2, 2, 1), x[:, 1:, :3].repeat(2, 1, 1))), self.plain(x),
    )  # fmt: skip


def linear_algebra(_: Any, x: Tensor) -> Any:
    """The signs of singular vectors and eigenvectors are the library's choice, so those are squared."""
    la, a = torch.linalg, x[:, :3] + 3 * torch.eye(3)
    positive = a @ a.T
    (u, s, vh), (values, vectors) = la.svd(x, full_matrices=False), la.eigh(a, "U")
    return (
        a.inverse(), la.inv(a), a.det() / 9, la.det(a) / 9, a.logdet(), (-a).slogdet(), la.slogdet(a), la.solve(a, x),
        la.solve_triangular(a, x, upper=True), la.solve_triangular(a, x.T, upper=False, left=False, unitriangular=True),
        la.cholesky(positive), la.cholesky(positive, upper=True), la.lu(x), la.qr(x.T), la.qr(x.detach().T, "complete"),
        la.qr(x.detach(), "r"), u**2, s, vh**2, la.svd(x).Vh.detach() ** 2, la.svdvals(x), values, vectors**2,
        la.eigvalsh(a), la.pinv(x), la.pinv(x.detach(), rtol=0.7), la.pinv(x.detach(), 0.7), x.pinverse(),
    )  # fmt: skip


def write_shared_memory() -> None:
    def of_parts(function: Callable[..., Any], first: Tensor, second: Tensor) -> nn.Module:
        model = Of(function, ())
        for key, part in (("first", first), ("second", second)):
            model.register_parameter(key, part) if isinstance(part, nn.Parameter) else model.register_buffer(key, part)
        return model

    def both(self: Any, x: Tensor) -> Any:
        return x * self.first + self.second

    def written(self: Any, x: Tensor) -> Any:
        self.first.add_(1)
        return both(self, x)

    w, x = torch.randn(4, 4), torch.randn(2, 2)
    square, left, right = w[:2, :2], w[:2, ::2], w[:2, 1::2]
    case("interleaved", of_parts(both, nn.Parameter(left), nn.Parameter(right)), (x,))
    case("read_only", of_parts(both, square, square.T), (x,))
    refused = {
        "transposed": of_parts(both, nn.Parameter(square), nn.Parameter(square.T)),
        "watched": of_parts(both, nn.Parameter(square), square.detach()),
        "rewritten": of_parts(written, square, left),
        "repeating": Of(
            lambda _, x: (x.expand(3, 2, 2)[0].add_(1), x.T.as_strided((2,), (1,)), x[1].as_strided((2,), (1,))), ()
        ),
    }
    for name, model in refused.items():
        write(name, torch.export.export(model, (x,)))


class Keyed(nn.Module):
    def forward(self, scale: int, batch: dict[str, Tensor]) -> Tensor:
        x = batch["Pixel-values"]
        rows, columns = x.shape
        return x * scale if rows & 1 == 1 and torch.sym_ite(rows > 4, columns, rows) < 7 else x


class Twins(nn.Module):
    def forward(self, X: Tensor, x: Tensor) -> Tensor:
        return X.sum() + (x if x.shape[0] % 2 else -x)


class Starred(nn.Module):
    def forward(self, **given: Tensor) -> Tensor:
        return Keyed.forward(self, 2, {"Pixel-values": given["x"]})


def write_guards() -> None:
    free = {0: Dim.AUTO, 1: Dim.AUTO}
    example, sizes = (2, {"Pixel-values": torch.ones(5, 6)}), (None, {"Pixel-values": free})
    write("keyed", torch.export.export(Keyed(), example, dynamic_shapes=sizes))
    write("strict", torch.export.export(Keyed(), example, dynamic_shapes=sizes, strict=True))
    marked = torch.ones(5, 6)
    torch._dynamo.maybe_mark_dynamic(marked, (0, 1))
    write("starred", torch.export.export(Starred(), (), {"x": marked}))
    rounded = Of(lambda _, x: x + 1 if round(x.shape[0] / 3, 1) > 1.5 else x, ())
    write("unchecked", torch.export.export(rounded, (torch.ones(5, 6),), dynamic_shapes=(free,)))
    write("twins", torch.export.export(Twins(), (torch.ones(4, 6), torch.ones(5, 7)), dynamic_shapes=(free, free)))


def main() -> None:
    torch.manual_seed(0)
    case("elementwise", Of(elementwise, (4,)), (torch.randn(3, 4),))
    case("shapes", Of(shapes, (2, 3, 4)), (torch.randn(2, 3, 4),))
    case("reductions", Of(reductions, (2, 3, 4)), (torch.randn(2, 3, 4),))
    layers = nn.ModuleList([
        nn.Conv2d(4, 2, 3, 2, 1, groups=2), nn.Conv2d(4, 1, 2, padding="same", dilation=2), nn.GroupNorm(2, 4),
        nn.ConvTranspose2d(4, 1, 2, 2, 1, 1), nn.InstanceNorm2d(4, affine=True),
        nn.InstanceNorm2d(4, track_running_stats=True), nn.BatchNorm2d(4), nn.BatchNorm2d(4, track_running_stats=False),
        nn.BatchNorm2d(4).eval(),
    ])  # fmt: skip
    line = nn.utils.parametrizations.weight_norm(nn.Conv1d(4, 2, 2))
    case("pictures", Of(pictures, (4,), layers=layers, line=line), (torch.randn(2, 4, 4, 4),))
    recurrent = {
        "lstm": nn.LSTM(4, 2, 2, batch_first=True, bidirectional=True), "gru": nn.GRU(4, 2, bias=False),
        "rnn": nn.RNN(4, 2), "lstm_cell": nn.LSTMCell(4, 2), "gru_cell": nn.GRUCell(4, 2),
        "attention": nn.MultiheadAttention(4, 2), "block": nn.TransformerEncoderLayer(4, 2, 4),
        "bilinear": nn.Bilinear(4, 4, 2),
    }  # fmt: skip
    case("sequences", Of(sequences, (4,), **recurrent).eval(), (torch.randn(2, 3, 4),))
    case("signals", Of(signals, (2, 8)), (torch.randn(2, 8),))
    buffers = {"count": torch.tensor(3), "unsaved": torch.zeros(4), "mean": torch.ones(4)}
    case("in_place", Of(in_place, (3, 4), **buffers), (torch.randn(3, 4),))
    even = ({0: 2 * Dim("half", min=2, max=60)},)
    case("control", Of(control, (2,)), (torch.randn(6, 2),), example=(torch.randn(10, 2),), shapes=even)
    free = {0: Dim.AUTO, 1: Dim.AUTO}
    ids = torch.tensor([[1, 2, 3, 0], [5, 4, 0, 0]])
    example = (torch.ones(3, 5, dtype=torch.int64), torch.ones(3, 5, dtype=torch.int64))
    case("language", Language().eval(), (ids, (ids > 0).long()), example=example, shapes=(free, free))
    case(
        "classifier",
        classifier(torch.channels_last).eval(),
        (torch.randn(3, 3, 8, 8),),
        shapes=({0: Dim.AUTO},),
        train=True,
    )
    case("decomposed", classifier(torch.contiguous_format).eval(), (torch.randn(2, 3, 4, 4),), decompose=True)
    guarded = Of(lambda _, x: x + 1 if x.shape[0] % 3 == 1 and x.shape[0] // 2 > 1 else x, ())
    case("guarded", guarded, (torch.randn(7),), example=(torch.randn(4),), shapes=({0: Dim.AUTO},))
    case("experts", Of(experts, (8,)), (torch.randn(8, 8),))
    lacking = Of(lambda _, x: (torch.special.bessel_j0(x), x.kthvalue(1), F.avg_pool2d(x, 1, divisor_override=2)), ())
    write("lacking", torch.export.export(lacking, (torch.randn(1, 2, 2),)))
    case("unseen", Of(unseen, (4,), num_batches_tracked=torch.tensor(0)), (torch.randn(3, 4),))
    write_guards()
    case("narrow_integers", Of(narrow_integers, (4,)), (torch.randn(4),))
    count = torch.tensor([3.0])
    case("views", Of(views, (3, 4), count=count, twin=count.view(1)), (torch.randn(3, 4),))
    parts = {
        "bag": nn.EmbeddingBag(4, 4, padding_idx=1), "plain": nn.LSTM(4, 3, proj_size=1, bias=False),
        "lstm": nn.LSTM(4, 3, 2, batch_first=True, bidirectional=True, proj_size=2),
    }  # fmt: skip
    case("bags_and_projections", Of(bags, (4,), **parts), (torch.randn(2, 3, 4),))
    case("linear_algebra", Of(linear_algebra, (3, 4)), (torch.randn(3, 4),))
    write_shared_memory()
    for shade, name in ((40, "dark"), (200, "light")):  # for the example that fine-tunes the classifier
        (HERE / "exported/pictures" / name).mkdir(parents=True, exist_ok=True)
        for i in range(2):
            Image.new("RGB", (8, 8), (shade, shade + 20 * i, shade)).save(HERE / f"exported/pictures/{name}/{i}.png")
    save_file(RESULTS, HERE / "exported.safetensors")


if __name__ == "__main__":
    main()
