"""Closed contours, as (points, 2) arrays of x and y whose first point is not repeated."""

import numpy as np

from dshape.arrays import Array


def as_complex(contour: Array) -> Array:
    """Each point as x + iy."""
    return np.ascontiguousarray(contour, np.float64).view(np.complex128)[:, 0]


def as_points(positions: Array) -> Array:
    """The inverse of `as_complex`."""
    return np.ascontiguousarray(positions, np.complex128).view(np.float64).reshape(-1, 2)


def _closed(contour: Array) -> Array:
    positions = as_complex(contour)
    return np.concatenate((positions, positions[:1]))


def perimeter(contour: Array) -> float:
    return float(np.abs(np.diff(_closed(contour))).sum())


def area(contour: Array) -> float:
    """The shoelace area, whose sign is the direction of travel."""
    ring = _closed(contour)
    return float(np.vdot(ring[:-1], ring[1:]).imag / 2)


def centre_of_mass(contour: Array) -> complex:
    """Of the enclosed region; of the points, where they enclose nothing."""
    ring = _closed(contour)
    mean = ring[:-1].mean()
    ring -= mean
    triangles = (ring[:-1].conj() * ring[1:]).imag
    enclosed = triangles.sum()
    if abs(enclosed) > 1e-9 * np.vdot(ring, ring).real / len(ring):
        mean += (triangles * (ring[:-1] + ring[1:])).sum() / (3 * enclosed)
    return complex(mean)


def resample(contour: Array, points: int) -> Array:
    """`points` points at equal arc length, starting where the contour starts."""
    ring = _closed(contour)
    return as_points(evenly_along(ring, np.abs(np.diff(ring)), points))


def evenly_along(ring: Array, steps: Array, points: int) -> Array:
    """Positions on a `ring`, which repeats its first, at equal sums of its edges' `steps`."""
    travelled = np.concatenate(([0], steps.cumsum()))
    return np.asarray(np.interp(np.arange(points) * (travelled[-1] / points), travelled, ring))


def farthest_first(positions: Array, centre: complex) -> Array:
    first = np.abs(positions - centre).argmax()
    return np.concatenate((positions[first:], positions[:first]))


def normalise(contour: Array, points: int) -> Array:
    """Resample, with the centre of mass at the origin and the farthest point first, at (1, 0).

    So the result does not depend on position, size, rotation or the starting point, except
    where several points are about as far as the farthest.
    """
    centre = centre_of_mass(contour)
    positions = farthest_first(as_complex(contour), centre) - centre
    return resample(as_points(positions / (positions[0] or 1)), points)


def smooth(values: Array, sigma: float) -> Array:
    """A circular Gaussian blur along the first axis; `sigma` counts points."""
    reach = int(3 * sigma + 0.5)
    if not reach:
        return values
    window = np.exp(-0.5 * (np.arange(-reach, reach + 1) / sigma) ** 2)
    window /= window.sum()
    wrapped = values.take(np.arange(-reach, len(values) + reach), axis=0, mode="wrap")
    columns = [np.convolve(column, window, "valid") for column in np.atleast_2d(wrapped.T)]
    return np.stack(columns, axis=-1).reshape(values.shape)
