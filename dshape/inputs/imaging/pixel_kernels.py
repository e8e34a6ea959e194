"""Passes over whole images. Every image arrives as a read-only, contiguous uint8 array."""

import numpy as np

from dshape.arrays import Array
from dshape.jit import inline, kernel

# Masks are mostly even, so a block of four 64-bit words with one level is dealt with at once.
BLOCK = 32
LINE_SAMPLES = 64


@inline
def _is_even(words: Array, block: int, level: int) -> bool:
    word = np.uint64(level) * np.uint64(0x0101010101010101)
    differences = np.uint64(4 * block + 4 > len(words))
    if not differences:
        for step in range(4):
            differences |= words[np.uint64(4 * block + step)] ^ word
    return not differences


@kernel
def look_up(indices: Array, table: Array) -> Array:
    """Replace each index by its entry in a table of 256 levels."""
    flat = indices.reshape(indices.size)
    words = flat[: len(flat) // 8 * 8].view(np.uint64)
    levels = np.empty(len(flat), np.uint8)
    for block in range((len(flat) + BLOCK - 1) // BLOCK):
        start = block * BLOCK
        if _is_even(words, block, flat[start]):
            level = table[flat[start]]
            for step in range(BLOCK):
                levels[np.uint64(start + step)] = level
        else:
            for index in range(start, min(start + BLOCK, len(flat))):
                levels[np.uint64(index)] = table[flat[np.uint64(index)]]
    return levels.reshape(indices.shape)


@kernel
def histograms(levels: Array) -> Array:
    """(2, 256): the counts of each level in the whole image, and on its border."""
    counts = np.zeros((2, 256), np.int64)
    height, width = levels.shape
    flat = levels.reshape(levels.size)
    words = flat[: len(flat) // 8 * 8].view(np.uint64)
    for block in range((len(flat) + BLOCK - 1) // BLOCK):
        start = block * BLOCK
        if _is_even(words, block, flat[start]):
            counts[0, flat[start]] += BLOCK
        else:
            for index in range(start, min(start + BLOCK, len(flat))):
                counts[0, flat[np.uint64(index)]] += 1
    for x in range(width):
        counts[1, levels[0, x]] += 1
        counts[1, levels[height - 1, x]] += 1
    for y in range(height):
        counts[1, levels[y, 0]] += 1
        counts[1, levels[y, width - 1]] += 1
    return counts


@kernel
def otsu(counts: Array) -> tuple[int, float]:
    """The last level of the dark class, or -1 if there is one level only; and the mean level."""
    size = total = 0.0
    for level in range(256):
        size += counts[level]
        total += level * counts[level]
    split, best, dark, dark_total = -1, 0.0, 0.0, 0.0
    for level in range(255):
        dark += counts[level]
        dark_total += level * counts[level]
        if 0 < dark < size:
            gap = dark * total / size - dark_total
            between = gap * gap / (dark * (size - dark))
            if between > best:
                split, best = level, between
    return split, total / size


@kernel
def luma(colours: Array) -> tuple[Array, bool]:
    """The brightness of (height, width, 3) colours, and whether any of them is far from grey."""
    height, width, _ = colours.shape
    flat = colours.reshape(height * width * 3)
    grey = np.empty(height * width, np.uint8)
    chroma = np.uint8(0)
    for pixel in range(height * width):
        red = flat[np.uint64(3 * pixel)]
        green = flat[np.uint64(3 * pixel + 1)]
        blue = flat[np.uint64(3 * pixel + 2)]
        grey[pixel] = np.uint16(77 * red + 150 * green + 29 * blue + 128) >> 8
        chroma = np.uint8(chroma | (max(red, green, blue) - min(red, green, blue)))
    return grey.reshape(height, width), bool(chroma >= 16)


@kernel
def margins(levels: Array, box: tuple[int, ...], tolerance: int, deepest: int) -> Array:
    """How many lines, up to `deepest`, have the corner's level on each side of a box.

    Boxes and margins go left, top, right, bottom.
    """
    left, top, right, bottom = box[0], box[1], box[2], box[3]
    level = np.int64(levels[top, left])
    depths = np.zeros(4, np.int64)
    for side in range(4):
        length = right - left if side % 2 else bottom - top
        stride = length // LINE_SAMPLES + 1
        while depths[side] < deepest:
            line = box[side] + depths[side] if side < 2 else box[side] - 1 - depths[side]
            strays = 0
            for along in range(0, length, stride):
                value = levels[line, left + along] if side % 2 else levels[top + along, line]
                strays += abs(value - level) > tolerance
            if 20 * strays * stride > length:
                break
            depths[side] += 1
        if not 0 < depths[side] < deepest:
            break
    return depths


@kernel
def thumbnail(image: Array, side: int) -> Array:
    """(side, side, 3) from (height, width, 1 or 3), padded with the colour of the first corner."""
    height, width, channels = image.shape
    scale = max(height, width) / side
    samples = min(int(scale) + 1, 3)
    rows, columns = max(round(height / scale), 1), max(round(width / scale), 1)
    top, left = (side - rows) // 2, (side - columns) // 2
    sources = np.empty(columns * samples, np.uint64)
    for index in range(len(sources)):
        sources[index] = (2 * index + 1) * width // (2 * len(sources))
    small = np.empty((side, side, 3), np.uint8)
    sums = np.empty(len(sources), np.uint16)
    share = 65536 // (samples * samples) + 1
    for channel in range(3):
        for y in range(side):
            if channel >= channels:
                for x in range(side):
                    small[y, x, channel] = small[y, x, 0]
                continue
            for x in range(side):
                small[y, x, channel] = image[0, 0, channel]
            if not top <= y < top + rows:
                continue
            sums[:] = 0
            for sample in range((y - top) * samples, (y - top + 1) * samples):
                source = np.uint64((2 * sample + 1) * height // (2 * rows * samples))
                for index in range(len(sources)):
                    sums[index] += image[source, sources[index], channel]
            for x in range(columns):
                total = 0
                for sample in range(samples):
                    total += sums[np.uint64(x * samples + sample)]
                small[y, np.uint64(left + x), channel] = total * share >> 16
    return small
