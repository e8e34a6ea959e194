"""Timing, peak memory, and the table that a benchmark prints."""

import contextlib
import json
import math
import subprocess
import sys
import time
import tracemalloc
from pathlib import Path
from typing import NamedTuple

import psutil
from dask.system import CPU_COUNT

CORES = CPU_COUNT
JOBS = Path(__file__).parents[2] / "jobs"


class Ran(NamedTuple):
    seconds: float
    memory: int
    """The peak over all its processes, page cache aside."""
    out: str
    err: str

    def __str__(self):
        return str(Timing(self.seconds, self.memory))


class Peer(NamedTuple):
    name: str
    seconds: float


class Timing(NamedTuple):
    seconds: float
    memory: int
    peer: Peer | None = None

    def __str__(self):
        seconds, megabytes = self.seconds, math.ceil(self.memory / 1e6)
        time = f"{seconds:.1f} s" if seconds >= 0.9995 else f"{1e3 * seconds:.3g} ms"
        return f"{time}, {megabytes} MB"


def timed(call, *peers):
    """The memory that a first call allocates at its peak, and the time of later ones.

    Each of the `peers` is a name and a call, and the quickest counts.
    """
    tracemalloc.start()
    call()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    seconds = _steady_seconds(call)
    theirs = [Peer(name, min(best_seconds(peer, 1), _steady_seconds(peer))) for name, peer in peers]
    return Timing(seconds, peak, min(theirs, key=lambda peer: peer.seconds, default=None))


def _steady_seconds(call):
    """The best of as many calls as fit a fifth of a second, and of three if each is under half."""
    first = best_seconds(call, 1)
    return first if first > 0.5 else min(first, best_seconds(call, max(3, int(0.2 / first))))


def command(*arguments):
    """One `dshape` command, from a cold start."""
    began, peak = time.perf_counter(), 0
    process = psutil.Popen(
        [sys.executable, "-m", "dshape", *map(str, arguments)],
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
    )
    while True:
        peak = max(peak, memory_of(process))
        with contextlib.suppress(subprocess.TimeoutExpired):
            out, err = process.communicate(timeout=0.1)
            break
    if process.returncode:
        raise RuntimeError(err)
    return Ran(time.perf_counter() - began, peak, out, err)


def memory_of(process):
    with contextlib.suppress(psutil.Error):
        usages = [member.memory_info() for member in (process, *process.children(recursive=True))]
        return sum(usage.rss - getattr(usage, "shared", 0) for usage in usages)
    return 0


def best_run(source, folder, *flags, repeats=3):
    """The quickest of a few fresh runs, which leaves numba's first compilation out."""
    stores = [folder / f"store-{time.monotonic_ns()}" for _ in range(repeats)]
    return min(command("run", source, store, *flags) for store in stores), stores[-1]


def status(store):
    return json.loads(command("status", store, "--json").out)


def best_seconds(call, repeats=3):
    times = []
    for _ in range(repeats):
        began = time.perf_counter()
        call()
        times.append(time.perf_counter() - began)
    return min(times)


def report(*cells):
    print("|", " | ".join(map(str, cells)), "|", flush=True)
