"""A group of named arrays, written once, in chunks of rows that carry checksums."""

import contextlib
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
import zarr
from zarr.api.asynchronous import open_array
from zarr.codecs import Crc32cCodec, ZstdCodec
from zarr.storage import StorePath

from dshape.arrays import Array, Arrays, slices
from dshape.errors import DamagedStore
from dshape.store.store import Store

if TYPE_CHECKING:
    import xarray

Stored = dict[str, "zarr.AsyncArray[Any]"]

CHUNK_BYTES = 8 * 2**20
"""For arrays that one task writes whole."""

AXES = {
    "neighbors": ("item", "rank"),
    "distances": ("item", "rank"),
    "matrix": ("item", "other"),
    "thumbnail": ("item", "y", "x", "channel"),
    "outline": ("item", "point", "xy"),
    "clusters_by_iteration": ("item", "iteration"),
    "cohesion": ("iteration",),
}
"""The axes of the arrays that users meet. Those of other arrays are numbered."""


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
            return cls(store, name, rows, begun["chunk"] or rows)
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
        self.store.together(stored[name].setitem(where, array) for name, array in arrays.items())

    def save(self, arrays: Arrays) -> None:
        """Write the whole group at once. Its arrays may have any shapes."""
        stored = self._declare(arrays, chunked_axes=0)
        self.store.together(stored[name].setitem(..., array) for name, array in arrays.items())

    def read(self, *where: slice, names: Iterable[str] | None = None) -> Arrays:
        with self._checked():
            stored = self.store.keep(("reading", self.name), self._open)
            names = list(stored if names is None else names)
            found = self.store.together(stored[name].getitem(where or ...) for name in names)
        return {name: np.asarray(array) for name, array in zip(names, found, strict=True)}

    def gather(self, rows: Array, names: Iterable[str]) -> Arrays:
        """Read chosen rows."""
        if len(rows) and (np.diff(rows) == 1).all():
            return self.read(slice(int(rows[0]), int(rows[-1]) + 1), names=names)
        with self._checked():
            stored = self.store.keep(("reading", self.name), self._open)
            return {name: np.asarray(zarr.Array(stored[name]).oindex[rows]) for name in names}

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
        opened = self.store.together(
            open_array(store=StorePath(self.store.strict, f"{self.name}/{name}"), zarr_format=3)
            for name in names
        )
        return dict(zip(names, opened, strict=True))

    def _declare(self, like: Arrays, chunked_axes: int) -> Stored:
        """Write the metadata. It is the same from any task, so doing it twice does no harm."""
        declared = self.store.together(
            self._declare_array(*item, chunked_axes) for item in like.items()
        )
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
        return zarr.AsyncArray(array.metadata, path, array.config)

    def _axes(self, name: str, shape: tuple[int, ...]) -> tuple[str, ...]:
        axes = axis_names(name, len(shape))
        return ("item", *axes[1:]) if name not in AXES and shape[:1] == (self.rows,) else axes


def axis_names(name: str, dimensions: int) -> tuple[str, ...]:
    numbered = tuple(f"{name}_{axis}" for axis in range(dimensions))
    return AXES[name] if len(AXES.get(name, ())) == dimensions > 0 else numbered
