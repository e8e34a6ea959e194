"""Where Zarr's own stores would lose data or give up too soon."""

import asyncio
import contextlib
from collections.abc import Awaitable, Callable
from typing import TypeVar

from zarr.abc.store import ByteRequest
from zarr.abc.store import Store as Objects
from zarr.core.buffer import Buffer, BufferPrototype
from zarr.storage import LocalStore, WrapperStore

Value = TypeVar("Value")

PAUSES = (0.01, 0.03, 0.1, 0.3, 1.0)


class Strict(WrapperStore[Objects]):
    """Zarr reads a missing chunk as zeros, which here would be a perfect match."""

    async def get(
        self, key: str, prototype: BufferPrototype, byte_range: ByteRequest | None = None
    ) -> Buffer | None:
        found = await self._store.get(key, prototype, byte_range)
        if found is None and "c" in key.split("/")[2:]:
            raise ValueError(f"the chunk {key} is missing")
        return found


class Folder(LocalStore):
    """Windows denies access to a file for the moment that another process has it open."""

    async def get(
        self,
        key: str,
        prototype: BufferPrototype | None = None,
        byte_range: ByteRequest | None = None,
    ) -> Buffer | None:
        return await _patiently(super().get, key, prototype, byte_range)

    async def set(self, key: str, value: Buffer) -> None:
        await _patiently(super().set, key, value)

    async def delete(self, key: str) -> None:
        await _patiently(super().delete, key)

    async def delete_dir(self, prefix: str) -> None:
        await _patiently(super().delete_dir, prefix)


async def _patiently(request: Callable[..., Awaitable[Value]], *arguments: object) -> Value:
    for pause in PAUSES:
        with contextlib.suppress(PermissionError):
            return await request(*arguments)
        await asyncio.sleep(pause)
    return await request(*arguments)
