"""Sums up a trace that SINTER_PROFILE wrote."""

import json
from collections import defaultdict


def summarize(trace: str) -> str:
    """A line for each kind of kernel, the costliest first."""
    events = [json.loads(line.rstrip(",")) for line in trace.splitlines() if line.startswith("{")]
    groups: dict[tuple[str, str, int], list[float]] = defaultdict(list)
    for event in events:
        groups[event["name"], event["args"]["how"], event["args"]["bytes"]].append(event["dur"])
    lines = [f"{len(events)} kernels, {sum(event['dur'] for event in events):.0f} µs"]
    lines.append("     µs  count     each       MB   GB/s")
    for (name, how, size), times in sorted(groups.items(), key=lambda group: -sum(group[1])):
        each = sum(times) / len(times)
        rate = size / each / 1e3 if each else 0
        lines.append(f"{sum(times):7.0f} {len(times):6} {each:8.1f} {size / 1e6:8.1f} {rate:6.0f}  {name} | {how}")
    return "\n".join(lines)
