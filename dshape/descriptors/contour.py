"""Closed contours, as complex positions x + iy whose first is not repeated.

A shape passes through these some dozens of times, and numpy would spend most of that on its calls.
"""

import numpy as np

from dshape.arrays import Array
from dshape.jit import inline, kernel


def as_complex(points: Array) -> Array:
    """From (points, 2) of x and y."""
    return np.array(points, np.float64, order="C").view(np.complex128).ravel()


def as_points(contour: Array) -> Array:
    """The inverse of `as_complex`."""
    return np.ascontiguousarray(contour, np.complex128).view(np.float64).reshape(-1, 2)


def perimeter(contour: Array) -> float:
    return float(_edge_lengths(contour).sum())


def area(contour: Array) -> float:
    """The shoelace area, whose sign is the direction of travel."""
    return _mass(contour)[0]


def centre_of_mass(contour: Array) -> complex:
    """Of the enclosed region; of the points, where they enclose nothing."""
    return _mass(contour)[1]


def resample(contour: Array, points: int) -> Array:
    """`points` points at equal arc length, starting where the contour starts."""
    return evenly_along(contour, _edge_lengths(contour), points)


def farthest_first(contour: Array) -> Array:
    """Start at the point that is farthest from the centre of mass."""
    first = np.abs(contour - centre_of_mass(contour)).argmax()
    return np.concatenate((contour[first:], contour[:first]))


def normalise(contour: Array, points: int) -> Array:
    """Resample, with the centre of mass at the origin and the farthest point first, at 1.

    So the result does not depend on position, size, rotation or the starting point, except
    where several points are about as far as the farthest.
    """
    centred = farthest_first(contour) - centre_of_mass(contour)
    return resample(centred * (1 / (centred[0] or 1)), points)


@inline
def squared(z: complex) -> float:
    return z.real * z.real + z.imag * z.imag


@inline
def _next(contour: Array, point: int) -> complex:
    ahead: complex = contour[point + 1 if point + 1 < len(contour) else 0]
    return ahead


@kernel
def _edge_lengths(contour: Array) -> Array:
    lengths = np.empty(len(contour))
    for point in range(len(contour) - 1):
        lengths[point] = np.sqrt(squared(contour[point + 1] - contour[point]))
    lengths[-1] = np.sqrt(squared(contour[0] - contour[-1]))
    return lengths


@kernel
def _mass(contour: Array) -> tuple[float, complex]:
    mean, moment, enclosed, spread = 0j, 0j, 0.0, 0.0
    for position in contour:
        mean += position
    mean *= 1 / len(contour)
    here = contour[-1] - mean
    for position in contour:
        ahead = position - mean
        triangle = here.real * ahead.imag - here.imag * ahead.real
        enclosed += triangle
        moment += triangle * (here + ahead)
        spread += squared(here)
        here = ahead
    if abs(enclosed) > 1e-9 * spread / len(contour):
        mean += moment * (1 / (3 * enclosed))
    return enclosed / 2, mean


@kernel
def evenly_along(contour: Array, steps: Array, points: int) -> Array:
    """Positions at equal sums of the `steps` that the edges count for."""
    pace = 0.0
    for step in steps:
        pace += step
    pace /= points
    even = np.empty(points, np.complex128)
    edge, travelled = 0, 0.0
    for point in range(points):
        while travelled + steps[edge] <= point * pace and edge + 1 < len(contour):
            travelled += steps[edge]
            edge += 1
        share = (point * pace - travelled) / steps[edge] if steps[edge] else 0.0
        even[point] = contour[edge] + share * (_next(contour, edge) - contour[edge])
    return even


@kernel
def smooth(contour: Array, sigma: float) -> Array:
    """A circular Gaussian blur; `sigma` counts points."""
    points, reach = len(contour), int(3 * sigma + 0.5)
    wrapped = np.empty(2 * (points + 2 * reach))
    source = -reach % points
    for point in range(points + 2 * reach):
        wrapped[2 * point], wrapped[2 * point + 1] = contour[source].real, contour[source].imag
        source = source + 1 if source + 1 < points else 0
    sums, total = np.zeros(2 * points), 0.0
    for tap in range(2 * reach + 1):
        weight = np.exp(-0.5 * ((tap - reach) / sigma) ** 2) if reach else 1.0
        total += weight
        for index in range(2 * points):
            sums[index] += weight * wrapped[np.uint64(index + 2 * tap)]
    blurred = np.empty(points, np.complex128)
    for point in range(points):
        blurred[point] = complex(sums[2 * point] / total, sums[2 * point + 1] / total)
    return blurred
