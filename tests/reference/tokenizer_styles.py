"""Writes tests/reference/tokenizers.jsonl: tiny tokenizers in the styles of published ones, one a line, each with what
the `tokenizers` package makes of some texts. tests/interop/tokenizing.py trains the same styles at a larger size."""

import base64
import json
import random
import struct
from pathlib import Path
from typing import Any

from tokenizers import Tokenizer, pre_tokenizers, trainers

Json = dict[str, Any]

WORDS = """a Z the The cat Cats sat on mat. 7 42 1234567 000 ... ' 's 'LL don't do not _ -> {}; ## <s> </s> <unk> <mask>
[SEP] <|endoftext|> <|im_start|> <| <0x41> é e\u0301 A\u030a a\u0301\u0323 ß İ \u017f ΟΔΟΣ Ελληνικά русский
العربية עברית हिन्दी ไทย 中文 日本語 한국어 \u1100\u1161\u11a8 가\u11a7 \ufb01 \uff21 \uff76\uff9e \u2581 \ufffd
½ Ⅷ ٣ ² € © 😀 🫠 👩‍👩‍👧 ❤\ufe0f 🇳🇴 \u200b \ufeff \u00ad"""
PIECES = [
    *WORDS.split(),
    *" \t\n\r\x0b\x0c\x00\x1c\x1f\x7f\x85\xa0\u1680\u180e\u2003\u2028\u202f\u3000",
    *[" "] * 20,
    *["  ", "\r\n", "\n\n", "    if (x[i] != 0) {\n"],
]
QWEN_PATTERN = (
    r"(?i:'s|'t|'re|'ve|'m|'ll|'d)|[^\r\n\p{L}\p{N}]?\p{L}+|\p{N}| ?[^\s\p{L}\p{N}]+[\r\n]*|\s*[\r\n]+|\s+(?!\S)|\s+"
)
BLANK = "\u2581"


def mixed_text(chance: random.Random, most: int = 12) -> str:
    return "".join(chance.choices(PIECES, k=chance.randint(1, most)))


def stage(kind: str, **settings: Any) -> Json:
    return {"type": kind, **settings}


def replace(old: str, new: str, kind: str = "String") -> Json:
    return stage("Replace", pattern={kind: old}, content=new)


def split(pattern: str, behavior: str = "Isolated", kind: str = "Regex", invert: bool = False) -> Json:
    return stage("Split", pattern={kind: pattern}, behavior=behavior, invert=invert)


def byte_level(space: bool = False, regex: bool = True) -> Json:
    return stage("ByteLevel", add_prefix_space=space, trim_offsets=True, use_regex=regex)


def metaspace(scheme: str, splits: bool) -> Json:
    return stage("Metaspace", replacement=BLANK, prepend_scheme=scheme, split=splits)


def bert_normalizer(lowercase: bool) -> Json:
    return stage("BertNormalizer", clean_text=True, handle_chinese_chars=True, strip_accents=None, lowercase=lowercase)


def charsmap(table: dict[str, str]) -> Json:
    """SentencePiece's double array, in which each node simply has a block of 256 units to itself."""
    units, blocks, values = [256 << 10] + [0] * 511, {b"": 256}, b""
    for key, value in table.items():
        path = key.encode()
        for size in range(1, len(path) + 1):
            at = blocks[path[: size - 1]] ^ path[size - 1]
            if path[:size] not in blocks:
                blocks[path[:size]] = len(units)
                units[at] = (at ^ len(units)) << 10 | path[size - 1]
                units += [0] * 256
        units[at] |= 1 << 8
        units[blocks[path]] = 1 << 31 | len(values)
        values += value.encode() + b"\0"
    data = struct.pack(f"<{len(units) + 1}I", 4 * len(units), *units) + values
    return stage("Precompiled", precompiled_charsmap=base64.b64encode(data).decode())


def template(single: str, pair: str) -> Json:
    """Each part is a text or a token, and a type id. The tokens have the first ids."""

    def parts(spelled: str) -> list[Json]:
        return [
            {"Sequence" if name in "AB" else "SpecialToken": {"id": name, "type_id": int(type_id)}}
            for name, type_id in (part.split(":") for part in spelled.split())
        ]

    tokens = {name: {"id": name, "ids": [SPECIAL.index(name)], "tokens": [name]} for name in SPECIAL}
    return stage("TemplateProcessing", single=parts(single), pair=parts(pair), special_tokens=tokens)


def added(content: str, *flags: str) -> Json:
    names = "single_word", "lstrip", "rstrip", "normalized", "special"
    return {"id": 0, "content": content, **{name: name in flags for name in names}}


def sequence(key: str, *stages: Json) -> Json:
    return stage("Sequence", **{key: list(stages)})


SPECIAL = ["<unk>", "<s>", "</s>"]
FALLBACK = stage("BPE", unk_token="<unk>", fuse_unk=True, byte_fallback=True)
FROM_PIECES = [replace(BLANK, " "), stage("ByteFallback"), stage("Fuse")]
LLAMA_2 = {
    "normalizer": sequence("normalizers", stage("Prepend", prepend=BLANK), replace(" ", BLANK)),
    "model": FALLBACK,
    "post_processor": template("<s>:0 A:0", "<s>:0 A:0 <s>:1 B:1"),
    "decoder": sequence("decoders", *FROM_PIECES, stage("Strip", content=" ", start=1, stop=0)),
}
STYLES: dict[str, Json] = {
    "qwen": {
        "normalizer": stage("NFC"),
        "pre_tokenizer": sequence("pretokenizers", split(QWEN_PATTERN), byte_level(regex=False)),
        "model": stage("BPE"),
        "decoder": byte_level(),
        "added_tokens": [added("<|im_start|>", "special"), added("<|")],
    },
    "llama3": {
        "pre_tokenizer": sequence(
            "pretokenizers", split(QWEN_PATTERN.replace(r"|\p{N}|", r"|\p{N}{1,3}|")), byte_level(regex=False)
        ),
        "model": stage("BPE", ignore_merges=True),
        "post_processor": sequence("processors", byte_level(), LLAMA_2["post_processor"]),
        "decoder": byte_level(),
    },
    "llama2": LLAMA_2,
    "mistral": {**LLAMA_2, "normalizer": None, "pre_tokenizer": metaspace("first", False)},
    "gemma": {
        **LLAMA_2,
        "normalizer": replace(" ", BLANK),
        "pre_tokenizer": split(" ", "MergedWithPrevious", "String"),
        "decoder": sequence("decoders", *FROM_PIECES),
        "added_tokens": [added("\n"), added("\n\n"), added(BLANK * 2)],
    },
    "phi3": {**LLAMA_2, "added_tokens": [added("<|im_start|>", "special", "rstrip"), added("cat", "normalized")]},
    "roberta": {
        "pre_tokenizer": sequence("pretokenizers", stage("Digits", individual_digits=False), byte_level(space=True)),
        "model": stage("BPE"),
        "post_processor": stage(
            "RobertaProcessing", cls=["<s>", 1], sep=["</s>", 2], trim_offsets=True, add_prefix_space=False
        ),
        "decoder": byte_level(),
        "added_tokens": [added("<mask>", "special", "lstrip", "normalized"), added("the", "single_word")],
    },
    "bert": {
        "normalizer": bert_normalizer(True),
        "pre_tokenizer": stage("BertPreTokenizer"),
        "model": stage("WordPiece", unk_token="<unk>", continuing_subword_prefix="##", max_input_chars_per_word=12),
        "post_processor": stage("BertProcessing", cls=["<s>", 1], sep=["</s>", 2]),
        "decoder": stage("WordPiece", prefix="##", cleanup=True),
        "added_tokens": [added("[SEP]", "special"), added("CATS", "normalized")],
        "truncation": {"max_length": 20, "strategy": "LongestFirst", "stride": 0, "direction": "Right"},
        "padding": {
            "strategy": {"Fixed": 22},
            "direction": "Left",
            "pad_to_multiple_of": 4,
            "pad_id": 2,
            "pad_type_id": 3,
            "pad_token": "</s>",
        },
    },
    "t5": {
        "normalizer": sequence(
            "normalizers",
            charsmap({"\t": " ", "\n": " ", "\x7f": "", "\u00bd": "1/2", "e\u0301": "é"}),
            stage("Strip", strip_left=False, strip_right=True),
            replace(" {2,}", BLANK, "Regex"),
        ),
        "pre_tokenizer": metaspace("always", True),
        "model": stage("Unigram"),
        "post_processor": template("A:0 </s>:0", "A:0 </s>:0 B:0 </s>:0"),
        "decoder": metaspace("always", True),
    },
    "albert": {
        "normalizer": sequence("normalizers", *map(stage, ["Nmt", "NFKD", "StripAccents", "Lowercase"])),
        "pre_tokenizer": sequence("pretokenizers", stage("WhitespaceSplit"), metaspace("first", True)),
        "model": stage("Unigram", byte_fallback=True),
        "decoder": sequence("decoders", stage("ByteFallback"), metaspace("first", True)),
    },
    "gpt1": {
        "normalizer": stage("NFKC"),
        "pre_tokenizer": stage("Whitespace"),
        "model": stage("BPE", unk_token="<unk>", end_of_word_suffix="</w>", continuing_subword_prefix="@@"),
        "decoder": stage("BPEDecoder", suffix="</w>"),
    },
    "words": {
        "pre_tokenizer": sequence(
            "pretokenizers",
            stage("CharDelimiterSplit", delimiter=" "),
            stage("Punctuation", behavior="MergedWithNext"),
            stage("FixedLength", length=3),
        ),
        "model": stage("WordLevel", unk_token="<unk>"),
        "decoder": stage("CTC", pad_token="<unk>", word_delimiter_token="a", cleanup=True),
    },
}


def train(style: Json, texts: list[str], size: int) -> Json:
    """The style's file, with about `size` tokens besides any for bytes."""
    model = style["model"]
    kind, spells_bytes = model["type"], "ByteLevel" in json.dumps(style.get("pre_tokenizer"))
    empty: Json = {"vocab": [], "unk_id": None} if kind == "Unigram" else {"vocab": {}, "merges": []}
    file = {"version": "1.0", **style, "added_tokens": [], "model": {**model, **empty}}
    tokenizer = Tokenizer.from_str(json.dumps(file))
    if model is FALLBACK:
        tokenizer.pre_tokenizer = pre_tokenizers.Metaspace(BLANK)
    settings: Json = {"vocab_size": size + 256 * spells_bytes, "special_tokens": SPECIAL, "show_progress": False}
    settings |= {key: model[key] for key in ("continuing_subword_prefix", "end_of_word_suffix") if key in model}
    if spells_bytes:
        settings["initial_alphabet"] = pre_tokenizers.ByteLevel.alphabet()
    if kind == "Unigram":
        settings["unk_token"] = "<unk>"
    tokenizer.train_from_iterator(texts, getattr(trainers, f"{kind.replace('BPE', 'Bpe')}Trainer")(**settings))
    trained = {**json.loads(tokenizer.to_str())["model"], **model}
    for byte in range(256 * bool(model.get("byte_fallback"))):
        if kind == "Unigram":
            trained["vocab"].append([f"<0x{byte:02X}>", 0.0])
        else:
            trained["vocab"].setdefault(f"<0x{byte:02X}>", len(trained["vocab"]))
    tokens = [added(name, "special") for name in SPECIAL] + style.get("added_tokens", [])
    return {**file, "model": trained, "added_tokens": tokens}


def expectations(file: Json, texts: list[str], chance: random.Random) -> Json:
    tokenizer = Tokenizer.from_str(json.dumps(file))
    if not tokenizer.padding:
        tokenizer.enable_padding()
    rows = tokenizer.encode_batch(list(zip(texts[:3], texts[3:6], strict=True)))
    batch = [[x for row in rows for x in getattr(row, key)] for key in ("ids", "type_ids", "attention_mask")]
    tokenizer.no_padding()
    tokenizer.no_truncation()
    ids = [tokenizer.encode(text).ids for text in texts]
    ids += [chance.choices(range(tokenizer.get_vocab_size()), k=12) for _ in range(2)]
    decoded = [tokenizer.decode(each, skip_special_tokens=index % 2 == 1) for index, each in enumerate(ids)]
    return {"file": file, "texts": texts, "ids": ids, "decoded": decoded, "batch": batch}


def main() -> None:
    chance = random.Random(0)
    known = [piece for piece in PIECES if piece.isascii() and "\0" not in piece] + ["é", "中文", "русский"]
    corpus = ["".join(chance.choices(known, k=20)) for _ in range(200)]
    texts = [
        "The cat sat on the mat. Cats don't, do not bathe the 1234567 ...",
        "<s> a <mask> the<|im_start|>  \n cat</s>cat [SEP]<|",
        "  e\u0301 A\u030a\t½ İ ΟΔΟΣ a\u0301\u0323 \x7f\u200b中文 \ufb01\x00 가\u11a7\u1100\u1161\u11a8 👩‍👩‍👧 \n\n",
        "",
        *(mixed_text(chance) for _ in range(4)),
    ]
    with (Path(__file__).parent / "tokenizers.jsonl").open("w") as out:
        for name, style in STYLES.items():
            line = {"name": name, **expectations(train(style, corpus, 150), texts, chance)}
            print(json.dumps(line, ensure_ascii=False, separators=(",", ":")), file=out)


if __name__ == "__main__":
    main()
