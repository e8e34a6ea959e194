"""The per-pixel work of the colour, texture and layout views."""

import numpy as np

from dshape.arrays import Array, read_only
from dshape.descriptors.vector_simd import add_in_any_order
from dshape.jit import kernel

DIRECTIONS = 8
CELL = 4
"""Gradients are pooled over square cells of this many pixels a side."""
HUES, SATURATIONS, VALUES, ROUGHNESSES = 12, 4, 3, 3

_ANGLES = np.arange(DIRECTIONS) * np.pi / DIRECTIONS
_AXES = np.array([np.cos(_ANGLES), np.sin(_ANGLES)], np.float32)


def binary_patterns(grey: Array) -> Array:
    """The share of each of the 256 codes of which neighbours are at least as bright."""
    padded = np.pad(grey, 1, "edge") if min(grey.shape) < 3 else grey
    return byte_shares(_patterns(read_only(padded)))


def byte_shares(levels: Array) -> Array:
    """The share of each of the 256 values."""
    return _count_bytes(read_only(levels.ravel())) / levels.size


def direction_cells(dx: Array, dy: Array) -> Array:
    """(directions, rows, columns): each cell's mean gradient in each direction, sign ignored."""
    height, width = dx.shape
    cells = np.empty((DIRECTIONS, -(-height // CELL), -(-width // CELL)), np.float32)
    sums = np.zeros((DIRECTIONS, cells.shape[2] * CELL), np.float32)
    _pool_directions(dx, dy, np.sqrt(dx * dx + dy * dy), _AXES, sums, cells)
    return cells


def colour_counts(rgb: Array, roughness: Array, weights: Array) -> Array:
    """The weighted histogram of hue, saturation, value and `roughness`, a class for each pixel."""
    counts = np.zeros(HUES * SATURATIONS * VALUES * ROUGHNESSES)
    planes = read_only(rgb.transpose(2, 0, 1).reshape(3, -1))
    _count_colours(planes, roughness.ravel(), weights.ravel(), counts)
    return counts


def log_covariance(channels: Array, floor: float) -> Array:
    """The matrix logarithm of the channels' covariance, as a vector of the same norm.

    `floor` is added to each variance. `channels`, float32 with the channel first, is overwritten.
    """
    count = len(channels)
    samples = channels.reshape(count, -1)
    covariance = np.zeros((count, count))
    _covary(samples, covariance)
    values, axes = np.linalg.eigh(covariance)
    logarithm = (axes * np.log1p(np.maximum(values, 0) / floor)) @ axes.T
    return np.concatenate([logarithm.diagonal(), 2**0.5 * logarithm[np.tri(count, k=-1) > 0]])


@kernel
def _patterns(grey: Array) -> Array:
    patterns = np.empty((grey.shape[0] - 2, grey.shape[1] - 2), np.uint8)
    for y in range(len(patterns)):
        above, level, below, codes = grey[y], grey[y + 1], grey[y + 2], patterns[y]
        for x in range(len(codes)):
            bar = level[x + 1]
            codes[x] = (
                (level[x + 2] >= bar)
                | (below[x + 2] >= bar) << 1
                | (below[x + 1] >= bar) << 2
                | (below[x] >= bar) << 3
                | (level[x] >= bar) << 4
                | (above[x] >= bar) << 5
                | (above[x + 1] >= bar) << 6
                | (above[x + 2] >= bar) << 7
            )
    return patterns


@kernel
def _count_bytes(levels: Array) -> Array:
    counts = np.zeros(256, np.int64)
    for index in range(len(levels)):
        counts[levels[index]] += 1
    return counts


@kernel
def _pool_directions(
    dx: Array, dy: Array, strength: Array, axes: Array, sums: Array, cells: Array
) -> None:
    """A gradient counts for the two nearest directions, by how far its cosine tops the next's."""
    height, width = dx.shape
    limit = axes[0, 1]
    gain = 1 / (1 - limit) / CELL**2
    for y in range(height):
        for direction in range(DIRECTIONS):
            cosine, sine = axes[0, direction], axes[1, direction]
            for x in range(width):
                excess = abs(cosine * dx[y, x] + sine * dy[y, x]) - limit * strength[y, x]
                sums[direction, x] += excess if excess > 0 else np.float32(0)
            if (y + 1) % CELL and y + 1 < height:
                continue
            for column in range(cells.shape[2]):
                total = np.float32(0)
                for x in range(CELL):
                    total += sums[direction, column * CELL + x]
                    sums[direction, column * CELL + x] = 0
                cells[direction, y // CELL, column] = gain * total


@kernel
def _count_colours(planes: Array, roughness: Array, weights: Array, counts: Array) -> None:
    bins = np.empty(len(weights), np.uint32)
    for p in range(len(bins)):
        red, green, blue = float(planes[0, p]), float(planes[1, p]), float(planes[2, p])
        value = max(red, green, blue)
        chroma = value - min(red, green, blue)
        if value == red:
            sector, offset = 6, green - blue
        elif value == green:
            sector, offset = 2, blue - red
        else:
            sector, offset = 4, red - green
        hue = int((sector + offset / max(chroma, 1.0)) * (HUES / 6))
        tint = (hue - HUES * (hue >= HUES)) * SATURATIONS + int(chroma / (value + 1) * SATURATIONS)
        bins[p] = (tint * VALUES + int(value * (VALUES / 256))) * ROUGHNESSES + roughness[p]
    for p in range(len(bins)):
        counts[bins[p]] += weights[p]


@kernel
def _covary(samples: Array, covariance: Array) -> None:
    """The lower triangle only. A BLAS would start threads, on which its sums may depend."""
    for i in range(len(samples)):
        total = np.float32(0)
        for k in range(samples.shape[1]):
            total = add_in_any_order(total, samples[i, k])
        for k in range(samples.shape[1]):
            samples[i, k] -= total / np.float32(samples.shape[1])
        for j in range(i + 1):
            total = np.float32(0)
            for k in range(samples.shape[1]):
                total = add_in_any_order(total, samples[i, k] * samples[j, k])
            covariance[i, j] = total / samples.shape[1]
