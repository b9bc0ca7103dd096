"""The MLP's training step on the MLX back end, beside the same step in MLX's Python API. Both use MLX's CPU device."""

import dataclasses

from harness import Bench
from outside import DEPS, PEERS, installed, result_of, running
from table import Absent

from workloads.classifier import mlp_training

BAR = 0.834  # at most 1.2 times MLX's time
MODES = {"MLX in Python": (), "MLX in Python, compiled": ("compile",)}


def mlp_on_mlx(bench: Bench) -> None:
    if bench.on_gpu:
        return
    work = mlp_training(bench)
    title = f"{work.title} on MLX"
    if not (bench.program.parent.parent / "libsinter-mlx.so").is_file() or not installed("mlx"):
        bench.notes["The MLX back end is not built: `scripts/setup.sh mlx`, then `make`"] = None
        bench.rows += [Absent(title, mode, BAR) for mode in MODES]
        return
    bench.save_work(work.weights, work.batches, work.settings)
    for mode, flags in MODES.items():
        command = (DEPS / "mlx/bin/python", PEERS / "mlx_mlp.py", *flags)
        with dataclasses.replace(bench, device="mlx").sinter() as sinter, running(bench, *command) as peer:
            bench.notes[f"Sinter on MLX: {sinter.description}"] = None
            sinter.ask(f"start {work.name}")
            sinter.check(title, list(result_of(peer)), work.tolerances, floor=1, peer=mode)
            bench.race(title, sinter.timer, {mode: peer.timer}, {mode: BAR})


WORKLOADS = {"mlp_on_mlx": mlp_on_mlx}
