"""Which of a mask's two levels is the object."""

import numpy as np

from dshape.arrays import Array
from dshape.inputs.imaging import run_kernels

# Evidence weaker than this leaves the polarity in doubt.
CONVINCING = 0.5


def evidence_for_light(levels: Array, threshold: int, light_border: float) -> float:
    """Positive if the object is the light part, negative if it is the dark part.

    A background holds the corners and most of the border. In a tight crop it may hold neither,
    but then it falls into pieces, while the object is in one, and reaches all four sides.
    """
    corners = levels[0, 0], levels[0, -1], levels[-1, 0], levels[-1, -1]
    light_corners = sum(int(corner) > threshold for corner in corners) / 4
    evidence = 2 * (0.5 - light_border) + 2 * (0.5 - light_corners)
    if abs(evidence) > 1.9:
        return evidence
    return evidence + _objectness(levels, threshold, True) - _objectness(levels, threshold, False)


def _objectness(levels: Array, threshold: int, light: bool) -> float:
    height, width = levels.shape
    _, pieces = run_kernels.connect(run_kernels.find_runs(levels, threshold, light), True)
    if not len(pieces):
        return 0.0
    areas = pieces[:, 4]
    sides = (pieces[:, :4] == (0, 0, width, height)).sum(axis=1)
    largest = areas.argmax()
    outer = np.sqrt(areas[sides > 0]).sum()
    whole = np.sqrt(areas[largest]) / outer if sides[largest] else 1.0
    return float(4 * whole + 0.5 * (sides[largest] == 4))
