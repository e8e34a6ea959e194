"""Arrays in .npy files and Zarr stores, opened without loading them."""

import math
import shutil
import tempfile
from dataclasses import dataclass
from pathlib import Path
from tokenize import TokenError
from typing import Any, BinaryIO, Literal

import numpy as np
import xxhash
from numpy.lib import format as npy

from dshape.arrays import Array
from dshape.errors import InputError
from dshape.inputs.numbers import Numbers
from dshape.inputs.storage import File, is_zarr, storage_of
from dshape.locations import bucket_errors, is_remote, open_bucket

Order = Literal["C", "F"]


def open_npy(file: File, *, by_rows: bool) -> Numbers:
    """`by_rows` promises that only whole rows are read, which spares downloading the others."""
    with storage_of(file.location).open(file) as stream:
        shape, fortran, dtype = _header(stream, file)
        start = stream.tell()
        expected = start + math.prod(shape) * dtype.itemsize
        if file.size != expected:
            raise InputError(
                f"{file.location} has {file.size:,} bytes, but its array takes {expected:,}: "
                "copy it again, or save one array in it"
            )
        if expected == start:
            return np.empty(shape, dtype)
        order: Order = "F" if fortran else "C"
        if not is_remote(file.location):
            return _Mapped(file, start, shape, dtype, order)
        if by_rows and not fortran:
            return _RemoteRows(file, start, shape, dtype)
        with tempfile.TemporaryFile() as copy:  # it has no name, and goes with its map
            shutil.copyfileobj(stream, copy, 2**24)
            return np.memmap(copy, dtype, "r", 0, shape, order)


def _header(stream: BinaryIO, file: File) -> tuple[tuple[int, ...], bool, np.dtype[Any]]:
    try:
        is_first_version = npy.read_magic(stream) == (1, 0)
        read = npy.read_array_header_1_0 if is_first_version else npy.read_array_header_2_0
        shape, fortran, dtype = read(stream)
    except (ValueError, SyntaxError, TokenError):
        raise InputError(f"{file.location} is not a whole .npy file: save it again") from None
    if dtype.hasobject:
        raise InputError(
            f"{file.location} holds pickled objects, which are never loaded: "
            "save an array of numbers whose rows have one length"
        )
    return shape, fortran, dtype


@dataclass(frozen=True)
class _Mapped:
    """Mapped anew for each block: Windows lets nobody replace a file while it is mapped."""

    file: File
    start: int
    shape: tuple[int, ...]
    dtype: np.dtype[Any]
    order: Order

    def __getitem__(self, index: tuple[slice, slice]) -> Array:
        mapped = np.memmap(self.file.location, self.dtype, "r", self.start, self.shape, self.order)
        return mapped[index]


@dataclass(frozen=True)
class _RemoteRows:
    file: File
    start: int
    shape: tuple[int, ...]
    dtype: np.dtype[Any]

    def __getitem__(self, index: tuple[slice, slice]) -> Array:
        rows, width = range(self.shape[0])[index[0]], self.shape[1]
        row_bytes = width * self.dtype.itemsize
        with storage_of(self.file.location).open(self.file) as stream:
            stream.seek(self.start + rows.start * row_bytes)
            content = stream.read(len(rows) * row_bytes)
        return np.frombuffer(content, self.dtype).reshape(len(rows), width)[:, index[1]]


def zarr_folder(location: str) -> File | None:
    """The Zarr store at this place, if there is one, stamped by all of its files."""
    if not is_zarr(location):
        return None
    stamps = sorted(_stamps_in(location).items())
    return File(location, 0, xxhash.xxh3_64_hexdigest(ascii(stamps).encode()))


def _stamps_in(folder: str) -> dict[str, str]:
    return dict(storage_of(folder).walk(folder, lambda _: True))


def open_zarr(location: str, *, square: bool) -> Numbers:
    """A Zarr array, or the only array with two axes in a group, as xarray writes it."""
    import zarr
    from zarr.storage import ObjectStore

    store = (
        ObjectStore(open_bucket(location), read_only=True)
        if is_remote(location)
        else Path(location)
    )
    with bucket_errors(location):
        try:
            node = zarr.open(store, mode="r")
            arrays = [node] if isinstance(node, zarr.Array) else list(node.array_values())
        except (ValueError, TypeError, KeyError):
            raise InputError(f"{location} is not a Zarr array of numbers: save it again") from None
    if isinstance(node, zarr.Group):
        arrays = [array for array in arrays if array.ndim == 2]
    if len(arrays) != 1:
        raise InputError(
            f"{location} is a group with {len(arrays)} two-dimensional arrays: "
            "add the path of the array to use"
        )
    [array] = arrays
    if missing := _missing_chunk(array, f"{location}/{array.path}".rstrip("/"), square):
        raise InputError(
            f"{location} lacks the chunk {missing}: copy it again or, if that is meant to be "
            "empty, save it with write_empty_chunks"
        )
    return _CheckedChunks(location, array, array.shape, array.dtype)


def _missing_chunk(array: Any, folder: str, square: bool) -> str | None:
    """Zarr's own count takes quadratic time, and can overlook a missing shard."""
    axes = list(zip(array.shape, array.shards or array.chunks, strict=True))
    grid = [-(-size // step) for size, step in axes]
    key, stored = array.metadata.encode_chunk_key, set(_stamps_in(folder))
    # Zarr omits a chunk of zeros, as is one that holds only the last item's distance to itself.
    if square and all((size - 1) % step == 0 for size, step in axes):
        stored.add(key(tuple(count - 1 for count in grid)))
    return next((name for name in map(key, np.ndindex(*grid)) if name not in stored), None)


@dataclass(frozen=True)
class _CheckedChunks:
    location: str
    array: Any
    shape: tuple[int, ...]
    dtype: np.dtype[Any]

    def __getitem__(self, index: tuple[slice, slice]) -> Any:
        try:
            with bucket_errors(self.location):
                return self.array[index]
        except (ValueError, RuntimeError, EOFError):  # each codec fails in its own way
            raise InputError(f"{self.location} has a damaged chunk: copy it again") from None
