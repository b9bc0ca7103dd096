"""Compares token ids with the `tokenizers` package's, and times long words.

Usage: tokenizing.py PATH/TO/libsinter-models.so TEXT_FILE MODEL...   (names on Hugging Face, or folders)
"""

import ctypes
import json
import random
import sys
import tempfile
import time
from collections.abc import Iterator
from ctypes import POINTER, byref, c_char_p, c_int32, c_size_t, c_void_p
from pathlib import Path
from typing import Any

from huggingface_hub import hf_hub_download
from tokenizers import Tokenizer

WORDS = """a Z 7 42 1234567 ' 's 'LL don't _ -> {}; <|endoftext|> <|im_start|> <| é e\u0301 ß İ \u017f
Ελληνικά русский العربية עברית हिन्दी ไทย 中文 日本語 한국어
½ Ⅷ ٣ ² € © 😀 👩‍👩‍👧 🇳🇴 \u200b \ufeff \u00ad"""
PIECES = [
    *WORDS.split(),
    *" \t\n\r\x0b\x0c\x00\x1c\x1f\x7f\x85\xa0\u1680\u180e\u2003\u2028\u202f\u3000",
    *[" ", " ", "  ", "\r\n", "\n\n", "    if (x[i] != 0) {\n"],
]
# The pattern, the whole-word rule and the template of Llama 3, on another model's vocabulary.
LLAMA_PATTERN = r"(?i:'s|'t|'re|'ve|'m|'ll|'d)|[^\r\n\p{L}\p{N}]?\p{L}+|\p{N}{1,3}| ?[^\s\p{L}\p{N}]+[\r\n]*|\s*[\r\n]+|\s+(?!\S)|\s+"  # noqa: E501


class Ours:
    def __init__(self, library: ctypes.CDLL, path: Path) -> None:
        library.sn_tokenizer_load.restype = c_void_p
        library.sn_last_error.restype = c_char_p
        self.library, self.handle = library, c_void_p(library.sn_tokenizer_load(bytes(path)))
        assert self.handle, library.sn_last_error()

    def encode(self, text: str) -> list[int]:
        data, ids, count = text.encode(), POINTER(c_int32)(), c_size_t()
        status = self.library.sn_tokenizer_encode(
            self.handle, data, c_size_t(len(data)), None, byref(ids), byref(count)
        )
        assert status == 0, self.library.sn_last_error()
        result = ids[: count.value]
        self.library.free(ids)
        return result

    def decode(self, ids: list[int]) -> str:
        text, size, array = c_void_p(), c_size_t(), (c_int32 * len(ids))(*ids)
        status = self.library.sn_tokenizer_decode(
            self.handle, array, c_size_t(len(ids)), None, byref(text), byref(size)
        )
        assert status == 0, self.library.sn_last_error()
        result = ctypes.string_at(text, size.value).decode()
        self.library.free(text)
        return result


def variants(file: dict[str, Any]) -> Iterator[tuple[str, dict[str, Any]]]:
    yield "as published", file
    bytes_only = {"type": "ByteLevel", "add_prefix_space": False, "trim_offsets": True, "use_regex": False}
    yield "with a prefix space", {**file, "pre_tokenizer": {**bytes_only, "add_prefix_space": True, "use_regex": True}}
    split = {"type": "Split", "pattern": {"Regex": LLAMA_PATTERN}, "behavior": "Isolated", "invert": False}
    single = [{"SpecialToken": {"id": "first", "type_id": 0}}, {"Sequence": {"id": "A", "type_id": 0}}]
    first = {"first": {"id": "first", "ids": [0], "tokens": ["first"]}}
    llama = {
        "pre_tokenizer": {"type": "Sequence", "pretokenizers": [split, bytes_only]},
        "post_processor": {"type": "TemplateProcessing", "single": single, "pair": single, "special_tokens": first},
        "model": {**file["model"], "ignore_merges": True},
    }
    yield "as Llama 3 has it", {**file, **llama}


def compare(ours: Ours, theirs: Any, long_text: str) -> None:
    chance = random.Random(0)
    texts = ["", long_text, *("".join(chance.choices(PIECES, k=chance.randint(1, 12))) for _ in range(5000))]
    for text in texts:
        assert ours.encode(text) == theirs.encode(text).ids, repr(text[:200])
    for _ in range(2000):
        ids = [chance.randrange(chance.choice([300, theirs.get_vocab_size()])) for _ in range(6)]
        assert ours.decode(ids) == theirs.decode(ids, skip_special_tokens=False), ids


def time_words(ours: Ours, theirs: Any) -> None:
    letters = "".join(random.Random(0).choices("etaoinshrdlu", k=4 * 10**6))
    for name, word in ("letters", letters), ("one letter", "a" * len(letters)), ("spaces", " " * len(letters)):
        seconds = []
        for size in 10**5, 10**6, len(word):
            begin = time.process_time()
            ours.encode(word[:size])
            seconds.append(f"{size / 1e6:g} MB in {time.process_time() - begin:.3f} s")
        assert ours.encode(word[: 10**5]) == theirs.encode(word[: 10**5]).ids
        print(f"  a word of {name}: {', '.join(seconds)}")


def main() -> None:
    library, long_text = ctypes.CDLL(sys.argv[1]), Path(sys.argv[2]).read_text()
    for model in sys.argv[3:]:
        source = Path(model, "tokenizer.json") if Path(model).is_dir() else hf_hub_download(model, "tokenizer.json")
        for number, (name, file) in enumerate(variants(json.loads(Path(source).read_text()))):
            with tempfile.TemporaryDirectory() as folder:
                path = Path(folder, "tokenizer.json")
                path.write_text(json.dumps(file))
                ours, theirs = Ours(library, path), Tokenizer.from_file(str(path))
            compare(ours, theirs, long_text if number == 0 else long_text[: 10**5])
            print(f"{model}, {name}: the same ids and texts")
            if number == 0:
                time_words(ours, theirs)


if __name__ == "__main__":
    main()
