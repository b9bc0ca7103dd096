"""Writes layers.safetensors: for each layer its PyTorch state dict, inputs, outputs and gradients.

Under "CASE/": "state.NAME" before the call and "after.NAME" for the buffers after it; "x0", "x1", ... the inputs and
"grad_x0", ... their gradients; "y0", ... the outputs and "dy0", ... the gradients given for them; "grad.NAME". The
metadata "CASE/names" lists the state dict's names in order. "start/CASE/NAME" is the mean, deviation and largest
magnitude of a freshly initialized tensor.
"""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import torch
from safetensors.torch import save_file
from torch import Tensor, nn
from torch.nn import functional
from torch.nn.utils import parametrizations, rnn
from transformers import MixtralConfig
from transformers.models.mixtral import modeling_mixtral

LENGTHS = torch.tensor([4, 2])
PADDING = torch.arange(4) >= LENGTHS[:, None]
CAUSAL = torch.ones(3, 3, dtype=torch.bool).triu(1)


@dataclass
class Case:
    module: nn.Module
    inputs: list[Tensor]
    call: Callable[..., Any] | None = None
    training: bool = True


class Function(nn.Module):
    def __init__(self, function: Callable[[Tensor], Tensor]) -> None:
        super().__init__()
        self.function = function

    def forward(self, x: Tensor) -> Tensor:
        return self.function(x)


class LoRA(nn.Module):
    """Hu et al., with rank 2 and alpha 6."""

    def __init__(self) -> None:
        super().__init__()
        self.base_layer = nn.Linear(4, 3).requires_grad_(False)
        self.lora_A = nn.Linear(4, 2, bias=False)
        self.lora_B = nn.Linear(2, 3, bias=False)

    def forward(self, x: Tensor) -> Tensor:
        return self.base_layer(x) + 3 * self.lora_B(self.lora_A(x))


def angles(x: Tensor) -> Tensor:
    length, width = x.shape[-2:]
    return torch.arange(length)[:, None] * 10000 ** (-torch.arange(0, width, 2) / width)


def add_positions(x: Tensor) -> Tensor:
    return x + torch.stack([angles(x).sin(), angles(x).cos()], -1).flatten(-2)


def rope(x: Tensor) -> Tensor:
    angle = (torch.arange(x.shape[-2])[:, None] + 2) * torch.tensor([1, 0.25])
    a, b = x.chunk(2, -1)
    return torch.cat([a * angle.cos() - b * angle.sin(), b * angle.cos() + a * angle.sin()], -1)


def tied() -> nn.Module:
    model = nn.Sequential(nn.Embedding(5, 3), nn.Tanh(), nn.Linear(3, 5, bias=False))
    model[2].weight = model[0].weight
    return model


def on(module: nn.Module, *shapes: tuple[int, ...], call: Callable[..., Any] | None = None) -> Case:
    return Case(module, [2 * torch.randn(shape) for shape in shapes], call)


def in_evaluation(case: Case) -> Case:
    case.training = False
    return case


def lstm_with_state(module: nn.Module, x: Tensor, hidden: Tensor, cell: Tensor) -> list[Tensor]:
    y, state = module(x, (hidden, cell))
    return [y, *state]


def lstm_packed(module: nn.Module, x: Tensor) -> list[Tensor]:
    y, state = module(rnn.pack_padded_sequence(x, LENGTHS, batch_first=True))
    return [rnn.pad_packed_sequence(y, batch_first=True)[0], *state]


def activations() -> dict[str, Case]:
    modules = {
        "identity": nn.Identity(),
        "relu": nn.ReLU(),
        "leaky_relu": nn.LeakyReLU(0.2),
        "prelu": nn.PReLU(4),
        "elu": nn.ELU(0.5),
        "gelu": nn.GELU(),
        "gelu_tanh": nn.GELU("tanh"),
        "silu": nn.SiLU(),
        "mish": nn.Mish(),
        "softplus": nn.Softplus(),
        "sigmoid": nn.Sigmoid(),
        "tanh": nn.Tanh(),
        "hard_sigmoid": nn.Hardsigmoid(),
        "hard_swish": nn.Hardswish(),
        "selu": nn.SELU(),
        "relu6": nn.ReLU6(),
        "softsign": nn.Softsign(),
        "tanh_shrink": nn.Tanhshrink(),
        "log_sigmoid": nn.LogSigmoid(),
        "celu": nn.CELU(0.5),
        "hard_shrink": nn.Hardshrink(0.4),
        "soft_shrink": nn.Softshrink(0.4),
        "hard_tanh": nn.Hardtanh(-0.3, 0.6),
        "threshold": nn.Threshold(0.2, -2),
        "softmin": nn.Softmin(1),
        "rrelu": nn.RReLU(0.25, 0.25),
        "glu": nn.GLU(1),
        "softmax": nn.Softmax(0),
        "log_softmax": nn.LogSoftmax(-1),
        "normalize": Function(lambda x: functional.normalize(x, dim=1)),
        "positions": Function(add_positions),
        "rope": Function(rope),
        "unflatten": nn.Unflatten(1, (2, 2)),
    }
    return {name: on(module, (3, 4)) for name, module in modules.items()}


def feedforward() -> dict[str, Case]:
    ids = torch.tensor([[1, 4, 0], [4, 4, 2]])
    image = (2, 4, 5, 4)
    cnn = nn.Sequential(nn.Conv2d(1, 2, 3, padding=1), nn.ReLU(), nn.MaxPool2d(2), nn.Flatten(), nn.Linear(8, 3))
    return {
        "linear": on(nn.Linear(4, 3), (2, 5, 4)),
        "linear_no_bias": on(nn.Linear(4, 3, bias=False), (4,)),
        "embedding": Case(nn.Embedding(5, 3, padding_idx=-1), [ids]),
        "tied": Case(tied(), [ids]),
        "lora": on(LoRA(), (2, 4)),
        "cnn": on(cnn, (2, 1, 4, 4)),
        "conv1d": on(nn.Conv1d(2, 3, 3, stride=2, padding=1), (2, 2, 7)),
        "conv2d": on(nn.Conv2d(4, 6, (3, 2), dilation=(1, 2), groups=2, bias=False), image),
        "conv3d": on(nn.Conv3d(1, 2, 3, padding="same"), (1, 1, 3, 3, 3)),
        "conv_transpose1d": on(nn.ConvTranspose1d(2, 3, 3, stride=2, padding=1, output_padding=1), (2, 2, 4)),
        "conv_transpose2d": on(nn.ConvTranspose2d(4, 2, 2, dilation=2, groups=2), image),
        "conv_transpose3d": on(nn.ConvTranspose3d(2, 1, 2, stride=2), (1, 2, 2, 2, 2)),
        "max_pool": on(nn.MaxPool2d(3, stride=2, padding=1), image),
        "avg_pool": on(nn.AvgPool2d(2, ceil_mode=True), image),
        "adaptive_max_pool": on(nn.AdaptiveMaxPool2d((2, 3)), image),
        "adaptive_avg_pool": on(nn.AdaptiveAvgPool2d(1), image),
        "resize_nearest": on(nn.Upsample(scale_factor=2), (1, 2, 2, 3)),
        "resize_bilinear": on(nn.Upsample((3, 5), mode="bilinear", align_corners=True), (1, 2, 2, 3)),
        "batch_norm": on(nn.BatchNorm2d(4, momentum=0.3), image),
        "batch_norm_evaluation": in_evaluation(on(nn.BatchNorm1d(4, eps=0.1), (3, 4))),
        "batch_norm_bare": in_evaluation(on(nn.BatchNorm1d(4, affine=False, track_running_stats=False), (5, 4))),
        "group_norm": on(nn.GroupNorm(2, 4), image),
        "layer_norm": on(nn.LayerNorm(4, bias=False), (3, 4)),
        "layer_norm_two_axes": on(nn.LayerNorm((3, 4)), (2, 3, 4)),
        "rms_norm": on(nn.RMSNorm(4), (3, 4)),
        "dropout_evaluation": in_evaluation(on(nn.Dropout(0.5), (3, 4))),
    }


def sequences() -> dict[str, Case]:
    first = {"batch_first": True}
    deep = {"num_layers": 2, "bidirectional": True, **first}
    block = {"dim_feedforward": 6, "dropout": 0.0, **first}
    modern = {"activation": "gelu", "norm_first": True, "bias": False, **block}
    short, long, state = (2, 3, 4), (2, 4, 4), (4, 2, 3)
    encoder = nn.TransformerEncoder(nn.TransformerEncoderLayer(4, 2, **modern), 2, nn.LayerNorm(4, bias=False), False)
    masks = {"tgt_mask": CAUSAL, "memory_key_padding_mask": PADDING}

    def decode(module: nn.Module, x: Tensor, memory: Tensor) -> Tensor:
        return module(x, memory, **masks)

    return {
        "lstm": on(nn.LSTM(4, 3, **first), long, call=lambda m, x: m(x)[0]),
        "lstm_with_state": on(nn.LSTM(4, 3, **deep), long, state, state, call=lstm_with_state),
        "lstm_packed": on(nn.LSTM(4, 3, **deep), long, call=lstm_packed),
        "gru_with_state": on(nn.GRU(4, 3, **deep), long, state),
        "gru_no_bias": on(nn.GRU(4, 3, bias=False, **first), long, call=lambda m, x: m(x)[0]),
        "rnn": on(nn.RNN(4, 3, **deep), long, call=lambda m, x: m(x)[0]),
        "self_attention": on(nn.MultiheadAttention(4, 2, **first), short, call=lambda m, x: m(x, x, x)[0]),
        "cross_attention": on(
            nn.MultiheadAttention(4, 2, kdim=3, vdim=5, **first),
            *(short, (2, 4, 3), (2, 4, 5)),
            call=lambda m, q, k, v: m(q, k, v, key_padding_mask=PADDING)[0],
        ),
        "encoder_layer": on(nn.TransformerEncoderLayer(4, 2, **block), short),
        "encoder": on(encoder, short, call=lambda m, x: m(x, CAUSAL)),
        "decoder_layer": on(nn.TransformerDecoderLayer(4, 2, **modern), short, long, call=decode),
        "decoder": on(nn.TransformerDecoder(nn.TransformerDecoderLayer(4, 2, **block), 2), short, long, call=decode),
        "transformer": on(
            nn.Transformer(4, 2, 1, 2, **block),
            *(long, short),
            call=lambda m, source, target: m(source, target, src_key_padding_mask=PADDING, **masks),
        ),
    }


def pictures() -> dict[str, Case]:
    return {
        "resize_bicubic": on(nn.Upsample(scale_factor=1.5, mode="bicubic"), (1, 2, 3, 4)),
        "pixel_shuffle": on(nn.PixelShuffle(2), (1, 4, 2, 3)),
        "pixel_unshuffle": on(nn.PixelUnshuffle(2), (1, 2, 2, 4)),
    }


def bags_and_norms() -> dict[str, Case]:
    image = (2, 4, 3, 4)
    weight_norm, spectral_norm = parametrizations.weight_norm, parametrizations.spectral_norm
    tracking = {"affine": True, "track_running_stats": True}
    return {
        "embedding_bag": Case(nn.EmbeddingBag(5, 3, padding_idx=4), [torch.tensor([[1, 4, 0], [4, 4, 2]])]),
        "instance_norm": on(nn.InstanceNorm1d(4), (2, 4, 3)),
        "instance_norm_tracking": on(nn.InstanceNorm2d(4, momentum=0.3, **tracking), image),
        "instance_norm_evaluation": in_evaluation(on(nn.InstanceNorm2d(4, **tracking), image)),
        "weight_norm": on(weight_norm(nn.Linear(4, 3)), (2, 4)),
        "weight_norm_transposed": on(weight_norm(nn.ConvTranspose1d(4, 2, 3, stride=2, bias=False)), (2, 4, 3)),
        "spectral_norm": on(spectral_norm(nn.Conv2d(4, 3, 2, padding=1)), image),
        "spectral_norm_transposed": on(spectral_norm(nn.ConvTranspose1d(4, 2, 3)), (2, 4, 3)),
        "spectral_norm_evaluation": in_evaluation(on(spectral_norm(nn.Linear(4, 3)), (2, 4))),
    }


def record(case: Case) -> dict[str, Tensor]:
    module = case.module.train(case.training)
    for name, tensor in module.state_dict().items():
        if tensor.is_floating_point():
            tensor.uniform_(0.5 if name == "running_var" else -1, 1)
    tensors = {f"state.{name}": tensor.clone() for name, tensor in module.state_dict().items()}
    inputs = [x.requires_grad_(x.is_floating_point()) for x in case.inputs]
    result = case.call(module, *inputs) if case.call else module(*inputs)
    outputs = [result] if isinstance(result, Tensor) else list(result)
    given = [torch.randn(y.shape) for y in outputs]
    torch.autograd.backward(outputs, given)
    for stem, values in {"x": inputs, "grad_x": [x.grad for x in inputs], "y": outputs, "dy": given}.items():
        tensors |= {f"{stem}{i}": value for i, value in enumerate(values) if value is not None}
    tensors |= {f"grad.{name}": p.grad for name, p in module.named_parameters() if p.grad is not None}
    return tensors | {f"after.{name}": buffer for name, buffer in module.named_buffers()}


def fresh_modules() -> dict[str, nn.Module]:
    return {
        "linear": nn.Linear(50, 400),
        "embedding": nn.Embedding(400, 8),
        "conv": nn.Conv2d(4, 400, (3, 2), groups=2),
        "conv_transpose": nn.ConvTranspose1d(6, 400, 3, groups=2),
        "batch_norm": nn.BatchNorm1d(3),
        "prelu": nn.PReLU(),
        "gru": nn.GRU(10, 140),
        "attention": nn.MultiheadAttention(32, 2, kdim=20),
        "encoder_layer": nn.TransformerEncoderLayer(400, 2, 500),
        "transformer": nn.Transformer(400, 2, 1, 1, 500, batch_first=True),
    }


class Mixture(nn.Module):
    """The block of transformers' Mixtral, and its load-balancing loss."""

    def __init__(self) -> None:
        super().__init__()
        config = MixtralConfig(hidden_size=4, intermediate_size=3, num_local_experts=5, num_experts_per_tok=2)
        block = modeling_mixtral.MixtralSparseMoeBlock(config)
        self.gate, self.experts, self.run = block.gate, block.experts, block.forward
        for parameter in self.parameters():
            nn.init.normal_(parameter, std=0.5)

    def forward(self, x: Tensor) -> list[Any]:
        return [self.run(x), modeling_mixtral.load_balancing_loss_func((self.gate(x)[0],), 5, 2)]


def main() -> None:
    torch.manual_seed(0)
    tensors: dict[str, Tensor] = {}
    metadata = {}
    for name, case in (
        activations()
        | feedforward()
        | sequences()
        | pictures()
        | bags_and_norms()
        | {"mixture": on(Mixture(), (2, 3, 4))}
    ).items():
        tensors |= {f"{name}/{key}": value.detach().contiguous().clone() for key, value in record(case).items()}
        metadata[f"{name}/names"] = " ".join(case.module.state_dict())
    for name, module in fresh_modules().items():
        for key, value in module.state_dict().items():
            x = value.float()
            tensors[f"start/{name}/{key}"] = torch.stack([x.mean(), x.std(correction=0), x.abs().max()])
    save_file(tensors, Path(__file__).with_suffix(".safetensors"), metadata)


if __name__ == "__main__":
    main()
