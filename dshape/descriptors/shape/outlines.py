"""The outlines that the views of `shape` start from, as complex positions x + iy."""

import math

import numpy as np

from dshape.arrays import Array, read_only
from dshape.descriptors import contour
from dshape.descriptors.image import Silhouette, shared
from dshape.descriptors.shape import outline_kernels
from dshape.descriptors.shape.outline_kernels import standardise

POINTS = 256
CROWDING_REACH = 0.42
"""In radii of the outline."""
CELLS_ACROSS = 32
"""The region is summed up in about this many cells along the diagonal of its box."""
FLATTEST = 0.998
"""Whitening treats no shape as flatter than about 1 to 30, since a line has no width to restore."""


@shared
def trace(silhouette: Silhouette) -> Array:
    """The outline at equal arc length, starting farthest from its centre of mass."""
    return contour.resample(contour.farthest_first(contour.as_complex(silhouette.outline)), POINTS)


def close_slits(outline: Array, depth: float) -> Array:
    """Bridge each pocket whose area is above `depth` times the square of its mouth."""
    remains = outline_kernels.bridge_slits(*standardise(outline), depth)
    return contour.resample(outline[remains], POINTS)


def whiten(outline: Array, strength: float) -> Array:
    """Stretch across the long axis; at strength 1, until the second moments are a disc's."""
    here = outline - contour.centre_of_mass(outline)
    after = np.concatenate((here[1:], here[:1]))
    corners = np.stack((here, after, here + after))
    triangles = (here.conj() * after).imag
    inertia = (np.abs(corners) ** 2).sum(axis=0) @ triangles
    if not inertia > 0:
        return outline
    anisotropy = (corners**2).sum(axis=0) @ triangles / inertia
    flatness = min(abs(anisotropy), FLATTEST)
    stretch = ((1 + flatness) / (1 - flatness)) ** (strength / 2)
    shear = (stretch - 1) / (stretch + 1) * np.exp(1j * np.angle(anisotropy))
    return contour.resample(contour.farthest_first(here - shear * here.conj()), POINTS)


def spread(outline: Array, strength: float) -> Array:
    """Take fewer points where the outline is crowded, so that hairs and frills count for less."""
    worth = outline_kernels.crowding(*standardise(outline), CROWDING_REACH) ** -strength
    steps = np.add(worth, np.concatenate((worth[1:], worth[:1])), dtype=np.float64)
    return contour.evenly_along(outline, steps, POINTS)


@shared
def region(silhouette: Silhouette) -> tuple[Array, Array]:
    """The mask, with its holes and pieces, as the centres of mass of cells and their shares."""
    side = max(1, round(math.hypot(*silhouette.mask.shape) / CELLS_ACROSS))
    centres, pixels = outline_kernels.mask_cells(read_only(silhouette.mask, np.uint8), side)
    return centres, pixels / pixels.sum()
