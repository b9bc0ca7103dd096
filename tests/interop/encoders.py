"""Compares `sinter embed`, `classify` and `transcribe` with sentence-transformers and transformers on published models,
which come from the Hugging Face cache or are fetched into it."""

import argparse
import json
import subprocess
import sys
import wave
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import torch
import transformers
from huggingface_hub import snapshot_download
from PIL import Image

EMBEDDERS = ["sentence-transformers/all-MiniLM-L6-v2", "intfloat/e5-small-v2"]
RERANKER = "cross-encoder/ms-marco-MiniLM-L6-v2"
CLASSIFIERS = {"google/vit-base-patch16-224": "ViT", "microsoft/resnet-50": "ConvNext"}
WHISPER = "openai/whisper-tiny"
TEXTS = ["Berlin has 3.5 million people.", "  Über den Wolken, 雲の上で 🙂 ", "", "It goes on and on. " * 120]
TOLERANCE = 1e-3

Finding = tuple[str, bool]


def folder_of(name: str) -> str:
    return str(snapshot_download(name, allow_patterns=["*.json", "model.safetensors"], ignore_patterns=["o*/*"]))


def sinter(args: argparse.Namespace, *words: object) -> Any:
    command = [args.build / "sinter", *words, "--device", args.device, "--json"]
    return json.loads(subprocess.run(list(map(str, command)), check=True, stdout=subprocess.PIPE).stdout)


def compare(title: str, ours: Any, theirs: Any) -> Finding:
    error = float(np.abs(np.array(ours) - np.array(theirs)).max())
    return f"{title}: {error:.1e}", error <= TOLERANCE


def check_texts(args: argparse.Namespace) -> Iterator[Finding]:
    from sentence_transformers import SentenceTransformer

    for name in EMBEDDERS:
        theirs = SentenceTransformer(folder_of(name), device="cpu").encode(TEXTS)
        yield compare(name, sinter(args, "embed", folder_of(name), *TEXTS)["embeddings"], theirs)
    folder, query = folder_of(RERANKER), "How many live in Berlin?"
    tokenizer = transformers.AutoTokenizer.from_pretrained(folder)
    pairs = tokenizer([query] * len(TEXTS), TEXTS, padding=True, truncation=True, return_tensors="pt")
    logits = transformers.AutoModelForSequenceClassification.from_pretrained(folder)(**pairs).logits
    yield compare(RERANKER, sinter(args, "embed", folder, *TEXTS, "--query", query)["logits"], logits)


def check_image(args: argparse.Namespace) -> Iterator[Finding]:
    for name, kind in CLASSIFIERS.items():
        folder = folder_of(name)
        processor = getattr(transformers, f"{kind}ImageProcessorPil").from_pretrained(folder)
        pixels = processor(Image.open(args.image).convert("RGB"), return_tensors="pt").pixel_values
        theirs = transformers.AutoModelForImageClassification.from_pretrained(folder)(pixels).logits[0].log_softmax(0)
        ours = sinter(args, "classify", folder, args.image)["images"][0]["classes"]
        yield compare(name, np.log([c["probability"] for c in ours]), theirs[[c["index"] for c in ours]])


def check_speech(args: argparse.Namespace) -> Iterator[Finding]:
    folder = folder_of(WHISPER)
    processor = transformers.AutoProcessor.from_pretrained(folder)
    model = transformers.AutoModelForSpeechSeq2Seq.from_pretrained(folder)
    for path in args.speech:
        with wave.open(str(path)) as file:
            samples, rate = np.frombuffer(file.readframes(-1), np.int16) / np.float32(32768), file.getframerate()
        is_long = len(samples) > 30 * rate
        padding = "longest" if is_long else "max_length"
        features = processor(samples, sampling_rate=rate, return_tensors="pt", truncation=False, padding=padding)
        ids = model.generate(features.input_features, return_timestamps=is_long)
        theirs = processor.tokenizer.decode(ids[0], skip_special_tokens=True, clean_up_tokenization_spaces=False)
        ours = sinter(args, "transcribe", folder, path)["text"]
        yield f"{WHISPER}, {len(samples) / rate:.0f} s: {ours}" + f" / {theirs}" * (ours != theirs), ours == theirs


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--build", type=Path, default=Path("build"))
    parser.add_argument("--device", default="cpu")
    parser.add_argument("--texts", action="store_true", help="check embeddings and reranking")
    parser.add_argument("--image", type=Path, help="a photo to classify")
    parser.add_argument("--speech", type=Path, nargs="+", help="WAV files of one channel, 16 bits and 16 kHz")
    args = parser.parse_args()
    checks = [c for c, on in ((check_texts, args.texts), (check_image, args.image), (check_speech, args.speech)) if on]
    if not checks:
        parser.error("give --texts, --image or --speech")
    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    torch.set_grad_enabled(False)
    failures = 0
    for check in checks:
        for finding, passed in check(args):
            print(f"{'ok' if passed else 'FAILED':8} {finding}", flush=True)
            failures += not passed
    return 1 if failures else 0


if __name__ == "__main__":
    sys.exit(main())
