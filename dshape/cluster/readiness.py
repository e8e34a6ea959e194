"""What a run asks of a cluster before it starts work there."""

import logging
import time
from collections.abc import Callable
from importlib import metadata
from typing import Any

from distributed import Client

from dshape.errors import InputError

logger = logging.getLogger("dshape")

POLL_SECONDS = 0.1
REMINDER_SECONDS = 60


def resources(client: Client) -> tuple[int, int]:
    """The cores and the bytes of memory of the workers that are there now."""
    workers = _workers(client).values()
    return sum(w["nthreads"] for w in workers), sum(w["memory_limit"] or 0 for w in workers)


def check_workers(client: Client, visible: Callable[[], None]) -> None:
    """Wait for a worker, then refuse a cluster that could not do the job.

    `visible` runs on each worker, and raises `InputError` if the source or store is out of sight.
    """
    # The question is the standard library's function, which needs no dshape to be asked.
    try:
        version = client.run_on_scheduler(metadata.version, "dshape")
    except metadata.PackageNotFoundError as missing:
        version = missing
    _check_version("The scheduler", version)
    _await_worker(client)
    for worker, version in client.run(metadata.version, "dshape", on_error="return").items():
        _check_version(f"Worker {worker}", version)
    problems = client.run(_problem, visible)
    blind = {worker: problem for worker, problem in problems.items() if problem}
    if blind:
        worker, problem = min(blind.items())
        raise InputError(f"On {len(blind)} of {len(problems)} workers, such as {worker}: {problem}")


def _workers(client: Client) -> dict[str, dict[str, Any]]:
    workers: dict[str, dict[str, Any]] = client.scheduler_info(n_workers=-1)["workers"]
    return workers


def _await_worker(client: Client) -> None:
    reminded = None
    while not _workers(client):
        if reminded is None or time.monotonic() - reminded > REMINDER_SECONDS:
            logger.info("Waiting for the cluster's first worker.")
            reminded = time.monotonic()
        time.sleep(POLL_SECONDS)


def _check_version(who: str, theirs: object) -> None:
    ours = metadata.version("dshape")
    if theirs != ours:
        found = f"dshape {theirs}" if isinstance(theirs, str) else "no dshape"
        raise InputError(f"{who} has {found}: install dshape {ours} on the whole cluster.")


def _problem(visible: Callable[[], None]) -> str | None:
    try:
        visible()
    except InputError as error:
        return str(error)
    return None
