"""A client of a scheduler that someone else started."""

import contextlib
import warnings
from collections.abc import Iterator

from distributed import Client
from distributed.versions import VersionMismatchWarning

from dshape.errors import InputError


@contextlib.contextmanager
def client_at(address: str) -> Iterator[Client]:
    """Dask's own configuration gives the TLS files and the time limit for connecting."""
    if ":" not in address:
        raise InputError(
            f"The cluster {address!r} is unknown: give local, kubernetes or a scheduler's address, "
            "such as tcp://host:8786."
        )
    try:
        with warnings.catch_warnings(action="ignore", category=VersionMismatchWarning):
            client = Client(address, set_as_default=False)
    except (OSError, ValueError, TypeError, RuntimeError) as error:
        raise InputError(
            f"Cannot connect to a Dask scheduler at {address} ({error}): check the address and, "
            "for TLS, the distributed.comm.tls settings."
        ) from error
    with contextlib.closing(client):
        yield client
