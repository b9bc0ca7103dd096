"""A tiny Llama with random weights whose tokens are bytes, and a way to dictate what it writes."""

import json
import random
import struct
from pathlib import Path
from typing import Any

Json = dict[str, Any]

CONTEXT = 512
SPECIAL = ["<|start|>", "<|end|>", "<|stop|>", "[TOOL_CALLS]", "[ARGS]"]
# Tokens that no text is encoded as, so that they are never in a prompt.
PIECES = [
    *(b"Let me see. ", b"\n<tool_", b'call>\n{"name": "weather", ', b'"arguments": {"city": "Z\xc3', b'\xbcrich"}}'),
    *(b"\n</tool_call>", b'\n<tool_call>{"name": "weather", "arguments": {}}</tool_call>', b"</think>", b"weather"),
    *(b'{"city": "Bern"}', b'[{"name": "weather", "arguments": {"city": "Bern"}}]', b'{"name": "weather", '),
    *(b'"parameters": {"city": "Bern"}}', b"\xf0\x9f", b"\x99\x82!", b"one ", b"two ", b"three"),
]
CALLS = {
    "hermes": "<tool_call>{{ call | tojson }}</tool_call>",
    "mistral": "[TOOL_CALLS]{{ [call] | tojson }}",
    "later mistral": "[TOOL_CALLS]{{ call.name }}[ARGS]{{ call.arguments | tojson }}",
    "llama": "{{ {'name': call.name, 'parameters': call.arguments} | tojson }}",
    "unknown": "{{ call.name }}({{ call.arguments }})",
}


def template(notation: str) -> str:
    return (
        "{% for tool in tools or [] %}{{ tool.function.name }} {% endfor %}{% for m in messages %}"
        "{{ raise_exception('too late for a system message') if m.role == 'system' and not loop.first }}"
        "<|start|>{{ m.role }}: {{ m.content }}{% for call in m.tool_calls | map(attribute='function') %}"
        + CALLS[notation]
        + "{% endfor %}<|end|>{% endfor %}<|start|>assistant: "
    )


def spelling(piece: bytes) -> str:
    """As in byte-level vocabularies."""
    hidden = [*range(33), *range(127, 161), 173]
    return "".join(chr(256 + hidden.index(byte) if byte in hidden else byte) for byte in piece)


VOCABULARY = [bytes([byte]) for byte in range(256)] + PIECES + [token.encode() for token in SPECIAL]


def dictated(*pieces: bytes) -> Json:
    """Settings that make the model write these tokens and stop: each is the likeliest until the penalty hits it."""
    tokens = [VOCABULARY.index(piece) for piece in (*pieces, b"<|stop|>")]
    bias = {str(token): 100 - 10 * place for place, token in enumerate(tokens)}
    return {"logit_bias": bias, "extra_body": {"repetition_penalty": 1000}}


def write_weights(path: Path, width: int) -> None:
    shapes: dict[str, tuple[int, ...]] = {"lm_head": (len(VOCABULARY), width), "model.norm": (width,)}
    shapes["model.embed_tokens"] = shapes["lm_head"]
    for name in ("input_layernorm", "post_attention_layernorm"):
        shapes[f"model.layers.0.{name}"] = (width,)
    for name in ("self_attn.q", "self_attn.k", "self_attn.v", "self_attn.o", "mlp.gate", "mlp.up", "mlp.down"):
        shapes[f"model.layers.0.{name}_proj"] = (width, width)
    draws, header, data = random.Random(0), {}, b""
    for name, shape in shapes.items():
        spread = 0.15 if name == "lm_head" else 0.3
        values = [1.0] * width if len(shape) == 1 else [draws.gauss(0, spread) for _ in range(shape[0] * width)]
        offsets = [len(data), len(data) + 4 * len(values)]
        header[name + ".weight"] = {"dtype": "F32", "shape": shape, "data_offsets": offsets}
        data += struct.pack(f"<{len(values)}f", *values)
    text = json.dumps(header).encode()
    path.write_bytes(struct.pack("<Q", len(text)) + text + data)


def write_model(folder: Path, context: int = CONTEXT) -> None:
    width, first_special = 32, len(VOCABULARY) - len(SPECIAL)
    config = {"model_type": "llama", "vocab_size": len(VOCABULARY), "max_position_embeddings": context}
    config |= {"hidden_size": width, "intermediate_size": width, "num_hidden_layers": 1, "num_attention_heads": 2}
    config |= {"eos_token_id": [first_special + 1, first_special + 2]}
    tokenizer = {
        "added_tokens": [
            {"id": i, "content": token, "special": True} for i, token in enumerate(SPECIAL, first_special)
        ],
        "pre_tokenizer": {"type": "ByteLevel", "add_prefix_space": False, "use_regex": False},
        "model": {"type": "BPE", "merges": [], "vocab": {spelling(piece): i for i, piece in enumerate(VOCABULARY)}},
    }
    folder.mkdir()
    (folder / "config.json").write_text(json.dumps(config))
    (folder / "tokenizer.json").write_text(json.dumps(tokenizer))
    (folder / "chat_template.jinja").write_text(template("hermes"))
    write_weights(folder / "model.safetensors", width)
