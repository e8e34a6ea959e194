"""What the views of photographs share: the working size, smoothing, and pooling over a grid."""

from typing import Annotated, TypeAlias

import numpy as np
from msgspec import Meta

from dshape.arrays import Array, read_only
from dshape.jit import kernel

Side: TypeAlias = Annotated[
    int, Meta(ge=32, le=2048, description="Images are scaled to this longer side, in pixels.")
]
SIGMA = 0.6
"""In pixels: the smoothing before gradients are taken."""


def grid_means(values: Array, rows: int, columns: int) -> Array:
    """Means over a grid laid on the last two axes. Cells that hold no pixel repeat a neighbour."""
    means = np.empty((*values.shape[:-2], rows, columns), np.float32)
    planes = read_only(values, np.float32).reshape(-1, *values.shape[-2:])
    _average(planes, means.reshape(-1, rows, columns))
    return means


@kernel
def _average(planes: Array, means: Array) -> None:
    (_, height, width), (_, rows, columns) = planes.shape, means.shape
    for plane, row in np.ndindex(len(planes), rows):
        top, sums = row * height // rows, np.zeros(width, np.float32)
        bottom = max((row + 1) * height // rows, top + 1)
        for y in range(top, bottom):
            for x in range(width):
                sums[x] += planes[plane, y, x]
        for column in range(columns):
            left, total = column * width // columns, 0.0
            right = max((column + 1) * width // columns, left + 1)
            for x in range(left, right):
                total += sums[x]
            means[plane, row, column] = total / ((bottom - top) * (right - left))
