"""The costly views of `shape`: series along the outline, matched by warping."""

from typing import Annotated, ClassVar, TypeAlias

import numpy as np
from msgspec import Meta

from dshape.arrays import Array, Arrays, count, slices
from dshape.descriptors.image import Image, Silhouette, shared
from dshape.descriptors.shape import outlines, series, warping
from dshape.descriptors.view import View, run_bounds

GATHERED_BYTES = 1 << 19
"""`pairs` copies this much of the series at a time, which stays in the cache."""
SIGNATURE_FREQUENCIES = 8

Spreading: TypeAlias = Annotated[
    float,
    Meta(ge=0, le=4, description="How much crowded parts are thinned out; 0 is equal arc length."),
]


class ElasticView(View):
    """Subclass it, and write `series`."""

    stretch_cost: Annotated[
        int,
        Meta(ge=0, le=255, description="The cost of stretching by a point; a mismatch costs 255."),
    ] = 35

    compare_only: ClassVar[tuple[str, ...]] = ("stretch_cost",)
    pair_seconds: ClassVar[float] = 9e-7
    image_seconds: ClassVar[float] = 1.2e-4

    def series(self, silhouette: Silhouette) -> Array:
        """uint8 (channels, 64), laid out as `warping` says."""
        raise NotImplementedError

    def describe(self, image: Image) -> Arrays:
        return {"series": self.series(image.silhouette)}

    def block(self, a: Arrays, b: Arrays, statistics: Arrays) -> Array:
        out = np.zeros((count(a), count(b)), np.float32)
        for row, distances in enumerate(out):
            j = np.arange(row if a is b else count(b))
            distances[: len(j)] = self.pairs(a, b, np.full_like(j, row), j, statistics)
        return out + out.T if a is b else out

    def pairs(self, a: Arrays, b: Arrays, i: Array, j: Array, statistics: Arrays) -> Array:
        distances = np.empty(len(i), np.float32)
        for part in slices(len(i), GATHERED_BYTES // (a["series"].shape[1] * warping.POINTS)):
            bounds = run_bounds(i[part])
            rows = np.ascontiguousarray(a["series"][i[part][bounds[:-1]]])
            columns = np.ascontiguousarray(b["series"][j[part]])
            row_of = np.arange(len(rows)).repeat(np.diff(bounds))
            distances[part] = warping.warp(rows, row_of, columns, self.stretch_cost)
        return distances

    def signature(self, features: Arrays, statistics: Arrays) -> Array:
        """Each channel's low frequencies, added to those of its mirror channel."""
        spectra = np.abs(np.fft.rfft(features["series"].astype(np.float32)))
        ahead, behind = np.split(np.sqrt(spectra[..., :SIGNATURE_FREQUENCIES]), 2, axis=1)
        return np.asarray((ahead + behind[:, ::-1]).reshape(len(spectra), -1), np.float32)


class Affine(ElasticView):
    """Height functions of the whitened outline: blind to stretching and to a slanted view."""

    whitening: Annotated[
        float, Meta(ge=0, le=1, description="How much of the shape's elongation is taken out.")
    ] = 0.7

    def series(self, silhouette: Silhouette) -> Array:
        return series.heights(outlines.whiten(outlines.trace(silhouette), self.whitening))


class Closed(ElasticView):
    """Height functions of the outline with its slits closed: blind to cracks and tears."""

    slit_depth: Annotated[
        float,
        Meta(
            gt=0, le=100, description="A pocket is closed if its area is this many mouths squared."
        ),
    ] = 2.0
    spreading: Spreading = 1.5

    def series(self, silhouette: Silhouette) -> Array:
        outline = outlines.close_slits(outlines.trace(silhouette), self.slit_depth)
        return series.heights(outlines.spread(outline, self.spreading))


@shared
def _spread(silhouette: Silhouette, spreading: float) -> Array:
    return outlines.spread(outlines.trace(silhouette), spreading)


class Inner(ElasticView):
    """Inner-distance shape contexts, which change little when limbs move."""

    spreading: Spreading = 2.0

    def series(self, silhouette: Silhouette) -> Array:
        return series.inner_contexts(_spread(silhouette, self.spreading))


class Region(ElasticView):
    """Shape contexts of the mask, which also see holes and separate pieces."""

    spreading: Spreading = 2.0

    def series(self, silhouette: Silhouette) -> Array:
        outline = _spread(silhouette, self.spreading)
        return series.region_contexts(outline, *outlines.region(silhouette))
