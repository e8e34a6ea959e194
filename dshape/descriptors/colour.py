"""The colour views of `photo`. They fall silent on grey or uniformly tinted collections."""

from typing import ClassVar

import numpy as np

from dshape.arrays import Array, Arrays
from dshape.descriptors.edge_kernels import gradients
from dshape.descriptors.image import Image
from dshape.descriptors.photo_kernels import colour_counts, log_covariance
from dshape.descriptors.pixels import SIGMA, Side
from dshape.descriptors.recipe import SCALE_SIZE, SILENT
from dshape.descriptors.vector import RelativeView

ROUGHNESS = 3.0, 10.0
"""The gradients, in grey levels a pixel, that part smooth from textured from sharp."""
CENTRE_WIDTH = 0.7
"""A pixel's weight falls from the centre as a Gaussian this wide; the border is at 1."""
VARIANCE_FLOOR = 1e-2

SWATCHES = 12
"""Along each side: the pixels that are kept to tell whether the collection has colour."""
TINT_LEVELS, TINT_SHARE = 2.0, 0.25
"""A photo shows only the collection's tint if the rest is below these levels plus this share."""
TINTED_PHOTOS = 0.9


class ColourView(RelativeView):
    side: Side = 128

    def describe(self, image: Image) -> Arrays:
        rgb = image.rgb(self.side)
        rows, columns = ((np.arange(SWATCHES) + 0.5) / SWATCHES * n for n in rgb.shape[:2])
        swatches = rgb[rows.astype(int)][:, columns.astype(int)]
        return super().describe(image) | {"swatches": swatches}

    def fit(self, sample: Arrays) -> Arrays:
        return super().fit(sample) | {
            SILENT: np.array([is_monochrome(sample["swatches"][:SCALE_SIZE])])
        }


class Colour(ColourView):
    """The roots of a histogram of hue, saturation, value and roughness that favours the centre."""

    pair_seconds: ClassVar[float] = 5e-9
    image_seconds: ClassVar[float] = 1.5e-4

    def vector(self, image: Image) -> Array:
        rgb = image.rgb(self.side)
        dx, dy = gradients(rgb[..., 1], SIGMA)
        energy = dx * dx + dy * dy
        roughness = np.add(*(energy > limit**2 for limit in ROUGHNESS), dtype=np.uint8)
        y, x = (np.exp(-0.5 * (axis / CENTRE_WIDTH) ** 2) for axis in _axes(rgb))
        counts = colour_counts(rgb, roughness, y * x)
        return np.asarray(np.sqrt(counts / counts.sum()))


class Covariance(ColourView):
    """How lightness, colour, their gradients and the place in the picture vary together."""

    standardised: ClassVar[bool] = True
    pair_seconds: ClassVar[float] = 2e-9
    image_seconds: ClassVar[float] = 2.5e-4

    def vector(self, image: Image) -> Array:
        rgb = image.rgb(self.side)
        colours = _opponents(rgb)
        planes = colours[0], colours[1] / 2 + 127.5, colours[2] / 2 + 127.5  # All within a byte.
        channels = np.empty((11, *rgb.shape[:2]), np.float32)
        np.divide(colours, 25, out=channels[:3])
        slopes = [d for plane in planes for d in gradients(plane, SIGMA)]
        np.sqrt(np.abs(slopes) / 2, out=channels[3:9])
        y, x = _axes(rgb)
        channels[9], channels[10] = y, 2 * np.sqrt(x * x + y * y)
        means = channels[:9].mean(axis=(1, 2))
        return np.concatenate([log_covariance(channels, VARIANCE_FLOOR), means])


def is_monochrome(swatches: Array) -> bool:
    """Whether one hue, whose strength follows the lightness, explains nearly all the photos."""
    lightness, red, yellow = _opponents(swatches).reshape(3, len(swatches), -1).astype(np.float64)
    chroma = red + 1j * yellow
    powers = np.polynomial.polynomial.polyvander(lightness / 255, 3)
    typical = np.ones(len(swatches), bool)
    for _ in range(2):  # The second time without the photos that have colours of their own.
        hue = np.exp(1j * np.angle(chroma[typical].mean()))
        strengths = (chroma[typical] / hue).real.ravel()
        curve = np.linalg.lstsq(powers[typical].reshape(len(strengths), -1), strengths)[0]
        rest = _root_mean_square(chroma - hue * np.maximum(powers @ curve, 0))
        typical = rest <= np.median(rest)
    tinted = rest < TINT_LEVELS + TINT_SHARE * _root_mean_square(chroma)
    return bool(tinted.mean() >= TINTED_PHOTOS)


def _root_mean_square(rows: Array) -> Array:
    return np.asarray(np.sqrt((np.abs(rows) ** 2).mean(axis=1)))


def _opponents(rgb: Array) -> Array:
    """Lightness, red against green and yellow against blue, on a new first axis."""
    red, green, blue = np.moveaxis(rgb, -1, 0).astype(np.float32, order="C")
    return np.array([(red + 2 * green + blue) / 4, red - green, (red + green) / 2 - blue])


def _axes(rgb: Array) -> tuple[Array, Array]:
    """A column of y and a row of x, from -1 to 1."""
    y, x = (np.arange(n, dtype=np.float32) * (2 / max(n - 1, 1)) - 1 for n in rgb.shape[:2])
    return y[:, None], x[None, :]
