"""The grey views of `photo`: fine texture, how edge directions co-occur, and where they lie."""

from typing import Annotated, ClassVar

import numpy as np
from msgspec import Meta

from dshape.arrays import Array
from dshape.descriptors.edge_kernels import gradients
from dshape.descriptors.image import Image, shared
from dshape.descriptors.photo_kernels import binary_patterns, direction_cells, log_covariance
from dshape.descriptors.pixels import SIGMA, Side, grid_means
from dshape.descriptors.vector import RelativeView

FAINT = 2.0
"""In grey levels a pixel: a cell whose gradient is well below this shows no direction."""
VARIANCE_FLOOR = 1e-3


class Texture(RelativeView):
    """The roots of the shares of the 256 local binary patterns."""

    side: Side = 256

    standardised: ClassVar[bool] = True
    image_seconds: ClassVar[float] = 6e-5

    def vector(self, image: Image) -> Array:
        return np.sqrt(binary_patterns(image.grey(self.side)))


class Junctions(RelativeView):
    """The covariance of the edge directions in four cells that meet, whatever the contrast."""

    side: Side = 256

    pair_seconds: ClassVar[float] = 6e-9
    image_seconds: ClassVar[float] = 3e-4

    def vector(self, image: Image) -> Array:
        cells = _directions(image, self.side)
        shares = np.sqrt(cells / (cells.sum(axis=0) + FAINT))
        if min(shares.shape[1:]) < 2:
            shares = shares.repeat(2, axis=1).repeat(2, axis=2)
        sides = slice(-1), slice(1, None)
        meeting = np.concatenate([shares[:, rows, columns] for rows in sides for columns in sides])
        return log_covariance(meeting, VARIANCE_FLOOR)


class Layout(RelativeView):
    """How strong each edge direction is in each region of a grid, at a fine and a coarse scale."""

    side: Side = 256
    grid: Annotated[int, Meta(ge=1, le=16, description="Regions along each side.")] = 4

    image_seconds: ClassVar[float] = 8e-5

    def vector(self, image: Image) -> Array:
        cells = _directions(image, self.side), _directions(image, self.side // 3)
        return np.sqrt([grid_means(scale, self.grid, self.grid) for scale in cells])


@shared
def _directions(image: Image, side: int) -> Array:
    return direction_cells(*gradients(image.grey(side), SIGMA))
