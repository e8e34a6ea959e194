"""A group of named arrays, written once, in chunks of rows that carry checksums."""

import asyncio
import contextlib
from collections.abc import Awaitable, Iterable, Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, TypeVar

import numpy as np
import zarr
from zarr.api.asynchronous import open_array
from zarr.codecs import Crc32cCodec, ZstdCodec
from zarr.core.sync import sync
from zarr.storage import StorePath

from dshape.arrays import Array, Arrays, slices
from dshape.errors import DamagedStore
from dshape.store.store import Store

if TYPE_CHECKING:
    import xarray

Value = TypeVar("Value")
Stored = dict[str, "zarr.AsyncArray[Any]"]

CHUNK_BYTES = 8 * 2**20
"""For arrays that one task writes whole."""

AXES = {
    "neighbors": ("rank",),
    "distances": ("rank",),
    "matrix": ("other",),
    "thumbnail": ("y", "x", "channel"),
    "outline": ("point", "xy"),
    "clusters_by_iteration": ("iteration",),
}
"""The names of the axes after `item`. Those of other arrays are numbered."""


@dataclass(frozen=True)
class Group:
    store: Store
    name: str
    rows: int = 0
    chunk: int = 0
    """Rows in a chunk, where tasks share the writing. One task owns each chunk."""

    @classmethod
    def resume(cls, store: Store, name: str, rows: int, chunk: int) -> "Group":
        """A group to be written in chunks. One that is already begun keeps its chunk size."""
        if begun := store.attributes(name):
            return cls(store, name, rows, begun["chunk"])
        store.delete(name)
        return cls(store, name, rows, max(1, min(chunk, rows)))

    @property
    def chunks(self) -> list[slice]:
        return slices(self.rows, self.chunk)

    def exists(self) -> bool:
        return bool(self.store.attributes(self.name))

    def write(self, arrays: Arrays, *where: slice) -> None:
        """Write one chunk of rows or, given two slices, one tile of a square matrix."""
        stored = self.store.keep(("writing", self.name), lambda: self._declare(arrays, len(where)))
        _together(stored[name].setitem(where, array) for name, array in arrays.items())

    def save(self, arrays: Arrays) -> None:
        """Write the whole group at once. Its arrays may have any shapes."""
        stored = self._declare(arrays, chunked_axes=0)
        _together(stored[name].setitem(..., array) for name, array in arrays.items())

    def read(self, *where: slice, names: Iterable[str] | None = None) -> Arrays:
        with self._checked():
            stored = self.store.keep(("reading", self.name), self._open)
            names = list(stored if names is None else names)
            found = _together(stored[name].getitem(where or ...) for name in names)
        return {name: np.asarray(array) for name, array in zip(names, found, strict=True)}

    def intact(self, *where: slice) -> bool:
        try:
            self.read(*where)
        except DamagedStore:
            return False
        return True

    def dataset(self) -> "xarray.Dataset":
        """Lazily; a damaged chunk raises when it is computed."""
        import xarray

        with self._checked():
            opened = xarray.open_zarr(self.store.strict, group=self.name, consolidated=False)
        return opened.drop_attrs()  # type: ignore[no-any-return]

    def delete(self) -> None:
        self.store.delete(self.name)

    @contextlib.contextmanager
    def _checked(self) -> Iterator[None]:
        try:
            yield
        except (FileNotFoundError, KeyError, TypeError, ValueError) as error:
            raise DamagedStore(
                f"{self.store.location} is damaged in {self.name} ({error}); "
                "`dshape run` on its source repairs it"
            ) from error

    def _open(self) -> Stored:
        names = (self.store.attributes(self.name) or {})["arrays"]
        opened = _together(
            open_array(store=StorePath(self.store.strict, f"{self.name}/{name}"), zarr_format=3)
            for name in names
        )
        return dict(zip(names, opened, strict=True))

    def _declare(self, like: Arrays, chunked_axes: int) -> Stored:
        """Write the metadata. It is the same from any task, so doing it twice does no harm."""
        declared = _together(self._declare_array(*item, chunked_axes) for item in like.items())
        self.store.set_attributes(self.name, {"arrays": list(like), "chunk": self.chunk})
        return dict(zip(like, declared, strict=True))

    async def _declare_array(
        self, name: str, like: Array, chunked_axes: int
    ) -> "zarr.AsyncArray[Any]":
        rest = like.shape[chunked_axes:]
        if chunked_axes:
            chunks = (self.chunk,) * chunked_axes + rest
        else:
            chunks = tuple(min(n, CHUNK_BYTES // max(1, like[:1].nbytes)) for n in rest[:1])
            chunks += rest[1:]
        shape = (self.rows,) * chunked_axes + rest
        text = like.dtype.kind in "TU"
        squeezable = text or name == "thumbnail"
        # Zarr refuses to make an array twice, so its metadata is made aside and copied in.
        aside: dict[str, Any] = {}
        array = await zarr.api.asynchronous.create_array(
            aside,
            shape=shape,
            chunks=tuple(max(1, n) for n in chunks),
            dtype=str if text else like.dtype,
            compressors=[ZstdCodec(level=1), Crc32cCodec()] if squeezable else [Crc32cCodec()],
            dimension_names=self._axes(name, shape),
            config={"write_empty_chunks": True},
        )
        path = StorePath(self.store.objects, f"{self.name}/{name}")
        await (path / "zarr.json").set(aside["zarr.json"])
        return zarr.AsyncArray(array.metadata, path, array.config)  # type: ignore[call-overload,no-any-return]

    def _axes(self, name: str, shape: tuple[int, ...]) -> tuple[str, ...]:
        numbered = tuple(f"{name}_{axis}" for axis in range(len(shape)))
        if shape[:1] != (self.rows,):
            return numbered
        return ("item", *AXES.get(name, ()), *numbered[1:])[: len(shape)]


def _together(calls: Iterable[Awaitable[Value]]) -> list[Value]:
    """Overlap the requests: on S3, each waits tens of milliseconds."""

    async def gather() -> list[Value | BaseException]:
        return await asyncio.gather(*calls, return_exceptions=True)

    # A failure is raised only when the rest have ended, so that no write outlives its task.
    values = []
    for outcome in sync(gather()):
        if isinstance(outcome, BaseException):
            raise outcome
        values.append(outcome)
    return values
