"""Image files to pixels, by Pillow; by tifffile where they have 64 bits."""

import contextlib
import functools
import io
import math
import warnings
from collections.abc import Iterator

import numpy as np
import PIL.Image
import PIL.ImageOps
import PIL.TiffImagePlugin

from dshape.arrays import Array
from dshape.errors import UnusableImage
from dshape.inputs.imaging import pixel_kernels
from dshape.inputs.imaging.pixels import PIXEL_LIMIT, TOO_LARGE, Pixels

# Pillow knows many more, and would hand PostScript to another program.
FORMATS = ("PNG", "JPEG", "GIF", "BMP", "PPM", "TIFF", "WEBP")
# Colour images of more pixels are reduced, unless their full size is asked for.
LARGEST_COLOURS = 32_000_000
_AS_THEY_ARE = {"L", "LA", "RGB", "RGBA", "I", "I;16", "I;16L", "I;16B", "F"}
_SUBFILE_TYPE, _PREVIEW = 254, 1

# Pillow warns of sizes that are within our own limit.
warnings.filterwarnings("ignore", category=PIL.Image.DecompressionBombWarning)


def open_image(content: bytes) -> "EncodedImage | WideTiff":
    try:
        return EncodedImage(content)
    except UnusableImage as refusal:
        is_tiff = content.startswith(tuple(PIL.TiffImagePlugin.PREFIXES))
        if is_tiff and isinstance(refusal.__cause__, PIL.UnidentifiedImageError):
            return WideTiff(content)
        raise


class WideTiff:
    """What numpy's default types become when they are saved. Pillow does not read it."""

    def __init__(self, content: bytes) -> None:
        import tifffile

        with _decoding():
            self._pages = list(tifffile.TiffFile(io.BytesIO(content)).pages)
        if not self._pages:
            raise UnusableImage("the file is damaged: it has no page")
        self.pages = len(self._pages)
        self._decode = functools.lru_cache(maxsize=1)(self._read)

    def pixels(self, page: int, side: int | None) -> Pixels:
        return self._decode(page)

    def _read(self, number: int) -> Pixels:
        page = self._pages[number]
        if page.size > PIXEL_LIMIT:
            raise UnusableImage(TOO_LARGE)
        with _decoding():
            values = page.asarray()
        return from_array(np.moveaxis(values, 0, -1) if page.axes == "SYX" else values)


def from_array(array: Array) -> Pixels:
    if array.dtype.kind not in "buif":
        raise UnusableImage(f"pixels are booleans or real numbers, not {array.dtype}")
    if not array.size or not (array.ndim == 2 or (array.ndim == 3 and array.shape[2] <= 4)):
        raise UnusableImage(f"an image is (height, width[, 1 to 4 channels]), not {array.shape}")
    if array.shape[0] * array.shape[1] > PIXEL_LIMIT:
        raise UnusableImage(TOO_LARGE)
    return Pixels(array)


def from_pillow(image: PIL.Image.Image) -> Pixels:
    with _decoding():
        return _pixels(PIL.ImageOps.exif_transpose(image), 1.0)


class EncodedImage:
    """A file whose header has been read. Pixels are decoded on request; the last are kept."""

    def __init__(self, content: bytes) -> None:
        if not content:
            raise UnusableImage("the file is empty")
        self._content = content
        self._last: tuple[tuple[int, int, bool], Pixels] | None = None
        with _decoding():
            self._image = self._open()
            self._frames = self._pages() if self._image.format == "TIFF" else [0]
        self._longer_side = max(self._image.size)
        self.pages = len(self._frames)

    def pixels(self, page: int, side: int | None) -> Pixels:
        """At full size, or else perhaps reduced as far as a longer side of `side`."""
        reduction = 1
        if side and self._image.format in ("JPEG", "MPO"):
            reduction = next((by for by in (8, 4, 2) if self._longer_side >= by * side), 1)
        request = page, reduction, side is None
        if self._last is None or self._last[0] != request:
            with _decoding():
                self._last = request, self._decode(*request)
        return self._last[1]

    def _open(self) -> PIL.Image.Image:
        return PIL.Image.open(io.BytesIO(self._content), formats=FORMATS)

    def _pages(self) -> list[int]:
        frames = []
        for frame in range(getattr(self._image, "n_frames", 1)):
            self._image.seek(frame)
            if not self._image.getexif().get(_SUBFILE_TYPE, 0) & _PREVIEW:
                frames.append(frame)
        return frames or [0]

    def _decode(self, page: int, reduction: int, full: bool) -> Pixels:
        image = self._image
        if self._last and self.pages == 1:
            image = self._open()
        image.seek(self._frames[page])
        width, height = image.size
        if width * height > PIXEL_LIMIT:
            raise UnusableImage(TOO_LARGE)
        if reduction > 1:
            image.draft(None, (max(width // reduction, 1), max(height // reduction, 1)))
        scale = 1.0 if reduction == 1 else width / image.width
        image.load()
        factor = math.ceil(math.sqrt(image.width * image.height / LARGEST_COLOURS))
        if factor > 1 and not full and image.mode in ("RGB", "RGBA"):
            image, scale = image.reduce(factor), scale * factor
        if "exif" in image.info:
            image = PIL.ImageOps.exif_transpose(image)
        return _pixels(image, scale)


def _pixels(image: PIL.Image.Image, scale: float) -> Pixels:
    transparent = "transparency" in image.info and image.mode in ("1", "L", "P", "RGB")
    if image.mode in _AS_THEY_ARE and not transparent:
        return Pixels(np.asarray(image), scale=scale)
    indices = np.asarray(image) if image.mode == "P" else None
    if transparent or image.mode == "PA":
        return Pixels(np.asarray(image.convert("RGBA")), indices)
    if indices is not None:
        palette = bytes(image.getpalette() or []).ljust(3 * 256, b"\0")
        if palette[::3] == palette[1::3] == palette[2::3]:
            greys = np.frombuffer(palette[::3], np.uint8)
            return Pixels(pixel_kernels.look_up(indices, greys), indices)
    return Pixels(np.asarray(image.convert("L" if image.mode == "1" else "RGB")), indices, scale)


@contextlib.contextmanager
def _decoding() -> Iterator[None]:
    try:
        yield
    except (UnusableImage, MemoryError):
        raise
    except PIL.Image.DecompressionBombError as error:
        raise UnusableImage(TOO_LARGE) from error
    except PIL.UnidentifiedImageError as error:
        raise UnusableImage("not a readable PNG, JPEG, GIF, BMP, PGM, TIFF or WebP") from error
    except Exception as error:
        # The bytes are in memory, so this is no failure to read; Pillow raises many types.
        raise UnusableImage(f"the file is damaged: {error}") from error
