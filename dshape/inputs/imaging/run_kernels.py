"""Regions as runs: int32 rows of y, first x and one past the last x, in reading order."""

import numpy as np

from dshape.arrays import Array
from dshape.jit import inline, kernel

# Gaps between pieces are measured on about this many runs, which bounds their square.
GAP_RUNS = 2048


@kernel
def find_runs(levels: Array, threshold: int, light: bool) -> Array:
    """The pixels above the threshold if `light`, or else all the others."""
    height, width = levels.shape
    limit = np.uint8(threshold)
    words = np.zeros(width // 8 + 1, np.uint64)
    changes = words.view(np.uint8)
    # Pages that are never written cost no memory.
    runs = np.empty((height * (width // 2 + 1), 3), np.int32)
    ends = 0
    for y in range(height):
        row = levels[y]
        changes[0] = (row[0] > limit) == light
        for x in range(width - 1):
            here, ahead = np.uint64(x), np.uint64(x + 1)
            changes[ahead] = (row[here] > limit) != (row[ahead] > limit)
        changes[width] = (row[width - 1] > limit) == light
        for word in range(len(words)):
            if words[word]:
                for x in range(8 * word, 8 * word + 8):
                    if changes[x]:
                        runs[ends >> 1, 0] = y
                        runs[ends >> 1, 1 + (ends & 1)] = x
                        ends += 1
    return runs[: ends >> 1]


@inline
def _root(parents: Array, run: int) -> int:
    while parents[run] != run:
        parents[run] = parents[parents[run]]
        run = parents[run]
    return run


@kernel
def connect(runs: Array, diagonal: bool) -> tuple[Array, Array]:
    """Each run's piece, numbered in reading order; each piece's left, top, right, bottom, area."""
    owners = np.empty(len(runs), np.int64)
    above, count = 0, len(runs)
    for run in range(len(runs)):
        owners[run] = run
        y, start, stop = runs[run, 0], runs[run, 1] - diagonal, runs[run, 2] + diagonal
        while runs[above, 0] < y - 1 or (runs[above, 0] < y and runs[above, 2] <= start):
            above += 1
        other = above
        while runs[other, 0] < y and runs[other, 1] < stop:
            ours, theirs = _root(owners, run), _root(owners, other)
            owners[max(ours, theirs)] = min(ours, theirs)
            count -= ours != theirs
            other += 1
    pieces = np.zeros((count, 5), np.int64)
    count = 0
    # A parent comes before its children, so it already holds the number of their piece.
    for run in range(len(runs)):
        if owners[run] == run:
            piece = count
            count += 1
            pieces[piece, 0], pieces[piece, 1] = runs[run, 1], runs[run, 0]
        else:
            piece = owners[owners[run]]
        owners[run] = piece
        pieces[piece, 0] = min(pieces[piece, 0], runs[run, 1])
        pieces[piece, 2] = max(pieces[piece, 2], runs[run, 2])
        pieces[piece, 3] = runs[run, 0] + 1
        pieces[piece, 4] += runs[run, 2] - runs[run, 1]
    return owners, pieces


@kernel
def join(runs: Array, owners: Array, reaches: Array, seed: int) -> tuple[Array, Array]:
    """Grow from the seed across the narrowest gap that is within a piece's reach, while any is.

    Returns which pieces were joined, and the bridges as rows of x, y, x, y.
    """
    sample = np.empty(len(runs), np.int64)
    seen = np.zeros(len(reaches), np.int64)
    stride, count = len(runs) // GAP_RUNS + 1, 0
    for run in range(len(runs)):
        piece = owners[run]
        if (reaches[piece] > 0 or piece == seed) and seen[piece] % stride == 0:
            sample[count] = run
            count += 1
        seen[piece] += 1
    joined = np.zeros(len(reaches), np.bool_)
    gaps = np.full(len(reaches), np.inf)
    crossings = np.zeros((len(reaches), 4), np.int64)
    bridges = np.zeros((len(reaches), 4), np.int64)
    newest, built = seed, 0
    while True:
        joined[newest] = True
        # The newest piece's runs move behind those that still wait.
        waiting = 0
        for index in range(count):
            if owners[sample[index]] != newest:
                sample[waiting], sample[index] = sample[index], sample[waiting]
                waiting += 1
        for ours in sample[waiting:count]:
            for theirs in sample[:waiting]:
                piece = owners[theirs]
                near = min(max(runs[theirs, 1], runs[ours, 1]), runs[ours, 2] - 1)
                far = min(max(near, runs[theirs, 1]), runs[theirs, 2] - 1)
                down = runs[theirs, 0] - runs[ours, 0]
                gap = (far - near) * (far - near) + down * down
                if gap < gaps[piece]:
                    gaps[piece] = gap
                    crossings[piece, 0], crossings[piece, 1] = near, runs[ours, 0]
                    crossings[piece, 2], crossings[piece, 3] = far, runs[theirs, 0]
        narrowest, count = np.inf, waiting
        for piece in range(len(reaches)):
            within = np.sqrt(gaps[piece]) - 1 <= reaches[piece]
            if within and not joined[piece] and gaps[piece] < narrowest:
                newest, narrowest = piece, gaps[piece]
        if narrowest == np.inf:
            return joined, bridges[:built]
        for end in range(4):
            bridges[built, end] = crossings[newest, end]
        built += 1


@kernel
def paint(canvas: Array, runs: Array, bridges: Array, left: int, top: int) -> None:
    """Set runs and bridges to 1 on a canvas whose first pixel is (left, top)."""
    for run in range(len(runs)):
        y = np.uint64(runs[run, 0] - top)
        for x in range(runs[run, 1] - left, runs[run, 2] - left):
            canvas[y, np.uint64(x)] = 1
    for bridge in range(len(bridges)):
        x0, y0 = bridges[bridge, 0] - left, bridges[bridge, 1] - top
        across, down = bridges[bridge, 2] - left - x0, bridges[bridge, 3] - top - y0
        steps = max(abs(across), abs(down))
        for step in range(1, steps):
            y = y0 + (2 * down * step + steps) // (2 * steps)
            canvas[y, x0 + (2 * across * step + steps) // (2 * steps)] = 1


@kernel
def measure(runs: Array, grey: Array) -> tuple[int, int, int, int, int, float]:
    """Left, top, right, bottom, area and mean grey level of at least one run."""
    left, right, area, total = runs[0, 1], runs[0, 2], 0, 0
    for run in range(len(runs)):
        y, start, stop = np.uint64(runs[run, 0]), runs[run, 1], runs[run, 2]
        left, right = min(left, start), max(right, stop)
        area += stop - start
        for x in range(start, stop):
            total += grey[y, np.uint64(x)]
    return left, runs[0, 0], right, runs[-1, 0] + 1, area, total / area
