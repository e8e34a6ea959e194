"""Euclidean, cosine and L1 distances between float32 vectors.

The first two come from dot products of centred vectors, and are measured again directly, in
float64, wherever that cancels digits. Tiles and chosen pairs pass through the same kernels, and so
do rows and columns.
"""

import numpy as np
from numba.cpython.unsafe.numbers import trailing_zeros

from dshape.arrays import Array, read_only
from dshape.descriptors.vector_simd import (
    HEIGHT,
    LARGEST,
    WIDTH,
    add_in_any_order,
    centre_panel,
    l1_patch,
    l2_patch,
)
from dshape.jit import inline, kernel
from dshape.transposing import transpose

EUCLIDEAN, COSINE, L1 = range(3)
_WHOLE = read_only(np.empty(0, np.int64))


def measure(
    a: Array, b: Array, centre: Array, metric: int = EUCLIDEAN, runs: Array = _WHOLE
) -> Array:
    """The distances from each of `a` to each of `b`.

    Given `runs`, it is one row, in which `a[n]` meets only `b[runs[n] : runs[n + 1]]`.
    """
    height, width = len(a) if runs is _WHOLE else 1, len(b)
    # With room after it for what the last patch spills.
    out = np.ndarray((height, width), np.float32, np.empty(height * width + WIDTH, np.float32))
    rows = read_only(a, np.float32)
    columns = rows if b is a else read_only(b, np.float32)
    _fill(rows, columns, read_only(centre, np.float32), metric, runs, b is a, out)
    return out


@inline
def _aligned(height: int) -> Array:
    """Zeros that start on a cache line: a vector load that straddles two costs double."""
    buffer = np.zeros(height * WIDTH + 16, np.float32)
    start = -np.int64(buffer.ctypes.data) % 64 // 4
    return buffer[start : start + height * WIDTH].reshape(height, WIDTH)


@kernel
def _load(
    vectors: Array, start: int, stop: int, centre: Array, metric: int, panel: Array, scales: Array
) -> None:
    """Put a vector in each column of `panel`. Except for L1, it is centred, above its norm²."""
    dimensions = vectors.shape[1]
    transpose(vectors, (start, 0, stop - start, dimensions), panel, (0, 0))
    if metric == EUCLIDEAN:
        centre_panel(panel, centre)
    elif metric == COSINE:
        _centre_directions(panel, centre, scales)
    for lane in range(WIDTH):
        # An infinite norm sends all of a vector's pairs to `_direct`.
        if not (scales[lane] and panel[dimensions, lane] < LARGEST / 8):
            panel[dimensions, lane] = np.inf


@inline
def _centre_directions(panel: Array, centre: Array, scales: Array) -> None:
    """As `centre_panel`, at unit length. Only float64 tells apart the directions of a far cloud."""
    scales[:] = 0
    for k in range(len(centre)):
        for lane in range(WIDTH):
            scales[lane] += np.float64(panel[k, lane]) ** 2
    norms = panel[len(centre)]
    for lane in range(WIDTH):
        scales[lane], norms[lane] = 1 / np.sqrt(scales[lane]) if scales[lane] else 0.0, 0
    for k in range(len(centre)):
        middle = centre[k]
        for lane in range(WIDTH):
            value = panel[k, lane] = np.float32(panel[k, lane] * scales[lane] - middle)
            norms[lane] += value * value


@inline
def _direct(
    a: Array, i: int, a_scale: float, b: Array, j: int, b_scale: float, metric: int
) -> float:
    if a_scale == 0 or b_scale == 0:  # A zero vector is at right angles to all but its like.
        return 0.0 if a_scale == b_scale else 1.0
    total = 0.0
    for k in range(a.shape[1]):
        gap = a[i, k] * a_scale - b[j, k] * b_scale
        total = add_in_any_order(total, gap * gap)
    return total / 2 if metric == COSINE else min(float(np.sqrt(total)), LARGEST)


@kernel
def _fill(
    a: Array, b: Array, centre: Array, metric: int, runs: Array, symmetric: bool, out: Array
) -> None:
    count, dimensions = a.shape
    panel, scales = _aligned(dimensions + 1), np.ones(WIDTH)
    panel_norms = panel[dimensions]
    rows = np.empty((count, dimensions), np.float32)
    row_norms, row_scales = np.empty(count, np.float32), np.empty(count)
    for top in range(0, count, WIDTH):
        height = min(WIDTH, count - top)
        _load(a, top, top + height, centre, metric, panel, scales)
        transpose(panel, (0, 0, dimensions, height), rows, (top, 0))
        for lane in range(height):
            row_norms[top + lane], row_scales[top + lane] = panel_norms[lane], scales[lane]

    for block in range(max(1, len(runs) - 1)):
        top, bottom, left, right = 0, count, 0, len(b)
        if len(runs):
            top, bottom, left, right = block, block + 1, runs[block], runs[block + 1]
        stride = right - left
        # A patch always writes its full width. So the last panel goes first, and what it
        # spills into the next row is overwritten afterwards.
        panels = (stride + WIDTH - 1) // WIDTH
        for number in range(panels):
            column = left + (number - 1) % panels * WIDTH
            width = min(WIDTH, right - column)
            _load(b, column, column + width, centre, metric, panel, scales)
            lanes = ~np.uint64(0) >> np.uint64(64 - width)
            if symmetric:
                bottom = column + width
            for row in range(top, bottom, HEIGHT):
                start = (row - top) * stride + column
                if metric == L1:
                    l1_patch(rows, row, bottom - 1, panel, out, start, stride)
                    continue
                doubts = l2_patch(
                    rows, row, bottom - 1, panel, out, start, stride,
                    row_norms, panel_norms, metric == COSINE,
                )  # fmt: skip
                for i in range(row, min(row + HEIGHT, bottom)):
                    doubt = doubts[i - row] & lanes
                    while doubt:
                        lane = np.int64(trailing_zeros(doubt)).item()
                        doubt &= doubt - np.uint64(1)
                        j = column + lane
                        out[i - top, j] = _direct(a, i, row_scales[i], b, j, scales[lane], metric)
            if symmetric:
                transpose(out, (0, column, column, width), out, (column, 0))
