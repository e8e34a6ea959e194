"""Gets a user's own views and re-rankers to workers that do not have them installed."""

import importlib.util
import os
import pickle
import socket
import sys
from collections.abc import Iterable

from distributed import Client
from distributed.protocol.pickle import dumps

from dshape.errors import InputError


def ship_code(client: Client, objects: Iterable[object]) -> None:
    """Upload each single-file module that some worker cannot import; refuse what is still missing.

    Classes of a script or a notebook travel with each task.
    """
    own = [thing for thing in objects if not type(thing).__module__.startswith("dshape.")]
    for name in {type(thing).__module__ for thing in own} - {"__main__"}:
        module = sys.modules[name]
        if "." in name or hasattr(module, "__path__") or not module.__file__:
            continue
        if not all(client.run(_has_same, name, module.__file__, _process()).values()):
            client.upload_file(module.__file__)
    if own:
        # The scheduler unpickles each graph too.
        client.run_on_scheduler(_check_loadable, dumps(own))
        client.run(_check_loadable, dumps(own))


def _check_loadable(pickled: bytes) -> None:
    """A task that a worker cannot unpickle would end it, again and again."""
    try:
        pickle.loads(pickled)
    except (ImportError, AttributeError) as error:
        raise InputError(f"{error}; install your own views and re-rankers on the cluster") from None


def _process() -> tuple[str, int]:
    return socket.gethostname(), os.getpid()


def _has_same(name: str, path: str, asker: tuple[str, int]) -> bool:
    if name in sys.modules:  # If an earlier run imported it, it may have been edited since.
        return _process() == asker
    found = importlib.util.find_spec(name)
    return found is not None and found.origin == path
