"""Text, lines and layout for the pictures that dshape saves."""

import contextlib
import functools
import os
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from PIL import ExifTags, Image, ImageDraw, ImageFont

from dshape.arrays import Array
from dshape.errors import InputError
from dshape.output_files import format_of, output_path, replacing

INK, QUIET, RULE = "#1d2129", "#666e7c", "#d3d7de"
BLUE, ORANGE, GREEN, RED = "#3b63e0", "#e8830c", "#1f9254", "#d93a3a"
PICTURE_FORMATS = (".png", ".jpg", ".jpeg", ".webp")
GAP = 14
FINE = 3
"""Pillow does not smooth lines, so they are drawn this much larger and then reduced."""


@functools.cache
def font(size: int) -> ImageFont.FreeTypeFont | ImageFont.ImageFont:
    """Pillow's own font has no accented letters, which names have."""
    for name in ("DejaVuSans.ttf", "Arial.ttf", "arial.ttf"):  # Linux, macOS, Windows
        with contextlib.suppress(OSError):
            return ImageFont.truetype(name, size)
    return ImageFont.load_default(size)


def text(words: str, width: int, colour: str = INK, size: int = 13) -> Image.Image:
    """One line. What is too long loses its middle, as names differ at both ends."""
    words, face = " ".join(words.split()), font(size)
    shown, kept = words, min(len(words), width // 2)
    while kept and face.getlength(shown) > width:
        kept -= 1
        shown = f"{words[: kept // 2]}…{words[len(words) - (kept + 1) // 2 :]}"
    line = Image.new("RGB", (width, round(1.35 * size)), "white")
    ImageDraw.Draw(line).text((0, 0), shown, colour, face)
    return line


def row(parts: Sequence[Image.Image], gap: int = GAP) -> Image.Image:
    return _joined(parts, gap, axis=0)


def column(parts: Sequence[Image.Image], gap: int = GAP) -> Image.Image:
    return _joined(parts, gap, axis=1)


def grid(parts: Sequence[Image.Image], across: int, gap: int = GAP) -> Image.Image:
    return column([row(parts[n : n + across], gap) for n in range(0, len(parts), across)], gap)


def _joined(parts: Sequence[Image.Image], gap: int, axis: int) -> Image.Image:
    sizes = np.array([part.size for part in parts])
    corners = np.zeros_like(sizes)
    corners[1:, axis] = (sizes[:-1, axis] + gap).cumsum()
    joined = Image.new("RGB", (corners + sizes).max(axis=0).tolist(), "white")
    for part, (left, top) in zip(parts, corners.tolist(), strict=True):
        joined.paste(part, (left, top))
    return joined


def framed(picture: Image.Image, colour: str = RULE, width: int = 1) -> Image.Image:
    frame = Image.new("RGB", (picture.width + 2 * width, picture.height + 2 * width), colour)
    frame.paste(picture, (width, width))
    return frame


def page(parts: Sequence[Image.Image]) -> Image.Image:
    return framed(column(parts), "white", GAP)


def panel(title: str, picture: Image.Image) -> Image.Image:
    return column([text(title, max(picture.width, 200)), framed(picture)], 3)


def with_lines(
    picture: Image.Image, lines: Sequence[tuple[Array, str]], width: float = 1.7
) -> Image.Image:
    """Each line is (points, 2), in pixels from the picture's corner, with its colour."""
    drawn = picture.convert("RGB")
    for points, colour in lines:
        stencil = Image.new("L", (FINE * picture.width, FINE * picture.height))
        ImageDraw.Draw(stencil).line((FINE * points).ravel().tolist(), 255, round(FINE * width))
        drawn.paste(colour, mask=stencil.reduce(FINE))
    return drawn


def closed(points: Array) -> Array:
    return np.concatenate([points, points[:1]])


def picture_path(path: str | os.PathLike[str]) -> Path:
    """Checked before the work starts. A glob easily puts one of the user's images in this place."""
    target = output_path(path)
    format_of(target, PICTURE_FORMATS)
    if target.is_file() and target.stat().st_size and not _is_ours(target):
        raise InputError(f"{path} exists, and dshape did not draw it; choose another name")
    return target


def _is_ours(path: Path) -> bool:
    with contextlib.suppress(OSError), Image.open(path) as picture:
        return picture.getexif().get(ExifTags.Base.Software) == "dshape"
    return False


def save(picture: Image.Image, path: Path) -> None:
    mark = Image.Exif()
    mark[ExifTags.Base.Software] = "dshape"
    with replacing(path) as draft:
        picture.save(draft, exif=mark)
