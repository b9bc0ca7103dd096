"""A training step of a graph network in the manner of GraphSAGE, which classifies every node."""

import torch
from harness import Bench
from torch import nn
from training import against_best, compare_training

LAYERS = 4
SIZES = {"width": 128, "classes": 40}


class Network(nn.Module):
    def __init__(self, width: int, classes: int) -> None:
        super().__init__()
        self.own = nn.ModuleList(nn.Linear(width, width) for _ in range(LAYERS))
        self.neighbours = nn.ModuleList(nn.Linear(width, width) for _ in range(LAYERS))
        self.norms = nn.ModuleList(nn.LayerNorm(width) for _ in range(LAYERS))
        self.head = nn.Linear(width, classes)

    def forward(
        self, x: torch.Tensor, sources: torch.Tensor, targets: torch.Tensor, labels: torch.Tensor
    ) -> torch.Tensor:
        degrees = x.new_ones(len(x), 1).index_add(0, targets, x.new_ones(len(targets), 1))
        for own, neighbours, norm in zip(self.own, self.neighbours, self.norms, strict=True):
            mean = x.index_add(0, targets, x.index_select(0, sources)) / degrees  # each node is its own neighbour
            x = x + norm(own(x) + neighbours(mean)).relu()
        return nn.functional.cross_entropy(self.head(x), labels)


def graph_network(bench: Bench) -> None:
    if not (bench.on_gpu or bench.small):
        return
    nodes, edges = (100, 1000) if bench.small else (200_000, 2_000_000)
    x = torch.randn(nodes, SIZES["width"])
    batches = [(x, *torch.randint(nodes, (2, edges)), x[:, : SIZES["classes"]].argmax(1))]
    title = f"Graph network step, {nodes:,} nodes and {edges:,} edges"
    compare_training(bench, against_best(bench, "graph_network", title, Network(**SIZES), batches, SIZES))


WORKLOADS = {"graph_network": graph_network}
COMPILED = tuple(WORKLOADS)
