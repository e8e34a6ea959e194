"""What a view may ask of an image."""

from dataclasses import dataclass
from typing import Protocol

from dshape.arrays import Array


@dataclass(frozen=True)
class Silhouette:
    """The object that was found in an image."""

    mask: Array
    """uint8 (height, width) of 0 and 1: every kept piece, holes open, cropped with a margin of
    at least one empty pixel."""
    outline: Array
    """float32 (points, 2): x and y, in the mask's pixel coordinates, of one closed outer contour.
    The first point is not repeated, and the shoelace area is positive."""
    area: float
    """Of the object, in square pixels of the source image."""
    perimeter: float
    length: float
    """The largest distance between two points of the outline, in pixels of the source image."""
    brightness: float
    """The object's mean grey level, from 0 to 1."""


class Image(Protocol):
    """Each form is decoded when first asked for, and kept. Any may raise `UnusableImage`."""

    @property
    def silhouette(self) -> Silhouette: ...

    def rgb(self, side: int) -> Array:
        """uint8 (height, width, 3), scaled so that the longer side is `side`."""

    def grey(self, side: int) -> Array:
        """uint8 (height, width), scaled likewise."""
