"""A cluster on this machine, which nothing outside it can reach."""

import contextlib
import math
import tempfile
import time
import warnings
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import dask.config
import numpy  # noqa: F401  # threadpoolctl limits only the libraries that are loaded.
import threadpoolctl
from dask.system import CPU_COUNT
from distributed import Client, Scheduler, Security, Status, Worker
from distributed.comm import inproc
from distributed.system import MEMORY_LIMIT
from distributed.utils import LoopRunner, sync

from dshape.cluster.dashboard.server import DASHBOARD_PORT, dashboard_port, serve_on_first_request
from dshape.cluster.logs import note_loose_end
from dshape.cluster.processes import POLL_SECONDS, WorkerProcesses
from dshape.cluster.worker import CONFIG, start_worker
from dshape.loopback import LOOPBACK, admit_only_this_user

THREADS_PER_PROCESS = 8
"""Each process holds all features and lists, but more threads than this would queue for the GIL."""


class LocalClient(Client):
    """The client of a cluster that dshape has started, and may rearrange."""

    def __init__(
        self, scheduler: Scheduler, scratch: str, cores: int, memory: int, **options: Any
    ) -> None:
        self._local, self._scratch, self._cores, self._memory = scheduler, scratch, cores, memory
        self._door: tuple[str, Security] | None = None
        super().__init__(scheduler.address, set_as_default=False, **options)  # type: ignore[no-untyped-call]

    @contextlib.contextmanager
    def worker_processes(self, count: int) -> Iterator[None]:
        """So many more workers, which share all the cores and the memory."""
        workers, folder = self._local.workers, tempfile.mkdtemp(dir=self._scratch)

        def joined() -> int:
            return sum(Path(folder).name in w.local_directory for w in list(workers.values()))

        self._door = self._door or sync(self._local.loop, _open_to_processes, self._local)
        address, security = self._door
        threads = [len(range(first, self._cores, count)) for first in range(count)]
        with WorkerProcesses(address, security, folder) as pool:
            pool.start([(share, self._memory * share // self._cores) for share in threads])
            pool.wait_until(lambda: joined() >= count)
            yield
        while joined():  # Until the scheduler has missed them.
            time.sleep(POLL_SECONDS)

    @contextlib.contextmanager
    def spread(self, count: int) -> Iterator[None]:
        """Meanwhile the workers rest, and so many processes stand in for them."""
        resting = list(self.run(_set_status, Status.paused.name, on_error="ignore"))
        try:
            with self.worker_processes(count):
                yield
        finally:
            self.run(_set_status, Status.running.name, workers=resting, on_error="ignore")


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
        runner.loop.asyncio_loop.set_exception_handler(note_loose_end)

        plain = Security(require_encryption=False)  # Inside one process, nothing has a port.
        scheduler = sync(runner.loop, _start_scheduler, plain, scratch)
        stack.callback(sync, runner.loop, scheduler.close)
        client = LocalClient(scheduler, scratch, cores, memory, loop=runner.loop, security=plain)
        stack.callback(client.close)

        if processes:
            # Two at least where there are two cores, so that a crash leaves one at work.
            count = max(min(cores, 2), math.ceil(cores / THREADS_PER_PROCESS))
            stack.enter_context(client.worker_processes(count))
        else:
            stack.enter_context(threadpoolctl.threadpool_limits(1))
            worker = sync(
                runner.loop, start_worker, scheduler.address, plain, scratch, cores, memory
            )
            stack.callback(sync, runner.loop, worker.close, timeout=0.5, executor_wait=False)
        yield client, f"http://{LOOPBACK}:{dashboard_port(scheduler)}"


async def _start_scheduler(security: Security, scratch: str) -> Scheduler:
    # Dask would name in-process addresses after the machine's route to a public host.
    inproc.global_manager._ip = inproc.global_manager._ip or LOOPBACK
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", r"Port \d+ is already in use")
        scheduler = Scheduler(
            protocol="inproc",
            security=security,
            dashboard=False,
            dashboard_address=f"{LOOPBACK}:{DASHBOARD_PORT}",
            local_directory=scratch,
        )
    serve_on_first_request(scheduler)
    await scheduler
    admit_only_this_user(scheduler.http_server)
    return scheduler


async def _open_to_processes(scheduler: Scheduler) -> tuple[str, Security]:
    """Whoever reaches a scheduler can run code, and loopback is open to the machine's other users.

    So processes talk through TLS, with a key made for this run.
    """
    security = Security.temporary()
    scheduler.connection_args["ssl_context"] = security.get_connection_args("scheduler")[
        "ssl_context"
    ]
    await scheduler.listen(
        f"tls://{LOOPBACK}:0",
        allow_offload=False,
        handshake_overrides=scheduler.connection_args["handshake_overrides"],
        **security.get_listen_args("scheduler"),
    )
    return scheduler.listeners[-1].contact_address, security


def _set_status(status: str, dask_worker: Worker) -> None:
    dask_worker.status = Status[status]
