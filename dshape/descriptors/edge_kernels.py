"""From grey levels to gradients, and from gradients to traces one pixel wide."""

import functools
from typing import Any, NamedTuple

import numpy as np

from dshape.arrays import Array, read_only
from dshape.jit import inline, kernel

STEP_X = np.array([1, 1, 0, -1, -1, -1, 0, 1])
STEP_Y = np.array([0, 1, 1, 1, 0, -1, -1, -1])
"""The eight neighbours; step n heads n times 45 degrees from the x axis."""
HEADING, RIDGE, STRONG = 7, 8, 16
"""The bits of a pixel's mark: the step that lies nearest to its tangent, and two flags."""
TAN_22_5 = np.float32(np.tan(np.pi / 8))


class Traces(NamedTuple):
    """Edge pixels in order. A trace runs with the brighter side on its left, on the screen."""

    x: Array
    y: Array
    angles: Array
    """Of the tangents, in radians."""
    strengths: Array
    """Of the gradients."""
    bounds: Array
    """Trace n has the pixels from `bounds[n]` up to `bounds[n + 1]`."""


def gradients(grey: Array, sigma: float) -> tuple[Array, Array]:
    """Grey levels per pixel along x and y, after Gaussian smoothing. The border is repeated."""
    taps = _gaussian(sigma)
    height, width = grey.shape
    lines = np.empty((4, width + len(taps) + 1), np.float32)
    dx, dy = np.empty((2, height, width), np.float32)
    _differentiate(read_only(grey, np.uint8), taps, lines, dx, dy)
    return dx, dy


@functools.cache
def _gaussian(sigma: float) -> Array:
    radius = max(1, int(2.5 * sigma))
    taps = np.exp(-0.5 * (np.arange(-radius, radius + 1) / sigma) ** 2)
    return read_only(taps / taps.sum(), np.float32)


def track(dx: Array, dy: Array, low: float, high: float) -> Traces:
    """Follow the gradient's ridges while they exceed `low`, from wherever they exceed `high`."""
    width = dx.shape[1]
    marks = np.zeros(dx.shape, np.uint8)
    weak, strong = np.square([low, max(low, high)], dtype=np.float32)
    _mark_ridges(dx, dy, weak, strong, np.empty((3, width), np.float32), marks)
    pixels, bounds = np.empty((2, np.count_nonzero(marks) + 1), np.int64)
    count = _follow(marks.ravel(), STEP_Y * width + STEP_X, pixels, bounds)
    x, y = np.empty((2, bounds[count]), np.int32)
    angles, strengths = np.empty((2, bounds[count]), np.float32)
    _measure(dx.ravel(), dy.ravel(), pixels, width, x, y, angles, strengths)
    return Traces(x, y, angles, strengths, bounds[: count + 1])


@kernel
def _differentiate(grey: Array, taps: Array, lines: Array, dx: Array, dy: Array) -> None:
    """Smooth into a ring of three lines, and apply Scharr's weights, whose directions are true."""
    height, width = grey.shape
    radius = len(taps) // 2
    side, middle = np.float32(3 / 32), np.float32(10 / 32)
    padded = lines[3]
    inner = padded[radius + 1 :]
    for y in range(height + 2):
        above, level, below = lines[(y + 1) % 3], lines[(y + 2) % 3], lines[y % 3]
        for x in range(len(padded)):
            padded[x] = below[x] = 0
        for tap in range(len(taps)):
            source, weight = grey[min(max(y - 1 + tap - radius, 0), height - 1)], taps[tap]
            for x in range(width):
                inner[x] += weight * np.float32(source[x])
        for x in range(radius + 1):
            padded[x], inner[width + x] = inner[0], inner[width - 1]
        for tap in range(len(taps)):
            shifted, weight = padded[tap:], taps[tap]
            for x in range(width + 2):
                below[x] += weight * shifted[x]
        # Indexed as whole planes, they would not be vectorised.
        xs, ys = dx[max(y - 2, 0)], dy[max(y - 2, 0)]
        for x in range(width if y >= 2 else 0):
            falling, rising = below[x + 2] - above[x], above[x + 2] - below[x]
            xs[x] = side * (falling + rising) + middle * (level[x + 2] - level[x])
            ys[x] = side * (falling - rising) + middle * (below[x + 1] - above[x + 1])


@kernel
def _mark_ridges(dx: Array, dy: Array, low: float, high: float, ring: Array, out: Array) -> None:
    """Mark the pixels whose gradient tops both neighbours' across the edge; never the border."""
    height, width = dx.shape
    for y in range(height):
        above, level, below = ring[(y + 1) % 3], ring[(y + 2) % 3], ring[y % 3]
        for x in range(width):
            below[x] = dx[y, x] * dx[y, x] + dy[y, x] * dy[y, x]
        xs, ys, marks = dx[y - 1], dy[y - 1], out[y - 1]
        for x in range(width - 2 if y >= 2 else 0):
            gx, gy, here = xs[x + 1], ys[x + 1], level[x + 1]
            upright, flat = abs(gy) <= TAN_22_5 * abs(gx), abs(gx) <= TAN_22_5 * abs(gy)
            slanted, rising = not (upright | flat), gx * gy > 0
            ridge = (
                (upright & (here > level[x]) & (here >= level[x + 2]))
                | (flat & (here > above[x + 1]) & (here >= below[x + 1]))
                | (slanted & rising & (here > above[x]) & (here >= below[x + 2]))
                | (slanted & (not rising) & (here > above[x + 2]) & (here >= below[x]))
            )
            octant = 1 + np.int32(upright) - np.int32(flat)
            octant = 4 - octant if gy > 0 else octant
            mark = (-octant if gx < 0 else octant) & HEADING | RIDGE | STRONG * (here > high)
            marks[x + 1] = mark if ridge & (here > low) else 0


@kernel
def _follow(marks: Array, steps: Array, pixels: Array, bounds: Array) -> int:
    """From each strong pixel go backwards, then forwards, wiping the marks on the way."""
    count = end = bounds[0] = 0
    for seed in range(len(marks)):
        first: Any = np.int64(marks[seed])
        if first < STRONG:
            continue
        marks[seed] = 0
        for reverse in (4, 0):
            here, heading = seed, first & HEADING
            while True:
                step = _next_step(marks, steps, here, heading, reverse)
                if step < 0:
                    break
                there = here + steps[step]
                heading = np.int64(marks[np.uint64(there)]) & HEADING
                # The two pixels beside a diagonal step would make the trace thick.
                for wiped in (step - step % 2, step, step + step % 2):
                    marks[np.uint64(here + steps[wiped & 7])] = 0
                here = there
                pixels[end] = here
                end += 1
            if reverse:
                for offset in range((end - bounds[count]) // 2):
                    front, back = bounds[count] + offset, end - 1 - offset
                    pixels[front], pixels[back] = pixels[back], pixels[front]
                pixels[end] = seed
                end += 1
        count += 1
        bounds[count] = end
    return count


@inline
def _next_step(marks: Array, steps: Array, here: int, heading: int, reverse: int) -> int:
    """The least turn onto a ridge that heads within one step of this one, or -1.

    All five turns are tried, the best last: that is quicker than branches that go either way.
    """
    best = -1
    for turn in (-2, 2, -1, 1, 0):
        step = (heading + reverse + turn) & 7
        mark = np.int64(marks[np.uint64(here + steps[step])])
        best = step if (mark > 0) & ((mark - heading + 1) & HEADING <= 2) else best
    return best


@kernel
def _measure(
    dx: Array, dy: Array, pixels: Array, width: int, x: Array, y: Array, angles: Array, out: Array
) -> None:
    for i in range(len(x)):
        angles[i], out[i] = dx[np.uint32(pixels[i])], -dy[np.uint32(pixels[i])]
    for i in range(len(x)):
        y[i] = (pixels[i] + 0.5) * (1 / width)
        x[i] = pixels[i] - y[i] * width
    for i in range(len(x)):
        down, right = angles[i], out[i]
        angles[i], out[i] = _angle(down, right), np.sqrt(down * down + right * right)


@inline
def _angle(y: float, x: float) -> float:
    """`arctan2` within a quarter of a degree, in a form that vectorises."""
    ratio = min(abs(x), abs(y)) / max(abs(x), abs(y))
    angle = ratio * (np.pi / 4 + 0.273 * (1 - ratio))
    angle = np.pi / 2 - angle if abs(y) > abs(x) else angle
    angle = np.pi - angle if x < 0 else angle
    return -angle if y < 0 else angle
