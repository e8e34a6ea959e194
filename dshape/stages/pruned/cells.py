"""Signatures sorted into k-means cells, which propose candidates. Arrays in, arrays out.

Distances come from dshape's own kernel, whose sums do not depend on threads or on tiles.
"""

import math
from typing import NamedTuple

import numpy as np

from dshape.arrays import Array, slices
from dshape.candidates import unpack
from dshape.descriptors.vector_kernels import measure
from dshape.stages.nearest import Nearest

CELLS_PER_ROOT = 2
"""Times the root of the item count: assigning items then costs about as much as probing."""
PROBED_CELLS = 32
"""As many items are scanned as this many average cells hold."""
TRAINING_PER_CELL = 32
TRAINING_ROUNDS = 6
BLOCK = 512


class Cells(NamedTuple):
    """An item's slot is its place in the order of the cells, where like items lie together."""

    centres: Array
    starts: Array
    """Each cell's first slot, and then the item count."""
    numbers: Array
    """By slot."""
    signatures: Array
    """By slot."""

    def slots(self) -> Array:
        """By number."""
        slots = np.empty_like(self.numbers)
        slots[self.numbers] = np.arange(len(slots))
        return slots

    def propose(self, signatures: Array, cell: int, count: int) -> Array:
        """The numbers of the `count` items nearest to each signature, of those around `cell`."""
        scanned = max(4 * count, PROBED_CELLS * len(self.numbers) // len(self.centres))
        slots = self._around(cell, scanned)
        nearest = Nearest(len(signatures), min(count, len(slots)))
        for across in slices(len(slots), 4 * BLOCK):
            columns, numbers = self.signatures[slots[across]], self.numbers[slots[across]]
            for down in slices(len(signatures), BLOCK):
                tile = measure(signatures[down], columns, self.centres[cell])
                nearest.offer(down, tile, numbers)
        return unpack(nearest.best())[1]

    def propose_to_members(self, slots: Array, count: int) -> Array:
        """One more than `count` for each, as an item is proposed to itself too."""
        cells = np.searchsorted(self.starts, slots, side="right") - 1
        proposed = np.empty((len(slots), min(count + 1, len(self.numbers))), np.int32)
        for cell in np.unique(cells):
            rows = cells == cell
            proposed[rows] = self.propose(self.signatures[slots[rows]], cell, count + 1)
        return proposed

    def _around(self, cell: int, count: int) -> Array:
        """The first `count` slots of the cells, the nearest first. A giant cell is cut short."""
        gaps = measure(self.centres[cell : cell + 1], self.centres, self.centres[cell])[0]
        order = np.argsort(gaps, kind="stable")
        ends = np.minimum(np.diff(self.starts)[order].cumsum(), count)
        sizes = np.diff(ends, prepend=0)
        slots: Array = np.repeat(self.starts[order] - (ends - sizes), sizes) + np.arange(ends[-1])
        return slots


def sort_into_cells(signatures: Array) -> Cells:
    """`signatures` are by number."""
    count = math.ceil(CELLS_PER_ROOT * math.sqrt(len(signatures)))
    shuffled = np.random.default_rng(0).permutation(len(signatures))
    training = signatures[shuffled[: TRAINING_PER_CELL * count]]
    centres = training[:count]
    for _ in range(TRAINING_ROUNDS):
        order, starts = _grouped(nearest_centres(training, centres))
        sums = np.add.reduceat(training[order], starts[:-1], dtype=np.float64)
        centres = (sums / np.diff(starts)[:, None]).astype(np.float32)
    cells = nearest_centres(signatures, centres)
    numbers, starts = _grouped(cells)
    return Cells(centres[np.unique(cells)], starts, numbers.astype(np.int32), signatures[numbers])


def nearest_centres(signatures: Array, centres: Array) -> Array:
    middle = np.median(centres, axis=0)
    parts = slices(len(signatures), BLOCK)
    return np.concatenate([measure(signatures[p], centres, middle).argmin(1) for p in parts])


def _grouped(cells: Array) -> tuple[Array, Array]:
    """The order by cell, and the bounds in it of each cell that has members."""
    order = np.argsort(cells, kind="stable")
    return order, np.append(np.unique(cells[order], return_index=True)[1], len(cells))
