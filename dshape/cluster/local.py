"""A cluster on this machine, which nothing outside it can reach."""

import contextlib
import math
import tempfile
import warnings
from collections.abc import Iterator

import dask.config
import numpy  # noqa: F401  # threadpoolctl limits only the libraries that are loaded.
import threadpoolctl
from dask.system import CPU_COUNT
from distributed import Client, Scheduler, Security
from distributed.comm import inproc
from distributed.system import MEMORY_LIMIT
from distributed.utils import LoopRunner, sync

from dshape.cluster.dashboard.server import DASHBOARD_PORT, dashboard_port, serve_on_first_request
from dshape.cluster.processes import WorkerProcesses
from dshape.cluster.worker import CONFIG, LOOPBACK, start_worker

THREADS_PER_PROCESS = 4
"""Describing holds the GIL part of the time, so more threads than this wait for each other."""


@contextlib.contextmanager
def local_cluster(
    cores: int | None, memory: int | None, processes: bool | None
) -> Iterator[tuple[Client, str]]:
    """A client and the dashboard's address. Leaving does not wait for running tasks."""
    cores = cores or CPU_COUNT
    memory = memory or MEMORY_LIMIT
    if processes is None:
        processes = cores > THREADS_PER_PROCESS
    with contextlib.ExitStack() as stack:
        stack.enter_context(dask.config.set(CONFIG))
        scratch = stack.enter_context(
            tempfile.TemporaryDirectory(prefix="dshape-", ignore_cleanup_errors=True)
        )
        # A loop on its own thread leaves a notebook's loop alone.
        runner = LoopRunner(asynchronous=False)
        runner.start()
        stack.callback(runner.stop)

        # Whoever reaches a scheduler can run code, and loopback is open to the machine's other
        # users. So processes talk through TLS with a key made for this run; threads need no port.
        security = Security.temporary() if processes else Security(require_encryption=False)
        scheduler = sync(runner.loop, _start_scheduler, security, scratch)
        stack.callback(sync, runner.loop, scheduler.close)

        if processes:
            shares = [(threads, memory * threads // cores) for threads in _threads_each(cores)]
            pool = stack.enter_context(WorkerProcesses(scheduler.address, security, scratch))
            pool.start(shares)
            pool.wait_until(lambda: len(scheduler.workers) >= len(shares))
        else:
            stack.enter_context(threadpoolctl.threadpool_limits(1))
            worker = sync(
                runner.loop, start_worker, scheduler.address, security, scratch, cores, memory
            )
            stack.callback(sync, runner.loop, worker.close, timeout=0.5, executor_wait=False)

        client = Client(
            scheduler.address, loop=runner.loop, security=security, set_as_default=False
        )
        stack.callback(client.close)
        yield client, f"http://{LOOPBACK}:{dashboard_port(scheduler)}"


def _threads_each(cores: int) -> list[int]:
    """At least two processes where there are two cores, so that a crash leaves one at work."""
    count = max(min(cores, 2), math.ceil(cores / THREADS_PER_PROCESS))
    return [len(range(first, cores, count)) for first in range(count)]


async def _start_scheduler(security: Security, scratch: str) -> Scheduler:
    # Dask would name in-process addresses after the machine's route to a public host.
    inproc.global_manager._ip = inproc.global_manager._ip or LOOPBACK
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", r"Port \d+ is already in use")
        scheduler = Scheduler(
            protocol="tls" if security.require_encryption else "inproc",
            host=LOOPBACK if security.require_encryption else None,
            security=security,
            dashboard=False,
            dashboard_address=f"{LOOPBACK}:{DASHBOARD_PORT}",
            local_directory=scratch,
        )
    serve_on_first_request(scheduler)
    await scheduler
    return scheduler
