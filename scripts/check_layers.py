"""Checks that each #include goes the way that the layers allow. Usage: check_layers.py FILE..."""

import os
import re
import sys
from collections.abc import Iterator
from graphlib import CycleError, TopologicalSorter
from pathlib import Path

# Each of these may include those before it.
ENGINE = ["src/base", "src/graph", "src/interface", "src/plan", "src/runtime", "src/ops", "src/autodiff"]
PUBLIC = ["include", "models/include", "import/include"]
# Plug-ins are not linked with the library, so they get only the public headers whose types the interface uses.
PUBLIC_TYPES = [f"include/sinter/{name}.h" for name in ("types", "device", "kernel", "weight_format")]
BACKENDS_SEE = [*PUBLIC_TYPES, "src/base", "src/interface", "backends/emitter"]
# The interface leaves out src/graph, since back ends would see that through it.
SPECIAL = {
    "src/base": PUBLIC_TYPES,
    "src/text": PUBLIC_TYPES,
    "src/interface": [*PUBLIC_TYPES, "src/base"],
    "transports": [*PUBLIC_TYPES, "src/base", "src/distributed/transport.h", "backends/cuda/device/library.h"],
    "models": PUBLIC,
    "import": ["include"],
    "cli": PUBLIC,
    "examples": PUBLIC,
    "bench": PUBLIC,
}
# These need no code from the library, so every layer may include them.
FOR_ALL = ["src/text", "src/base/hash.h", "src/base/clock.h"]
INCLUDE = re.compile(r'\s*#\s*include\s*(["<])([^">]+)[">]')


def layer_of(path: Path) -> str:
    nested = path.parts[0] in ("src", "backends") or path.is_relative_to("models/include")
    return "/".join(path.parts[: 2 if nested else 1])


def visible_from(layer: str) -> list[str]:
    """The folders and files that a layer may include besides itself and those for all."""
    if layer in SPECIAL:
        return SPECIAL[layer]
    if layer in ENGINE:
        return ["include", *ENGINE[: ENGINE.index(layer)]]
    return BACKENDS_SEE if layer.startswith("backends/") else ["include"]


def resolve(name: str, source: Path) -> Path | None:
    """The project's file that an #include names, or None for a system header."""
    for folder in (str(source.parent), layer_of(source), *PUBLIC, "src", "backends", "."):
        path = Path(os.path.normpath(Path(folder, name)))
        if path.is_file() and not path.is_absolute():
            return path
    return None


def faults(source: Path) -> Iterator[str]:
    layer = layer_of(source)
    allowed = [layer, *FOR_ALL, *visible_from(layer)]
    for number, line in enumerate(source.read_text(encoding="utf-8").splitlines(), 1):
        match = INCLUDE.match(line)
        if not match:
            continue
        target = resolve(match[2], source)
        if not target and match[1] == '"':
            yield f"{source}:{number}: cannot tell the layer of {match[2]}; outside headers go in angle brackets"
        elif target and not any(target.is_relative_to(place) for place in allowed):
            yield f"{source}:{number}: {layer} may not include {target}"


def cycles(sources: list[Path], folder: str) -> list[str]:
    """Among the modules of a folder, each of which is a source file and its header."""
    uses: dict[str, set[str]] = {}
    for source in sources:
        names = (match[2] for match in map(INCLUDE.match, source.read_text(encoding="utf-8").splitlines()) if match)
        targets = (resolve(name, source) for name in names) if source.is_relative_to(folder) else ()
        for target in targets:
            if target and target.is_relative_to(folder) and target.stem != source.stem:
                uses.setdefault(source.stem, set()).add(target.stem)
    try:
        TopologicalSorter(uses).prepare()
    except CycleError as error:
        return [f"{folder}: these include each other in a circle: {', '.join(error.args[1])}"]
    return []


def main() -> int:
    sources = [Path(name) for name in sys.argv[1:] if not name.startswith("tests/")]
    found = [fault for source in sources for fault in faults(source)] + cycles(sources, "src/runtime")
    for fault in found:
        print(fault)
    return 1 if found else 0


if __name__ == "__main__":
    sys.exit(main())
