"""The small GPT's step on two ranks of one thread each, which share the batch, against one such rank."""

import os
import shutil
import statistics
import subprocess
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

import torch
from harness import Bench, BenchError, Server
from table import Absent
from training import EAGER, start_peer

from workloads.gpt import gpt_training

RANKS, BAR = 2, 1.7
TITLE, ALONE = f"Small GPT step, {RANKS} ranks of 1 thread", "Sinter, 1 rank"
DDP, EAGER_ALONE = f"DistributedDataParallel, {RANKS} ranks", f"{EAGER}, 1 thread"
# Over shared memory. As PyTorch's ranks are, they are free to move between the cores.
MPIRUN = ("mpirun", "--allow-run-as-root", "--oversubscribe", "--bind-to", "none", "-n", str(RANKS))
MPI_SETTINGS = ("--mca", "pml", "ob1", "--mca", "btl", "self,vader", "--mca", "oob_tcp_if_include", "lo")


@contextmanager
def ddp_ranks(bench: Bench) -> Iterator[list[Server]]:
    (bench.folder / "rendezvous").unlink(missing_ok=True)
    command = [sys.executable, str(Path(__file__).parents[1] / "ddp_rank.py"), str(bench.folder)]
    environment = dict(os.environ, OMP_NUM_THREADS="1", GLOO_SOCKET_IFNAME="lo")
    pipe = subprocess.PIPE
    with ExitStack() as stack:
        processes = [
            subprocess.Popen([*command, str(rank), str(RANKS)], stdin=pipe, stdout=pipe, text=True, env=environment)
            for rank in range(RANKS)
        ]
        for process in processes:
            stack.enter_context(process)
            stack.callback(process.terminate)  # or it might wait for a rank that has failed
        yield [Server(process, bench.folder) for process in processes]


def ask_all(servers: list[Server], command: str) -> list[float]:
    for server in servers:
        print(command, file=server.process.stdin, flush=True)
    return [float(server.answer()) for server in servers]


def compare(bench: Bench) -> None:
    work = gpt_training(bench)
    work.memory_bars, work.tolerances = None, work.tolerances[:3]
    bench.save_work(work.weights, work.batches, work.settings)
    with ddp_ranks(bench) as ddp, bench.sinter() as alone, bench.sinter(launcher=MPIRUN + MPI_SETTINGS) as together:
        eager = start_peer(bench, work, EAGER)
        for expected, tolerance in zip(eager.losses, work.tolerances, strict=True):
            if not abs((loss := statistics.mean(ask_all(ddp, "loss"))) / float(expected) - 1) <= tolerance:
                raise BenchError(f"{DDP} gives the loss {loss:.8g}, but one process {expected:.8g}")
        for name, sinter in ((ALONE, alone), (TITLE, together)):
            sinter.ask("start gpt")
            sinter.check(name, eager.losses, work.tolerances, floor=1)
        peers = {ALONE: alone.timer, DDP: lambda calls: max(ask_all(ddp, f"time {calls}")), EAGER_ALONE: eager.timer}
        rows = bench.race(TITLE, together.timer, peers, {ALONE: BAR})
    bench.notes[f"{DDP} is {rows[2].theirs.median / rows[1].theirs.median:.2f} times as fast as {EAGER_ALONE}"] = None


def gpt_ranks(bench: Bench) -> None:
    if bench.on_gpu or bench.alone:
        return
    if not shutil.which(MPIRUN[0]):
        bench.rows.append(Absent(TITLE, ALONE, BAR))
        return
    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    try:
        compare(bench)
    finally:
        torch.set_num_threads(threads)


WORKLOADS = {"gpt_ranks": gpt_ranks}
