"""The eight features of each point of a contour, as floats."""

from dataclasses import dataclass

import numpy as np

from dshape.arrays import Array
from dshape.descriptors import contour as contours
from dshape.descriptors.cfd import rays, series_kernels
from dshape.descriptors.cfd.constants import Constants

NAMES = (
    "distance to centre",
    "opposite distance",
    "angle difference",
    "concavity",
    "opening",
    "opposite opening",
    "normal angle",
    "angle to centre",
)
"""The first two choose the offset. The last two are in turns, and have no histogram."""

BLURRED_POINTS = 1000


@dataclass(frozen=True)
class Profile:
    """What CFD sees of a shape."""

    contour: Array
    """(points, 2), centred, turned and scaled so that the farthest point is first, at (1, 0)."""
    relevant: Array
    """False for each point of the contour that was dropped."""
    values: Array
    """(8, points), from 0 to 1, sampled evenly along the relevant segments."""

    @property
    def series(self) -> dict[str, Array]:
        return dict(zip(NAMES, self.values, strict=True))


def profile(outline: Array, constants: Constants) -> Profile:
    points, lines = constants.points, constants.lines
    contour = contours.normalise(_blurred(outline, constants.contour_smoothing), points)
    smoothed = contours.smooth(contour, constants.smoothing * points)
    wrapped = np.concatenate((smoothed[-1:], smoothed, smoothed[:1]))
    normal = np.angle((wrapped[2:] - wrapped[:-2]) * -1j).astype(np.float32)
    x, y = contours.as_points(np.concatenate((contour, contour[:1]))).T.astype(
        np.float32, order="C"
    )
    opposite = rays.opposite_distances(x, y, -np.cos(normal), -np.sin(normal))
    normal /= 2 * np.pi
    nearest_line = np.rint(normal * lines).astype(np.intp) % lines
    counts = rays.count_lines(x, y, nearest_line, float(constants.analysis_radius), lines)
    reach = round(constants.opening_window * points / 2)
    limit = float(constants.opening_threshold * lines)
    relevant = series_kernels.relevant_points(counts[1], reach, limit)

    values = np.empty((len(NAMES), points), np.float32)
    to_centre = np.arctan2(-y[:-1], -x[:-1]) / np.float32(2 * np.pi)
    turns = normal - to_centre + 0.5
    values[:3] = np.abs(contour), opposite, 2 * np.abs(turns - np.floor(turns) - 0.5)
    values[3:6], values[6:] = counts / lines, (normal, to_centre)
    sampled = contour
    if not relevant.all():
        kept = np.flatnonzero(relevant)
        kept = kept[np.rint(np.arange(points) * (len(kept) / points)).astype(np.intp) % len(kept)]
        values, sampled = values.take(kept, axis=1), contour[kept]
    series_kernels.rescale(values, sampled)
    return Profile(contours.as_points(contour), relevant, values)


def _blurred(outline: Array, radii: float) -> Array:
    """The steps of pixels add to the arc length, by more at one size or rotation than another."""
    contour = contours.normalise(contours.as_complex(outline), BLURRED_POINTS)
    return contours.smooth(contour, radii * BLURRED_POINTS / max(contours.perimeter(contour), 1))
