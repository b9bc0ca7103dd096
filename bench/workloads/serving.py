"""Language models under long prompts and many users, against llama.cpp: Llama's 1B and 8B shapes on CUDA, and SmolLM2's
on the CPU. Decoding is timed as a call with all the new tokens less one with only the first."""

import os
import sys
from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import dataclass, replace
from pathlib import Path

import torch
from generation import LLAMA_1B, LLAMA_8B, MARGIN, SMOL_LM2, TINY_LLAMA, LlamaSizes, save_llama, save_llama_config
from harness import Bench, BenchError, Sinter, Timer, wait_for_spinning_threads
from outside import DEPS, PEERS, RUNTIMES_PYTHON, compiled, installed, output_of, result_of, running, write_raw
from table import Absent, Figure, Row

TOP_P = 0.9
WARM_CALLS = 3  # by then a prompt's shapes are tuned


@dataclass(frozen=True)
class Load:
    users: int
    prompt_length: int
    new_tokens: int
    bar: float | None = None

    @property
    def title(self) -> str:
        if self.new_tokens == 1:
            return f"a prompt of {self.prompt_length:,} tokens"
        return f"{self.users} x ({self.prompt_length} in, {self.new_tokens} out), decoding"

    @property
    def timed_tokens(self) -> int:
        return self.users * (self.new_tokens - 1 or self.prompt_length)


def batch_timer(sinter: Sinter, batch: int) -> Timer:
    def timed(calls: int) -> float:
        sinter.ask(f"batch {batch}")
        return sinter.timer(calls)

    return timed


def time_in_turns(bench: Bench, sides: Sequence[Sequence[Timer]]) -> list[Figure]:
    """A side's figure is the time of its first timer, less that of its second if it has one."""
    samples: list[list[float]] = [[] for _ in sides]
    for timer in (timer for side in sides for timer in side):
        timer(WARM_CALLS if bench.on_gpu else 1)
    for _ in range(min(bench.rounds, 5)):
        for side, taken in zip(sides, samples, strict=True):
            if not bench.on_gpu:
                wait_for_spinning_threads()
            taken.append(side[0](1) - sum(timer(1) for timer in side[1:]))
    return [Figure(taken) for taken in samples]


def check_gaps(title: str, gaps: torch.Tensor, tokens: torch.Tensor) -> None:
    if len(gaps) != tokens.numel() or not gaps.max() <= MARGIN:
        raise BenchError(f"{title}: of {len(gaps)} tokens one is {gaps.max():.2f} deviations below llama.cpp's best")
    same = f"{int((gaps == 0).sum())} of {len(gaps)} tokens ({len(tokens.unique())} distinct)"
    print(f"{title}: {same} are llama.cpp's likeliest, and all within {gaps.max():.2f} deviations", file=sys.stderr)


def find_peer(bench: Bench) -> Path | None:
    """On CUDA it takes a build of llama.cpp for CUDA, in LLAMA_PREFIX."""
    own_build = os.environ.get("LLAMA_PREFIX")
    if bench.alone or not (own_build or (not bench.on_gpu and installed("llama"))):
        return None
    prefix = Path(own_build or DEPS / "llama").resolve()
    if (bench.on_gpu and not any(prefix.glob("lib/libggml-cuda.*"))) or not installed("runtimes"):
        return None
    return compiled(bench, "llama_users", "-lllama", "-lggml-base", "-lm", prefix=prefix)


def compare_loads(
    bench: Bench, name: str, sizes: LlamaSizes, bits: int, loads: Sequence[Load], peer: Path | None
) -> None:
    """Each load has three batches: greedy, its first token alone, and top-p."""
    kind = f"Q{bits}_0" if bits else "BF16"
    prompts = [torch.randint(sizes.vocabulary, (load.users, load.prompt_length), dtype=torch.int32) for load in loads]
    batches = [
        [prompt, torch.tensor(numbers)]
        for load, prompt in zip(loads, prompts, strict=True)
        for numbers in ([load.new_tokens, 0.0], [1, 0.0], [load.new_tokens, TOP_P])
    ]
    bench.save_inputs(batches, {"bf16": bench.on_gpu, "bits": bits, "int8": not bench.on_gpu, "random": not peer})
    if peer:
        output_of([RUNTIMES_PYTHON, PEERS / "write_gguf.py", bench.folder, kind])
    with bench.sinter() as sinter:
        sinter.ask("start requests")
        for index, (load, prompt) in enumerate(zip(loads, prompts, strict=True)):
            title = f"{name}, {f'{bits} bits' if bits else 'bf16'}, {load.title}"
            whole, first, sampled = (batch_timer(sinter, 3 * index + i) for i in range(3))
            counts = (load.new_tokens, 1) if load.new_tokens > 1 else (1,)
            sides = [[whole, first][: len(counts)]]
            with ExitStack() as stack:
                if peer:
                    sinter.ask(f"batch {3 * index}")
                    sinter.ask("check 1")
                    tokens = sinter.results()["0"].view(load.users, load.new_tokens)
                    write_raw(bench, "tokens", torch.cat([prompt, tokens], 1))
                    command = (peer, torch.get_num_threads(), load.users, load.prompt_length)
                    llamas = [stack.enter_context(running(bench, *command, n, int(bench.on_gpu))) for n in counts]
                    check_gaps(title, result_of(llamas[0]), tokens)
                    sides.append([llama.timer for llama in llamas])
                figures = time_in_turns(bench, sides)
            rates = (f"{load.timed_tokens / figure.median:,.0f} tokens/s" for figure in figures)
            print(f"{title}: {', and llama.cpp '.join(rates)}", flush=True)
            if peer:
                bench.rows.append(Row(title, figures[0], f"llama.cpp {kind}", figures[1], load.bar))
            elif load.bar and not bench.alone:
                bench.rows.append(Absent(title, f"llama.cpp {kind}", load.bar))
            if load.users == 1 and load.new_tokens > 1 and not bits:
                drawn, greedy = time_in_turns(bench, [[sampled, first], [whole, first]])
                bench.rows.append(Row(f"{title}, top-p {TOP_P}", drawn, "Sinter, greedy", greedy, 0.97))
            bench.print_new_rows()


def compare_model(bench: Bench, name: str, sizes: LlamaSizes, loads: dict[int, list[Load]]) -> None:
    """`loads` has those of each number of bits, where 0 is bf16."""
    if bench.small:
        sizes = TINY_LLAMA
        cut = {"prompt_length": 40}
        loads = {
            bits: [replace(load, **cut, new_tokens=min(load.new_tokens, 64)) for load in some]
            for bits, some in loads.items()
        }
    peer = find_peer(bench)
    (save_llama if peer else save_llama_config)(bench.folder, sizes)
    for bits, some in loads.items():
        compare_loads(bench, name, sizes, bits, some, peer)


ONE = Load(1, 16, 128)


def llama_1b(bench: Bench) -> None:
    if bench.on_gpu or bench.small:
        compare_model(bench, "Llama 1B", LLAMA_1B, {0: [ONE], 4: [ONE]})


def llama_8b(bench: Bench) -> None:
    if bench.on_gpu or bench.small:
        in_halves = [ONE, Load(1, 8192, 1, 1.3), Load(16, 128, 128, 1.25), Load(128, 128, 128, 1.5)]
        compare_model(bench, "Llama 8B", LLAMA_8B, {0: in_halves, 4: [ONE, Load(1, 8192, 1, 1.5)]})


def eight_users(bench: Bench) -> None:
    if not bench.on_gpu:
        compare_model(bench, "Llama 135M", SMOL_LM2, {bits: [Load(8, 32, 64, 1)] for bits in (8, 4)})


def tenth_turn(bench: Bench) -> None:
    """Each turn adds a message and a reply of 32 tokens each."""
    if bench.on_gpu:
        return
    sizes = TINY_LLAMA if bench.small else SMOL_LM2
    save_llama_config(bench.folder, sizes)
    messages = torch.randint(sizes.vocabulary, (10, 32), dtype=torch.int32)
    rounds = min(bench.rounds, 3)
    for bits in (0, 8):
        bench.save_inputs([[messages, torch.tensor([32, 0.0])]], {"bits": bits, "int8": True, "random": True})
        with bench.sinter() as sinter:
            sinter.ask("start conversation")
            sinter.ask(f"check {rounds + 1}")
            seconds = torch.stack([sinter.results()[str(call + 1)] for call in range(rounds)])
        first, tenth = (Figure(seconds[:, turn].tolist()) for turn in (0, 9))
        title = f"Llama 135M, {f'{bits} bits' if bits else 'f32'}, the first token of a tenth turn"
        bench.rows.append(Row(title, tenth, "Sinter, the first turn", first, round(1 / 1.5, 3)))


WORKLOADS = {"llama_1b": llama_1b, "llama_8b": llama_8b, "eight_users": eight_users, "tenth_turn": tenth_turn}
