"""What Zheng, Sherrill-Mix and Gao compare their perceptual shape features with."""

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
        return np.bincount(grey.ravel(), minlength=256) / grey.size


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
        square = PIL.Image.fromarray(image.grey(self.side)).resize((self.side, self.side))
        grey = np.asarray(square, np.float32) / 255
        spectrum = np.abs(np.fft.rfft2(grey - grey.mean(), norm="ortho"))
        return grid_means(spectrum[:, :-1], self.blocks, self.blocks // 2)


class Fourier32(Fourier128):
    blocks: ClassVar[int] = 8
