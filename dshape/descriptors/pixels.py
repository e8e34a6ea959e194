"""What the views of photographs share: the working size, smoothing, and pooling over a grid."""

from typing import Annotated, TypeAlias

import numpy as np
from msgspec import Meta

from dshape.arrays import Array

Side: TypeAlias = Annotated[
    int, Meta(ge=32, le=2048, description="Images are scaled to this longer side, in pixels.")
]
SIGMA = 0.6
"""In pixels: the smoothing before gradients are taken."""


def grid_means(values: Array, rows: int, columns: int) -> Array:
    """Means over a grid laid on the last two axes. Cells that hold no pixel repeat a neighbour."""
    for axis, cells in ((-2, rows), (-1, columns)):
        bounds = np.arange(cells + 1) * values.shape[axis] // cells
        sizes = np.maximum(np.diff(bounds), 1).astype(np.float32)
        sums = np.add.reduceat(values, bounds[:-1], axis, np.float32)
        values = sums / (sizes[:, None] if axis == -2 else sizes)
    return values
