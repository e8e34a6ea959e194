"""The live items' rows of the segments, gathered into item order."""

import errno
import shutil
import tempfile
import threading
from collections.abc import Sequence

import numpy as np

from dshape.arrays import Array, Arrays, take
from dshape.fingerprint import row_hashes
from dshape.store import peeking
from dshape.store.group import Group
from dshape.store.manifest import Segment
from dshape.store.store import Store

MAPPED_BYTES = 128 * 2**20
"""A larger array lives in a temporary file, so that the system can drop it from memory."""


def segment_group(store: Store, segment: Segment, kind: str) -> Group:
    """`outcomes`, `features` or `facts`."""
    return Group(store, segment.group_name(kind), segment.rows, segment.chunk)


class SegmentRows:
    """Reads any items' rows of one kind of group, a stored chunk at a time."""

    def __init__(self, store: Store, segments: Sequence[Segment], kind: str, items: Arrays) -> None:
        groups = [segment_group(store, segment, kind) for segment in segments]
        self._chunks = [(group, rows) for group in groups for rows in group.chunks]
        first_chunks = np.cumsum([0] + [len(group.chunks) for group in groups])
        sizes = np.array([segment.chunk for segment in segments])[items["segment"]]
        self.chunk_of: Array = first_chunks[items["segment"]] + items["row"] // sizes
        self._offset: Array = items["row"] % sizes

    def read(self, positions: Array, names: Sequence[str] | None = None) -> Arrays:
        gathered: Arrays = {}
        for places in _places_by_value(self.chunk_of[positions]).values():
            group, rows = self._chunks[self.chunk_of[positions[places[0]]]]
            for name, chunk in group.read(rows, names=names).items():
                if name not in gathered:
                    gathered[name] = np.empty((len(positions), *chunk.shape[1:]), chunk.dtype)
                gathered[name][places] = chunk[self._offset[positions[places]]]
        return gathered

    def peek(self, positions: Array, keys: Array) -> Arrays:
        """A few scattered items' features, checked against their `keys` instead of by chunk."""
        chunks = [self._chunks[chunk] for chunk in self.chunk_of[positions].tolist()]
        places = [
            (group.name, rows.start // group.chunk, offset)
            for (group, rows), offset in zip(chunks, self._offset[positions].tolist(), strict=True)
        ]
        found = peeking.empty_like(chunks[0][0], len(positions))
        peeking.peek(chunks[0][0].store, places, found)
        return found if np.array_equal(row_hashes(found), keys) else self.read(positions)


class FeatureTable:
    """A process's own copy of the features, filled as items are asked for.

    A random row costs milliseconds from Zarr, and nanoseconds from here.
    """

    def __init__(self, rows: SegmentRows, names: Sequence[str] | None = None) -> None:
        self._rows, self._names = rows, names
        self._members = _places_by_value(rows.chunk_of)
        self._missing = {chunk: threading.Lock() for chunk in self._members}
        self._allocating = threading.Lock()
        self._table: Arrays = {}

    def holding(self, *wanted: slice | Array) -> Arrays:
        """The whole table, in which at least the wanted items are filled in."""
        if self._missing:
            chunks = np.concatenate([self._rows.chunk_of[positions] for positions in wanted])
            needed = np.flatnonzero(np.bincount(chunks)).tolist()
            # Threads first pass over the chunks that others are reading, and then wait for those.
            for blocking in (False, True):
                for chunk in needed:
                    self._load(chunk, blocking)
        return self._table

    def __getitem__(self, positions: slice | Array) -> Arrays:
        return take(self.holding(positions), positions)

    def _load(self, chunk: int, blocking: bool) -> None:
        lock = self._missing.get(chunk)
        if lock is None or not lock.acquire(blocking):
            return
        try:
            if chunk in self._missing:
                found = self._rows.read(self._members[chunk], self._names)
                with self._allocating:
                    self._table = self._table or _allocate(len(self._rows.chunk_of), found)
                for name, array in found.items():
                    self._table[name][self._members[chunk]] = array
                del self._missing[chunk]
        finally:
            lock.release()


def _places_by_value(values: Array) -> dict[int, Array]:
    order = np.argsort(values, kind="stable")
    distinct, starts = np.unique(values[order], return_index=True)
    return dict(zip(distinct.tolist(), np.split(order, starts[1:]), strict=False))


def _allocate(items: int, like: Arrays) -> Arrays:
    sizes = {name: items * array[:1].nbytes for name, array in like.items()}
    mapped = sum(size for size in sizes.values() if size > MAPPED_BYTES)
    # A map that outgrows its disk kills the process instead of raising.
    if mapped and mapped > shutil.disk_usage(tempfile.gettempdir()).free:
        raise OSError(
            errno.ENOSPC, f"no room for {mapped / 1e9:.1f} GB of features; set TMPDIR elsewhere"
        )
    table = {}
    for name, array in like.items():
        shape = (items, *array.shape[1:])
        if sizes[name] > MAPPED_BYTES:
            with tempfile.TemporaryFile() as file:
                table[name] = np.asarray(np.memmap(file, array.dtype, "w+", shape=shape))
        else:
            table[name] = np.zeros(shape, array.dtype)
    return table
