"""From the bytes of a file, an outline or an array to pictures that views can describe."""

import functools
from collections.abc import Callable
from dataclasses import replace

import numpy as np
import PIL.Image

from dshape.arrays import Array, Arrays, read_only
from dshape.descriptors.image import Silhouette
from dshape.errors import UnusableImage
from dshape.inputs.imaging import decoding, objects, outline_kernels, pixel_kernels, silhouettes
from dshape.inputs.imaging.foreground import Foreground, find_foreground
from dshape.inputs.imaging.pixels import Pixels
from dshape.inputs.imaging.scaling import scaled
from dshape.inputs.imaging.silhouettes import Found
from dshape.inputs.segmentation_settings import Flag, Segmentation

THUMBNAIL_SIDE = 64
SKETCH_POINTS = 128
# A large JPEG is decoded at a reduced size, but no smaller than this: to be shown, to be traced.
SHOWN_SIDE, TRACED_SIDE = 384, 2000
_DEFAULTS = Segmentation()


class Picture:
    """One item's image. Each form is made when first asked for, and kept."""

    def __init__(self, show: Callable[[int], Array], find: Callable[[], Found]) -> None:
        """`show(side)` gives grey or RGB pixels that are good for scaling to `side`."""
        self._show, self._find = show, find
        self._found: Found | None = None
        self._scaled: dict[tuple[int, bool], Array] = {}

    @property
    def silhouette(self) -> Silhouette:
        if self._found is None:
            self._found = self._find()
        return self._found.silhouette

    def rgb(self, side: int) -> Array:
        pixels = self._scale(side, grey=False)
        return pixels if pixels.ndim == 3 else np.stack([pixels] * 3).transpose(1, 2, 0)

    def grey(self, side: int) -> Array:
        return self._scale(side, grey=True)

    def facts(self) -> Arrays:
        """What is stored with each item. Only a silhouette that was asked for is measured."""
        shown = self._show(TRACED_SIDE if self._found else SHOWN_SIDE)  # As decoded already.
        channels_last = read_only(shown.reshape(*shown.shape[:2], -1))
        facts = {"thumbnail": pixel_kernels.thumbnail(channels_last, THUMBNAIL_SIDE)}
        if self._found is None:
            return facts
        silhouette, box, flags = self._found
        return facts | {
            "area": np.array(silhouette.area, np.float32),
            "perimeter": np.array(silhouette.perimeter, np.float32),
            "length": np.array(silhouette.length, np.float32),
            "box": np.array(box, np.int32),
            "outline": outline_kernels.sketch(silhouette.outline, SKETCH_POINTS).astype(np.float16),
            "flags": np.array(flags, np.uint8),
        }

    def _scale(self, side: int, *, grey: bool) -> Array:
        if (side, grey) not in self._scaled:
            pixels = self._show(max(side, SHOWN_SIDE))
            if grey and pixels.ndim == 3:
                pixels, _ = pixel_kernels.luma(read_only(pixels))
            shape = pixels.shape[:2]
            height, width = (max(round(size * side / max(shape)), 1) for size in shape)
            self._scaled[side, grey] = scaled(pixels, height, width)
        return self._scaled[side, grey]


Pictures = dict[str, Callable[[], Picture]]
"""By part."""


class ImageFile:
    """The pictures in one file. It belongs to one thread."""

    def __init__(self, pages: list[str], pictures_on: Callable[[str], Pictures]) -> None:
        self._pages = pages
        # A task describes a few of a stack's pages, and must not pay for the others.
        self._pictures_on = functools.lru_cache(maxsize=1)(pictures_on)

    @functools.cached_property
    def parts(self) -> list[str]:
        """Pages (from 1), ids, or `page#id`; none if the file is a single picture."""
        parts = [part for page in self._pages for part in self._pictures_on(page)]
        if not parts:
            raise UnusableImage("the image holds nothing but specks")
        return list(filter(None, parts))

    def image(self, part: str = "") -> Picture:
        page = part.partition("#")[0] if len(self._pages) > 1 else ""
        if page in self._pages and part in (pictures := self._pictures_on(page)):
            return pictures[part]()
        if part:
            raise UnusableImage(f"the file has no part {part}")
        raise UnusableImage(f"the file holds {len(self.parts)} pages or objects, not one")


def decode(content: bytes | Array, settings: Segmentation = _DEFAULTS) -> ImageFile:
    """Open the bytes of an image file, or an outline's (points, 2)."""
    if isinstance(content, np.ndarray):
        found = silhouettes.from_points(content)
        return ImageFile([""], lambda _: {"": functools.partial(_drawn, found)})
    file = decoding.open_image(content)
    return _opened([functools.partial(file.pixels, page) for page in range(file.pages)], settings)


def from_pixels(array: Array | PIL.Image.Image, settings: Segmentation = _DEFAULTS) -> ImageFile:
    """Open a Pillow image, or an array: (height, width), or with up to 4 channels last."""
    if isinstance(array, PIL.Image.Image):
        pixels = decoding.from_pillow(array)
    else:
        pixels = decoding.from_array(np.asarray(array))
    return _opened([lambda side: pixels], settings)


Page = Callable[[int | None], Pixels]
"""Gives pixels whose longer side may be reduced as far as the argument."""


def _opened(pages: list[Page], settings: Segmentation) -> ImageFile:
    names = [str(number + 1) for number in range(len(pages))] if len(pages) > 1 else [""]
    named = dict(zip(names, pages, strict=True))
    return ImageFile(names, lambda name: _pictures_on(name, named[name], settings))


def _pictures_on(name: str, page: Page, settings: Segmentation) -> Pictures:
    if not settings.objects:
        return {name: functools.partial(_whole, page, settings)}
    try:
        found, labelled = objects.find_objects(page(None), settings)
    except UnusableImage as reason:
        if not name:
            raise
        return {name: functools.partial(_refuse, str(reason))}
    every_piece = replace(settings, pieces="all")
    prefix = f"{name}#" if name else ""
    return {
        prefix + number: functools.partial(_object, page, foreground, labelled, every_piece)
        for number, foreground in found.items()
    }


def _whole(page: Page, settings: Segmentation) -> Picture:
    def find() -> Found:
        pixels = page(TRACED_SIDE)
        foreground = find_foreground(pixels, settings)
        if objects.is_plainly_labelled(pixels):
            foreground = foreground._replace(flags=Flag.LABELS | Flag.DOUBTFUL)
        return silhouettes.from_foreground(foreground, pixels, settings)

    return Picture(lambda side: page(side).shown(), find)


def _object(page: Page, foreground: Foreground, labelled: bool, settings: Segmentation) -> Picture:
    pixels = page(None)
    found = silhouettes.from_foreground(foreground, pixels, settings)
    if labelled:
        # An id says nothing of how bright the object was.
        return _drawn(found._replace(silhouette=replace(found.silhouette, brightness=1.0)))
    left, top, right, bottom = found.box
    crop = pixels.shown()[max(top - 1, 0) : bottom + 1, max(left - 1, 0) : right + 1]
    return Picture(lambda side: crop, lambda: found)


def _drawn(found: Found) -> Picture:
    return Picture(lambda side: found.silhouette.mask * np.uint8(255), lambda: found)


def _refuse(reason: str) -> Picture:
    raise UnusableImage(reason)
