"""Which pieces of the foreground make the object."""

from typing import NamedTuple

import numpy as np

from dshape.arrays import Array
from dshape.inputs.imaging import run_kernels
from dshape.inputs.segmentation_settings import Segmentation

MOST_PIECES = 256
NO_BRIDGES = np.zeros((0, 4), np.int64)


class Body(NamedTuple):
    runs: Array
    bridges: Array
    """Rows of x, y, x, y: the lines that join its pieces."""
    doubtful: bool
    """Over a quarter of the foreground was left out, specks and scale bars aside."""


def choose_pieces(runs: Array, settings: Segmentation) -> Body:
    owners, pieces = run_kernels.connect(runs, True)
    if len(pieces) == 1:
        return Body(runs, NO_BRIDGES, False)
    areas = pieces[:, 4]
    if settings.pieces != "all":
        areas = np.where(_scale_bars(pieces), 0, areas)
    seed = int(areas.argmax())
    areas = np.where(areas < settings.speck * areas[seed], 0, areas)
    if settings.pieces == "largest" or np.count_nonzero(areas) == 1:
        kept, bridges = np.arange(len(areas)) == seed, NO_BRIDGES
    else:
        reaches = np.sqrt(areas) * (settings.reach if settings.pieces == "near" else 1e9)
        if len(areas) > MOST_PIECES:
            reaches[np.argsort(-areas, kind="stable")[MOST_PIECES:]] = 0
        kept, bridges = run_kernels.join(runs, owners, reaches, seed)
    return Body(runs[kept[owners]], bridges, bool(areas @ kept < 0.75 * areas.sum()))


def _scale_bars(pieces: Array) -> Array:
    """Long, solid oblongs along an axis, provided that something else could be the object."""
    widths, heights, areas = pieces[:, 2] - pieces[:, 0], pieces[:, 3] - pieces[:, 1], pieces[:, 4]
    long, short = np.maximum(widths, heights), np.minimum(widths, heights)
    bars: Array = (long >= np.maximum(5 * short, 20)) & (areas >= 0.9 * long * short)
    if bars.any() and areas[~bars].max(initial=0) < 0.1 * areas[bars].max():
        bars[:] = False
    return bars
