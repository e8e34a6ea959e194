"""Users' own vectors and distance matrices."""

import os
from dataclasses import dataclass
from typing import Literal

import numpy as np
from numpy.typing import ArrayLike

from dshape.arrays import Array, slices
from dshape.errors import InputError
from dshape.inputs import array_files, numbers
from dshape.inputs.caching import once_per_process
from dshape.inputs.source import Table
from dshape.inputs.storage import File, existing_file
from dshape.locations import absolute

Kind = Literal["vectors", "precomputed"]


def open_table(location: str | os.PathLike[str], kind: Kind) -> Table:
    location = absolute(location)
    file = array_files.zarr_folder(location) or existing_file(location)
    values = _open(file, kind)
    numbers.check_layout(values, location, square=kind == "precomputed")
    typical = numbers.typical_distance(values, location) if kind == "precomputed" else 0.0
    return _FileTable(file, kind, (values.shape[0], values.shape[1]), typical)


def checked_matrix(array: ArrayLike) -> Array:
    """A float32 copy of a distance matrix, exactly symmetric and zero on the diagonal."""
    what = "the matrix"
    try:
        matrix = np.asarray(array)
    except ValueError:
        raise InputError("the rows of the matrix differ in length: it must be square") from None
    numbers.check_layout(matrix, what, square=True)
    typical = numbers.typical_distance(matrix, what)
    checked = np.empty(matrix.shape, np.float32)
    for rows in slices(len(matrix), numbers.TILE):
        checked[rows] = numbers.distance_rows(matrix, rows, typical, what)
    return checked


@dataclass(frozen=True)
class _FileTable:
    file: File
    kind: Kind
    shape: tuple[int, int]
    typical: float

    @property
    def location(self) -> str:
        return self.file.location

    @property
    def stamp(self) -> str:
        return self.file.stamp

    def names(self) -> list[str]:
        return list(map(str, range(self.shape[0])))

    def rows(self, rows: slice) -> Array:
        values = _open(self.file, self.kind)
        if self.kind == "precomputed":
            return numbers.distance_rows(values, rows, self.typical, self.location)
        return numbers.finite_block(values, rows, slice(None), self.location)


@once_per_process(keep=2)
def _open(file: File, kind: Kind) -> numbers.Numbers:
    if file.size == 0:
        return array_files.open_zarr(file.location)
    return array_files.open_npy(file, by_rows=kind == "vectors")
