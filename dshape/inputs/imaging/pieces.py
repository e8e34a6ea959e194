"""Which pieces of the foreground make the object."""

from typing import NamedTuple

import numpy as np

from dshape.arrays import Array
from dshape.inputs.imaging import run_kernels
from dshape.inputs.segmentation_settings import Segmentation

MOST_PIECES = 256
_ANY_REACH = 1e9
NO_BRIDGES = np.zeros((0, 4), np.int64)


class Body(NamedTuple):
    runs: Array
    bridges: Array
    """Rows of x, y, x, y: the lines that join its pieces."""
    doubtful: bool
    """Much was left out, or the largest piece is little more than half of the whole."""


def choose_pieces(runs: Array, settings: Segmentation) -> Body:
    owners, pieces = run_kernels.connect(runs, True)
    if len(pieces) == 1:
        return Body(runs, NO_BRIDGES, False)
    areas, bars = pieces[:, 4], _bar_thicknesses(pieces)
    seed = int((areas * (bars == 0)).argmax())
    if settings.pieces == "all" or areas[seed] < 0.1 * areas.max() or bars[seed]:
        # Nothing else could be the object.
        seed, bars = int(areas.argmax()), 0 * bars
    areas = areas * (areas >= settings.speck * areas[seed])
    if settings.pieces == "largest" or np.count_nonzero(areas) == 1:
        kept, bridges = np.arange(len(areas)) == seed, NO_BRIDGES
    else:
        # A scale bar is large, but belongs to the object only if as near as it is thick.
        sizes = np.where(bars * areas, bars, np.sqrt(areas))
        if len(areas) > MOST_PIECES:
            sizes[np.argsort(-areas, kind="stable")[MOST_PIECES:]] = 0
        reach = settings.reach if settings.pieces == "near" else _ANY_REACH
        kept, bridges = run_kernels.join(runs, owners, sizes * reach, seed)
    area, left_out = areas @ kept, areas @ (~kept & ((bars == 0) | (areas > areas[seed])))
    doubtful = settings.pieces != "all" and (3 * left_out > area or areas[seed] < 0.6 * area)
    return Body(runs[kept[owners]], bridges, bool(doubtful))


def _bar_thicknesses(pieces: Array) -> Array:
    """Of the long, solid oblongs that lie along an axis; 0 for other pieces."""
    widths, heights = pieces[:, 2] - pieces[:, 0], pieces[:, 3] - pieces[:, 1]
    long, short = np.maximum(widths, heights), np.minimum(widths, heights)
    bars = (long >= np.maximum(5 * short, 20)) & (pieces[:, 4] >= 0.9 * long * short)
    thicknesses: Array = short * bars
    return thicknesses
