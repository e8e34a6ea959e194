"""A view: one way to describe images and to compare them."""

import itertools
import math
from typing import ClassVar

import numpy as np

from dshape.arrays import Array, Arrays, take
from dshape.descriptors.image import Image
from dshape.errors import InputError
from dshape.settings import Settings


class View(Settings):
    """Subclass it, and write `describe` and `block`. Its fields are its settings.

    Features are named arrays whose shapes and types are the same for every image. Distances are
    float32, finite and not negative. A pair's distance is the same to the bit from either side,
    in any tile and from `pairs`; between equal features it is zero.
    """

    pair_seconds: ClassVar[float] = 1e-7
    """Roughly what a pair costs on one core. It sizes tiles and chooses the plan."""
    image_seconds: ClassVar[float] = 2e-3
    """Roughly what describing an image costs on one core. It sizes chunks."""
    compare_only: ClassVar[tuple[str, ...]] = ()
    """The settings that `describe` does not use: changing one keeps the stored features."""

    def describe(self, image: Image) -> Arrays:
        """One image's features, without an item axis."""
        raise NotImplementedError

    def finish(self, batch: Arrays) -> Arrays:
        """The part of describing that is better done on a few dozen images at once."""
        return batch

    def fit(self, sample: Arrays) -> Arrays:
        """The statistics of the collection that distances need. They are stored, and frozen.

        `sample` holds the features of up to 2048 items, chosen and ordered by their content.
        """
        return {}

    def block(self, a: Arrays, b: Arrays, statistics: Arrays) -> Array:
        """The distance from each item of `a` to each of `b`.

        On the matrix's diagonal `a is b`, and half of the work can be spared.
        """
        raise NotImplementedError

    def pairs(self, a: Arrays, b: Arrays, i: Array, j: Array, statistics: Arrays) -> Array:
        """The distance from `a[i[p]]` to `b[j[p]]` for each p; equal `i` come in runs.

        `a` and `b` may map a million items from disk: touch only the rows that are asked for.
        """
        distances = np.empty(len(i), np.float32)
        for start, stop in itertools.pairwise(run_bounds(i)):
            row, columns = take(a, i[start : start + 1]), take(b, j[start:stop])
            distances[start:stop] = self.block(row, columns, statistics)[0]
        return distances

    def signature(self, features: Arrays, statistics: Arrays) -> Array | None:
        """Short float32 vectors that lie close where the items do, for the `pruned` plan."""
        return None


def check_comparable(a: Arrays, b: Arrays) -> None:
    """Refuse features of unequal sizes, as vectors that users bring may have."""
    for name, array in a.items():
        check_lengths(math.prod(array.shape[1:]), math.prod(b[name].shape[1:]))


def check_lengths(length: int, *others: int) -> None:
    for other in others:
        if other != length:
            raise InputError(
                f"rows of {length} numbers cannot be compared with rows of {other}; "
                "make them all in the same way"
            )


def run_bounds(i: Array) -> Array:
    """Where each run of equal `i` starts, and then where the last one ends."""
    bounds = np.ones(len(i) + 1, bool)
    bounds[1:-1] = i[1:] != i[:-1]
    return np.flatnonzero(bounds)
