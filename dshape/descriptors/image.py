"""What a view may ask of an image."""

import functools
import weakref
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Protocol, TypeVar, cast

from dshape.arrays import Array

Derivation = TypeVar("Derivation", bound=Callable[..., Any])


@dataclass(frozen=True, eq=False)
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


def shared(derive: Derivation) -> Derivation:
    """Keep what several views derive from an image or silhouette, for as long as that lives."""
    kept: weakref.WeakKeyDictionary[object, dict[object, Any]] = weakref.WeakKeyDictionary()

    @functools.wraps(derive)
    def recall(origin: object, *arguments: object) -> Any:
        results = kept.setdefault(origin, {})
        if arguments not in results:
            results[arguments] = derive(origin, *arguments)
        return results[arguments]

    return cast(Derivation, recall)
