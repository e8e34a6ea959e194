"""The outlines that the views of `shape` start from, as complex positions x + iy."""

import numpy as np

from dshape.arrays import Array
from dshape.descriptors import contour
from dshape.descriptors.image import Silhouette
from dshape.descriptors.shape import outline_kernels

POINTS = 256
CROWDING_REACH = 0.42
"""In radii of the outline."""
CELLS_ACROSS = 32
"""The region is summed up in about this many cells along the diagonal of its box."""
FLATTEST = 0.998
"""Whitening treats no shape as flatter than about 1 to 30, since a line has no width to restore."""


def trace(silhouette: Silhouette) -> Array:
    """The outline at equal arc length, starting farthest from its centre of mass."""
    return _resample(_farthest_first(contour.as_complex(silhouette.outline)))


def radius(outline: Array) -> float:
    """The root mean square distance from the mean; 1 for a single spot."""
    centred = outline - outline.mean()
    return float(np.sqrt(np.vdot(centred, centred).real / len(outline))) or 1.0


def coordinates(outline: Array) -> tuple[Array, Array]:
    """x and y for the kernels, around the mean and in radii."""
    standard = (outline - outline.mean()) / radius(outline)
    return standard.real.astype(np.float32), standard.imag.astype(np.float32)


def close_slits(outline: Array, depth: float) -> Array:
    """Bridge each pocket whose area is above `depth` times the square of its mouth."""
    return _resample(outline[outline_kernels.bridge_slits(*coordinates(outline), depth)])


def whiten(outline: Array, strength: float) -> Array:
    """Stretch across the long axis; at strength 1, until the second moments are a disc's."""
    here = outline - _centre(outline)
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
    return _resample(_farthest_first(here - shear * here.conj()))


def spread(outline: Array, strength: float) -> Array:
    """Take fewer points where the outline is crowded, so that hairs and frills count for less."""
    worth = outline_kernels.crowding(*coordinates(outline), CROWDING_REACH) ** -strength
    steps = worth + np.append(worth[1:], worth[0])
    return contour.evenly_along(np.append(outline, outline[0]), steps, POINTS)


def region(silhouette: Silhouette) -> tuple[Array, Array]:
    """The mask, with its holes and pieces, as the centres of mass of cells and their shares."""
    mask = np.array(silhouette.mask, np.uint8, order="C")
    side = max(1, round(np.hypot(*mask.shape) / CELLS_ACROSS))
    pixels, x, y = outline_kernels.mask_cells(mask, side).reshape(-1, 3).T
    filled = pixels > 0
    return (x + 1j * y)[filled] / pixels[filled], pixels[filled] / pixels.sum()


def _centre(outline: Array) -> complex:
    return contour.centre_of_mass(contour.as_points(outline))


def _farthest_first(outline: Array) -> Array:
    return contour.farthest_first(outline, _centre(outline))


def _resample(outline: Array) -> Array:
    return contour.as_complex(contour.resample(contour.as_points(outline), POINTS))
