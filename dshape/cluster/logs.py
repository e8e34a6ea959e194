"""Keeps Dask's own messages off the user's terminal."""

import contextlib
import logging
from collections.abc import Iterator
from typing import Any

import dask.config


@contextlib.contextmanager
def dask_silenced() -> Iterator[None]:
    """A task's failure reaches the run as an exception, so Dask's account of it is only noise.

    Setting the logger `dshape` to DEBUG lets it through.
    """
    if logging.getLogger("dshape").level == logging.DEBUG:
        yield
        return
    with contextlib.ExitStack() as stack:
        # A wave of describing carries the names of up to a few million rows.
        stack.enter_context(
            dask.config.set({"distributed.admin.large-graph-warning-threshold": "1GB"})
        )
        for name in ("distributed", "distributed.client", "distributed.gc", "tornado.application"):
            logger = logging.getLogger(name)
            stack.callback(logger.setLevel, logger.level)
            logger.setLevel(logging.CRITICAL + 1)
        yield


def note_loose_end(_: object, context: dict[str, Any]) -> None:
    """For the event loop: Dask's timers may fire as it stops, with nobody left to await them."""
    logging.getLogger("dshape").debug(context["message"], exc_info=context.get("exception"))
