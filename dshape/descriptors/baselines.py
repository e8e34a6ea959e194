"""What Zheng, Sherrill-Mix and Gao compare their perceptual shape features with."""

import math
from typing import ClassVar

import numpy as np

from dshape.arrays import Array
from dshape.descriptors.image import Image
from dshape.descriptors.photo_kernels import binary_patterns, byte_shares
from dshape.descriptors.pixels import Side, grid_means
from dshape.descriptors.vector import VectorView


class Gray(VectorView):
    """The share of the pixels at each of 256 grey levels."""

    side: Side = 256

    image_seconds: ClassVar[float] = 1e-4

    def vector(self, image: Image) -> Array:
        return byte_shares(image.grey(self.side))


class LBP(VectorView):
    """The share of the pixels with each of 256 local binary patterns."""

    side: Side = 256

    image_seconds: ClassVar[float] = 1e-4

    def vector(self, image: Image) -> Array:
        return binary_patterns(image.grey(self.side))


class Fourier128(VectorView):
    """Half of the magnitude spectrum, which is symmetric, averaged over square blocks."""

    side: Side = 256

    blocks: ClassVar[int] = 16
    """Along each axis of the whole spectrum."""
    image_seconds: ClassVar[float] = 3e-4

    def vector(self, image: Image) -> Array:
        grey = image.grey(self.side)
        square = np.zeros((self.side, self.side), np.float32)  # numpy's own padding is slower
        mean = np.float32(grey.sum(dtype=np.uint32) / grey.size)
        np.subtract(grey, mean, out=square[: grey.shape[0], : grey.shape[1]])
        spectrum = np.abs(np.fft.rfft2(square, norm="ortho"))
        means = grid_means(spectrum[:, :-1], self.blocks, self.blocks // 2)
        # As if the image filled the square, with levels from 0 to 1.
        return means * (self.side / math.sqrt(grey.size) / 255)


class Fourier32(Fourier128):
    blocks: ClassVar[int] = 8
