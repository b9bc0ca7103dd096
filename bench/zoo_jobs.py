"""Prepares jobs of zoo_peer.py side by side, and hands each over as soon as it is ready, with the machine to itself."""

import fcntl
import json
import os
import select
import signal
import subprocess
import sys
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from dataclasses import asdict
from pathlib import Path

import torch
from zoo_peer import Job

Process = subprocess.Popen[str]
COMPILE_THREADS = 4  # of each job; the last jobs to finish would otherwise leave most cores idle


def launch(job: Job) -> Process:
    Path(job.folder).mkdir(exist_ok=True)
    environment = dict(os.environ, OMP_NUM_THREADS=str(torch.get_num_threads()))
    environment["TORCHINDUCTOR_COMPILE_THREADS"] = str(COMPILE_THREADS)
    command = [sys.executable, str(Path(__file__).with_name("zoo_peer.py")), json.dumps(asdict(job))]
    pipe = subprocess.PIPE
    return subprocess.Popen(command, stdin=pipe, stdout=pipe, text=True, env=environment, preexec_fn=os.setpgrp)


def send(processes: Iterable[Process], number: signal.Signals) -> None:
    """Each job leads a process group, which also holds its compilers."""
    for process in processes:
        with suppress(ProcessLookupError):
            os.killpg(process.pid, number)


def end(process: Process) -> None:
    send([process], signal.SIGKILL)
    with suppress(BrokenPipeError), process:
        pass


def run(jobs: Sequence[Job], most: int, measure: Callable[[Job, Process | None], None]) -> None:
    """`measure` gets no process for a job that needs none. While it runs, the other jobs are stopped."""
    waiting = []
    for job in jobs:
        if job.modes or not job.is_exported():
            waiting.append(job)
        else:
            measure(job, None)
    running: dict[Process, Job] = {}
    try:
        while waiting or running:
            while waiting and len(running) < most:
                job = waiting.pop(0)
                running[launch(job)] = job
            ready = select.select([process.stdout for process in running], [], [])[0]
            process = next(process for process in running if process.stdout in ready)
            with Path(running[process].lock).open("w") as lock:
                fcntl.flock(lock, fcntl.LOCK_EX)
                send(running.keys() - {process}, signal.SIGSTOP)
                measure(running[process], process)
                end(process)
                del running[process]
                send(running, signal.SIGCONT)
    finally:
        for process in running:
            end(process)
