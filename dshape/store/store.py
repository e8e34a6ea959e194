"""The objects of a store, on disk or on S3, and what a process remembers of them."""

import asyncio
import contextlib
import functools
import threading
import uuid
from collections import defaultdict
from collections.abc import Awaitable, Callable, Coroutine, Hashable, Iterable
from pathlib import Path
from typing import Any, TypeVar, cast

import msgspec
from zarr.abc.store import Store as Objects
from zarr.core.buffer import default_buffer_prototype
from zarr.core.sync import sync
from zarr.storage import ObjectStore

from dshape.locations import bucket_errors, is_remote, open_bucket
from dshape.store.objects import Folder, Strict

Value = TypeVar("Value")


class Store:
    """One opening of a store. Its copies in a worker process are one object, with one memory."""

    def __init__(self, location: str, opening: str | None = None) -> None:
        self.location = location
        self._opening = opening or uuid.uuid4().hex
        self._kept: dict[Hashable, tuple[Hashable, Any]] = {}
        self._locks: defaultdict[Hashable, threading.Lock] = defaultdict(threading.Lock)

    def __reduce__(self) -> tuple[Any, ...]:
        return _reopen, (self.location, self._opening)

    @functools.cached_property
    def objects(self) -> Objects:
        if is_remote(self.location):
            return ObjectStore(open_bucket(self.location))
        return Folder(self.location)

    @functools.cached_property
    def strict(self) -> Objects:
        return Strict(self.objects)

    def keep(self, slot: Hashable, make: Callable[[], Value], version: Hashable = None) -> Value:
        """Make a value once in this process. A slot holds only its latest version."""
        with self._locks[slot]:
            if slot not in self._kept or self._kept[slot][0] != version:
                self._kept.pop(slot, None)  # before `make`, so that both never fill the memory
                self._kept[slot] = version, make()
            return cast(Value, self._kept[slot][1])

    def forget(self) -> None:
        self._kept.clear()

    def wait(self, request: Coroutine[Any, Any, Value]) -> Value:
        with bucket_errors(self.location) if is_remote(self.location) else contextlib.nullcontext():
            return sync(request)

    def together(self, requests: Iterable[Awaitable[Value]]) -> list[Value]:
        """Overlap the requests: on S3, each waits tens of milliseconds."""

        async def gather() -> list[Value]:
            # A failure is raised only when the rest have ended, so that no write outlives its task.
            outcomes = await asyncio.gather(*requests, return_exceptions=True)
            for outcome in outcomes:
                if isinstance(outcome, BaseException):
                    raise outcome
            return cast(list[Value], outcomes)

        return self.wait(gather())

    def children(self) -> list[str]:
        async def listing() -> list[str]:
            return [name async for name in self.objects.list_dir("")]

        return self.wait(listing()) if self._is_there() else []

    def attributes(self, group: str = "") -> dict[str, Any] | None:
        """A group's attributes, or None if there is no such group or it cannot be parsed."""
        if not self._is_there():
            return None
        found = self.wait(self.objects.get(_metadata_key(group), default_buffer_prototype()))
        try:
            return msgspec.json.decode(found.to_bytes(), type=_Node).attributes if found else None
        except (msgspec.DecodeError, UnicodeDecodeError):
            return None

    def set_attributes(self, group: str, attributes: dict[str, Any]) -> None:
        """One atomic write, which also makes the group."""
        content = default_buffer_prototype().buffer.from_bytes(
            msgspec.json.encode(_Node(attributes))
        )
        self.wait(self.objects.set(_metadata_key(group), content))

    def delete(self, group: str) -> None:
        # A kill half-way must not leave a group that claims to be there.
        self.wait(self.objects.delete(_metadata_key(group)))
        self.wait(self.objects.delete_dir(group))

    def _is_there(self) -> bool:
        # Zarr makes the folder of any store that it opens, even only to read.
        return is_remote(self.location) or Path(self.location).is_dir()


class _Node(msgspec.Struct):
    attributes: dict[str, Any] = {}
    zarr_format: int = 3
    node_type: str = "group"


def _metadata_key(group: str) -> str:
    return f"{group}/zarr.json".lstrip("/")


@functools.lru_cache(maxsize=4)
def _reopen(location: str, opening: str) -> Store:
    return Store(location, opening)
