"""Bytes to pictures."""

import io
from functools import cached_property

import numpy as np
import PIL.Image
from scipy import ndimage, spatial
from skimage import measure

from dshape.arrays import Array
from dshape.descriptors.image import Silhouette
from dshape.errors import UnusableImage
from dshape.settings import Settings


class Segmentation(Settings):
    objects: bool = False


class Picture:
    def __init__(self, image: PIL.Image.Image) -> None:
        self._image = image

    @cached_property
    def silhouette(self) -> Silhouette:
        grey = np.asarray(self._image.convert("L"))
        border = np.concatenate([grey[0], grey[-1], grey[:, 0], grey[:, -1]])
        corners = grey[[0, 0, -1, -1], [0, -1, 0, -1]]
        light = border.mean() + corners.mean() > 255
        levels = np.count_nonzero(np.bincount(grey.ravel()))
        found = grey < (250 if levels > 2 else 128) if light else grey > 127
        labels, pieces = ndimage.label(found, np.ones((3, 3)))
        if not pieces:
            raise UnusableImage("the image is blank")
        largest = np.bincount(labels.ravel())[1:].argmax() + 1
        box = ndimage.find_objects(labels)[largest - 1]
        mask = np.pad(labels[box] == largest, 1).astype(np.uint8)
        contours = measure.find_contours(mask, 0.5, "high", "low")
        outline = max((contour[:-1, ::-1] for contour in contours), key=_signed_area)
        return Silhouette(
            mask,
            np.ascontiguousarray(outline, np.float32),
            float(mask.sum()),
            float(np.hypot(*(outline - np.roll(outline, 1, 0)).T).sum()),
            float(spatial.distance.pdist(outline[spatial.ConvexHull(outline).vertices]).max()),
            float(grey[box][mask[1:-1, 1:-1] > 0].mean() / 255),
        )

    def rgb(self, side: int) -> Array:
        return self._scaled("RGB", side)

    def grey(self, side: int) -> Array:
        return self._scaled("L", side)

    def _scaled(self, mode: str, side: int) -> Array:
        scale = side / max(self._image.size)
        width, height = (max(1, round(extent * scale)) for extent in self._image.size)
        image = self._image.convert(mode)
        return np.asarray(image.resize((width, height), PIL.Image.Resampling.BILINEAR))


def _signed_area(outline: Array) -> float:
    x, y = outline.T
    return float(x @ np.roll(y, -1) - y @ np.roll(x, -1)) / 2


class ImageFile:
    def __init__(self, image: PIL.Image.Image) -> None:
        self._image = image
        self.parts: list[str] = []

    def image(self, part: str = "") -> Picture:
        return Picture(self._image)


def decode(content: bytes, settings: Segmentation = Segmentation()) -> ImageFile:
    return ImageFile(PIL.Image.open(io.BytesIO(content)))


def from_pixels(array: Array, settings: Segmentation = Segmentation()) -> ImageFile:
    scaled = array if array.dtype == np.uint8 and array.max() > 1 else array * 255.0 / array.max()
    return ImageFile(PIL.Image.fromarray(scaled.astype(np.uint8)))
