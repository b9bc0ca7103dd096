"""Inference on the CPU: ResNet-18 against ONNX Runtime, and a quantized Llama of 135M weights against llama.cpp."""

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


def compare_request(bench: Bench, title: str, peer: str, bits: int, request: Request, program: Path) -> None:
    prompt = torch.randint(VOCABULARY, (request.prompt_length,), dtype=torch.int32)
    counts = (request.timed_tokens, request.checked_tokens)
    bench.save_inputs([[prompt, torch.zeros(count)] for count in counts], {"bits": bits, "int8": True})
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


def llama(bench: Bench) -> None:
    if bench.on_gpu:
        return
    program = None
    own_build = os.environ.get("LLAMA_PREFIX")
    if (own_build or installed("llama")) and installed("runtimes"):
        prefix = Path(own_build or DEPS / "llama").resolve()
        program = compiled(bench, "llama", "-lllama", "-lggml-base", prefix=prefix)
        save_llama(bench.folder, SMOL_LM2)
        note = f"* Checked: llama.cpp, fed Sinter's tokens, scores each within {MARGIN} deviations of its best."
        bench.notes[f"{note} Sinter has allow_int8, so both sides round activations to 8 bits."] = None
    for bits in (8, 4):
        if program:
            output_of([RUNTIMES_PYTHON, PEERS / "write_gguf.py", bench.folder, f"Q{bits}_0"])
        for request in REQUESTS:
            title, peer = f"Llama 135M, {bits} bits, {request.title}*", f"llama.cpp Q{bits}_0"
            if program:
                compare_request(bench, title, peer, bits, request, program)
            else:
                bench.rows.append(Absent(title, peer, 1))


WORKLOADS = {"resnet_inference": resnet_inference, "llama": llama}
