"""Gets a user's own views and re-rankers to workers that do not have them installed."""

import importlib.util
import sys
from collections.abc import Iterable

from distributed import Client


def ship_modules(client: Client, objects: Iterable[object]) -> None:
    """Upload each single-file module that some worker cannot import."""
    for name in {type(thing).__module__ for thing in objects if thing is not None} - {"__main__"}:
        module = sys.modules[name]
        if "." in name or hasattr(module, "__path__") or not module.__file__:
            continue
        # A module that was uploaded for an earlier run may have been edited since.
        if not all(client.run(_has_same, name, module.__file__).values()):
            client.upload_file(module.__file__)


def _has_same(name: str, path: str) -> bool:
    found = importlib.util.find_spec(name)
    return found is not None and found.origin == path
