"""Scaling pixels with a triangle filter, as Pillow's `BILINEAR` does in several times as long."""

import numpy as np

from dshape.arrays import Array, read_only
from dshape.jit import kernel

WORD = 8
"""The rows that are turned into columns at once, as the bytes of a little-endian word."""
WEIGHT_BITS = 22
ONE = 1 << WEIGHT_BITS
WIDEST = 1 << 16
"""Of wider images, columns are skipped: each takes some words of memory, however short it is."""


def scaled(pixels: Array, height: int, width: int) -> Array:
    """Of uint8 pixels, with or without channels last. In memory, the channels come first."""
    if pixels.shape[:2] == (height, width):
        return pixels
    pixels = pixels[:, :: pixels.shape[1] // WIDEST + 1]
    columns = _scale_and_turn(read_only(pixels.reshape(len(pixels), -1)), height)
    rows = _scale_and_turn(read_only(columns.reshape(pixels.shape[1], -1)), width)
    planes = rows.reshape(-1, columns.shape[1], rows.shape[1])[:, :height, :width]
    return planes[0] if pixels.ndim == 2 else planes.transpose(1, 2, 0)


@kernel
def _scale_and_turn(rows: Array, size: int) -> Array:
    """Mix the rows into `size` new ones, and make columns of those, padded to whole words.

    Mixing whole rows vectorises, and mixing within a row would not.
    """
    count, length = rows.shape
    pace = count / size
    reach = max(pace, 1.0)
    turned = np.empty((length, -(-size // WORD)), np.uint64)
    sums, words = np.empty(length, np.uint32), np.zeros(length, np.uint64)
    for new in range(turned.shape[1] * WORD):
        centre = (min(new, size - 1) + 0.5) * pace - 0.5
        first, last = max(int(centre - reach + 1), 0), min(int(centre + reach) + 1, count)
        total = share = 0.0
        for row in range(first, last):
            total += reach - abs(row - centre)
        for x in range(length):
            sums[x] = ONE // 2
        for row in range(first, last):
            given, share = share, share + reach - abs(row - centre)
            # Rounded in this way, the weights add up to one however many they are.
            weight = np.uint32(int(share / total * ONE + 0.5) - int(given / total * ONE + 0.5))
            for x in range(length):
                sums[x] += weight * rows[np.uint64(row), x]
        for x in range(length):
            words[x] = words[x] >> np.uint64(8) | np.uint64(sums[x] >> WEIGHT_BITS) << np.uint64(56)
        if new % WORD == WORD - 1:
            for x in range(length):
                turned[x, np.uint64(new // WORD)] = words[x]
    return turned.view(np.uint8)
