"""Reads single rows of uncompressed chunks, which Zarr would fetch whole for their checksums."""

from collections.abc import Sequence

import numpy as np
from zarr.abc.store import RangeByteRequest
from zarr.core.buffer import default_buffer_prototype

from dshape.arrays import Array, Arrays
from dshape.locations import is_remote
from dshape.store.group import Group
from dshape.store.store import Store

Place = tuple[str, int, int]
"""A group's name, the number of a chunk, and a row in that chunk."""


def empty_like(group: Group, rows: int) -> Arrays:
    arrays = group.store.keep(("row layout", group.name), lambda: group.read(slice(0)))
    return {name: np.zeros((rows, *a.shape[1:]), a.dtype) for name, a in arrays.items()}


def peek(store: Store, places: Sequence[Place], into: Arrays) -> None:
    """Nothing is checked, and what is missing is left as it was: the caller must verify."""
    spans = []
    for name, array in into.items():
        rows, rest = array.reshape(len(array), -1).view(np.uint8), "/0" * (array.ndim - 1)
        spans += [
            (f"{group}/{name}/c/{chunk}{rest}", offset * len(row), row)
            for (group, chunk, offset), row in zip(places, rows, strict=True)
        ]
    if is_remote(store.location):
        store.together(_fetch(store, *span) for span in spans)
        return
    # Zarr's event loop would take twenty times as long as these reads.
    for key, start, row in spans:
        try:
            with open(f"{store.location}/{key}", "rb", buffering=0) as file:  # noqa: PTH123
                file.seek(start)
                file.readinto(row.data)
        except FileNotFoundError:
            return


async def _fetch(store: Store, key: str, start: int, row: Array) -> None:
    span = RangeByteRequest(start, start + len(row))
    if found := await store.objects.get(key, default_buffer_prototype(), span):
        row[: len(found)] = found.as_numpy_array()
