"""The eight features of each point of a contour, as floats."""

from dataclasses import dataclass

import numpy as np

from dshape.arrays import Array
from dshape.descriptors import contour as contours
from dshape.descriptors.cfd import rays
from dshape.descriptors.cfd.constants import Constants
from dshape.descriptors.cfd.matching import LINEAR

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

LEAST_KEPT = 0.25
"""Where less of the contour would remain than this, no segment counts as irrelevant."""
BLURRED_POINTS = 1000
HEADROOM = 1.08
"""The soft maximum, in power means. It keeps an even width off the edges of 11 bins."""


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
    positions = contours.as_complex(contour)
    smoothed = contours.as_complex(contours.smooth(contour, constants.smoothing * points))
    wrapped = np.concatenate((smoothed[-1:], smoothed, smoothed[:1]))
    normal = np.angle((wrapped[2:] - wrapped[:-2]) * -1j).astype(np.float32)
    x, y = np.concatenate((contour, contour[:1])).T.astype(np.float32, order="C")
    opposite = rays.opposite_distances(x, y, -np.cos(normal), -np.sin(normal))
    normal /= 2 * np.pi
    nearest_line = np.rint(normal * lines).astype(np.intp) % lines
    counts = rays.count_lines(x, y, nearest_line, float(constants.analysis_radius), lines)
    relevant = _relevant(counts[1], constants)

    to_centre = np.arctan2(-y[:-1], -x[:-1]) / np.float32(2 * np.pi)
    difference = 2 * np.abs(_fraction(normal - to_centre + 0.5) - 0.5)
    values = np.vstack(
        (np.abs(positions), opposite, difference, counts / lines, normal, to_centre),
        dtype=np.float32,
    )
    kept = np.flatnonzero(relevant)
    kept = kept[np.rint(np.arange(points) * (len(kept) / points)).astype(np.intp) % len(kept)]
    values = values.take(kept, axis=1)
    values[1] = _over_soft_maximum(values[1])
    values[LINEAR:] = _fraction(values[LINEAR:] - _bearings(positions[kept]))
    return Profile(contour, relevant, values)


def _blurred(outline: Array, radii: float) -> Array:
    """The steps of pixels add to the arc length, by more at one size or rotation than another."""
    contour = contours.normalise(outline, BLURRED_POINTS)
    return contours.smooth(contour, radii * BLURRED_POINTS / max(contours.perimeter(contour), 1))


def _over_soft_maximum(distances: Array) -> Array:
    """The true maximum is one line's, which may run the length of a limb or just miss it."""
    power_mean = np.square(np.square(np.square(distances, dtype=np.float64))).mean() ** (1 / 8)
    return np.asarray(np.minimum(distances / (HEADROOM * power_mean or 1), 1))


def _fraction(turns: Array) -> Array:
    return np.asarray(turns - np.floor(turns))


def _relevant(opening: Array, constants: Constants) -> Array:
    points = len(opening)
    reach = round(constants.opening_window * points / 2)
    wrapped = opening.take(np.arange(-reach, points + reach), mode="wrap")
    blocked = np.convolve(wrapped, np.ones(2 * reach + 1), "valid") / (2 * reach + 1)
    relevant = blocked <= constants.opening_threshold * constants.lines
    return relevant if np.count_nonzero(relevant) >= LEAST_KEPT * points else np.ones(points, bool)


def _bearings(positions: Array) -> Array:
    """In turns, where each point would lie on the evenly sampled circle that fits the contour.

    Angles measured from there turn with the shape. So comparing them at an offset takes out
    the rotation that the offset implies, at no cost to the pair.
    """
    phase = np.angle(np.fft.fft(positions)[1]) / (2 * np.pi)
    return np.asarray(phase + np.arange(len(positions)) / len(positions))
