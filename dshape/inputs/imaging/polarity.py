"""Which of a mask's two levels is the object."""

import numpy as np

from dshape.arrays import Array
from dshape.inputs.imaging import run_kernels

# Weaker evidence leaves the polarity in doubt; stronger evidence needs no look at the pieces.
CONVINCING, CONCLUSIVE = 0.25, 0.9


def evidence_for_light(levels: Array, threshold: int, light_border: float) -> float:
    """Positive if the object is the light part, negative if it is the dark part.

    Three signs have equal say. A background holds the border, and it holds the corners. In a
    tight crop it may hold neither, but then it falls into pieces while the object stays whole.
    """
    corners = levels[0, 0], levels[0, -1], levels[-1, 0], levels[-1, -1]
    light_corners = sum(int(corner) > threshold for corner in corners) / 4
    evidence = 1 - light_border - light_corners
    if abs(evidence) > CONCLUSIVE:
        return evidence
    return evidence + _wholeness(levels, threshold, True) - _wholeness(levels, threshold, False)


def _wholeness(levels: Array, threshold: int, light: bool) -> float:
    """The largest piece's part in the extent of all that touch the border."""
    height, width = levels.shape
    _, pieces = run_kernels.connect(run_kernels.find_runs(levels, threshold, light), True)
    if not len(pieces):
        return 0.0
    extents = np.sqrt(pieces[:, 4])
    touching = (pieces[:, :4] == (0, 0, width, height)).any(axis=1)
    largest = extents.argmax()
    return float(extents[largest] / (extents @ touching)) if touching[largest] else 1.0
