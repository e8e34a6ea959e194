"""What `shape` ignores on purpose, for recipes such as `shape+size`."""

import math
import sys
from typing import ClassVar

import numpy as np

from dshape.arrays import Array
from dshape.descriptors.image import Image
from dshape.descriptors.vector import VectorView


class Size(VectorView):
    """The logarithm of the area, so that a distance is a ratio of sizes."""

    image_seconds: ClassVar[float] = 1e-5

    def vector(self, image: Image) -> Array:
        return np.array([math.log(max(image.silhouette.area, sys.float_info.min))])


class Brightness(VectorView):
    """The object's mean grey level."""

    image_seconds: ClassVar[float] = 1e-5

    def vector(self, image: Image) -> Array:
        return np.array([image.silhouette.brightness])
