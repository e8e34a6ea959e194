"""Work that the threads of one worker share."""

import functools
import threading
from collections.abc import Callable
from typing import ParamSpec, TypeVar

P = ParamSpec("P")
T = TypeVar("T")


def once_per_process(keep: int) -> Callable[[Callable[P, T]], Callable[P, T]]:
    """Like `lru_cache`, but a thread waits for the result that another is already computing."""

    def decorate(function: Callable[P, T]) -> Callable[P, T]:
        cached: Callable[..., T] = functools.lru_cache(keep)(function)
        lock = threading.Lock()

        @functools.wraps(function)
        def shared(*args: P.args, **kwargs: P.kwargs) -> T:
            with lock:
                return cached(*args, **kwargs)

        return shared

    return decorate
