"""Users' own vectors and distance matrices."""

import os
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from dshape.arrays import Array, slices
from dshape.errors import InputError
from dshape.inputs import array_files, number_sheets, numbers, text
from dshape.inputs.caching import once_per_process
from dshape.inputs.listing import item_name
from dshape.inputs.ranked_lists import RankDistances, are_ranked_lists
from dshape.inputs.source import Table
from dshape.inputs.storage import File, existing_file, head_of
from dshape.locations import absolute

Kind = Literal["vectors", "precomputed"]


def open_table(
    location: str | os.PathLike[str],
    kind: Kind,
    names: str | os.PathLike[str] | None = None,
    columns: Sequence[str] = (),
) -> Table:
    """`names` is a file with a name a line, and `columns` the order in which titled ones are read.

    Values past the first rows are checked when read.
    """
    location = absolute(location)
    store = array_files.zarr_folder(location)
    file = store or existing_file(location)
    values, _, titles = _open(file, kind, store is not None)
    numbers.check_layout(values, location, square=kind == "precomputed")
    table = _FileTable(
        file,
        kind,
        is_zarr=store is not None,
        shape=(values.shape[0], values.shape[1]),
        typical=numbers.typical_distance(values, location) if kind == "precomputed" else 0.0,
        list_file=existing_file(absolute(names)) if names else None,
        titles=titles,
        order=column_order(titles, columns, location),
    )
    table.rows(slice(0, 1))
    table.given_names()
    return table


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
    is_zarr: bool
    shape: tuple[int, int]
    typical: float
    list_file: File | None
    titles: tuple[str, ...]
    order: list[int] | None

    @property
    def location(self) -> str:
        return self.file.location

    @property
    def stamp(self) -> str:
        return self.file.stamp + (f" {self.list_file.stamp}" if self.list_file else "")

    def names(self) -> list[str]:
        return self.given_names() or list(map(str, range(self.shape[0])))

    def given_names(self) -> list[str] | None:
        if self.list_file:
            names = [name for line in text.read_lines(self.list_file) if (name := line.strip())]
            return _checked_names(names, self.shape[0], self.list_file.location)
        own = _open(self.file, self.kind, self.is_zarr).names
        return own and _checked_names(own, self.shape[0], self.location)

    def rows(self, rows: slice) -> Array:
        values = _open(self.file, self.kind, self.is_zarr).values
        if self.kind == "precomputed":
            return numbers.distance_rows(values, rows, self.typical, self.location)
        block = numbers.finite_block(values, rows, slice(None), self.location)
        return block[:, self.order] if self.order else block


class _Content(NamedTuple):
    values: numbers.Numbers
    names: list[str] | None = None
    titles: tuple[str, ...] = ()


@once_per_process(keep=2)
def _open(file: File, kind: Kind, is_zarr: bool) -> _Content:
    square = kind == "precomputed"
    if is_zarr:
        return _Content(array_files.open_zarr(file.location, square=square))
    head = head_of(file)
    if head.startswith(np.lib.format.MAGIC_PREFIX) or file.location.lower().endswith(".npy"):
        return _Content(array_files.open_npy(file, by_rows=not square))
    if head.startswith((b"PK\3\4", b"\x80", b"\x89", b"\xff\xd8", b"MATLAB")):
        raise InputError(f"{file.location} is not a table that is read: use .npy, Zarr or CSV")

    sheet = number_sheets.read_sheet(text.read_lines(file), file.location, square=square)
    if square and are_ranked_lists(sheet.values, file.location):
        return _Content(RankDistances(sheet.values), sheet.names)
    return _Content(*sheet)


def column_order(titles: Sequence[str], columns: Sequence[str], location: str) -> list[int] | None:
    """Columns are taken as they stand, unless their titles say otherwise."""
    places = {title: place for place, title in enumerate(titles)}
    if all(places.get(title, place) == place for place, title in enumerate(columns)):
        return None
    for odd in sorted(places.keys() ^ set(columns)):
        raise InputError(
            f"{location} has its columns in another order than the collection, and only one of "
            f"them has {odd!r}: give it the same titles"
        )
    return [places[title] for title in columns]


def _checked_names(names: list[str], count: int, location: str) -> list[str]:
    if len(names) != count:
        raise InputError(f"{location} has {len(names)} names for {count} rows: give one a line")
    if not all(names):
        raise InputError(f"{location} has no name for row {names.index('')} (from 0): give it one")
    names = list(map(item_name, names))
    if len(set(names)) < count:
        [(name, times)] = Counter(names).most_common(1)
        raise InputError(f"{location} calls {times} rows {name!r}: give each row its own name")
    return names
