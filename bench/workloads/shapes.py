"""What a shape costs when it is new: requests of ever new batch and length, prompts, experts, ragged training.
Also the steady training steps of the same BERT and experts, at a larger size."""

import random
import statistics
import tempfile
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

import torch
from generation import check_tokens
from harness import Bench, BenchError, Sinter, resident_bytes
from safetensors.torch import load_file
from table import MEMORY, Figure, Row
from torch import nn
from training import BF16_TOLERANCES, EAGER, Training, against_best, check_training, compare_training, make_step

from workloads.gpt import GPT

BERT_SIZES = {"vocabulary": 30522, "length": 256, "width": 384, "heads": 12, "layers": 6}
BASE_SIZES = {"vocabulary": 30522, "length": 512, "width": 768, "heads": 12, "layers": 12}
SMALL_SIZES = {"vocabulary": 100, "length": 256, "width": 32, "heads": 2, "layers": 2}
NARROW_GPT = {"vocabulary": 32, "length": 64, "width": 8, "heads": 2, "layers": 12}
EXPERTS, CHOSEN = 8, 2
REPEATS = 16  # calls with one shape, by which its graphs are captured and its kernels chosen
REPEATED, LIMIT = "Sinter, repeated", "the limit"
Batches = Sequence[Sequence[torch.Tensor]]


class Bert(nn.Module):
    def __init__(
        self, vocabulary: int, length: int, width: int, heads: int, layers: int, dropout_percent: int = 0
    ) -> None:
        super().__init__()
        self.tokens = nn.Parameter(torch.randn(vocabulary, width))
        self.positions = nn.Parameter(torch.randn(length, width))
        self.norm = nn.LayerNorm(width)
        layer = nn.TransformerEncoderLayer(width, heads, 4 * width, dropout_percent / 100, "gelu", batch_first=True)
        self.encoder = nn.TransformerEncoder(layer, layers, enable_nested_tensor=False)

    def forward(self, ids: torch.Tensor, labels: torch.Tensor | None = None) -> torch.Tensor:
        x = self.norm(nn.functional.embedding(ids, self.tokens) + self.positions[: ids.shape[1]])
        weights = (ids > 0).unsqueeze(2).float()
        pooled = (self.encoder(x, src_key_padding_mask=ids == 0) * weights).sum(1) / weights.sum(1)
        return pooled if labels is None else nn.functional.cross_entropy(pooled, labels)


class Mixture(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.norm, self.router = nn.LayerNorm(width), nn.Linear(width, EXPERTS)
        for i in range(EXPERTS):
            expert = nn.Sequential(nn.Linear(width, 4 * width), nn.GELU(), nn.Linear(4 * width, width))
            self.add_module(f"expert{i}", expert)

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        h = self.norm(x)
        weights, choices = self.router(h).softmax(1, torch.float32).topk(CHOSEN, 1)
        order = choices.flatten().argsort(stable=True)
        rows = order // CHOSEN
        parts = h[rows].split(choices.flatten().bincount(minlength=EXPERTS).tolist())
        results = torch.cat([self.get_submodule(f"expert{i}")(part) for i, part in enumerate(parts)])
        return x.index_add(0, rows, results * weights.view(-1, 1)[order])


class Experts(nn.Module):
    def __init__(self, width: int, layers: int) -> None:
        super().__init__()
        self.layers = nn.Sequential(*(Mixture(width) for _ in range(layers)))

    def forward(self, x: torch.Tensor, labels: torch.Tensor) -> torch.Tensor:
        return nn.functional.cross_entropy(self.layers(x), labels)


def padded_ids(batch: int, length: int, vocabulary: int) -> torch.Tensor:
    lengths = torch.randint(length // 2 + 1, length + 1, (batch, 1))
    return torch.randint(1, vocabulary, (batch, length)) * (torch.arange(length) < lengths)


def distinct_shapes(count: int, most_batch: int, most_length: int) -> list[tuple[int, int]]:
    shapes = [(batch, length) for batch in range(1, most_batch + 1) for length in range(8, most_length + 1)]
    return random.Random(0).sample(shapes, count)


@contextmanager
def cold_start(bench: Bench, name: str) -> Iterator[Sinter]:
    """A fresh process with an empty kernel cache."""
    with tempfile.TemporaryDirectory() as cache, bench.sinter(Path(cache)) as sinter:
        sinter.ask(f"start {name}")
        yield sinter


def each_batch(sinter: Sinter, calls: int) -> list[float]:
    """The seconds of the last of `calls` calls on each batch in turn."""
    sinter.ask(f"pass {calls}")
    return list(load_file(sinter.folder / "times.safetensors")["seconds"].tolist())


def peer_pass(bench: Bench, call: Callable[[Sequence[torch.Tensor]], object], batches: Batches) -> list[float]:
    return [bench.timer(lambda: call(batch))(1) for batch in batches]  # noqa: B023 (it is called at once)


def mean_of(seconds: Sequence[float]) -> Figure:
    """A mean and not a median, so that a rare stall counts."""
    return Figure([statistics.mean(seconds)])


def new_requests(bench: Bench) -> None:
    if not (bench.on_gpu or bench.small):
        return
    sizes = SMALL_SIZES if bench.small else BERT_SIZES
    model = Bert(**sizes).to(bench.device).eval().requires_grad_(False)
    shapes = [(4, 64), *(shape for shape in distinct_shapes(300, 32, sizes["length"]) if shape != (4, 64))]
    batches = [[padded_ids(*shape, sizes["vocabulary"]).to(bench.device)] for shape in shapes]
    for precision in ("f32", "bf16"):
        title = f"BERT of width {sizes['width']}, {precision}, a request of a new shape"
        bench.save_work(model.state_dict(), batches, {**sizes, "autocast": precision == "bf16"})
        with torch.no_grad(), torch.autocast(bench.device, torch.bfloat16, enabled=precision == "bf16"):
            theirs = peer_pass(bench, lambda batch: model(*batch), batches)[1:]
            expected = [model(*batch) for batch in batches[:20]]
        with cold_start(bench, "bert_requests") as sinter:
            new, repeated = each_batch(sinter, 1)[1:], each_batch(sinter, REPEATS)[1:]
        with cold_start(bench, "bert_requests") as sinter:
            sinter.check(title, expected, [2e-3 if precision == "f32" else 0.15] * len(expected))
        worst = Figure([max(new)])
        bench.rows += [
            Row(title, mean_of(new), REPEATED, mean_of(repeated), 0.8),
            Row(title, mean_of(new), EAGER, mean_of(theirs), 1),
            Row(f"{title}, the worst", worst, EAGER, Figure([max(theirs)])),
            Row(f"{title}, the worst", worst, LIMIT, Figure([0.02]), 1),
        ]


def new_prompts(bench: Bench) -> None:
    if not (bench.on_gpu or bench.small):
        return
    from transformers import LlamaConfig, LlamaForCausalLM, logging

    logging.disable_progress_bar()
    width, layers, vocabulary = (256, 2, 1000) if bench.small else (2048, 16, 128256)
    config = LlamaConfig(
        vocab_size=vocabulary,
        hidden_size=width,
        intermediate_size=4 * width,
        num_hidden_layers=layers,
        num_attention_heads=width // 64,
        num_key_value_heads=width // 256,
        tie_word_embeddings=True,
    )
    with torch.device(bench.device):
        model = LlamaForCausalLM(config).eval().bfloat16()
    model.save_pretrained(bench.folder)
    prompts = [torch.randint(vocabulary, (1, length)) for length in random.Random(0).sample(range(8, 500), 61)]
    bench.save_inputs([[prompt, torch.zeros(1)] for prompt in prompts], {"bf16": True})
    title = "Llama 1B, bf16, the first token of a new prompt length"
    with cold_start(bench, "continuation") as sinter:
        new, repeated = each_batch(sinter, 1)[1:], each_batch(sinter, REPEATS)[1:]
        sinter.ask("check 20")
        tokens = torch.cat([sinter.results()[str(i)] for i in range(20)]).long().to(bench.device)
    with torch.no_grad():
        model.float()
        logits = torch.cat([model(prompt.to(bench.device)).logits[:, -1] for prompt in prompts[:20]])
    check_tokens(title, tokens, logits, "PyTorch")
    bench.rows.append(Row(title, mean_of(new), REPEATED, mean_of(repeated), 0.667))


def experts(bench: Bench) -> None:
    if not (bench.on_gpu or bench.small):
        return
    width, layers, tokens, warm_up = (32, 2, 256, 3) if bench.small else (512, 2, 8192, 3)
    model = Experts(width, layers)
    batches = [(x, x.argmax(1)) for x in torch.randn(40, tokens, width)]
    title = f"Top-{CHOSEN} of {EXPERTS} experts, a step with counts read on the host"
    work = Training("experts", title, model, model.layers.state_dict(), batches, (), {}, BF16_TOLERANCES)
    work.settings = {"width": width, "layers": layers, "autocast": bench.on_gpu}
    bench.save_work(work.weights, batches, work.settings)
    check_training(bench, work)
    on_device = [[x.to(bench.device) for x in batch] for batch in batches]
    step = make_step(bench, work, EAGER)
    theirs = (peer_pass(bench, step, on_device) + peer_pass(bench, step, on_device))[warm_up:]
    with bench.sinter() as sinter:
        sinter.ask("start experts")
        ours = (each_batch(sinter, 1) + each_batch(sinter, 1))[warm_up:]
    bench.rows.append(Row(title, mean_of(ours), EAGER, mean_of(theirs), 1))


def mixture(bench: Bench) -> None:
    if not (bench.on_gpu or bench.small):
        return
    tokens, sizes = (256, {"width": 32, "layers": 2}) if bench.small else (16384, {"width": 512, "layers": 4})
    model, batches = Experts(**sizes), [(x, x.argmax(1)) for x in torch.randn(10, tokens, sizes["width"])]
    work = against_best(bench, "experts", f"Mixture of experts step, {tokens:,} tokens", model, batches, sizes)
    work.weights, work.cycles = model.layers.state_dict(), True
    compare_training(bench, work)


def masked_bert(bench: Bench) -> None:
    if not (bench.on_gpu or bench.small):
        return
    batch, length, sizes = (4, 24, SMALL_SIZES) if bench.small else (16, 512, BASE_SIZES)
    batches = [(padded_ids(batch, length, sizes["vocabulary"]), torch.randint(16, (batch,))) for _ in range(10)]
    title, dropping = f"BERT step with a padding mask, {batch} x {length}", {**sizes, "dropout_percent": 10}
    work = against_best(bench, "bert_training", f"{title}, dropout 0.1", Bert(**dropping), batches, dropping)
    work.without_dropout = against_best(bench, work.name, f"{title}, no dropout", Bert(**sizes), batches, sizes)
    compare_training(bench, work)


def new_lengths(bench: Bench) -> None:
    if not (bench.on_gpu or bench.small):
        return
    sizes = SMALL_SIZES if bench.small else BERT_SIZES
    model = Bert(**sizes)
    lengths = random.Random(0).sample(range(16, sizes["length"] + 1), 60)
    batches = [(padded_ids(16, length, sizes["vocabulary"]), torch.randint(16, (16,))) for length in lengths]
    title = "An encoder trained on 60 lengths"
    work = Training("bert_training", title, model, model.state_dict(), batches, (), {}, BF16_TOLERANCES)
    work.settings = {**sizes, "autocast": bench.on_gpu}
    bench.save_work(work.weights, batches, work.settings)
    with cold_start(bench, work.name) as sinter:
        first, second = (Figure([sum(each_batch(sinter, 1))]) for _ in range(2))
    step, on_device = make_step(bench, work, EAGER), [[x.to(bench.device) for x in batch] for batch in batches]
    their_first, their_second = (Figure([sum(peer_pass(bench, step, on_device))]) for _ in range(2))
    check_training(bench, work)
    bench.rows += [
        Row(f"{title}, the first pass, empty kernel cache", first, EAGER, their_first),
        Row(f"{title}, the first pass, empty kernel cache", first, LIMIT, Figure([4]), 1),
        Row(f"{title}, the second pass", second, EAGER, their_second),
    ]


def new_steps(bench: Bench) -> None:
    """The model is so narrow that nearly all of a step is recording it and finding its plan."""
    if bench.on_gpu:
        return
    model = GPT(**NARROW_GPT)
    lengths = [*[33] * 3, *random.Random(0).sample([length for length in range(2, 64) if length != 33], 60)]
    batches = [(ids, ids) for ids in (torch.randint(NARROW_GPT["vocabulary"], (1, length)) for length in lengths)]
    title = "A narrow 12-layer GPT-2's step at a new length"
    work = Training("gpt", title, model, model.state_dict(), batches, (), {}, settings=NARROW_GPT)
    bench.save_work(work.weights, batches, work.settings)
    check_training(bench, work)
    new, repeated = [], []
    for _ in range(bench.rounds):
        with bench.sinter() as sinter:
            sinter.ask("start gpt")
            new.append(statistics.mean(each_batch(sinter, 1)[3:]))
            repeated.append(statistics.mean(each_batch(sinter, 4)[3:]))
    bench.rows.append(Row(title, Figure(new), REPEATED, Figure(repeated), 0.333))


def shape_memory(bench: Bench) -> None:
    """The largest shape goes first, so that the growth is not that of the working memory."""
    if bench.on_gpu:
        return
    sizes = SMALL_SIZES if bench.small else BERT_SIZES
    model = Bert(**sizes).eval().requires_grad_(False)
    shapes = [(8, 133), *distinct_shapes(1000, 8, 132)]
    batches = [[padded_ids(*shape, sizes["vocabulary"])] for shape in shapes]
    bench.save_work(model.state_dict(), batches, sizes)
    title = f"BERT of width {sizes['width']}, growth of resident memory over 1,000 shapes"
    with bench.sinter() as sinter, torch.no_grad():
        sinter.ask("start bert_requests")
        sinter.check(title, [model(*batches[0])], [2e-3])
        before = resident_bytes(sinter.process.pid, "VmRSS")
        each_batch(sinter, 1)
        growth, counted = resident_bytes(sinter.process.pid, "VmRSS") - before, sinter.ask("kept")
        sinter.ask("trim")
        left = resident_bytes(sinter.process.pid, "VmRSS") - before
    if left > 0 and left > growth / 4:
        raise BenchError(f"{title}: {left / 2**20:.0f} of {growth / 2**20:.0f} MiB are left after a trim")
    ours = Figure([growth], MEMORY)
    bench.rows.append(Row(title, ours, LIMIT, Figure([32 * 2**20], MEMORY), 1))
    bench.rows.append(Row(title, ours, "what the counters show as kept or cached", Figure([counted], MEMORY)))


WORKLOADS = {each.__name__: each for each in (new_requests, new_prompts, experts, new_lengths, new_steps, shape_memory)}
WORKLOADS |= {"mixture": mixture, "masked_bert": masked_bert}
COMPILED = ("mixture", "masked_bert")
