"""One rank of PyTorch's DistributedDataParallel over Gloo, on the small GPT. Usage: ddp_rank.py FOLDER RANK RANKS

It reads the files that sinter-bench does. It answers "loss" with the next one, and "time N" with the seconds a step.
"""

import sys
import time
from itertools import cycle
from pathlib import Path

import torch
import torch.distributed as dist
from safetensors.torch import load_file
from workloads.gpt import CPU_SIZES, GPT


def main() -> None:
    folder, rank, ranks = Path(sys.argv[1]), int(sys.argv[2]), int(sys.argv[3])
    torch.set_num_threads(1)
    dist.init_process_group("gloo", (folder / "rendezvous").resolve().as_uri(), rank=rank, world_size=ranks)
    model = GPT(**CPU_SIZES)
    model.load_state_dict(load_file(folder / "weights.safetensors"))
    parallel = torch.nn.parallel.DistributedDataParallel(model, gradient_as_bucket_view=True)
    optimizer = torch.optim.AdamW(model.parameters(), 3e-4, fused=True)
    inputs = load_file(folder / "inputs.safetensors")
    batches = [[inputs[f"{b}.{i}"].chunk(ranks)[rank] for i in range(2)] for b in range(len(inputs) // 2)]
    upcoming = cycle(batches)

    def step(batch: list[torch.Tensor]) -> torch.Tensor:
        loss = parallel(*batch)
        loss.backward()
        optimizer.step()
        optimizer.zero_grad()
        return loss.detach()

    print("ready", flush=True)
    for line in sys.stdin:
        if line.startswith("loss"):
            print(float(step(next(upcoming))), flush=True)
            continue
        calls = int(line.split()[1])
        dist.barrier()
        begin = time.perf_counter()
        for _ in range(calls):
            step(batches[0])
        print((time.perf_counter() - begin) / calls, flush=True)
    dist.destroy_process_group()


if __name__ == "__main__":
    main()
