"""Silhouettes from runs of pixels, and from lists of points."""

from typing import NamedTuple

import numpy as np
import PIL.Image
import PIL.ImageDraw

from dshape.arrays import Array, read_only
from dshape.descriptors.image import Silhouette
from dshape.errors import UnusableImage
from dshape.inputs.imaging import outline_kernels, run_kernels
from dshape.inputs.imaging.foreground import Foreground
from dshape.inputs.imaging.pieces import NO_BRIDGES, choose_pieces
from dshape.inputs.imaging.pixels import Pixels
from dshape.inputs.segmentation_settings import Flag, Segmentation

# The longer side of a mask, margin aside: at most, and when drawn from points.
LARGEST_MASK, DRAWN_MASK = 1024, 256
# An object of fewer pixels has no shape to speak of.
FEWEST_PIXELS = 9


class Found(NamedTuple):
    silhouette: Silhouette
    box: tuple[int, ...]
    """Left, top, right and bottom in the source image; the last two lie just outside."""
    flags: Flag


def from_foreground(foreground: Foreground, pixels: Pixels, settings: Segmentation) -> Found:
    runs, bridges, doubtful = choose_pieces(foreground.runs, settings)
    left, top, right, bottom, area, level = run_kernels.measure(runs, pixels.grey)
    if area < FEWEST_PIXELS and foreground.graded and Flag.DOUBTFUL in foreground.flags:
        raise UnusableImage("nothing stands out from the background but specks")
    box = left, top, right, bottom
    mask = bridged = np.zeros((bottom - top + 2, right - left + 2), np.uint8)
    run_kernels.paint(mask, runs, NO_BRIDGES, left - 1, top - 1)
    if len(bridges):
        bridged = mask.copy()
        run_kernels.paint(bridged, runs[:0], bridges, left - 1, top - 1)
    origin = left - 1 - foreground.field[0], top - 1 - foreground.field[1]
    outline, enclosed = outline_kernels.trace(bridged, *foreground.shading, *origin)
    if enclosed > area:
        area += _fill_pinholes(mask, settings.speck * area / 4)
    flags = foreground.flags
    if doubtful or foreground.partial or area < FEWEST_PIXELS:
        flags |= Flag.DOUBTFUL
    if any(ours == edge for ours, edge in zip(box, foreground.field, strict=True)):
        flags |= Flag.BORDER
    scale = pixels.scale
    silhouette = Silhouette(
        *_reduced(mask, outline),
        area=area * scale**2,
        perimeter=float(outline_kernels.arc_lengths(outline)[-1]) * scale,
        length=outline_kernels.longest_chord(outline) * scale,
        brightness=pixels.brightness(level),
    )
    return Found(silhouette, tuple(round(edge * scale) for edge in box), flags)


def from_points(points: Array) -> Found:
    """The same silhouette whatever the direction, the start and any repeated points."""
    points = np.asarray(points, np.float64)
    if points.ndim != 2 or points.shape[1] != 2 or not (np.abs(points) < 1e15).all():
        raise UnusableImage("an outline needs a finite x and y, below 1e15, for each point")
    if len(points) < 3 or not np.ptp(points, axis=0).all():
        raise UnusableImage("the outline encloses nothing")
    low, high = points.min(axis=0), points.max(axis=0)
    scale = float((high - low).max()) / DRAWN_MASK
    outline = ((points - low) / scale + 1.5).astype(np.float32)
    outline = outline[(outline != np.roll(outline, 1, axis=0)).any(axis=1)]
    x, y = outline.T.astype(np.float64)
    area = float(x @ np.roll(y, -1) - y @ np.roll(x, -1)) / 2
    if abs(area) < 1:
        raise UnusableImage("the outline encloses nothing")
    outline = outline if area > 0 else outline[::-1]
    outline = np.ascontiguousarray(np.roll(outline, -np.lexsort(outline.T)[0], axis=0))
    canvas = PIL.Image.new("L", (int(x.max()) + 3, int(y.max()) + 3))
    PIL.ImageDraw.Draw(canvas).polygon((outline + 0.5).ravel().tolist(), 1)
    silhouette = Silhouette(
        np.array(canvas),
        outline,
        area=abs(area) * scale**2,
        perimeter=float(outline_kernels.arc_lengths(outline)[-1]) * scale,
        length=outline_kernels.longest_chord(outline) * scale,
        brightness=1.0,
    )
    box = np.concatenate([np.floor(low), np.ceil(high)]).clip(-(2**31), 2**31 - 1)
    return Found(silhouette, tuple(map(int, box)), Flag(0))


def _fill_pinholes(mask: Array, smallest: float) -> int:
    """Close the holes below an area, and return the number of pixels added."""
    if smallest <= 1:
        return 0
    runs = run_kernels.find_runs(read_only(mask), 0, False)
    owners, holes = run_kernels.connect(runs, False)
    pinholes = holes[:, 4] < smallest
    pinholes[0] = False  # The outside.
    run_kernels.paint(mask, runs[pinholes[owners]], NO_BRIDGES, 0, 0)
    return int(holes[:, 4] @ pinholes)


def _reduced(mask: Array, outline: Array) -> tuple[Array, Array]:
    factor = -(-(max(mask.shape) - 2) // LARGEST_MASK)
    if factor == 1:
        return mask, outline
    inner = mask[1:-1, 1:-1]
    # Any pixel sets its cell, so that thin lines survive.
    for axis in (0, 1):
        inner = np.maximum.reduceat(inner, np.arange(0, inner.shape[axis], factor), axis)
    return np.pad(inner, 1), (outline - 0.5) / factor + 0.5
