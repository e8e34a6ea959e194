"""Arrays in .npy files and Zarr stores, opened without loading them."""

import math
import shutil
import tempfile
from dataclasses import dataclass
from tokenize import TokenError
from typing import Any, BinaryIO

import numpy as np
import xxhash
from numpy.lib import format as npy

from dshape.arrays import Array
from dshape.errors import InputError
from dshape.inputs.numbers import Numbers
from dshape.inputs.storage import ZARR_MARKERS, File, storage_of
from dshape.locations import bucket_errors, is_remote, open_bucket


def open_npy(file: File, *, by_rows: bool) -> Numbers:
    """`by_rows` promises that only whole rows are read, which spares downloading the others."""
    with storage_of(file.location).open(file) as stream:
        shape, fortran, dtype = _header(stream, file)
        start = stream.tell()
        expected = start + math.prod(shape) * dtype.itemsize
        if file.size < expected:
            raise InputError(
                f"{file.location} is cut short: it has {file.size:,} of {expected:,} bytes; "
                "copy or save it again"
            )
        if expected == start:
            return np.empty(shape, dtype)
        if not is_remote(file.location):
            return np.memmap(stream, dtype, "r", start, shape, "F" if fortran else "C")
        if by_rows and not fortran:
            return _RemoteRows(file, start, shape, dtype)
        with tempfile.TemporaryFile() as copy:  # it has no name, and goes with its map
            shutil.copyfileobj(stream, copy, 2**24)
            return np.memmap(copy, dtype, "r", 0, shape, "F" if fortran else "C")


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
    storage = storage_of(location)
    if not any(storage.file(f"{location}/{marker}") for marker in ZARR_MARKERS):
        return None
    stamps = sorted(storage.walk(location, lambda _: True))
    return File(location, 0, xxhash.xxh3_64_hexdigest(ascii(stamps).encode()))


def open_zarr(location: str, *, square: bool) -> Numbers:
    """A Zarr array, or the only array with two axes in a group, as xarray writes it."""
    with bucket_errors(location):
        return _open_zarr(location, square)


def _open_zarr(location: str, square: bool) -> Numbers:
    import zarr
    from zarr.storage import ObjectStore

    store = ObjectStore(open_bucket(location), read_only=True) if is_remote(location) else location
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
    # Zarr omits a chunk of zeros, as is one that holds only the last item's distance to itself.
    last_chunk = [
        (size - 1) % step + 1 for size, step in zip(array.shape, array.chunks, strict=True)
    ]
    has_empty_corner = square and last_chunk == [1, 1]
    if array.nchunks_initialized + has_empty_corner < array.nchunks:
        raise InputError(
            f"{location} has only {array.nchunks_initialized} of its {array.nchunks} chunks: copy "
            "it again or, if they are meant to be empty, save it with write_empty_chunks"
        )
    return _CheckedChunks(location, array, array.shape, array.dtype)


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
