"""Finding a frame that was drawn around an image."""

import numpy as np

from dshape.arrays import Array
from dshape.inputs.imaging import pixel_kernels
from dshape.inputs.imaging.pixels import border

# As shares of the longer side: the thickest frame, and the widest margin outside one.
THICKEST, WIDEST_MARGIN = 0.05, 0.2
_INWARDS = np.array([1, 1, -1, -1])


def inside_frame(levels: Array, contrast: int) -> Array | None:
    """Left, top, right and bottom of what a frame holds, if there is one."""
    height, width = levels.shape
    tolerance = contrast // 4
    thickest = 2 + int(THICKEST * max(height, width))
    whole = np.array([0, 0, width, height])
    outer = _peel(levels, whole, tolerance, int(WIDEST_MARGIN * max(height, width)))
    if outer is None:
        return None
    inner = _peel(levels, outer, tolerance, thickest)
    if inner is not None:
        return inner
    return outer if np.abs(outer - whole).max() <= thickest else None


def _peel(levels: Array, box: Array, tolerance: int, depth: int) -> Array | None:
    """Take an even band off all sides, if that leaves an oblong with something drawn in it."""
    left, top, right, bottom = box.tolist()
    deepest = min(depth + 1, (right - left) // 3, (bottom - top) // 3)
    depths = pixel_kernels.margins(levels, box, tolerance, deepest)
    if not 0 < depths[3] < deepest:
        return None
    band = int(levels[top, left])
    inner: Array = box + _INWARDS * depths
    left, top, right, bottom = inner.tolist()
    held = levels[top:bottom, left:right]
    corners = held[0, 0], held[0, -1], held[-1, 0], held[-1, -1]
    if sum(abs(int(corner) - band) > tolerance for corner in corners) < 4:
        return None
    edge = border(held).astype(int)
    if np.mean(np.abs(edge - band) > tolerance) < 0.8:
        return None
    stride = max(held.shape) // 256 + 1
    drawn = np.abs(held[::stride, ::stride] - np.median(edge)) > tolerance
    return inner if drawn.mean() > 0.01 else None
