"""The one decorator that holds dshape's numba options."""

import contextlib
import functools
import logging
import re
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
import xxhash
from numba.core import event

Function = TypeVar("Function", bound=Callable[..., Any])


def kernel(function: Function) -> Function:
    """Compile on first use. Kernels are serial and release the GIL: Dask spreads the work."""
    # numba's cache watches only the kernel's own file, and would outlive an upgrade of a constant
    # or an intrinsic in another. It keeps a kernel under this name.
    function.__qualname__ += f"_{_imports_digest(function.__module__)}"
    compiled = numba.njit(nogil=True, error_model="numpy")(function)
    # With no writable folder, each process compiles for itself.
    with contextlib.suppress(RuntimeError):
        compiled.enable_caching()
    return cast(Function, compiled)


def inline(function: Function) -> Function:
    """A kernel's small helper, compiled into each caller."""
    return cast(Function, numba.njit(inline="always", error_model="numpy")(function))


@functools.cache
def _imports_digest(module: str) -> str:
    """Of the modules of its own package from which it takes names, and of theirs in turn."""
    package = module.partition(".")[0]
    imported = re.findall(rf"^from ({package}\.[\w.]+) import", _source(module), re.MULTILINE)
    parts = (_source(name) + _imports_digest(name) for name in imported)
    return xxhash.xxh32_hexdigest("".join(parts).encode())


def _source(module: str) -> str:
    file = getattr(sys.modules.get(module), "__file__", None)
    return Path(file).read_text("utf-8") if file else ""


class _Announcer(event.Listener):  # type: ignore[misc]
    has_spoken = False

    def on_start(self, started: Any) -> None:
        compiling = started.data["dispatcher"]
        if str(compiling.py_func.__module__).startswith("dshape.") and not self.has_spoken:
            self.has_spoken = True
            is_kept = compiling.stats.cache_path is not None
            logging.getLogger("dshape").info(
                "Compiling kernels for this processor; %s.",
                "later runs reuse them" if is_kept else "to keep them, set NUMBA_CACHE_DIR",
            )

    def on_end(self, ended: Any) -> None:
        pass


event.register("numba:compile", _Announcer())
