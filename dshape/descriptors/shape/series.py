"""What the rest of a shape looks like from each of 64 points of its outline, in bytes.

Everything is measured in the frame of the point's tangent and in the shape's own size. The gains
put two unrelated points about 180 apart, of the 255 at which `warp` stops counting.
"""

import numpy as np

from dshape.arrays import Array
from dshape.descriptors import contour
from dshape.descriptors.shape import outline_kernels, outlines, warping

STRIDE = outlines.POINTS // warping.POINTS
TANGENT_SMOOTHING = 1.5

HEIGHT_REACHES = np.array([1, 7, 31, 86, -86, -31, -7, -1])
"""How many points ahead the heights are taken: more of them near the point than far from it."""
HEIGHT_SMOOTHING = 4.8
HEIGHT_FLOOR = 0.02
"""In radii. It keeps the noise in the shortest chords from being blown up."""
HEIGHT_GAIN = 44

NEAREST_RING, FARTHEST_RING = 0.3, 1.6
"""In mean distances from the points to the samples."""
CONTEXT_GAIN = 76

_POINTS = np.arange(0, outlines.POINTS, STRIDE)
_REACHED = (_POINTS + HEIGHT_REACHES[:, None]) % outlines.POINTS


def heights(outline: Array) -> Array:
    """How far other parts of the outline lie above each tangent (Wang et al., 2012).

    A height is divided by its chord, so that one part of a shape does not rescale the others.
    """
    offsets = contour.smooth(outline, HEIGHT_SMOOTHING)[_REACHED] - outline[::STRIDE]
    above = (offsets * _tangents(outline).conj()).imag
    chords = np.abs(offsets) + HEIGHT_FLOOR * outline_kernels.extent(outline)[1]
    return _bytes(128 + HEIGHT_GAIN * above / chords)


def inner_contexts(outline: Array) -> Array:
    """Where the other points lie, by paths inside the shape (Ling and Jacobs, 2007)."""
    points = outline[::STRIDE].copy()
    lengths, last = outline_kernels.inner_paths(*outline_kernels.standardise(points))
    points = points.astype(np.complex64)
    offsets = _unit(points[last] - points) * lengths
    return _contexts(outline, offsets, np.full(len(points), 1 / len(points)))


def region_contexts(outline: Array, cells: Array, shares: Array) -> Array:
    """Where the shape's mass lies."""
    offsets = cells.astype(np.complex64)[:, None] - outline[::STRIDE].astype(np.complex64)
    return _contexts(outline, offsets, shares)


def _contexts(outline: Array, offsets: Array, shares: Array) -> Array:
    """`offsets[s, p]` leads from point p to sample s."""
    weights = shares.astype(np.float32)
    typical = (weights @ np.abs(offsets)).sum() / warping.POINTS or 1
    frames = (_tangents(outline).conj() / typical).astype(np.complex64)
    histograms = outline_kernels.contexts(offsets, frames, weights, NEAREST_RING, FARTHEST_RING)
    ahead, behind = histograms.reshape(2, -1, *histograms.shape[1:])
    # With the rings reversed on one side, mirroring reverses the channels.
    channels = np.concatenate((ahead, behind[:, ::-1])).reshape(-1, warping.POINTS)
    return _bytes(CONTEXT_GAIN * np.sqrt(channels))


def _tangents(outline: Array) -> Array:
    smooth = contour.smooth(outline, TANGENT_SMOOTHING)
    return _unit(smooth[1::STRIDE] - smooth[_POINTS - 1])


def _unit(vectors: Array) -> Array:
    return np.asarray(vectors * (1 / np.maximum(np.abs(vectors), 1e-9)))


def _bytes(values: Array) -> Array:
    return np.asarray(np.minimum(np.rint(values), 255), np.uint8)
