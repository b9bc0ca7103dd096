"""Compares ids, batches and decoded text with the `tokenizers` package's.

Usage: tokenizing.py PATH/TO/libsinter-models.so TEXT_FILE WHAT...

Each WHAT is a name on Hugging Face, a folder, or one of these:
  styles      tokenizers in the styles of published ones, trained on the text
  random      pipelines of random stages
  characters  every code point through each stage that needs Unicode's tables; it counts the differences
  growth      times of texts that are one long word, for each style
"""

import ctypes
import json
import random
import sys
import tempfile
import time
from ctypes import POINTER, Structure, byref, c_bool, c_char_p, c_int, c_int32, c_size_t, c_uint64, c_void_p
from pathlib import Path
from typing import Any

from huggingface_hub import hf_hub_download
from tokenizers import Tokenizer

sys.path.insert(0, str(Path(__file__).parents[1] / "reference"))
import tokenizer_styles as styles
from tokenizer_styles import Json, mixed_text, sequence, stage


class Text(Structure):
    _fields_ = (("bytes", c_char_p), ("size", c_size_t))


class Flags(Structure):
    """sn_encode_options, and with the first flag alone sn_decode_options."""

    _fields_ = (("first", c_bool), ("second", c_bool), ("reserved", c_uint64 * 4))


class BatchOptions(Structure):
    _fields_ = (
        *(("no_template", c_bool), ("no_special", c_bool), ("max_length", c_size_t), ("truncation", c_int)),
        *(("truncation_side", c_int), ("padding_side", c_int), ("min_length", c_size_t), ("multiple_of", c_size_t)),
        *(("pad_token", c_char_p), ("reserved", c_uint64 * 4)),
    )


class Batch(Structure):
    _fields_ = (("count", c_size_t), ("length", c_size_t), ("arrays", POINTER(c_int32) * 3))


class Ours:
    def __init__(self, library: ctypes.CDLL, file: str | Path) -> None:
        """Takes the text of a tokenizer.json, or the path of any tokenizer."""
        library.sn_tokenizer_load.restype = c_void_p
        library.sn_last_error.restype = c_char_p
        with tempfile.NamedTemporaryFile("w") as saved:
            print(file, file=saved, flush=True)
            path = file if isinstance(file, Path) else Path(saved.name)
            self.library, self.handle = library, c_void_p(library.sn_tokenizer_load(bytes(path)))
        assert self.handle, library.sn_last_error()

    def __del__(self) -> None:
        self.library.sn_tokenizer_release(self.handle)

    def encode(self, text: str, no_template: bool = False, no_special: bool = False) -> list[int]:
        data, ids, count = text.encode(), POINTER(c_int32)(), c_size_t()
        status = self.library.sn_tokenizer_encode(
            self.handle, data, c_size_t(len(data)), byref(Flags(no_template, no_special)), byref(ids), byref(count)
        )
        assert status == 0, self.library.sn_last_error()
        result = ids[: count.value]
        self.library.free(ids)
        return result

    def encode_batch(self, sides: list[list[str]], options: BatchOptions) -> list[list[int]] | None:
        count, batch = len(sides[0]), Batch()
        arrays = [(Text * count)(*(Text(x.encode(), len(x.encode())) for x in side)) for side in sides]
        if self.library.sn_tokenizer_encode_batch(
            self.handle, *[*arrays, None][:2], c_size_t(count), byref(options), byref(batch)
        ):
            return None
        result = [array[: count * batch.length] for array in batch.arrays]
        self.library.sn_token_batch_free(byref(batch))
        return result

    def decode(self, ids: list[int], skip_special: bool = False) -> str:
        text, size, array = c_void_p(), c_size_t(), (c_int32 * len(ids))(*ids)
        status = self.library.sn_tokenizer_decode(
            self.handle, array, c_size_t(len(ids)), byref(Flags(skip_special)), byref(text), byref(size)
        )
        assert status == 0, self.library.sn_last_error()
        result = ctypes.string_at(text, size.value).decode()
        self.library.free(text)
        return result


def compare_batch(ours: Ours, theirs: Any, chance: random.Random, options: BatchOptions) -> None:
    sides = [[mixed_text(chance) for _ in range(3)] for _ in range(chance.randint(1, 2))]
    try:
        pairs = list(zip(sides[0], sides[-1], strict=True))
        inputs = sides[0] if len(sides) == 1 else pairs
        rows = theirs.encode_batch(inputs, add_special_tokens=not options.no_template)
        expected = [[x for row in rows for x in getattr(row, key)] for key in ("ids", "type_ids", "attention_mask")]
    except Exception as error:
        assert "Truncation error" in str(error)
        expected = None
    if expected == [[], [], []] and options.min_length:
        return  # the package has no least length, and its rows of no tokens stay empty
    assert ours.encode_batch(sides, options) == expected, (sides, theirs.truncation, theirs.padding)


def compare_batches(ours: Ours, theirs: Any, chance: random.Random, rounds: int) -> None:
    """With the file's settings, and then with options in their place."""
    if not theirs.padding:
        theirs.enable_padding()
    for _ in range(rounds):
        compare_batch(ours, theirs, chance, BatchOptions())
    strategies, sides = ["longest_first", "only_first", "only_second"], ["right", "left"]
    for _ in range(rounds):
        length, strategy, multiple = chance.randint(7, 40), chance.randrange(3), chance.randint(1, 8)
        cut, pad = chance.randrange(2), chance.randrange(2)
        theirs.enable_truncation(length, strategy=strategies[strategy], direction=sides[cut])
        kept = {key: theirs.padding[key] for key in ("pad_id", "pad_type_id")}
        theirs.enable_padding(direction=sides[pad], pad_to_multiple_of=multiple, **kept)
        options = BatchOptions(chance.random() < 0.3, False, length, strategy + 1, cut + 1, pad + 1, 1, multiple)
        compare_batch(ours, theirs, chance, options)


def compare(library: ctypes.CDLL, file: str, long_text: str, rounds: int) -> None:
    ours, theirs, chance = Ours(library, file), Tokenizer.from_str(file), random.Random(0)
    theirs.no_padding()
    theirs.no_truncation()
    runs = [f"1{character * count}" for character in "0.-e" for count in range(1, 30)]  # where scores tie
    for text in ["", *runs, *(mixed_text(chance) for _ in range(rounds)), long_text]:
        no_template, theirs.encode_special_tokens = chance.random() < 0.2, chance.random() < 0.2
        ids = theirs.encode(text, add_special_tokens=not no_template).ids
        assert ours.encode(text, no_template, theirs.encode_special_tokens) == ids, ascii(text[:200])
        assert not ids or ours.decode(ids) == theirs.decode(ids, skip_special_tokens=False), ascii(text[:200])
    known = sorted(theirs.get_vocab().values())
    for _ in range(rounds // 2):
        ids = [chance.choice(chance.choice([known[:300], known[-300:], known])) for _ in range(6)]
        assert ours.decode([*ids, known[-1] // 2], True) == theirs.decode([*ids, known[-1] // 2]), ids
    compare_batches(ours, Tokenizer.from_str(file), chance, rounds // 20)


def random_file(chance: random.Random, trained: list[Json]) -> Json:
    behaviors = ["Removed", "Isolated", "MergedWithPrevious", "MergedWithNext", "Contiguous"]
    patterns = [r"\s", r"\s+", "a*", "", r"\b", r" ?[\p{L}&&[^\p{Han}]]+", r"\d{1,3}(?=(?:\d{3})*\b)", "^.", r"\W$"]

    def flip() -> bool:
        return chance.random() < 0.5

    def some(key: str, stages: list[Json]) -> Json:
        return sequence(key, *chance.choices(stages, k=chance.randint(0, 3)))

    normalizers = [
        *map(stage, ["NFC", "NFD", "NFKC", "NFKD", "Lowercase", "StripAccents", "Nmt"]),
        *(styles.bert_normalizer(flip()), stage("Strip", strip_left=flip(), strip_right=flip())),
        *(stage("Prepend", prepend="a"), styles.replace("..", "a"), styles.replace(r"\s+", " ", "Regex")),
        styles.STYLES["t5"]["normalizer"],
    ]
    metaspace = styles.metaspace(chance.choice(["first", "always", "never"]), flip())
    splitters = [
        *map(stage, ["Whitespace", "WhitespaceSplit", "BertPreTokenizer"]),
        *(styles.split(chance.choice(patterns), behavior, invert=flip()) for behavior in behaviors),
        *(stage("Punctuation", behavior=chance.choice(behaviors)), stage("Digits", individual_digits=flip())),
        *(styles.byte_level(flip(), flip()), stage("FixedLength", length=4), metaspace, metaspace),
    ]
    decoders = [metaspace, styles.replace(chance.choice(patterns), "-", "Regex"), *styles.FROM_PIECES]
    decoders += [style["decoder"] for style in styles.STYLES.values()]
    flags = "single_word", "lstrip", "rstrip", "normalized"
    tokens = [styles.added(word, *(flag for flag in flags if flip())) for word in ("cat", "<mask>", "42", "<|", "the")]
    return {
        **chance.choice(trained),
        "normalizer": some("normalizers", normalizers),
        "pre_tokenizer": some("pretokenizers", splitters),
        "decoder": some("decoders", decoders),
        "added_tokens": tokens,
    }


def count_character_differences(library: ctypes.CDLL) -> None:
    """Every piece starts with a mark and the tokens are its bytes, so the ids show both the text and the cuts."""
    characters = [chr(code) for code in range(0x110000) if not 0xD800 <= code < 0xE000]
    model = {**styles.FALLBACK, "vocab": {f"<0x{byte:02X}>": byte for byte in range(256)}, "merges": []}
    t5 = json.loads(Path(hf_hub_download("google-t5/t5-small", "tokenizer.json")).read_text())["normalizer"]
    normalizers = [*map(stage, ["NFC", "NFKD", "Lowercase", "StripAccents"]), styles.bert_normalizer(True), t5]
    splitters = [*map(stage, ["BertPreTokenizer", "Whitespace"]), stage("Digits", individual_digits=True)]
    splitters.append(styles.split(styles.QWEN_PATTERN))
    marks = styles.metaspace("always", False)
    files = {each["type"]: {"normalizer": each} for each in normalizers}
    files |= {each["type"]: {"pre_tokenizer": sequence("pretokenizers", each, marks)} for each in splitters}
    for name, stages in files.items():
        file = json.dumps({**stages, "model": model})
        ours, theirs, different = Ours(library, file), Tokenizer.from_str(file), []
        for begin in range(0, len(characters), 256):
            texts = [f"a{character}\u0323" for character in characters[begin : begin + 256]]
            if ours.encode(" ".join(texts)) != theirs.encode_batch_fast([" ".join(texts)])[0].ids:
                different += [ord(text[1]) for text in texts if ours.encode(text) != theirs.encode(text).ids]
        print(f"{name}: {len(different)} differ", *(f"U+{code:04X}" for code in different[:8]))


def time_words(name: str, ours: Ours) -> None:
    letters = "".join(random.Random(0).choices("etaoinshrdlu", k=10**6))
    words = {"letters": letters, "one letter": "e" * 10**6, "spaces": " " * 10**6, "marks": "\u0301\u0323" * 500000}
    for kind, word in words.items():
        seconds = []
        for size in 10**5, 10**6:
            begin = time.process_time()
            ours.encode(word[:size])
            seconds.append(f"{size:,} in {time.process_time() - begin:.3f} s")
        print(f"{name}, {kind}: {', '.join(seconds)}")


def main() -> None:
    library, long_text, chance = ctypes.CDLL(sys.argv[1]), Path(sys.argv[2]).read_text(), random.Random(1)
    corpus = [*long_text.splitlines(keepends=True), *(mixed_text(chance).replace("\0", "") for _ in range(200))]
    for what in sys.argv[3:]:
        if what == "characters":
            count_character_differences(library)
        elif what == "random":
            trained = [styles.train(style, corpus[:300], 400) for style in styles.STYLES.values()]
            for number in range(500):
                file = random_file(random.Random(number), trained)
                try:
                    compare(library, json.dumps(file), "", 60)
                except AssertionError:
                    print(number, {key: value for key, value in file.items() if key != "model"})
                    raise
            print("500 random pipelines: the same")
        elif what in ("styles", "growth"):
            for name, style in styles.STYLES.items():
                spelled = json.dumps(styles.train(style, corpus, 4000))
                if what == "growth":
                    time_words(name, Ours(library, spelled))
                else:
                    compare(library, spelled, long_text, 3000)
                    print(f"the style of {name}: the same")
        else:
            source = Path(what, "tokenizer.json") if Path(what).is_dir() else hf_hub_download(what, "tokenizer.json")
            compare(library, Path(source).read_text(), long_text, 3000)
            print(f"{what}: the same")


if __name__ == "__main__":
    main()
