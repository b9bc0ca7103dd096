"""llama.cpp as an oracle: its converter, and through llama_probe.c its library.

LLAMA_PREFIX is the folder with its `include`, `lib` and `source`; `scripts/setup.sh llama` makes the usual one.
"""

import ctypes
import importlib
import json
import logging
import os
import subprocess
import sys
import tempfile
from collections.abc import Callable
from ctypes import c_bool, c_int32, c_void_p
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np

PREFIX = Path(os.environ.get("LLAMA_PREFIX", Path(__file__).parents[2] / "build/deps/llama"))
SOURCE = PREFIX / "source"
sys.path[:0] = [str(SOURCE / "gguf-py"), str(SOURCE)]
gguf: Any = importlib.import_module("gguf")


@cache
def library() -> ctypes.CDLL:
    with tempfile.TemporaryDirectory() as scratch:
        probe, made = Path(__file__).with_name("llama_probe.c"), f"{scratch}/probe.so"
        flags = [f"-I{PREFIX}/include", f"-L{PREFIX}/lib", "-lllama", f"-Wl,-rpath,{PREFIX}/lib"]
        subprocess.run(["cc", "-shared", "-fPIC", str(probe), *flags, "-o", made], check=True)
        loaded = ctypes.CDLL(made)
    loaded.probe_vocabulary.restype = c_void_p
    loaded.probe_quantize.restype = loaded.probe_run.restype = c_bool
    return loaded


def convert(folder: Path, out: Path, kind: str = "F32", vocabulary: Callable[[Any], None] | None = None) -> Path:
    """`vocabulary` writes a tokenizer for a folder that has none."""
    logging.disable(logging.WARNING)
    architecture = json.loads((folder / "config.json").read_text())["architectures"][0]
    converter = importlib.import_module("conversion").get_model_class(architecture)
    model = converter(folder, file_type(kind), out, eager=True, model_name="tiny")
    # The converter stumbles over the masks that old GPT-2 files hold.
    model.model_tensors = {k: v for k, v in model.model_tensors.items() if not k.endswith(".attn.bias")}
    if vocabulary:
        model.set_vocab = lambda: vocabulary(model.gguf_writer)
    model.write()
    return out


def file_type(kind: str) -> Any:
    return gguf.LlamaFileType["ALL_F32" if kind == "F32" else f"MOSTLY_{kind}"]


def quantize(source: Path, kind: str, out: Path | None = None) -> Path:
    out = out or source.with_name(f"{source.stem}-{kind}.gguf")
    assert library().probe_quantize(bytes(source), bytes(out), int(file_type(kind)))
    return out


def run(path: Path, ids: Any, width: int, adapter: Path | None = None, embeds: bool = False) -> Any:
    """The logits [rows, length, width] of ids [rows, length], or the pooled embeddings [rows, width]."""
    ids = np.ascontiguousarray(ids, np.int32)
    out = np.empty((len(ids), width) if embeds else (*ids.shape, width), np.float32)
    arguments = c_void_p(ids.ctypes.data), *ids.shape, c_bool(embeds), c_void_p(out.ctypes.data)
    assert library().probe_run(bytes(path), adapter and bytes(adapter), *arguments)
    return out


class Vocabulary:
    def __init__(self, path: Path) -> None:
        self.handle = c_void_p(library().probe_vocabulary(bytes(path)))
        assert self.handle
        self.size = library().llama_vocab_n_tokens(self.handle)

    def encode(self, text: str, no_template: bool = False, no_special: bool = False) -> list[int]:
        data = text.encode()
        ids = (c_int32 * (20 * len(data) + 8))()
        count = library().llama_tokenize(self.handle, data, len(data), ids, len(ids), not no_template, not no_special)
        return ids[:count]

    def piece(self, token: int) -> bytes:
        room = ctypes.create_string_buffer(4096)
        size = library().llama_token_to_piece(self.handle, token, room, len(room), 0, True)
        return room.raw[:size]

    def decode(self, ids: list[int]) -> str:
        """The pieces in a row, as llama.cpp's programs print them, less the space that the tokenizer put first."""
        text = b"".join(map(self.piece, ids))
        word = self.encode("a", True)[:1]
        room = ctypes.create_string_buffer(4096)
        size = library().llama_detokenize(self.handle, (c_int32 * 1)(*word), 1, room, len(room), False, True)
        return (text.removeprefix(b" ") if size < len(self.piece(word[0])) else text).decode(errors="replace")
