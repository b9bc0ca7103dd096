"""Checks that each #include goes the way that the layers allow. Usage: check_layers.py FILE..."""

import os
import re
import sys
from collections.abc import Iterator
from pathlib import Path

# Each of these may include those before it.
ENGINE = ["src/base", "src/graph", "src/interface", "src/plan", "src/runtime", "src/ops", "src/autodiff"]
BACKENDS_SEE = ["src/base", "src/interface", "backends/emitter"]
INCLUDE = re.compile(r'\s*#\s*include\s*["<]([^">]+)[">]')


def layer_of(path: Path) -> str:
    return "/".join(path.parts[: 2 if path.parts[0] in ("src", "backends") else 1])


def visible_from(layer: str) -> list[str]:
    """What a layer may include besides itself and the public headers."""
    if layer in ENGINE:
        return ENGINE[: ENGINE.index(layer)]
    if layer.startswith("backends/"):
        return BACKENDS_SEE
    if layer == "transports":
        return ["src/base", "src/distributed", "backends/cuda"]  # the last for its way to open NVIDIA's libraries
    return ["models"] if layer in ("cli", "examples", "bench") else []


def resolve(name: str, source: Path) -> Path | None:
    """The project's file that an #include names, or None for a system header."""
    for folder in (source.parent, layer_of(source), "include", "src", "backends", "."):
        path = Path(os.path.normpath(Path(folder, name)))
        if path.is_file() and not path.is_absolute():
            return path
    return None


def faults(source: Path) -> Iterator[str]:
    layer = layer_of(source)
    allowed = [layer, "include", *visible_from(layer)]
    for number, line in enumerate(source.read_text(encoding="utf-8").splitlines(), 1):
        match = INCLUDE.match(line)
        target = resolve(match[1], source) if match else None
        if target and layer_of(target) not in allowed:
            yield f"{source}:{number}: {layer} may not include {target}"


def main() -> int:
    sources = [Path(name) for name in sys.argv[1:] if not name.startswith("tests/")]
    found = [fault for source in sources for fault in faults(source)]
    for fault in found:
        print(fault)
    return 1 if found else 0


if __name__ == "__main__":
    sys.exit(main())
