"""Puts the page on a scheduler. Dask has no public way, so its internals are used here alone."""

from distributed import Client, Scheduler


def install(client: Client) -> None:
    pass


def serve_on_first_request(scheduler: Scheduler) -> None:
    pass
