"""Inference on the CPU: ResNet-18 against ONNX Runtime, and small quantized Llamas against llama.cpp."""

import os
from dataclasses import dataclass, replace
from pathlib import Path

import torch
from generation import MARGIN, SMOL_LM2, check_tokens, save_llama
from harness import Bench
from outside import DEPS, PEERS, RUNTIMES_PYTHON, compiled, installed, output_of, result_of, running, write_raw
from safetensors.torch import save_file
from table import Absent
from torch import nn

CLASSES = 1000
VOCABULARY = SMOL_LM2.vocabulary


def resnet_weights() -> dict[str, torch.Tensor]:
    def unit(conv: str, norm: str, inputs: int, outputs: int, window: int) -> dict[str, torch.Tensor]:
        return {
            f"{conv}.weight": torch.randn(outputs, inputs, window, window) / (window * inputs**0.5),
            **{f"{norm}.{part}": torch.rand(outputs) + 0.5 for part in ("weight", "running_var")},
            **{f"{norm}.{part}": torch.randn(outputs) / 10 for part in ("bias", "running_mean")},
            f"{norm}.num_batches_tracked": torch.tensor(0),
        }

    weights = unit("conv1", "bn1", 3, 64, 7) | nn.Linear(512, CLASSES).state_dict(prefix="fc.")
    inputs = 64
    for block in range(8):
        name, width = f"layer{block // 2 + 1}.{block % 2}", 64 << block // 2
        weights |= unit(f"{name}.conv1", f"{name}.bn1", inputs, width, 3)
        weights |= unit(f"{name}.conv2", f"{name}.bn2", width, width, 3)
        if inputs != width:
            weights |= unit(f"{name}.downsample.0", f"{name}.downsample.1", inputs, width, 1)
        inputs = width
    return dict(weights)


def resnet_inference(bench: Bench) -> None:
    title, peer = "ResNet-18 inference, batch 1", "ONNX Runtime"
    if bench.on_gpu:
        return
    if not installed("runtimes"):
        bench.rows.append(Absent(title, peer, 1))
        return
    image = torch.randn(1, 3, 224, 224)
    save_file(resnet_weights(), bench.folder / "weights.safetensors")
    bench.save_inputs([[image]], {"classes": CLASSES})
    write_raw(bench, "x", image)
    with bench.sinter() as sinter, running(bench, RUNTIMES_PYTHON, PEERS / "onnx_resnet.py") as runtime:
        sinter.ask("start resnet_inference")
        sinter.check(title, [result_of(runtime)] * 4, [1e-4] * 4, peer=peer)  # later calls use packed weights
        bench.race(title, sinter.timer, {peer: runtime.timer}, {peer: 1})


@dataclass(frozen=True)
class Request:
    title: str
    prompt_length: int
    timed_tokens: int
    checked_tokens: int


REQUESTS = (Request("decoding 64 tokens", 1, 64, 64), Request("a prompt of 512 tokens", 512, 1, 16))


def compare_request(
    bench: Bench, title: str, peer: str, settings: dict[str, int], request: Request, program: Path
) -> None:
    prompt = torch.randint(VOCABULARY, (request.prompt_length,), dtype=torch.int32)
    counts = (request.timed_tokens, request.checked_tokens)
    bench.save_inputs([[prompt, torch.zeros(count)] for count in counts], {**settings, "int8": True})
    with bench.sinter() as sinter:
        sinter.ask("start continuation")
        sinter.ask("check 2")
        tokens = sinter.results()["1"].clone()
        write_raw(bench, "tokens", torch.cat([prompt, tokens]))
        with running(bench, program, torch.get_num_threads(), len(prompt), request.timed_tokens) as llama:
            check_tokens(title, tokens, result_of(llama).view(request.checked_tokens, VOCABULARY), "llama.cpp")
            bars = {peer: 1.0}
            if "AVX2 = 1" not in llama.description and "NEON = 1" not in llama.description:
                peer += " without AVX2, so no bar"
                bench.notes["This llama.cpp uses neither AVX2 nor NEON, so its rows get no verdict."] = None
            shorter = replace(bench, rounds=min(bench.rounds, 5))
            shorter.race(title, sinter.timer, {peer: llama.timer}, bars)
            bench.rows_printed = shorter.rows_printed


def compare_requests(bench: Bench, title: str, kind: str, settings: dict[str, int], program: Path | None) -> None:
    for request in REQUESTS:
        row, peer = f"{title}, {request.title}*", f"llama.cpp {kind}"
        if program:
            compare_request(bench, row, peer, settings, request, program)
        else:
            bench.rows.append(Absent(row, peer, 1))


def llama_program(bench: Bench, name: str, serves: bool = True) -> Path | None:
    own_build = os.environ.get("LLAMA_PREFIX")
    if not ((own_build or installed("llama")) and installed("runtimes")):
        return None
    note = f"* Checked: llama.cpp, fed Sinter's tokens, scores each within {MARGIN} deviations of its best."
    bench.notes[f"{note} Sinter has allow_int8, so both sides round activations to 8 bits."] = None
    prefix = Path(own_build or DEPS / "llama").resolve()
    return compiled(bench, name, "-lllama", "-lggml-base", prefix=prefix, serves=serves)


def llama(bench: Bench) -> None:
    """Each side quantizes the same weights to its own format."""
    if bench.on_gpu:
        return
    program = llama_program(bench, "llama")
    if program:
        save_llama(bench.folder, SMOL_LM2)
    for bits in (8, 4):
        if program:
            output_of([RUNTIMES_PYTHON, PEERS / "write_gguf.py", bench.folder, f"Q{bits}_0"])
        compare_requests(bench, f"Llama 135M, {bits} bits", f"Q{bits}_0", {"bits": bits}, program)


FILE_TYPES = {"Q8_0": 7, "Q4_0": 2, "Q4_K_M": 15}  # of llama_ftype
# Blocks of 256 do not fit most of SmolLM2's rows, so its Q4_K_M is mostly Q5_0. They fit all of this one's.
WIDER = replace(SMOL_LM2, width=768, feed_width=2048, layers=12, heads=12, key_heads=4)


def gguf(bench: Bench) -> None:
    """Both sides read one file, which llama.cpp's quantizer made."""
    if bench.on_gpu:
        return
    program, quantizer = llama_program(bench, "llama"), llama_program(bench, "llama_quantize", serves=False)
    file, halves = bench.folder / "model.gguf", bench.folder / "halves.gguf"
    for title, model, kinds in ("Llama 135M", SMOL_LM2, list(FILE_TYPES)), ("Llama 113M", WIDER, ["Q4_K_M"]):
        if quantizer:
            save_llama(bench.folder, model)
            output_of([RUNTIMES_PYTHON, PEERS / "write_gguf.py", bench.folder, "F16"])
            file.replace(halves)
        for kind in kinds:
            if quantizer:
                output_of([quantizer, halves, file, str(FILE_TYPES[kind])])
            compare_requests(bench, f"{title}, one {kind} file", kind, {"gguf": True}, program)


WORKLOADS = {"resnet_inference": resnet_inference, "llama": llama, "gguf": gguf}
