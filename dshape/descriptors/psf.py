"""Perceptual shape features (Zheng, Sherrill-Mix and Gao): how much of each kind of edge."""

from dataclasses import dataclass
from typing import Annotated, ClassVar

import numpy as np
from msgspec import Meta

from dshape.arrays import Array
from dshape.descriptors.edge_kernels import gradients, track
from dshape.descriptors.image import Image
from dshape.descriptors.pixels import Side
from dshape.descriptors.segment_kernels import NOISE, fill_map, judge, partition, tally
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

WEIGHTS = np.array([4, 2, 1, 1, 1, 1, 1, 1, 1, 1])
"""Of the short vector's roots: two numbers for the noise have to stand against eight."""
LEAST_DENSITY = 1e-5
"""Added to each amount per pixel, so that an almost empty image is not blown up into a pattern."""
TYPICAL_GRADIENT = 15.0
"""Brings the texture map to the units of the edge map."""


@dataclass(frozen=True)
class Parse:
    """An image's edges, cut into typed segments."""

    shape: tuple[int, int]
    """The height and width of the scaled image, to which `x` and `y` refer."""
    x: Array
    y: Array
    """Every edge pixel, segment after segment, in order along the segment."""
    strengths: Array
    """Each edge pixel's gradient, in grey levels a pixel."""
    bounds: Array
    """Segment n has the pixels from `bounds[n]` up to `bounds[n + 1]`."""
    types: Array
    """For each segment, an index into `TYPE_NAMES`."""

    @property
    def pixel_types(self) -> Array:
        return np.repeat(self.types, np.diff(self.bounds))

    def short_vector(self) -> Array:
        """The paper's SV: the number and length of noise segments, then each type's length."""
        short = np.zeros(10)
        tally(self.x, self.y, self.bounds, self.types, short)
        return short

    def maps(self, edge_grid: int, noise_grid: int) -> tuple[Array, Array]:
        """Over square grids: the pixels of generic segments, and the summed gradient of noise."""
        noise = self.types == NOISE
        edges = self._map(~noise, np.ones_like(self.strengths), edge_grid)
        return edges, self._map(noise, self.strengths, noise_grid)

    def _map(self, chosen: Array, amounts: Array, grid: int) -> Array:
        rows, columns = (np.arange(n, dtype=np.uint32) * grid // n for n in self.shape)
        regions = np.zeros((grid, grid))
        fill_map(self.x, self.y, amounts, self.bounds, chosen, (rows, columns), regions)
        return regions


class PSF10(VectorView):
    """The short vector."""

    side: Side = 384
    sigma: Annotated[
        float, Meta(ge=0.2, le=8, description="The smoothing before edges are sought, in pixels.")
    ] = 0.5
    low_threshold: Annotated[
        float,
        Meta(gt=0, le=128, description="A trace ends below this gradient, in grey levels a pixel."),
    ] = 3.0
    high_threshold: Annotated[
        float, Meta(gt=0, le=128, description="A trace needs a pixel above this gradient.")
    ] = 4.0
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
    ] = 12
    noise_strength: Annotated[
        float, Meta(ge=0, le=1e6, description="A segment whose gradients sum to less is noise.")
    ] = 60.0
    noise_variation: Annotated[
        float,
        Meta(
            gt=0, le=100, description="A segment whose gradient varies by a larger share is noise."
        ),
    ] = 0.6
    normalisation: Annotated[
        float,
        Meta(ge=0, le=1, description="From 0, amounts of edges, to 1, only their proportions."),
    ] = 0.85

    pair_seconds: ClassVar[float] = 1e-9
    image_seconds: ClassVar[float] = 1e-3

    def parse(self, image: Image) -> Parse:
        grey = image.grey(self.side)
        traces = track(*gradients(grey, self.sigma), self.low_threshold, self.high_threshold)
        angles = np.radians([self.bend, self.corner, self.upright])
        bounds, types = partition(traces, self.noise_length, *angles)
        limits = self.noise_length, float(self.noise_strength), float(self.noise_variation)
        judge(traces.strengths, bounds, *limits, types)
        return Parse(grey.shape, traces.x, traces.y, traces.strengths, bounds, types)

    def vector(self, image: Image) -> Array:
        return self._short(self.parse(image))

    def _short(self, parse: Parse) -> Array:
        roots = WEIGHTS * _roots(parse.short_vector(), parse)
        return np.asarray(roots / np.linalg.norm(roots) ** self.normalisation)


class PSF90(PSF10):
    """The long vector: the short one, the edge map and the texture map."""

    edge_grid: Annotated[
        int, Meta(ge=1, le=32, description="Regions along each side of the edge map.")
    ] = 8
    noise_grid: Annotated[
        int, Meta(ge=1, le=32, description="Regions along each side of the texture map.")
    ] = 4
    edge_weight: Annotated[
        float, Meta(ge=0, le=100, description="Of the edge map, against the short vector.")
    ] = 0.4
    noise_weight: Annotated[
        float, Meta(ge=0, le=100, description="Of the texture map, against the short vector.")
    ] = 0.3
    mirroring: Annotated[
        float,
        Meta(ge=0, le=0.5, description="The share of its mirror image that is mixed into a map."),
    ] = 0.25

    pair_seconds: ClassVar[float] = 2e-9

    def vector(self, image: Image) -> Array:
        parse = self.parse(image)
        edges, noise = parse.maps(self.edge_grid, self.noise_grid)
        parts = [self._short(parse)]
        for weight, amounts in (
            (self.edge_weight, edges),
            (self.noise_weight, noise / TYPICAL_GRADIENT),
        ):
            roots = weight * _roots(amounts, parse)
            parts.append(roots + self.mirroring * (roots[:, ::-1] - roots))
        return np.concatenate(parts, axis=None)


def _roots(amounts: Array, parse: Parse) -> Array:
    """Of the amounts per pixel of the image, so that sizes and proportions compare fairly."""
    height, width = parse.shape
    return np.asarray(np.sqrt(amounts / (height * width) + LEAST_DENSITY))
