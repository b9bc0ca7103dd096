"""Compares what Sinter and llama.cpp make of GGUF files. tests/reference/llama_peer.py finds the latter.

The checks are those of the vocabulary files in llama.cpp's source, of small random models of each family, and of
published models, which come from the Hugging Face cache or are fetched into it.
"""

import argparse
import ctypes
import json
import random
import struct
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from huggingface_hub import snapshot_download
from safetensors.numpy import load_file, save_file
from tokenizing import Ours

sys.path.insert(0, str(Path(__file__).parents[1] / "reference"))
import llama_peer
from tokenizer_styles import mixed_text

SMOLLM, GPT2 = "HuggingFaceTB/SmolLM2-135M-Instruct", "openai-community/gpt2"
MINILM = "sentence-transformers/all-MiniLM-L6-v2"
# The patterns for which llama.cpp has no vocabulary are tried on Llama 3's.
OTHER_SPLITS = ["default", "dbrx", "tekken", "gpt-4o", "deepseek-v3", "smollm"]
BLOCKS = ["Q4_0", "Q4_1", "Q5_0", "Q5_1", "Q8_0", "Q2_K", "Q3_K_M", "Q4_K_M", "Q5_K_M", "Q6_K"]
TOLERANCE = 1e-3
Finding = tuple[str, bool]


@dataclass
class Bench:
    build: Path
    device: str
    text: Path
    scratch: Path

    def tool(self, *words: object) -> Any:
        command = [str(word) for word in (self.build / "sinter", *words, "--device", self.device, "--json")]
        return json.loads(subprocess.run(command, check=True, stdout=subprocess.PIPE).stdout)

    def logits(self, model: Path, ids: Any, **settings: object) -> Any:
        files = [self.scratch / "inputs.safetensors", self.scratch / "outputs.safetensors"]
        save_file({"ids": ids}, files[0], {"tokens": "1", **{k: str(v) for k, v in settings.items()}})
        subprocess.run([self.build / "tests/model_probe", self.device, "generate", model, *files], check=True)
        return load_file(files[1])["logits.ids"]

    def published(self, name: str, kind: str) -> Path:
        folder = snapshot_download(
            name, allow_patterns=["*.json", "*.txt", "model.safetensors"], ignore_patterns="onnx/*"
        )
        return llama_peer.convert(Path(folder), self.scratch / f"{name.split('/')[1]}.gguf", kind)


def distance(a: Any, b: Any) -> float:
    return float(np.abs(np.asarray(a) - np.asarray(b)).max())


def vocabulary_files(scratch: Path) -> Iterator[Path]:
    yield from sorted((llama_peer.SOURCE / "models").glob("ggml-vocab-*.gguf"))
    original = (llama_peer.SOURCE / "models/ggml-vocab-llama-bpe.gguf").read_bytes()
    for name in OTHER_SPLITS:
        old, new = (b"ggml.pre" + struct.pack("<IQ", 8, len(pre)) + pre.encode() for pre in ("llama-bpe", name))
        (scratch / f"{name}.gguf").write_bytes(original.replace(old, new) + bytes(32))
        yield scratch / f"{name}.gguf"


def check_vocabularies(bench: Bench) -> Iterator[Finding]:
    library, chance = ctypes.CDLL(str(bench.build / "libsinter-models.so")), random.Random(0)
    own = (llama_peer.SOURCE / "models/ggml-vocab-gpt-2.gguf.inp").read_text().split("\n__ggml_vocab_test__\n")
    runs = [f"1{character * count}x" for character in " \n\t0." for count in (2, 3, 7, 25, 33, 70)]
    texts = [*own, *runs, bench.text.read_text()[:8000], Path(__file__).read_text()[:4000]]
    texts += [mixed_text(chance) for _ in range(400)]
    for path in vocabulary_files(bench.scratch):
        ours, theirs, wrong = Ours(library, path), llama_peer.Vocabulary(path), []
        for text in texts:
            flags = chance.random() < 0.5, chance.random() < 0.2
            ids = theirs.encode(text, *flags)
            if ours.encode(text, *flags) != ids or (ids and ours.decode(ids) != theirs.decode(ids)):
                wrong.append((text, flags))
        example = f", such as {min(wrong, key=lambda pair: len(pair[0]))!a:.200}" if wrong else ""
        yield f"{path.name}: {len(wrong)} of {len(texts)} texts differ{example}", not wrong


def check_families(bench: Bench) -> Iterator[Finding]:
    import gguf_models as tiny
    import torch

    cases = {name: {"model_type": name, **settings} for name, settings in tiny.DECODERS.items()}
    cases["mistral"] = {"model_type": "mistral", **tiny.SIZES, "head_dim": 8, "rope_theta": 1e6}
    cases["llama_biased"] = {"model_type": "llama", **tiny.SIZES, "mlp_bias": True, "tie_word_embeddings": True}
    cases["llama_yarn"] = {**cases["qwen3"], "model_type": "llama", "rope_theta": 100.0}
    # llama.cpp chooses LongRoPE's frequencies by the size of its cache, which is at least 256.
    cases["phi3_short"] = {**cases["phi3"], "original_max_position_embeddings": 256, "max_position_embeddings": 512}
    cases["gemma3_bases"] = {**cases["gemma3_text"], "rope_local_base_freq": 50.0, "final_logit_softcapping": 3.0}
    for name, config in cases.items():
        model = tiny.make_model(bench.scratch / name, config)
        path, saved = bench.scratch / f"{name}.gguf", bench.scratch / f"{name}-saved"
        saved.mkdir()
        ours = bench.logits(path, tiny.IDS, save=saved)
        with torch.no_grad():
            ids = torch.tensor(tiny.IDS).long()
            original, again = (distance(ours, m(ids).logits) for m in (model, type(model).from_pretrained(saved)))
        yield f"{name}: logits differ from transformers' by {original:.1e}", original <= TOLERANCE
        yield f"{name}: saved as a folder, by {again:.1e}", again <= TOLERANCE
        # llama.cpp looks GELU up in a table of halves.
        theirs = distance(ours, llama_peer.run(path, tiny.IDS, len(tiny.TOKENS)))
        yield f"{name}: from llama.cpp's by {theirs:.1e}", theirs <= (1e-2 if name[0] == "g" else TOLERANCE)
    for name in "gpt2", "mixtral", "gemma2", "phi3":
        path, out = bench.scratch / f"{name}.gguf", bench.scratch / f"{name}-tuned"
        flags = ["--lora", 2, "--steps", 3, "--context", 8, "--learning-rate", 0.03]
        bench.tool("train", "gpt", "--data", bench.text, "--from", path, "--out", out, *flags)
        merged = bench.logits(out, tiny.IDS)
        worst = distance(merged, llama_peer.run(path, tiny.IDS, len(tiny.TOKENS), out / "adapter.gguf"))
        change = distance(merged, bench.logits(path, tiny.IDS))
        yield (
            f"{name}: our adapter changes logits by {change:.1e}, and llama.cpp's differ by {worst:.1e}",
            worst <= change / 100,
        )
    for name in "llama", "mixtral":
        wide = {**cases[name], "hidden_size": 256, "intermediate_size": 256, "num_hidden_layers": 2}
        tiny.make_model(bench.scratch / f"wide_{name}", wide)
        for kind in BLOCKS:
            path = llama_peer.quantize(bench.scratch / f"wide_{name}.gguf", kind)
            worst = distance(bench.logits(path, tiny.IDS), tiny.exact_logits(path, bench.scratch))
            yield f"{name} in {kind}: logits differ by {worst:.1e}", worst <= TOLERANCE


def log_softmax(logits: Any) -> Any:
    shifted = logits - logits.max(-1, keepdims=True)
    return shifted - np.log(np.exp(shifted).sum(-1, keepdims=True))


def compare_perplexity(bench: Bench, path: Path, adapter: Path | None = None, context: int = 256) -> Finding:
    """llama.cpp rounds activations, which can cost it more than 1%. So it also scores the file's weights as floats."""
    vocabulary, count = llama_peer.Vocabulary(path), 4 * context
    ids = np.array(vocabulary.encode(bench.text.read_text()[: 12 * count])[: count + 1])

    def score(file: Path) -> float:
        logits = llama_peer.run(file, ids[:-1].reshape(-1, context), vocabulary.size, adapter).reshape(count, -1)
        return float(np.exp(-log_softmax(logits)[np.arange(count), ids[1:]].mean()))

    theirs, exact = score(path), score(llama_peer.quantize(path, "F32", bench.scratch / "floats.gguf"))
    flags = ["--data", bench.text, "--context", context, "--max-tokens", count + 1]
    flags += ["--adapter", adapter] if adapter else []
    ours, int8 = (bench.tool("perplexity", path, *flags, *more)["perplexity"] for more in ([], ["--int8"]))
    name = f"{path.name} with our adapter" if adapter else path.name
    return (
        f"{name}: perplexity {ours:.3f} ({int8:.3f} with --int8), by llama.cpp {theirs:.3f} ({exact:.3f} as floats)",
        abs(ours / exact - 1) <= TOLERANCE and ours <= 1.01 * theirs,
    )


def check_published(bench: Bench) -> Iterator[Finding]:
    for name, kinds in {GPT2: ["Q4_K_M"], SMOLLM: ["Q4_0", "Q4_K_M", "Q8_0"]}.items():
        halves = bench.published(name, "F16")
        for kind in kinds:
            path = llama_peer.quantize(halves, kind)
            yield compare_perplexity(bench, path)
    flags = ["--lora", 4, "--steps", 6, "--batch", 1, "--context", 64, "--learning-rate", 3e-3]
    bench.tool("train", "gpt", "--data", bench.text, "--from", path, "--out", bench.scratch / "tuned", *flags)
    yield compare_perplexity(bench, path, bench.scratch / "tuned/adapter.gguf")


def check_reranker(bench: Bench) -> Finding:
    import gguf_models as tiny
    import torch
    import transformers

    config = {"model_type": "roberta", "vocab_size": len(tiny.TOKENS), "num_labels": 1, "pad_token_id": 0, **tiny.BERT}
    model = tiny.make_model(bench.scratch / "reranker", config, transformers.AutoModelForSequenceClassification)
    path = llama_peer.quantize(bench.scratch / "reranker.gguf", "F32")
    vocabulary = llama_peer.Vocabulary(path)
    ids = vocabulary.encode("the cat") + vocabulary.encode("a hat", no_template=True)
    ours = bench.tool("embed", path, "--query", "the cat", "a hat")["logits"]
    worst = distance(ours, model(torch.tensor([ids])).logits.detach())
    return f"a random RoBERTa's score of a pair differs from transformers' by {worst:.1e}", worst <= TOLERANCE


def check_embeddings(bench: Bench) -> Iterator[Finding]:
    yield check_reranker(bench)
    floats, text = bench.published(MINILM, "F32"), "Über den Wolken, the cat sat on 2 mats."
    original = bench.tool("embed", MINILM, text)["embeddings"][0]
    worst = distance(bench.tool("embed", floats, text)["embeddings"][0], original)
    yield f"{MINILM}: the file's embedding differs from the folder's by {worst:.1e}", worst <= 1e-5
    for path in floats, llama_peer.quantize(floats, "Q8_0"):
        theirs = llama_peer.run(path, [llama_peer.Vocabulary(path).encode(text)], len(original), embeds=True)[0]
        cosine = float(np.dot(bench.tool("embed", path, text)["embeddings"][0], theirs) / np.linalg.norm(theirs))
        yield f"{path.name}: the cosine with llama.cpp's is {cosine:.5f}", cosine >= 0.999


CHECKS: dict[str, Callable[[Bench], Iterator[Finding]]] = {
    "vocabularies": check_vocabularies,
    "families": check_families,
    "published": check_published,
    "embeddings": check_embeddings,
}


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--build", type=Path, default=Path("build"))
    parser.add_argument("--device", default="cpu")
    parser.add_argument("--text", type=Path, required=True, help="prose, of 20 kB or more")
    parser.add_argument("--only", nargs="+", choices=CHECKS, default=list(CHECKS))
    args = parser.parse_args()
    failures = 0
    with tempfile.TemporaryDirectory() as scratch:
        bench = Bench(args.build.resolve(), args.device, args.text, Path(scratch))
        for name in args.only:
            for finding, passed in CHECKS[name](bench):
                print(f"{'ok' if passed else 'FAILED':8} {finding}", flush=True)
                failures += not passed
    return 1 if failures else 0


if __name__ == "__main__":
    sys.exit(main())
