"""Distances, found in ranked lists."""

import numpy as np

from dshape.arrays import Array, Arrays, read_only
from dshape.reranking import auto_kernels as kernels


def look_up(lists: Arrays, rows: Array, wanted: Array) -> Array:
    """The distances from each of the rows to its `wanted` items; for an unlisted one, the last."""
    return kernels.look_up(
        read_only(lists["neighbors"][rows], np.int32),
        read_only(lists["distances"][rows], np.float32),
        read_only(wanted, np.int32),
        np.zeros(len(lists["neighbors"]) + 1, np.int32),
    )
