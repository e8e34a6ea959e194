"""From grey levels to gradients, and from gradients to traces one pixel wide."""

import numpy as np

from dshape.arrays import Array
from dshape.jit import inline, kernel

NO_EDGE, WEAK, STRONG = 0, 1, 2
STEP_X = np.array([1, 1, 0, -1, -1, -1, 0, 1])
STEP_Y = np.array([0, 1, 1, 1, 0, -1, -1, -1])
"""The eight neighbours; step n heads n times 45 degrees from the x axis."""
TURNS = np.array([0, 1, -1, 2, -2])
TAN_22_5 = np.float32(np.tan(np.pi / 8))


def gradients(grey: Array, sigma: float) -> tuple[Array, Array]:
    """Grey levels per pixel along x and y, after Gaussian smoothing. The border is mirrored."""
    radius = int(3 * sigma + 0.5)
    taps = np.exp(-0.5 * (np.arange(-radius, radius + 1) / sigma) ** 2)
    padded = np.pad(grey, radius + 1, "symmetric").astype(np.float32)
    height, width = grey.shape
    smooth = np.zeros((height + 2, width + 2), np.float32)
    _smooth(padded, (taps / taps.sum()).astype(np.float32), smooth)
    dx, dy = np.empty((2, height, width), np.float32)
    _sobel(smooth, dx, dy)
    return dx, dy


def traces(dx: Array, dy: Array, low: float, high: float) -> tuple[Array, Array, Array]:
    """Follow the gradient's ridges while they exceed `low`, from wherever they exceed `high`.

    Returns the x and y of the traces' pixels in order, and where each trace starts and ends.
    """
    ridges = np.zeros(dx.shape, np.uint8)
    _find_ridges(dx, dy, dx * dx + dy * dy, np.float32(low**2), np.float32(high**2), ridges)
    x, y, bounds = np.empty((3, dx.size + 1), np.int32)
    count = _track(dx, dy, ridges, x, y, bounds)
    return x[: bounds[count]], y[: bounds[count]], bounds[: count + 1]


@kernel
def _smooth(padded: Array, taps: Array, smooth: Array) -> None:
    line = np.empty(padded.shape[1], np.float32)
    for y in range(len(smooth)):
        for x in range(len(line)):
            line[x] = 0
        for tap in range(len(taps)):
            _add_scaled(line, padded[y + tap], taps[tap])
        for tap in range(len(taps)):
            _add_scaled(smooth[y], line[tap:], taps[tap])


@inline
def _add_scaled(total: Array, values: Array, factor: float) -> None:
    for x in range(len(total)):
        total[x] += factor * values[x]


@kernel
def _sobel(smooth: Array, dx: Array, dy: Array) -> None:
    """With Scharr's weights, whose directions are truer than Sobel's."""
    side, middle = np.float32(3 / 32), np.float32(10 / 32)
    for y in range(dx.shape[0]):
        above, level, below = smooth[y], smooth[y + 1], smooth[y + 2]
        for x in range(dx.shape[1]):
            falling, rising = below[x + 2] - above[x], above[x + 2] - below[x]
            dx[y, x] = side * (falling + rising) + middle * (level[x + 2] - level[x])
            dy[y, x] = side * (falling - rising) + middle * (below[x + 1] - above[x + 1])


@kernel
def _find_ridges(dx: Array, dy: Array, energy: Array, low: float, high: float, out: Array) -> None:
    """Mark the pixels whose gradient tops both neighbours' across the edge; never the border."""
    for y in range(dx.shape[0] - 2):
        above, level, below = energy[y], energy[y + 1], energy[y + 2]
        xs, ys, marks = dx[y + 1], dy[y + 1], out[y + 1]
        for x in range(dx.shape[1] - 2):
            gx, gy, here = xs[x + 1], ys[x + 1], level[x + 1]
            upright, flat = abs(gy) <= TAN_22_5 * abs(gx), abs(gx) <= TAN_22_5 * abs(gy)
            slanted, falling = not (upright | flat), gx * gy > 0
            ridge = (
                (upright & (here > level[x]) & (here >= level[x + 2]))
                | (flat & (here > above[x + 1]) & (here >= below[x + 1]))
                | (slanted & falling & (here > above[x]) & (here >= below[x + 2]))
                | (slanted & (not falling) & (here > above[x + 2]) & (here >= below[x]))
            )
            marks[x + 1] = np.uint8(ridge & (here > low)) + np.uint8(ridge & (here > high))


@kernel
def _track(dx: Array, dy: Array, ridges: Array, xs: Array, ys: Array, bounds: Array) -> int:
    """Each trace runs with the brighter side on its left hand, as seen on the screen."""
    count = end = bounds[0] = 0
    for seed_y in range(ridges.shape[0]):
        for seed_x in range(ridges.shape[1]):
            if ridges[seed_y, seed_x] != STRONG:
                continue
            ridges[seed_y, seed_x] = NO_EDGE
            for sense in range(-1, 2, 2):
                x, y = seed_x, seed_y
                while True:
                    heading = _heading(-sense * dy[y, x], sense * dx[y, x])
                    step = _next_step(dx, dy, ridges, x, y, heading)
                    if step < 0:
                        break
                    if step % 2:  # The pixels beside a diagonal step would make it thick.
                        ridges[y, x + STEP_X[step]] = ridges[y + STEP_Y[step], x] = NO_EDGE
                    x, y = x + STEP_X[step], y + STEP_Y[step]
                    ridges[y, x] = NO_EDGE
                    xs[end], ys[end] = x, y
                    end += 1
                if sense < 0:
                    for offset in range((end - bounds[count]) // 2):
                        front, back = bounds[count] + offset, end - 1 - offset
                        xs[front], xs[back] = xs[back], xs[front]
                        ys[front], ys[back] = ys[back], ys[front]
                    xs[end], ys[end] = seed_x, seed_y
                    end += 1
            count += 1
            bounds[count] = end
    return count


@inline
def _heading(x: float, y: float) -> int:
    """The step that lies nearest to a direction."""
    octant = 1 + np.int64(abs(x) <= TAN_22_5 * abs(y)) - np.int64(abs(y) <= TAN_22_5 * abs(x))
    octant = 4 - octant if x < 0 else octant
    return int(-octant if y < 0 else octant)


@inline
def _next_step(dx: Array, dy: Array, ridges: Array, x: int, y: int, heading: int) -> int:
    """The least turn onto a ridge whose brighter side is the same, or -1."""
    for turn in range(len(TURNS)):
        step = (heading + TURNS[turn]) & 7
        u, v = x + STEP_X[step], y + STEP_Y[step]
        if ridges[v, u] and dx[v, u] * dx[y, x] + dy[v, u] * dy[y, x] > 0:
            return int(step)
    return -1
