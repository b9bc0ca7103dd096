"""The commands of serve.h, for the peers that are written in Python."""

import sys
import time
from collections.abc import Callable
from typing import Any


def answer(run: Callable[[], Any]) -> None:
    """`run` makes one call and returns its result, as an array of f32."""
    for line in sys.stdin:
        calls = 1 if line == "check\n" else int(line.removeprefix("time "))
        begin = time.perf_counter()
        for _ in range(calls):
            output = run()
        seconds = time.perf_counter() - begin
        if line == "check\n":
            output.tofile("result")
        print(seconds / calls, flush=True)
