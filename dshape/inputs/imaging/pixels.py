"""Pixels of any type and colour model, as the 8-bit planes that later steps read."""

import numpy as np
import PIL.Image

from dshape.arrays import Array, read_only, slices
from dshape.errors import UnusableImage
from dshape.inputs.imaging import pixel_kernels

PIXEL_LIMIT = 160_000_000
TOO_LARGE = f"the image has more than {PIXEL_LIMIT // 10**6} million pixels"
# 8-bit images that stay below this level, such as masks of 0 and 1, are brightened.
_NEARLY_BLACK = 32
_HOT_PIXELS = 8


def border(image: Array) -> Array:
    return np.concatenate([image[0], image[-1], image[:, 0], image[:, -1]])


def bands(image: Array) -> list[slice]:
    """Rows to work on at a time, so that no whole image is held as floats."""
    return slices(len(image), 2**18 // image[0].size + 1)


class Pixels:
    """One decoded image."""

    def __init__(self, values: Array, ids: Array | None = None, scale: float = 1.0) -> None:
        """`values` is (height, width), or has 1 to 4 channels last; 2 and 4 end with alpha."""
        self.scale = scale
        """Pixels of the source image along one of these."""
        self.ids = values if ids is None else ids
        """What the pixels hold if this is a label image: palette indices, or else the values."""
        self._alpha: Array | None = None
        self._composite: Array | None = None
        if values.ndim == 3:
            if values.shape[2] in (2, 4):
                alpha, values = values[..., -1], values[..., :-1]
                self._alpha = _eight_bits(alpha)[0] if alpha.min() < alpha.max() else None
            values = values[..., 0] if values.shape[2] == 1 else values
        self._colours, self._lowest, self._step, self._white = _eight_bits(values)
        self.grey, self._coloured = self._colours, False
        if values.ndim == 3:
            grey, self._coloured = pixel_kernels.luma(self._colours)
            self.grey = read_only(grey)

    def level(self, value: float) -> float:
        """The 8-bit level of a value in the image's own units."""
        return (value - self._lowest) / self._step

    def brightness(self, level: float) -> float:
        """An 8-bit level as a share of the image's white."""
        return min(max((self._lowest + level * self._step) / self._white, 0.0), 1.0)

    def shown(self) -> Array:
        """Grey or RGB, as a person would see it: anything transparent lies on white or black."""
        if self._alpha is None:
            return self._colours
        if self._composite is None:
            image, alpha = PIL.Image.fromarray(self._colours), PIL.Image.fromarray(self._alpha)
            light = self.grey[self._alpha > self._alpha.max() // 2].mean() > 160
            backdrop = PIL.Image.new(image.mode, image.size, "black" if light else "white")
            self._composite = np.asarray(PIL.Image.composite(image, backdrop, alpha))
        return self._composite

    def levels(self) -> Array:
        """The plane in which the object stands out: alpha, colour or brightness."""
        levels = self._colour_contrast() if self._coloured else self.grey
        if self._alpha is None:
            return levels
        opaque = self._alpha > self._alpha.max() // 2
        seen = levels[opaque]
        oblong = len(seen) > 0.97 * opaque.any(axis=0).sum() * opaque.any(axis=1).sum()
        if oblong and np.ptp(seen) > 32:
            # An opaque picture with transparent padding or corners.
            edge = border(levels[opaque.any(axis=1)][:, opaque.any(axis=0)])
            return read_only(np.where(opaque, levels, np.uint8(np.median(edge))))
        return self._alpha

    def _colour_contrast(self) -> Array:
        """Brightness, unless it hides most of the contrast with the border's colour."""
        edge = border(self._colours)
        backdrop = edge[np.argsort(edge @ [65536, 256, 1])[len(edge) // 2]]
        distance = np.zeros_like(self.grey)
        for channel, level in enumerate(backdrop):
            plane = self._colours[..., channel]
            np.maximum(distance, np.maximum(plane, level) - np.minimum(plane, level), out=distance)
        stride = max(self.grey.shape) // 256 + 1
        grey = self.grey[::stride, ::stride]
        if 3 * grey.std() > distance[::stride, ::stride].std():
            return self.grey
        darker = grey.mean() < backdrop @ [77, 150, 29] / 256
        return read_only(~distance if darker else distance)


def _eight_bits(values: Array) -> tuple[Array, float, float, float]:
    """The levels; the value of level 0; the value of one level more; and the value of white."""
    if values.dtype == np.bool_:
        values = values.astype(np.uint8)
    if values.dtype == np.uint8:
        if values.flat[0] >= _NEARLY_BLACK or (top := int(values.max())) >= _NEARLY_BLACK:
            return read_only(values), 0.0, 1.0, 255.0
        gain = 255 // max(top, 1)
        return read_only(values * np.uint8(gain)), 0.0, 1 / gain, 1.0 if top == 1 else 255.0
    lowest, highest = float(values.min()), float(values.max())
    if not np.isfinite(highest - lowest):
        known = np.isfinite(values)
        if not known.any():
            raise UnusableImage("the image holds no finite value")
        # Maps of measurements mark the background as missing.
        lowest, highest = float(values[known].min()), float(values[known].max())
        lowest -= (highest - lowest) or 1.0
        values = np.where(known, values, lowest)
    highest = _without_hot_pixels(values, lowest, highest)
    white = 1.0 if highest <= 1 else 255.0 if highest <= 255 else max(highest, 65535.0)
    if values.dtype.itemsize == 2 and values.dtype.kind == "u" and highest > 1:
        white = 65535.0
    elif lowest >= 0 and white / 8 <= highest - lowest and white <= 255:
        # An 8-bit image held in another type keeps its levels.
        lowest, highest = 0.0, white
    step = (highest - lowest) / 255 or 1.0
    levels = np.empty(values.shape, np.uint8)
    for rows in bands(values):
        levels[rows] = np.minimum((values[rows] - np.float64(lowest)) / step + 0.5, 255)
    return read_only(levels), lowest, step, white


def _without_hot_pixels(values: Array, lowest: float, highest: float) -> float:
    """The highest value, but for a few so far above the rest that those would lose their levels."""
    ordinary = values <= lowest + (highest - lowest) / 8
    if values.size - np.count_nonzero(ordinary) > _HOT_PIXELS:
        return highest
    rest = float(values[ordinary].max())
    return rest if rest > lowest else highest
