"""Linear algebra in f64, on one large positive definite matrix and on many small ones."""

from collections.abc import Callable
from functools import partial

import torch
from harness import Bench
from training import EAGER

OPS: dict[str, Callable[[torch.Tensor, torch.Tensor], torch.Tensor]] = {
    "solve": torch.linalg.solve,
    "inverse": lambda a, b: torch.linalg.inv(a),
    "slogdet": lambda a, b: torch.linalg.slogdet(a)[1],
    "cholesky": lambda a, b: torch.linalg.cholesky(a),
    "qr": lambda a, b: torch.linalg.qr(a)[1],
    "svd": lambda a, b: torch.linalg.svd(a, full_matrices=False)[1],
    "eigh": lambda a, b: torch.linalg.eigh(a)[0],
}


def linalg(bench: Bench) -> None:
    for count, size in ((1, 64 if bench.small else 512), (256 if bench.on_gpu else 4096, 4)):
        x = torch.randn(count, size, size, dtype=torch.float64, device=bench.device)
        a = x @ x.mT / size + torch.eye(size, device=bench.device)
        b = torch.randn(count, size, 4, dtype=torch.float64, device=bench.device)
        bench.save_inputs([[a, b]], {})
        if bench.alone:
            bench.time_alone(list(OPS))
            continue
        with bench.sinter() as sinter:
            for name, function in OPS.items():
                title = f"{name}, {count} x {size} x {size}"
                sinter.ask(f"start {name}")
                sinter.check(title, [function(a, b)], [1e-10])
                bench.race(title, sinter.timer, {EAGER: bench.timer(partial(function, a, b))}, {})


WORKLOADS = {"linalg": linalg}
