"""Cut traces at their curve partition points, and type the segments between.

Everything is read from the tangent's angle as a function of the position along the trace. There a
line is a plateau, an arc a ramp and a corner a step; an inflection is a peak, and an extreme in x
or y is where a ramp crosses a multiple of 90 degrees.
"""

import numpy as np

from dshape.arrays import Array
from dshape.descriptors.edge_kernels import Traces
from dshape.jit import inline, kernel

RISING, FALLING, VERTICAL, HORIZONTAL = range(4)
UPPER_LEFT, UPPER_RIGHT, LOWER_RIGHT, LOWER_LEFT = range(4, 8)
"""Arcs, named after the quarter of a circle that they resemble."""
NOISE = 8

LINE = 0
"""The bend of a line; an arc's is the sign of its turn."""
QUARTER = np.pi / 2
REACH = 2
"""Smoothing spreads a corner over this many pixels on each side."""
SMOOTHING = 0.4
"""Between two corners, angles are averaged on each side over this times the root of the length.
The pixel grid's flat runs on a circle grow in the same way."""


def partition(
    traces: Traces, shortest: int, bend: float, corner: float, upright: float
) -> tuple[Array, Array]:
    """Where each segment starts and ends among the pixels, and its type.

    In radians: an arc turns by more than `bend`, a corner by more than `corner`, and a vertical or
    horizontal line is within `upright` of its axis. A trace of fewer than `shortest` pixels stays
    whole, as noise. A closed trace is rolled, in place, to start at a partition point.
    """
    cuts, types, pending = np.empty((3, len(traces.x) + 1), np.int64)
    unwrapped, smooth = np.empty((2, len(traces.x)), np.float32)
    cuts[0], limits = 0, (float(bend), float(corner), float(np.tan(upright)))
    count = _partition(*traces, shortest, *limits, unwrapped, smooth, pending, cuts, types)
    return cuts[: count + 1], types[:count]


@kernel
def judge(
    strengths: Array, bounds: Array, length: int, strength: float, variation: float, types: Array
) -> None:
    """Retype as noise the segments that are short, faint, or unsteady in their gradient."""
    for segment in range(len(types)):
        count = bounds[segment + 1] - bounds[segment]
        total = squares = 0.0
        for i in range(bounds[segment], bounds[segment + 1] if count >= length else 0):
            total += strengths[i]
            squares += strengths[i] ** 2
        if count < length or total < strength or squares * count > (1 + variation**2) * total**2:
            types[segment] = NOISE


@kernel
def tally(x: Array, y: Array, bounds: Array, types: Array, short: Array) -> None:
    """Add up the paper's short vector. A line is as long as its ends are apart."""
    for segment in range(len(types)):
        first, last, kind = bounds[segment], bounds[segment + 1] - 1, types[segment]
        if kind == NOISE:
            short[0] += 1
            short[1] += last - first + 1
        elif kind < UPPER_LEFT:
            short[2 + kind] += np.sqrt((x[last] - x[first]) ** 2 + (y[last] - y[first]) ** 2)
        else:
            short[2 + kind] += last - first + 1


@kernel
def fill_map(
    x: Array,
    y: Array,
    amounts: Array,
    bounds: Array,
    chosen: Array,
    cells: tuple[Array, Array],
    regions: Array,
) -> None:
    """Add the amounts of the chosen segments' pixels to their regions, which are looked up."""
    rows, columns = cells
    for segment in range(len(chosen)):
        for i in range(bounds[segment], bounds[segment + 1] if chosen[segment] else 0):
            regions[rows[np.uint32(y[i])], columns[np.uint32(x[i])]] += amounts[i]


@kernel
def _partition(
    x: Array,
    y: Array,
    angles: Array,
    strengths: Array,
    bounds: Array,
    shortest: int,
    bend: float,
    corner: float,
    slope: float,
    unwrapped: Array,
    smooth: Array,
    pending: Array,
    cuts: Array,
    types: Array,
) -> int:
    count = 0
    for trace in range(len(bounds) - 1):
        start, end, first = bounds[trace], bounds[trace + 1], count
        if end - start < shortest:
            types[count], cuts[count + 1] = NOISE, end
            count += 1
            continue
        closed = abs(x[start] - x[end - 1]) <= 2 and abs(y[start] - y[end - 1]) <= 2
        while True:
            _unwrap(angles, start, end, unwrapped)
            count, head = first, start
            while head < end:
                tail = _next_corner(unwrapped, head, end, corner)
                radius = int(SMOOTHING * np.sqrt(tail - head))
                _smooth(unwrapped, head, tail, radius, smooth)
                count = _cut(smooth, head, tail, radius, bend, pending, cuts, types, count)
                head = tail
            if not closed or count - first < 2:
                break
            _roll(x, y, angles, strengths, start, cuts[(first + count + 1) // 2], end)
            closed = False
        for segment in range(first, count):
            head, tail = cuts[segment], cuts[segment + 1] - 1
            types[segment] = _type(x[tail] - x[head], y[tail] - y[head], types[segment], slope)
    return count


@inline
def _unwrap(angles: Array, start: int, end: int, unwrapped: Array) -> None:
    revolutions = 0.0
    for i in range(start, end):
        revolutions += np.rint((angles[max(i - 1, start)] - angles[i]) * (0.5 / np.pi))
        unwrapped[i] = angles[i] + 2 * np.pi * revolutions


@inline
def _next_corner(angles: Array, head: int, end: int, corner: float) -> int:
    """The first peak of turning that exceeds `corner`, or else `end`."""
    found = end
    for i in range(head + 2 * REACH, end - REACH):
        turn = abs(angles[i + REACH - 1] - angles[i - REACH])
        if turn > corner:
            found, corner = i, turn
        elif found < end:
            break
    return found


@inline
def _smooth(angles: Array, head: int, tail: int, radius: int, smooth: Array) -> None:
    """A running mean that leaves out the ends, which the corners have bent."""
    margin = min(REACH, (tail - head - 1) // 2)
    low = high = head + margin
    total = 0.0
    for i in range(head, tail):
        middle = min(max(i, head + margin), tail - margin - 1)
        while high < min(middle + radius + 1, tail - margin):
            total += angles[high]
            high += 1
        if low < middle - radius:
            total -= angles[low]
            low += 1
        smooth[i] = total / (high - low)


@inline
def _roll(
    x: Array, y: Array, angles: Array, strengths: Array, start: int, middle: int, end: int
) -> None:
    for front, back in ((start, middle), (middle, end), (start, end)):  # By three reversals.
        for offset in range((back - front) // 2):
            i, j = front + offset, back - 1 - offset
            x[i], x[j], y[i], y[j] = x[j], x[i], y[j], y[i]
            angles[i], angles[j] = angles[j], angles[i]
            strengths[i], strengths[j] = strengths[j], strengths[i]


@inline
def _cut(
    angles: Array,
    start: int,
    end: int,
    radius: int,
    bend: float,
    pending: Array,
    cuts: Array,
    bends: Array,
    count: int,
) -> int:
    """Append the segments between two corners, each with its bend, and return the new count.

    The angle is fitted by straight pieces, left to right, by Douglas and Peucker's splitting.
    """
    head, depth, current, direction, decided = start, 1, LINE, 0.0, False
    pending[0] = end - 1
    while depth:
        tail = pending[depth - 1]
        pending[depth] = _farthest(angles, head, tail, bend / 2)
        if pending[depth]:
            depth += 1
            continue
        depth -= 1
        turn = angles[tail] - angles[head]
        kind = LINE if abs(turn) <= bend else 1 if turn > 0 else -1
        # A piece too short to show its bend through the smoothing joins its neighbour.
        if kind != LINE or tail - head > 2 * (radius + REACH):
            middle = (angles[head] + angles[tail]) / 2
            differs = kind != current or (kind == LINE and abs(middle - direction) > bend / 2)
            if decided and differs and head > cuts[count]:
                bends[count], cuts[count + 1] = current, head
                count += 1
            current, direction, decided = kind, middle, True
        for i in range(head + 1, tail + 1 if current != LINE else 0):
            extreme = np.floor(angles[i] / QUARTER) != np.floor(angles[i - 1] / QUARTER)
            turned = abs(angles[i] - angles[cuts[count]]) > bend
            if extreme and turned and (depth or abs(angles[tail] - angles[i]) > bend):
                bends[count], cuts[count + 1] = current, i
                count += 1
        head = tail
    bends[count], cuts[count + 1] = current, end
    return count + 1


@inline
def _farthest(angles: Array, head: int, tail: int, tolerance: float) -> int:
    """Where the angle strays most from a steady turn, or 0 if it keeps within `tolerance`."""
    rate = (angles[tail] - angles[head]) / max(tail - head, 1)
    farthest = 0
    for i in range(head + 1, tail):
        error = abs(angles[i] - angles[head] - rate * (i - head))
        if error > tolerance:
            farthest, tolerance = i, error
    return farthest


@inline
def _type(run: int, drop: int, bend: int, slope: float) -> int:
    """From the chord, with y pointing down the screen, where a positive bend is clockwise."""
    if bend == LINE:
        if abs(run) <= slope * abs(drop):
            return VERTICAL
        if abs(drop) <= slope * abs(run):
            return HORIZONTAL
        return FALLING if run * drop > 0 else RISING
    if run * bend > 0:
        return UPPER_RIGHT if drop * bend > 0 else UPPER_LEFT
    return LOWER_RIGHT if drop * bend > 0 else LOWER_LEFT
