"""The local cluster's worker processes.

Dask's nannies start workers through `multiprocessing`, which imports the user's script again in
each. These are plain subprocesses: they read their orders from standard input, and end when it
closes, which it does however the parent dies.
"""

import asyncio
import contextlib
import logging
import os
import signal
import subprocess
import sys
import threading
import time
from collections.abc import Callable
from pathlib import Path

import dask.config
import msgspec
from distributed import Security

from dshape.cluster.logs import dask_silenced
from dshape.cluster.worker import CONFIG, start_worker

logger = logging.getLogger("dshape")

ONE_THREAD_EACH = dict.fromkeys(
    ["OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "VECLIB_MAXIMUM_THREADS"], "1"
)
RESTART_SECONDS = 0.1
POLL_SECONDS = 0.01


class _Orders(msgspec.Struct):
    scheduler: str
    certificate: str
    key: str
    scratch: str
    threads: int
    memory: int


class WorkerProcesses(contextlib.AbstractContextManager["WorkerProcesses"]):
    """Keeps workers running, and kills them on leaving: all that matters is in the store."""

    def __init__(self, scheduler: str, security: Security, scratch: str) -> None:
        tls = security.get_tls_config_for_role("worker")
        self._shared_orders = (scheduler, tls["cert"], tls["key"], scratch)
        self._lock = threading.Lock()
        self._closed = False
        self._running: set[subprocess.Popen[bytes]] = set()
        self._keepers: list[threading.Thread] = []
        self._exit_code: int | None = None

    def start(self, shares: list[tuple[int, int]]) -> None:
        """One process for each (threads, bytes of memory)."""
        for share in shares:
            orders = _Orders(*self._shared_orders, *share)
            keeper = threading.Thread(target=self._keep_running, args=(orders,), daemon=True)
            keeper.start()
            self._keepers.append(keeper)

    def wait_until(self, joined: Callable[[], bool]) -> None:
        while not joined():
            if self._exit_code is not None:
                raise RuntimeError(f"A worker process ended with code {self._exit_code} at start.")
            time.sleep(POLL_SECONDS)

    def __exit__(self, *exception: object) -> None:
        with self._lock:
            self._closed = True
            for process in self._running:
                process.kill()
        for keeper in self._keepers:
            keeper.join()

    def _keep_running(self, orders: _Orders) -> None:
        while True:
            with self._lock:
                if self._closed:
                    return
                process = _spawn()
                self._running.add(process)
            assert process.stdin is not None
            # A broken pipe, which Windows calls an invalid argument.
            with contextlib.suppress(OSError), process.stdin:
                process.stdin.write(msgspec.json.encode(orders) + b"\n")
                process.stdin.flush()
                process.wait()
            self._exit_code = process.wait()
            with self._lock:
                self._running.remove(process)
                if self._closed:
                    return
            logger.warning("A worker ended with code %d; starting another.", self._exit_code)
            time.sleep(RESTART_SECONDS)


def _spawn() -> subprocess.Popen[bytes]:
    # The working directory comes last, so that a user's random.py hides no library.
    path = os.pathsep.join([*filter(None, sys.path), str(Path.cwd())])
    return subprocess.Popen(
        [sys.executable, "-P", "-c", f"from {__name__} import main; main()"],
        env=os.environ | ONE_THREAD_EACH | {"PYTHONPATH": path},
        stdin=subprocess.PIPE,
        start_new_session=True,  # Ctrl-C is for the parent to handle.
    )


def _end_with_parent(pipe: int) -> None:
    os.read(pipe, 1)
    os._exit(1)


async def _work(orders: _Orders) -> None:
    security = Security(
        require_encryption=True,
        tls_ca_file=orders.certificate,
        tls_worker_cert=orders.certificate,
        tls_worker_key=orders.key,
    )
    worker = await start_worker(
        orders.scheduler, security, orders.scratch, orders.threads, orders.memory
    )
    await worker.finished()


def main() -> None:
    """The life of one worker process."""
    orders = msgspec.json.decode(sys.stdin.buffer.readline(), type=_Orders)
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Windows sends Ctrl-C to the whole console.
    # On Windows, loading a library can block for ever while a thread is reading standard input.
    pipe = os.dup(0)
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    threading.Thread(target=_end_with_parent, args=(pipe,), daemon=True).start()
    with dask.config.set(CONFIG), dask_silenced():
        asyncio.run(_work(orders))
