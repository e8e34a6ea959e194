"""The loop that measures aligned outlines."""

import numpy as np

from dshape.arrays import Array
from dshape.jit import kernel


@kernel
def squares_away(points: Array, wrapped: Array) -> Array:
    """From each point to the nearest of the edges around its own place.

    `points` are (pairs, 2, length). `wrapped` outlines go on past both ends, for those edges.
    """
    nearest = np.full((len(points), points.shape[2]), np.inf, np.float32)
    for pair in range(len(points)):
        x, y, least = points[pair, 0], points[pair, 1], nearest[pair]
        for slip in range(wrapped.shape[2] - len(x)):
            us, vs = wrapped[pair, 0, slip:], wrapped[pair, 1, slip:]
            for k in range(len(x)):
                du, dv, dx, dy = us[k + 1] - us[k], vs[k + 1] - vs[k], x[k] - us[k], y[k] - vs[k]
                along = (dx * du + dy * dv) / max(du * du + dv * dv, np.float32(1e-12))
                along = min(max(along, np.float32(0)), np.float32(1))
                least[k] = min(least[k], (dx - along * du) ** 2 + (dy - along * dv) ** 2)
    return nearest
