"""Finding a frame that was drawn around an image."""

import numpy as np

from dshape.arrays import Array
from dshape.inputs.imaging import pixel_kernels
from dshape.inputs.imaging.pixels import border

# As shares of the longer side: the thickest frame, and the widest margin outside one.
THICKEST, WIDEST_MARGIN = 0.07, 0.2

Box = tuple[int, int, int, int]
"""Left, top, right and bottom; the last two lie just outside."""


def inside_frame(levels: Array, contrast: int, polarity: str) -> tuple[Box | None, bool]:
    """What a frame holds, if there is one; and whether a band too thick to count looks like one."""
    height, width = levels.shape
    tolerance = contrast // 4
    thickest = 2 + int(THICKEST * max(height, width))
    outer = _peel(levels, (0, 0, width, height), tolerance, int(WIDEST_MARGIN * max(height, width)))
    if outer is None:
        return None, False
    if inner := _peel(levels, outer, tolerance, thickest):
        return inner, False
    left, top, right, bottom = outer
    # The same pixels could be a plate with a hole in it, on a margin.
    if polarity == ("light" if levels[top, left] > levels[0, 0] else "dark"):
        return None, False
    if polarity == "auto" and max(left, top, width - right, height - bottom) > thickest:
        return None, True
    return outer, False


def _peel(levels: Array, box: Box, tolerance: int, depth: int) -> Box | None:
    """Take an even band off all sides, if that leaves an oblong with something drawn in it."""
    left, top, right, bottom = box
    deepest = min(depth + 1, (right - left) // 3, (bottom - top) // 3)
    depths = pixel_kernels.margins(levels, box, tolerance, deepest).tolist()
    if not 0 < depths[3] < deepest:
        return None
    band = int(levels[top, left])
    left, top = left + depths[0], top + depths[1]
    right, bottom = right - depths[2], bottom - depths[3]
    held = levels[top:bottom, left:right]
    if any(abs(int(held[y, x]) - band) <= tolerance for y in (0, -1) for x in (0, -1)):
        return None
    edge = border(held).astype(int)
    if np.mean(np.abs(edge - band) > tolerance) < 0.8:
        return None
    stride = max(held.shape) // 256 + 1
    drawn = np.abs(held[::stride, ::stride] - np.median(edge)) > tolerance
    return (left, top, right, bottom) if drawn.mean() > 0.002 else None
