"""Encoding and decoding on one thread, against the `tokenizers` package. Both sides are called from this process.

The text is the project's docs, some of its source, and a little of other scripts. The published files are fetched from
Hugging Face; those in the styles of Qwen, Llama 2, Mistral and Gemma are trained on that text."""

import ctypes
import json
import os
import random
import sys
from ctypes import POINTER, byref, c_char_p, c_int32, c_size_t, c_void_p
from pathlib import Path
from typing import Any

from harness import Bench, BenchError

ROOT = Path(__file__).parents[2]
PUBLISHED = {
    "GPT-2": "openai-community/gpt2",
    "SmolLM2": "HuggingFaceTB/SmolLM2-135M-Instruct",
    "BERT": "google-bert/bert-base-uncased",
    "T5": "google-t5/t5-small",
    "XLM-R": "FacebookAI/xlm-roberta-base",
}
STYLES = "qwen", "llama2", "mistral", "gemma"
PEER = "tokenizers"


class Ours:
    """The calls return nothing unless asked to `keep`, so that copying into Python's objects is not timed."""

    def __init__(self, bench: Bench, path: Path) -> None:
        self.library = library = ctypes.CDLL(str(bench.program.parents[1] / "libsinter-models.so"))
        library.sn_tokenizer_load.restype, library.sn_last_error.restype = c_void_p, c_char_p
        self.handle = c_void_p(library.sn_tokenizer_load(bytes(path)))
        self.require(not self.handle)

    def require(self, status: int) -> None:
        if status:
            raise BenchError(self.library.sn_last_error().decode())

    def encode(self, texts: list[bytes], keep: bool = False) -> list[list[int]]:
        ids, count, kept = POINTER(c_int32)(), c_size_t(), []
        for text in texts:
            size = c_size_t(len(text))
            self.require(self.library.sn_tokenizer_encode(self.handle, text, size, None, byref(ids), byref(count)))
            if keep:
                kept.append(ids[: count.value])
            self.library.free(ids)
        return kept

    def decode(self, ids: "ctypes.Array[c_int32]", keep: bool = False) -> str:
        text, size, count = c_void_p(), c_size_t(), c_size_t(len(ids))
        self.require(self.library.sn_tokenizer_decode(self.handle, ids, count, None, byref(text), byref(size)))
        kept = ctypes.string_at(text, size.value).decode() if keep else ""
        self.library.free(text)
        return kept


def compare_encoding(bench: Bench, title: str, ours: Ours, theirs: Any, texts: list[str]) -> None:
    """encode_batch_fast is the package's fastest call: it keeps no offsets."""
    encoded = [text.encode() for text in texts]
    if ours.encode(encoded, keep=True) != [row.ids for row in theirs.encode_batch_fast(texts)]:
        raise BenchError(f"{title}: the ids differ")
    peers = {PEER: bench.timer(lambda: theirs.encode_batch_fast(texts))}
    bench.race(title, bench.timer(lambda: ours.encode(encoded)), peers, {PEER: 1})


def compare_file(bench: Bench, name: str, path: Path, theirs: Any, text: str) -> None:
    ours = Ours(bench, path)
    compare_encoding(bench, f"{name}, encoding {len(text.encode()) // 1000} kB", ours, theirs, [text])
    compare_encoding(bench, f"{name}, encoding it by lines", ours, theirs, text.splitlines())
    ids = theirs.encode(text).ids
    array = (c_int32 * len(ids))(*ids)
    if ours.decode(array, keep=True) != theirs.decode(ids, skip_special_tokens=False):
        raise BenchError(f"{name}: the decoded texts differ")
    peers = {PEER: bench.timer(lambda: theirs.decode(ids, skip_special_tokens=False))}
    bench.race(f"{name}, decoding it", bench.timer(lambda: ours.decode(array)), peers, {PEER: 1})
    ours.library.sn_tokenizer_release(ours.handle)


def tokenizer(bench: Bench) -> None:
    os.environ["TOKENIZERS_PARALLELISM"] = "false"
    sys.path.append(str(ROOT / "tests" / "reference"))
    import tokenizer_styles as styles
    from huggingface_hub import hf_hub_download
    from tokenizers import Tokenizer

    chance = random.Random(0)
    docs = "".join(path.read_text() for path in sorted(ROOT.glob("docs/*.md")))
    source = "".join(path.read_text() for path in sorted(ROOT.glob("models/**/*.c")))
    mixed = "\n".join(styles.mixed_text(chance) for _ in range(1000)).replace("\0", "")
    text = docs[:100_000] + source[:70_000] + mixed
    paths = {name: Path(hf_hub_download(model, "tokenizer.json")) for name, model in PUBLISHED.items()}
    for name in STYLES:
        paths[f"in {name}'s style"] = path = bench.folder / f"{name}.json"
        path.write_text(json.dumps(styles.train(styles.STYLES[name], text.splitlines(keepends=True), 8000)))
    for name, path in paths.items():
        compare_file(bench, name, path, Tokenizer.from_file(str(path)), text)


WORKLOADS = {"tokenizer": tokenizer}
