"""The views of `shape` that are cheap enough for every pair."""

from typing import Annotated, ClassVar

import numpy as np
from msgspec import Meta

from dshape.arrays import Array
from dshape.descriptors.cfd import CFD
from dshape.descriptors.image import Image
from dshape.descriptors.shape import outlines
from dshape.descriptors.shape.outline_kernels import ring_harmonics
from dshape.descriptors.vector import VectorView

BEND_SPANS = np.array([1, 2, 4, 8, 16, 32])
"""In points of the outline, to either side."""
BEND_RANKS = np.array([3, 12, 38, 90, 165, 217, 243, 252])
"""Which of the sorted angles are kept: mostly the extremes, which are the notches and the tips."""

RINGS, RING_STEP = 5, 0.5
"""The step is in radii of gyration."""
HARMONICS = 11

_AHEAD, _BEHIND = (
    (np.arange(outlines.POINTS) + way * BEND_SPANS[:, None]) % outlines.POINTS for way in (1, -1)
)


class CFD256(CFD):
    """CFD on fewer points, which retrieves nearly as well."""

    points: Annotated[int, Meta(ge=64, le=4096, description="Points on the contour.")] = 256

    pair_seconds: ClassVar[float] = 2.5e-7
    image_seconds: ClassVar[float] = 5e-4


class Bends(VectorView):
    """How sharply the outline turns at six scales, wherever it does: teeth, lobes and corners."""

    image_seconds: ClassVar[float] = 5e-5

    def vector(self, image: Image) -> Array:
        outline = outlines.trace(image.silhouette)
        ahead, behind = outline[_AHEAD] - outline, outline - outline[_BEHIND]
        angles = np.sort(np.angle(ahead * behind.conj()))[:, BEND_RANKS]
        return np.asarray(np.sign(angles) * np.sqrt(np.abs(angles)))


class Harmonics(VectorView):
    """The mask's mass and symmetries in rings round its centre, with its holes and pieces."""

    image_seconds: ClassVar[float] = 5e-5

    def vector(self, image: Image) -> Array:
        cells, shares = outlines.region(image.silhouette)
        strengths = np.abs(ring_harmonics(cells, shares, RINGS, RING_STEP, HARMONICS))
        # Light rings count for more than their mass, and high frequencies, being noisy, for less.
        damping = np.sqrt(strengths[:, :1] + 0.02) * (1 + 0.15 * np.arange(HARMONICS))
        return np.asarray(strengths / damping)
