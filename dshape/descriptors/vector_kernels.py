"""Euclidean, cosine and L1 distances between float32 vectors.

The first two come from dot products of centred vectors, and are measured again directly, in
float64, wherever that cancels digits. Tiles and chosen pairs pass through the same two kernels.
"""

import numpy as np
from numba.cpython.unsafe.numbers import trailing_zeros

from dshape.arrays import Array, read_only
from dshape.descriptors.vector_simd import (
    HEIGHT,
    LARGEST,
    WIDTH,
    add_in_any_order,
    l1_patch,
    l2_patch,
)
from dshape.jit import inline, kernel

EUCLIDEAN, COSINE, L1 = range(3)


def measure(a: Array, b: Array, blocks: Array, centre: Array, metric: int) -> Array:
    """The distances within each of `blocks`, flat, row after row and block after block.

    `blocks` holds bounds: block n compares `a[blocks[n, 0] : blocks[n + 1, 0]]` with
    `b[blocks[n, 1] : blocks[n + 1, 1]]`.
    """
    size = int(np.diff(blocks, axis=0).prod(axis=1).sum())
    out = np.empty(size + WIDTH, np.float32)
    rows = _prepare(a, centre, metric)
    columns = rows if b is a else _prepare(b, centre, metric)
    _fill(*rows, *columns, blocks, metric, _aligned(a.shape[1] + 1, WIDTH), out)
    return out[:size]


def _aligned(height: int, width: int) -> Array:
    """Zeros that start on a cache line: a vector load that straddles two costs double."""
    buffer = np.zeros(height * width + 16, np.float32)
    start = -buffer.ctypes.data % 64 // 4
    return buffer[start : start + height * width].reshape(height, width)


def _prepare(vectors: Array, centre: Array, metric: int) -> tuple[Array, Array, Array, Array]:
    vectors = read_only(vectors, np.float32)
    scales, norms = np.ones(len(vectors)), np.empty(len(vectors), np.float32)
    if metric == L1:
        return vectors, scales, vectors, norms
    centred = np.empty_like(vectors)
    _centre(vectors, read_only(centre, np.float32), metric, scales, centred, norms)
    return vectors, scales, read_only(centred, np.float32), norms


@kernel
def _centre(
    vectors: Array, centre: Array, metric: int, scales: Array, centred: Array, norms: Array
) -> None:
    """Scale to unit length for the cosine, subtract the centre, and take squared norms."""
    count, dimensions = vectors.shape
    for row in range(count):
        if metric == COSINE:
            length = 0.0
            for k in range(dimensions):
                length = add_in_any_order(length, np.float64(vectors[row, k]) ** 2)
            scale = scales[row] = 1 / np.sqrt(length) if length else 0.0
            for k in range(dimensions):
                centred[row, k] = vectors[row, k] * scale - centre[k]
        else:
            for k in range(dimensions):
                centred[row, k] = vectors[row, k] - centre[k]
        norm = np.float32(0)
        for k in range(dimensions):
            norm = add_in_any_order(norm, centred[row, k] * centred[row, k])
        # An infinite norm sends all of a vector's pairs to `_direct`.
        norms[row] = norm if scales[row] and norm < LARGEST / 8 else np.inf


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
    a: Array,
    a_scales: Array,
    a_centred: Array,
    a_norms: Array,
    b: Array,
    b_scales: Array,
    b_centred: Array,
    b_norms: Array,
    blocks: Array,
    metric: int,
    panel: Array,
    out: Array,
) -> None:
    dimensions = a.shape[1]
    panel_norms = panel[dimensions]
    origin = 0
    for block in range(len(blocks) - 1):
        top, bottom = blocks[block, 0], blocks[block + 1, 0]
        left, right = blocks[block, 1], blocks[block + 1, 1]
        stride = right - left
        # A patch always writes its full width. Going from right to left, what the last one
        # spills into the next row is overwritten afterwards.
        for column in range(left + (stride - 1) // WIDTH * WIDTH, left - 1, -WIDTH):
            width = min(WIDTH, right - column)
            for lane in range(width):
                source = np.uint64(column + lane)
                panel_norms[lane] = b_norms[source]
                for k in range(dimensions):
                    panel[k, lane] = b_centred[source, k]
            lanes = ~np.uint64(0) >> np.uint64(64 - width)
            for row in range(top, bottom, HEIGHT):
                start = origin + (row - top) * stride + column - left
                if metric == L1:
                    l1_patch(a, row, bottom - 1, panel, out, start, stride)
                    continue
                doubts = l2_patch(
                    a_centred, row, bottom - 1, panel, out, start, stride,
                    a_norms, panel_norms, metric == COSINE,
                )  # fmt: skip
                for i in range(row, min(row + HEIGHT, bottom)):
                    doubt = doubts[i - row] & lanes
                    while doubt:
                        lane = np.int64(trailing_zeros(doubt)).item()
                        doubt &= doubt - np.uint64(1)
                        j = column + lane
                        distance = _direct(a, i, a_scales[i], b, j, b_scales[j], metric)
                        out[start + (i - row) * stride + lane] = distance
        origin += (bottom - top) * stride
