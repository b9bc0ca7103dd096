"""What the workloads that generate tokens share."""

import json
import sys
from dataclasses import dataclass
from pathlib import Path

import torch
from harness import BenchError
from safetensors.torch import save_file

MARGIN = 0.25  # in standard deviations of the logits, of which a token taken at random is about 4 below the likeliest


def exact_matrix(rows: int, columns: int) -> torch.Tensor:
    """Each 32 weights are a power of two times whole numbers that reach from -8 to 7, so that the 4-bit
    formats hold them exactly, and the 8-bit ones to half a step."""
    codes = torch.randint(-7, 8, (rows * columns // 32, 32), dtype=torch.int8)
    codes[:, 0], codes[:, 1] = -8, 7
    signs = torch.randint(2, (len(codes) // 2, 1), dtype=torch.int8) * 2 - 1
    return (codes.view(-1, 64) * signs).view(rows, columns).half() / 256


@dataclass(frozen=True)
class LlamaSizes:
    vocabulary: int
    width: int
    feed_width: int
    layers: int
    heads: int
    key_heads: int


TINY_LLAMA = LlamaSizes(512, 128, 256, 2, 4, 2)
SMOL_LM2 = LlamaSizes(49152, 576, 1536, 30, 9, 3)
LLAMA_1B = LlamaSizes(128256, 2048, 8192, 16, 32, 8)
LLAMA_8B = LlamaSizes(128256, 4096, 14336, 32, 32, 8)


def save_llama_config(folder: Path, sizes: LlamaSizes) -> None:
    config = {
        "model_type": "llama",
        "vocab_size": sizes.vocabulary,
        "hidden_size": sizes.width,
        "intermediate_size": sizes.feed_width,
        "num_hidden_layers": sizes.layers,
        "num_attention_heads": sizes.heads,
        "num_key_value_heads": sizes.key_heads,
        "max_position_embeddings": 16384,
        "rms_norm_eps": 1e-5,
        "rope_theta": 1e5,
        "tie_word_embeddings": True,
    }
    (folder / "config.json").write_text(json.dumps(config))


def save_llama(folder: Path, sizes: LlamaSizes) -> None:
    width, feed_width = sizes.width, sizes.feed_width
    key_width = width // sizes.heads * sizes.key_heads
    shapes = {f"self_attn.{x}": (width if x in "qo" else key_width, width) for x in "qkvo"}
    shapes |= {"mlp.gate": (feed_width, width), "mlp.up": (feed_width, width), "mlp.down": (width, feed_width)}
    weights = {"embed_tokens": exact_matrix(sizes.vocabulary, width), "norm": torch.rand(width) + 0.5}
    for layer in range(sizes.layers):
        weights |= {f"layers.{layer}.{name}_proj": exact_matrix(*shape) for name, shape in shapes.items()}
        weights |= {f"layers.{layer}.{name}_layernorm": torch.rand(width) + 1 for name in ("input", "post_attention")}
    save_file({f"model.{name}.weight": value for name, value in weights.items()}, folder / "model.safetensors")
    save_llama_config(folder, sizes)


def check_tokens(title: str, tokens: torch.Tensor, logits: torch.Tensor, peer: str) -> None:
    """The two sides round differently, so a near tie may fall either way, and all after it would then differ."""
    gaps = (logits.amax(1) - logits[torch.arange(len(tokens)), tokens]) / logits.std(1)
    if not gaps.max() <= MARGIN:
        at = int(gaps.argmax())
        raise BenchError(f"{title}: token {at + 1} is {gaps[at]:.2f} deviations below {peer}'s likeliest")
    same = f"{int((gaps == 0).sum())} of {len(tokens)} tokens ({len(tokens.unique())} distinct)"
    print(f"{title}: {same} are {peer}'s likeliest, and all within {gaps.max():.2f} deviations", file=sys.stderr)
