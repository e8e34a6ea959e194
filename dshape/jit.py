"""The one decorator that holds dshape's numba options.

numba's cache misses a change to a callee in another file, so a kernel calls only the kernels of
its own module and intrinsics. After editing an intrinsic, delete the cached `*.nbi` files.
"""

import contextlib
import functools
import logging
from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba
from numba.core import event

Function = TypeVar("Function", bound=Callable[..., Any])


def kernel(function: Function) -> Function:
    """Compile on first use. Kernels are serial and release the GIL: Dask spreads the work."""
    compiled = numba.njit(nogil=True, error_model="numpy")(function)
    # With no writable folder, as in a locked-down pod, each process compiles for itself.
    with contextlib.suppress(RuntimeError):
        compiled.enable_caching()
    return cast(Function, compiled)


def inline(function: Function) -> Function:
    """A kernel's small helper, compiled into each caller."""
    return cast(Function, numba.njit(inline="always", error_model="numpy")(function))


@functools.cache
def _announce() -> None:
    logging.getLogger("dshape").info("Compiling kernels for this processor; later runs reuse them.")


class _Announcer(event.Listener):  # type: ignore[misc]
    def on_start(self, started: Any) -> None:
        if started.data["dispatcher"].py_func.__module__.startswith("dshape."):
            _announce()

    def on_end(self, ended: Any) -> None:
        pass


event.register("numba:compile", _Announcer())
