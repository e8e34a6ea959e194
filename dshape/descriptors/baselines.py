"""What Zheng, Sherrill-Mix and Gao compare their perceptual shape features with."""

import math
from typing import ClassVar

import numpy as np
import PIL.Image

from dshape.arrays import Array
from dshape.descriptors.image import Image
from dshape.descriptors.photo_kernels import binary_patterns
from dshape.descriptors.pixels import Side, grid_means
from dshape.descriptors.vector import VectorView


class Gray(VectorView):
    """The share of the pixels at each of 256 grey levels."""

    side: Side = 256

    image_seconds: ClassVar[float] = 2e-4

    def vector(self, image: Image) -> Array:
        grey = image.grey(self.side)
        return np.divide(PIL.Image.fromarray(grey).histogram(), grey.size)


class LBP(VectorView):
    """The share of the pixels with each of 256 local binary patterns."""

    side: Side = 256

    image_seconds: ClassVar[float] = 2e-4

    def vector(self, image: Image) -> Array:
        return binary_patterns(image.grey(self.side))


class Fourier128(VectorView):
    """Half of the magnitude spectrum, which is symmetric, averaged over square blocks."""

    side: Side = 256

    blocks: ClassVar[int] = 16
    """Along each axis of the whole spectrum."""
    image_seconds: ClassVar[float] = 1e-3

    def vector(self, image: Image) -> Array:
        grey = image.grey(self.side).astype(np.float32)
        grey -= grey.mean()
        spectrum = np.abs(np.fft.rfft2(grey, (self.side, self.side), norm="ortho"))
        means = grid_means(spectrum[:, :-1], self.blocks, self.blocks // 2)
        # As if the image filled the square, with levels from 0 to 1.
        return means * (self.side / math.sqrt(grey.size) / 255)


class Fourier32(Fourier128):
    blocks: ClassVar[int] = 8
