"""Perceptual shape features (Zheng, Sherrill-Mix and Gao): how much of each kind of edge."""

from dataclasses import dataclass
from typing import Annotated, ClassVar

import numpy as np
from msgspec import Meta

from dshape.arrays import Array
from dshape.descriptors.edge_kernels import gradients, traces
from dshape.descriptors.image import Image
from dshape.descriptors.pixels import Side
from dshape.descriptors.segment_kernels import NOISE, UPPER_LEFT, judge, partition
from dshape.descriptors.vector import VectorView

TYPE_NAMES = (
    "rising line",
    "falling line",
    "vertical line",
    "horizontal line",
    "upper left arc",
    "upper right arc",
    "lower right arc",
    "lower left arc",
    "noise",
)
"""The paper's LS1 to LS4, CS1 to CS4 and NS; `Parse.types` indexes it."""

WEIGHTS = np.array([2, 1, 0.75, 0.75, 1, 1, 0.5, 0.5, 0.5, 0.5])
"""Of the short vector's roots. The four arcs mostly repeat each other, as do the slanted lines."""
FEW_EDGES = 1e-4
"""Added to each density, so that an almost empty image is not blown up into a pattern."""


@dataclass(frozen=True)
class Parse:
    """An image's edges, cut into typed segments."""

    shape: tuple[int, int]
    """The height and width of the scaled image, to which `x` and `y` refer."""
    x: Array
    y: Array
    """Every edge pixel, segment after segment, in order along the segment."""
    bounds: Array
    """Segment n has the pixels from `bounds[n]` up to `bounds[n + 1]`."""
    types: Array
    """For each segment, an index into `TYPE_NAMES`."""

    @property
    def pixel_types(self) -> Array:
        return np.repeat(self.types, np.diff(self.bounds))

    @property
    def lengths(self) -> Array:
        """End to end for a line; in pixels for an arc or noise."""
        first, last = self.bounds[:-1], self.bounds[1:] - 1
        run, drop = self.x[last] - self.x[first], self.y[last] - self.y[first]
        return np.where(self.types < UPPER_LEFT, np.sqrt(run**2 + drop**2), last - first + 1)

    def short_vector(self) -> Array:
        """The paper's SV: the number and length of noise segments, then each type's length."""
        totals = np.bincount(self.types, self.lengths, len(TYPE_NAMES))
        return np.concatenate([[np.sum(self.types == NOISE), totals[NOISE]], totals[:NOISE]])

    def maps(self, edge_grid: int, noise_grid: int) -> tuple[Array, Array]:
        """The pixels of generic segments, and those of noise, in each region of a square grid."""
        noise = self.pixel_types == NOISE
        return self._map(~noise, edge_grid), self._map(noise, noise_grid)

    def _map(self, chosen: Array, grid: int) -> Array:
        rows, columns = (np.arange(extent) * grid // extent for extent in self.shape)
        regions = (rows * grid).take(self.y) + columns.take(self.x)
        return np.bincount(regions, chosen, grid * grid).reshape(grid, grid)


class PSF10(VectorView, frozen=True):
    """The short vector."""

    side: Side = 384
    sigma: Annotated[
        float, Meta(ge=0.2, le=8, description="The smoothing before edges are sought, in pixels.")
    ] = 0.5
    low_threshold: Annotated[
        float,
        Meta(gt=0, le=128, description="A trace ends below this gradient, in grey levels a pixel."),
    ] = 2.0
    high_threshold: Annotated[
        float, Meta(gt=0, le=128, description="A trace needs a pixel above this gradient.")
    ] = 3.0
    bend: Annotated[
        float, Meta(gt=0, lt=90, description="An arc turns by more degrees than this.")
    ] = 25.0
    corner: Annotated[
        float, Meta(gt=0, lt=180, description="A corner turns by more degrees, within 3 pixels.")
    ] = 30.0
    upright: Annotated[
        float,
        Meta(ge=0, le=45, description="Degrees that a vertical or horizontal line may lean."),
    ] = 20.0
    noise_length: Annotated[
        int, Meta(ge=1, le=1000, description="A segment of fewer pixels is noise.")
    ] = 8
    noise_strength: Annotated[
        float, Meta(ge=0, le=1e6, description="A segment whose gradients sum to less is noise.")
    ] = 120.0
    noise_variation: Annotated[
        float,
        Meta(
            gt=0, le=100, description="A segment whose gradient varies by a larger share is noise."
        ),
    ] = 0.4
    normalisation: Annotated[
        float,
        Meta(ge=0, le=1, description="From 0, amounts of edges, to 1, only their proportions."),
    ] = 0.7

    pair_seconds: ClassVar[float] = 1e-9
    image_seconds: ClassVar[float] = 1.5e-3

    def parse(self, image: Image) -> Parse:
        grey = image.grey(self.side)
        dx, dy = gradients(grey, self.sigma)
        x, y, trace_bounds = traces(dx, dy, self.low_threshold, self.high_threshold)
        pixels = y.astype(np.intp) * grey.shape[1] + x
        dx, dy = dx.take(pixels), dy.take(pixels)
        limits = np.radians([self.bend, self.corner, self.upright])
        strengths = np.sqrt(dx * dx + dy * dy)
        bounds, types = partition(x, y, np.arctan2(dx, -dy), strengths, trace_bounds, *limits)
        judge(
            strengths, bounds, self.noise_length, self.noise_strength, self.noise_variation, types
        )
        return Parse(grey.shape, x, y, bounds, types)

    def vector(self, image: Image) -> Array:
        return self._short(self.parse(image))

    def _short(self, parse: Parse) -> Array:
        return self._normalise(WEIGHTS * _roots(parse.short_vector(), parse))

    def _normalise(self, roots: Array) -> Array:
        return np.asarray(roots / np.linalg.norm(roots) ** self.normalisation)


class PSF90(PSF10, frozen=True):
    """The long vector: the short one, the edge map and the texture map."""

    edge_grid: Annotated[
        int, Meta(ge=1, le=32, description="Regions along each side of the edge map.")
    ] = 8
    noise_grid: Annotated[
        int, Meta(ge=1, le=32, description="Regions along each side of the texture map.")
    ] = 4
    map_weight: Annotated[
        float, Meta(ge=0, le=100, description="The weight of the maps against the short vector.")
    ] = 0.4

    pair_seconds: ClassVar[float] = 2e-9

    def vector(self, image: Image) -> Array:
        parse = self.parse(image)
        maps = np.concatenate(parse.maps(self.edge_grid, self.noise_grid), axis=None)
        return np.r_[self._short(parse), self.map_weight * self._normalise(_roots(maps, parse))]


def _roots(amounts: Array, parse: Parse) -> Array:
    """Of the amounts per pixel of the image, so that sizes and proportions compare fairly."""
    return np.asarray(np.sqrt(amounts / np.prod(parse.shape) + FEW_EDGES / len(amounts)))
