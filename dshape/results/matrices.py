"""Whole matrices whose rows are ordered as the refined or re-ranked lists are.

Lists hold only each item's nearest, and on a scale of their own. The other pairs keep the order
of the dense matrix, lifted past the end of the lists.
"""

import numpy as np

from dshape.arrays import Array, Arrays, slices

STRIP_CELLS, STRIP_ROWS = 2**18, 4


def strips(tile: Array) -> list[slice]:
    """So few rows at a time that what is made of them stays in the processor's cache."""
    return slices(len(tile), max(STRIP_ROWS, STRIP_CELLS // tile.shape[1]))


def past(distances: Array, last: Array, nearest: Array) -> Array:
    """Lift the rows whose `nearest` unlisted item would come before the `last` listed one."""
    return np.asarray(distances + np.where(nearest < last, last, 0))


def refined_band(dense: Array, rows: slice, lists: Arrays) -> Array:
    """Symmetric: a pair has its refined distance if either item lists the other."""
    neighbors, distances = lists["neighbors"], lists["distances"]
    band: Array = dense + distances[:, -1].max()
    inside = np.flatnonzero((neighbors >= rows.start) & (neighbors < rows.stop))
    owner, place = np.divmod(inside, neighbors.shape[1])
    band[neighbors[owner, place] - rows.start, owner] = distances[owner, place]
    np.put_along_axis(band, neighbors[rows], distances[rows], axis=1)
    return band


def reranked_band(rescaled: Array, lists: Arrays) -> Array:
    """`lists` are those of the band's own rows."""
    band = np.array(rescaled, np.float32)
    np.put_along_axis(band, lists["neighbors"], np.inf, axis=1)
    band = past(band, lists["distances"][:, -1:], band.min(axis=1, keepdims=True))
    np.put_along_axis(band, lists["neighbors"], lists["distances"], axis=1)
    return band
