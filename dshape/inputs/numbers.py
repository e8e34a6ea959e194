"""The checks that vectors and distance matrices pass, wherever they come from."""

from typing import Any, Protocol

import numpy as np

from dshape.arrays import Array, slices
from dshape.errors import InputError

NOISE = 0.01
"""Up to this share of a typical distance, a flaw in a matrix counts as rounding. Distances by
the dot-product trick in float32 are off by about a thousandth on the diagonal."""
SIMILAR, FEWEST_JUDGED = 0.2, 32
"""Among this many items, chance moves `_triangles` by a tenth of this."""
TILE = 256
"""A matrix is compared with its transpose in squares that stay in the processor's cache."""


class Numbers(Protocol):
    """An array that may not be in memory."""

    @property
    def shape(self) -> tuple[int, ...]: ...

    @property
    def dtype(self) -> np.dtype[Any]: ...

    def __getitem__(self, index: Any, /) -> Any: ...


def check_layout(numbers: Numbers, what: str, *, square: bool) -> None:
    shape = numbers.shape
    if numbers.dtype.kind not in "fiub":
        raise InputError(f"{what} holds {numbers.dtype} values: save plain real numbers")
    if len(shape) != 2:
        condensed = " (scipy's squareform expands a condensed one)" if len(shape) == 1 else ""
        wanted = f"a square matrix{condensed}" if square else "two axes, with an item a row"
        raise InputError(f"{what} has the shape {shape}: it needs to be {wanted}")
    if 0 in shape:
        raise InputError(f"{what} has no numbers: its shape is {shape}")
    if square and shape[0] != shape[1]:
        raise InputError(
            f"{what} has {shape[0]} rows of {shape[1]} numbers, but a distance matrix is square: "
            "check that the file is whole, or use `--descriptor vectors` if the rows are vectors"
        )


def finite_block(numbers: Numbers, rows: slice, columns: slice, what: str) -> Array:
    """A float32 copy."""
    stored = numbers[rows, columns]
    with np.errstate(over="ignore"):
        block = np.array(stored, np.float32, order="C")
    if not np.isfinite(block).all():
        row, column = np.argwhere(~np.isfinite(block))[0]
        place = _place((rows.start or 0) + row, (columns.start or 0) + column)
        raise InputError(
            f"{what} has {stored[row, column]} at {place}: "
            "every value must be a finite number that fits a 32-bit float"
        )
    return block


def typical_distance(matrix: Numbers, what: str) -> float:
    """The scale that noise is measured by, from the first rows. Refuses similarities."""
    sample = finite_block(matrix, slice(0, 32), slice(None), what)
    others = sample[np.eye(*sample.shape) == 0]
    sizes = np.abs(others[others != 0])
    typical = float(np.median(sizes)) if sizes.size else 0.0
    itself = float(np.median(sample.diagonal()))
    if others.size and itself > np.median(others) + NOISE * typical:
        raise _similarities(what, f"its diagonal ({itself:g}) is above the other values")
    if _triangles(finite_block(matrix, slice(0, TILE), slice(0, TILE), what)) > SIMILAR:
        raise _similarities(what, "items whose rows are alike have large values")
    return typical


def _triangles(square: Array) -> float:
    """From -1 to 1. Below 0 if the low values form triangles, as those of neighbours do."""
    # Where many pairs are kept apart by one large value, triangles say nothing.
    if len(square) < FEWEST_JUDGED or np.mean(square == square.max()) > 0.1:
        return 0.0
    others = np.eye(len(square)) == 0
    low = np.minimum(square, np.median(square[others]), dtype=float)
    for axis in (0, 1):
        low -= low.mean(axis, keepdims=True, where=others)
    low *= others
    return float(np.vdot(low @ low, low) / (np.linalg.norm(low) ** 3 or 1))


def _similarities(what: str, sign: str) -> InputError:
    return InputError(
        f"{what} looks like similarities, since {sign}: "
        "turn them into distances, such as the largest value minus each"
    )


def distance_rows(matrix: Numbers, rows: slice, typical: float, what: str) -> Array:
    """Rows of the matrix without its rounding noise: the same whichever rows are asked for."""
    first, last, _ = rows.indices(matrix.shape[0])
    rows, everything = slice(first, last), slice(None)
    block = finite_block(matrix, rows, everything, what)
    mirror = finite_block(matrix, everything, rows, what)
    noise = NOISE * typical

    if block.size and block.min() < -noise:
        row, column = np.argwhere(block < -noise)[0]
        raise InputError(
            f"{what} has {block[row, column]:g} at {_place(first + row, column)}: "
            "a distance cannot be negative"
        )
    diagonal = block.diagonal(first)
    if (diagonal > noise).any():
        row = int(np.argmax(diagonal > noise))
        raise InputError(
            f"{what} has {diagonal[row]:g} at {_place(first + row, first + row)}: "
            "an item's distance to itself must be 0"
        )
    for columns in slices(matrix.shape[0], TILE):
        there, back = block[:, columns], np.ascontiguousarray(mirror[columns].T)
        mean = there / 2 + back / 2
        uneven = np.abs(there - back) > np.maximum(NOISE * mean, noise)
        if uneven.any():
            row, column = np.argwhere(uneven)[0]
            raise InputError(
                f"{what} is not symmetric: it has {there[row, column]:g} at "
                f"{_place(first + row, columns.start + column)} and {back[row, column]:g} the "
                "other way round; if that is meant, use the mean of it and its transpose"
            )
        np.maximum(mean, 0, out=there)
    np.fill_diagonal(block[:, rows], 0)
    return block


def without_negatives(rows: Array) -> Array:
    """Outside queries' distances, of which rounding may have left some just below zero."""
    if rows.size and rows.min() < -NOISE * np.median(np.abs(rows, dtype=float)):
        raise InputError(f"a query has {rows.min():g} in its row: a distance cannot be negative")
    return np.maximum(rows, 0)


def _place(row: int, column: int) -> str:
    return f"row {row}, column {column} (counting from 0)"
