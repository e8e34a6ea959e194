"""Images taken through the steps of a run, with what was found in them."""

from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

import numpy as np
from PIL import Image

from dshape.arrays import Array, Arrays
from dshape.errors import UnusableImage
from dshape.inputs.images import ImageFile, Picture, decode
from dshape.inputs.imaging.decoding import EncodedImage, WideTiff, open_image
from dshape.inputs.segmentation_settings import Flag
from dshape.inputs.source import Source
from dshape.job.job import Job
from dshape.results import drawing
from dshape.stages.describing import describe_image

SIDE = 384
OBJECT_MARGIN = 0.15
"""How much of its surroundings is shown with one object of many."""


class Described(NamedTuple):
    picture: Picture
    features: Arrays
    facts: Arrays

    @property
    def flags(self) -> list[str]:
        return [flag.word for flag in Flag(int(self.facts.get("flags", 0)))]


class Specimen(NamedTuple):
    name: str
    outcome: Described | UnusableImage
    pixels: Image.Image | None = None
    outline: Array | None = None
    """In shares of the width and height of `pixels`."""

    def shown(self, side: int) -> Image.Image:
        """With the outline that was found, and `side` pixels along its longer side."""
        if self.pixels is None:
            return Image.new("RGB", (side, side), drawing.RULE)
        width, height = (max(1, round(n * side / max(self.pixels.size))) for n in self.pixels.size)
        scaled = self.pixels.resize((width, height))
        lines = [] if self.outline is None else [drawing.closed(self.outline) * scaled.size]
        return drawing.with_lines(scaled, [(line, drawing.ORANGE) for line in lines])


def evenly(names: Sequence[str], most: int) -> list[str]:
    return [names[n] for n in np.linspace(0, len(names) - 1, min(most, len(names)), dtype=int)]


def specimens(job: Job, source: Source, names: Sequence[str], parts: int) -> Iterable[Specimen]:
    """`parts` is how many of a file's pages or objects are taken."""
    for name, content in zip(names, source.read(names), strict=True):
        try:
            if isinstance(content, UnusableImage):
                raise content
            yield from _of_file(job, name, content, parts)
        except UnusableImage as reason:
            yield Specimen(name, reason)


def _of_file(job: Job, name: str, content: bytes | Array, parts: int) -> Iterator[Specimen]:
    file = decode(content, job.segmentation)
    encoded = open_image(content) if isinstance(content, bytes) else None
    for part in evenly(file.parts, parts) or [""]:
        outcome = _outcome(job, file, part)
        yield Specimen(
            f"{name}#{part}" if part else name, outcome, *_seen(job, encoded, part, outcome)
        )


def _outcome(job: Job, file: ImageFile, part: str) -> Described | UnusableImage:
    try:
        picture = file.image(part)
        return Described(picture, describe_image(job.recipe, picture), picture.facts())
    except UnusableImage as reason:
        return reason


def _seen(
    job: Job, file: EncodedImage | WideTiff | None, part: str, outcome: Described | UnusableImage
) -> tuple[Image.Image | None, Array | None]:
    """The source's own pixels, and the outline's place in them."""
    if file is None:
        if isinstance(outcome, UnusableImage):
            return None, None
        silhouette = outcome.picture.silhouette
        size = silhouette.mask.shape[::-1]
        return Image.fromarray(silhouette.mask * np.uint8(255)), (silhouette.outline + 0.5) / size
    page = int(part.partition("#")[0]) - 1 if file.pages > 1 else 0
    pixels = file.pixels(page, None if job.segmentation.objects else SIDE)
    image = Image.fromarray(pixels.shown())
    if isinstance(outcome, UnusableImage) or "box" not in outcome.facts:
        return _small(image), None
    silhouette, (low, high) = outcome.picture.silhouette, outcome.facts["box"].reshape(2, 2)
    inside = np.array(silhouette.mask.shape[::-1]) - 2  # The mask has a margin of one pixel.
    outline = (low + (silhouette.outline - 0.5) * (high - low) / inside) / pixels.scale
    if job.segmentation.objects:
        margin = int(OBJECT_MARGIN * (high - low).max()) + 1
        low, high = np.maximum(low - margin, 0), np.minimum(high + margin, image.size)
        image, outline = image.crop((*low.tolist(), *high.tolist())), outline - low
    return _small(image), outline / image.size


def _small(image: Image.Image) -> Image.Image:
    small = image.copy()
    small.thumbnail((SIDE, SIDE))
    return small
