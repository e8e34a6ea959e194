"""Image files to pixels, by Pillow; by tifffile where Pillow cannot read them rightly."""

import contextlib
import contextvars
import functools
import io
import math
import warnings
import zlib
from collections.abc import Iterator

import numpy as np
import PIL.Image
import PIL.ImageOps
from PIL.TiffImagePlugin import BITSPERSAMPLE, MM, PLANAR_CONFIGURATION, PREFIXES, TiffImageFile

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
_CUT_SHORT = "the file is damaged: its last page is missing or cut short"
# Pillow warns of sizes within our own limit, and of flaws in tags without naming the file.
_HUSHED = PIL.Image.DecompressionBombWarning, UserWarning
_IS_DECODING = contextvars.ContextVar("is_decoding", default=False)


class _Hushing(type):
    def __subclasscheck__(cls, category: type) -> bool:
        return _IS_DECODING.get() and issubclass(category, _HUSHED)


class _WhileDecoding(Warning, metaclass=_Hushing):
    """Matches only in a thread that decodes here; `catch_warnings` would affect them all."""


warnings.filterwarnings("ignore", category=_WhileDecoding, module=r"PIL\.")


def open_image(content: bytes) -> "EncodedImage | WideTiff":
    if not content:
        raise UnusableImage("the file is empty")
    with _decoding():
        try:
            image = _open(content)
        except PIL.UnidentifiedImageError:
            if not content.startswith(tuple(PREFIXES)):
                raise
            return WideTiff(content)
        return WideTiff(content) if _would_garble(image) else EncodedImage(content, image)


def _open(content: bytes) -> PIL.Image.Image:
    return PIL.Image.open(io.BytesIO(content), formats=FORMATS)


def _would_garble(image: PIL.Image.Image) -> bool:
    """Pillow takes raw colour planes for 8-bit, and swaps what libtiff has already swapped."""
    if not isinstance(image, TiffImageFile):
        return False
    tags = image.tag_v2
    if image.info["compression"] != "raw":
        return tags.prefix == MM and image.mode in ("I", "F")
    return tags.get(PLANAR_CONFIGURATION) == 2 and max(tags.get(BITSPERSAMPLE, [1])) > 8


class WideTiff:
    """Such as numpy's default types become when they are saved."""

    def __init__(self, content: bytes) -> None:
        import tifffile

        pages = tifffile.TiffFile(io.BytesIO(content)).pages
        # The last page points to no other.
        if not pages or not content.startswith(bytes(4), pages.next_page_offset):
            raise UnusableImage(_CUT_SHORT)
        if pages.first.compression not in tifffile.TIFF.DECOMPRESSORS:
            raise UnusableImage("these pixels are read only uncompressed, or with deflate")
        self._pages = [page for page in pages if not page.is_reduced] or [pages.first]
        self.pages = len(self._pages)
        self._decode = functools.lru_cache(maxsize=1)(self._read)

    def pixels(self, page: int, side: int | None) -> Pixels:
        return self._decode(page)

    def _read(self, number: int) -> Pixels:
        page = self._pages[number]
        with _decoding():
            if page.size > PIXEL_LIMIT:
                raise UnusableImage(TOO_LARGE)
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

    def __init__(self, content: bytes, image: PIL.Image.Image) -> None:
        self._content, self._image = content, image
        self._last: tuple[tuple[int, int, bool], Pixels] | None = None
        self._frames = _pages(image) if isinstance(image, TiffImageFile) else [0]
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

    def _decode(self, page: int, reduction: int, full: bool) -> Pixels:
        image = self._image
        if self._last and self.pages == 1:
            image = _open(self._content)
        image.seek(self._frames[page])
        width, height = image.size
        if width * height > PIXEL_LIMIT:
            raise UnusableImage(TOO_LARGE)
        if image.format == "PNG":
            _check_png(self._content)
        if reduction > 1:
            image.draft(None, (max(width // reduction, 1), max(height // reduction, 1)))
        scale = 1.0 if reduction == 1 else width / image.width
        image.load()
        factor = math.ceil(math.sqrt(image.width * image.height / LARGEST_COLOURS))
        if factor > 1 and not full and image.mode in ("RGB", "RGBA"):
            image, scale = image.reduce(factor), scale * factor
        if "exif" in image.info:
            image.getexif()
            del image.info["exif"]  # or it is written anew, which fails on many a camera's tags
            PIL.ImageOps.exif_transpose(image, in_place=True)
        return _pixels(image, scale)


def _pages(image: TiffImageFile) -> list[int]:
    frames = []
    for frame in range(image.n_frames):
        image.seek(frame)
        if not image.tag_v2.get(_SUBFILE_TYPE, 0) & _PREVIEW:
            frames.append(frame)
    if image.tag_v2.next:
        raise UnusableImage(_CUT_SHORT)
    return frames or [0]


def _check_png(content: bytes) -> None:
    """Pillow checks the pixels' checksums only in `verify`, which needs a second opening."""
    start, view = 8, memoryview(content)
    while start < len(content) and (kind := content[start + 4 : start + 8]) != b"IEND":
        end = start + 8 + int.from_bytes(view[start : start + 4])
        if kind == b"IDAT" and zlib.crc32(view[start + 4 : end]).to_bytes(4) != view[end : end + 4]:
            raise UnusableImage("the file is damaged or cut short: its pixels fail their checksum")
        start = end + 4


def _pixels(image: PIL.Image.Image, scale: float) -> Pixels:
    transparent = "transparency" in image.info and image.mode in ("1", "L", "P", "RGB")
    if image.mode in _AS_THEY_ARE and not transparent:
        return Pixels(np.asarray(image), scale=scale)
    indices = np.asarray(image) if image.mode == "P" else None
    if transparent or image.mode == "PA":
        return Pixels(np.asarray(image.convert("RGBA")), indices, scale)
    if indices is not None:
        palette = bytes(image.getpalette() or []).ljust(3 * 256, b"\0")
        if palette[::3] == palette[1::3] == palette[2::3]:
            greys = np.frombuffer(palette[::3], np.uint8)
            return Pixels(pixel_kernels.look_up(indices, greys), indices)
    return Pixels(np.asarray(image.convert("L" if image.mode == "1" else "RGB")), indices, scale)


@contextlib.contextmanager
def _decoding() -> Iterator[None]:
    before = _IS_DECODING.set(True)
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
    finally:
        _IS_DECODING.reset(before)
