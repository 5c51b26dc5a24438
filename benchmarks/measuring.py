"""Runs each measurement in a process of its own, so that its peak memory is its own and a hang ends."""

import multiprocessing
import os
import resource
import subprocess
import time
from collections.abc import Callable
from dataclasses import dataclass
from multiprocessing.connection import Connection
from typing import Any

REPEATS = 3
LONG = 5.0  # seconds: a run that takes longer is not repeated, unless it may have been compiling


@dataclass(frozen=True)
class Measurement:
    seconds: float
    megabytes: float
    answer: Any


@dataclass(frozen=True)
class Comparison:
    work: str
    ours: Measurement
    peer: str
    theirs: Measurement
    target: float  # the least speed-up that will do

    @property
    def speed_up(self) -> float:
        return self.theirs.seconds / self.ours.seconds


def measure(
    prepare: Callable[[], Any], run: Callable[[Any], tuple[float, Any]], timeout: float = 300
) -> Measurement | None:
    """The quickest of a few runs, each of which times itself. None if it fails or does not finish."""
    receiver, sender = multiprocessing.Pipe(duplex=False)
    child = multiprocessing.get_context("fork").Process(target=_repeat, args=(prepare, run, sender))
    child.start()
    sender.close()
    results = []
    try:
        while receiver.poll(timeout):
            results.append(receiver.recv())
    except EOFError:
        pass
    child.kill()
    child.join()
    return Measurement(min(r.seconds for r in results), results[0].megabytes, results[0].answer) if results else None


def measure_command(*command: str) -> Measurement:
    """A whole process, which must succeed."""
    runs = []
    for _ in range(2 * REPEATS):
        started = time.perf_counter()
        with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
            output = process.stdout.read()
            _, status, usage = os.wait4(process.pid, 0)
        if status:
            raise RuntimeError(f"{' '.join(command)} failed")
        runs.append(Measurement(time.perf_counter() - started, usage.ru_maxrss / 1024, output))
    return min(runs, key=lambda run: run.seconds)


def _repeat(prepare: Callable[[], Any], run: Callable[[Any], tuple[float, Any]], sender: Connection) -> None:
    given = prepare()
    for repeat in range(REPEATS + 1):  # the first may load or compile kernels
        try:
            seconds, answer = run(given)
        except (ValueError, NotImplementedError):  # a peer's way of declining a model
            return
        sender.send(Measurement(seconds, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024, answer))
        if seconds > (LONG if repeat else 5 * LONG):
            return
