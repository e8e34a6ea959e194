"""How far two items are from being copies of each other.

No limit on a descriptor's distance tells a resampled copy from a similar image: the two ranges
overlap. So the stored pictures decide.
"""

import tempfile
from collections.abc import Callable, Sequence
from typing import TypeAlias

import numpy as np
from PIL import Image

from dshape.arrays import Array, Arrays, slices
from dshape.results.alignment import align, gaps
from dshape.results.snapshot import Snapshot
from dshape.results.thumbnails import has_outlines, has_thumbnails

ITEMS_AT_ONCE = 4096

OUTLINE_GAP = 0.018
"""As a share of the radius: about a pixel, for a shape 100 pixels across."""
BULK_RATIO = 1.15
"""Of the areas at equal length. It tells a ring from the disc with the same outline."""
SKETCH_SIDE = 16
STEPS = SKETCH_SIDE * (SKETCH_SIDE - 1)
"""Between neighbouring pixels of a sketch, along one axis."""
SKETCH_LIKENESS = 0.9
"""The least correlation between the gradients of two sketches."""
SPACING_RANK, SPACING_SHARE = 8, 0.05
"""Rows of numbers are copies within this share of the usual distance to that nearest item."""

Misfit: TypeAlias = Callable[[Arrays], Array]
"""For pairs with `item`, `other` and `distance`. Up to 1, they may be copies."""


def misfit_for(snapshot: Snapshot, threshold: float | None) -> Misfit:
    if threshold is not None:
        return _within(threshold)
    if not has_thumbnails(snapshot):
        return _of_rows(snapshot)
    return _of_outlines(snapshot) if has_outlines(snapshot) else _of_pictures(snapshot)


def _within(threshold: float) -> Misfit:
    return lambda pairs: np.where(pairs["distance"] <= threshold, 0, np.inf)


def _of_rows(snapshot: Snapshot) -> Misfit:
    heads = snapshot.group("nearest").read(
        slice(None), slice(SPACING_RANK + 1), names=["distances"]
    )
    # Each distinct row counts once, so that a crowd of equal ones does not set the scale.
    spacings = heads["distances"][np.unique(snapshot.items["key"], return_index=True)[1], -1]
    if not spacings.any():
        return _within(0)
    limit = SPACING_SHARE * np.median(spacings[spacings > 0])
    return lambda pairs: pairs["distance"] / limit


def _of_outlines(snapshot: Snapshot) -> Misfit:
    outlines = _mapped(snapshot, ["outline"], lambda facts: facts["outline"])
    bulk = _mapped(snapshot, ["area", "length"], lambda facts: facts["area"] / facts["length"] ** 2)

    def misfit(pairs: Arrays) -> Array:
        a, b = pairs["item"], pairs["other"]
        alike = np.maximum(bulk[a], bulk[b]) <= BULK_RATIO * np.minimum(bulk[a], bulk[b])
        misfits = np.full(len(a), np.inf)
        if alike.any():
            fixed, moved = (outlines[items[alike]].astype(np.float32) for items in (a, b))
            misfits[alike] = gaps(fixed, align(fixed, moved).outlines) / OUTLINE_GAP
        return misfits

    return misfit


def _of_pictures(snapshot: Snapshot) -> Misfit:
    sketches = _mapped(
        snapshot, ["thumbnail"], lambda facts: np.array(list(map(_sketch, facts["thumbnail"])))
    )

    def misfit(pairs: Arrays) -> Array:
        fixed, moved = _gradients(sketches[pairs["item"]]), sketches[pairs["other"]]
        poses = (np.rot90(s, turns, (1, 2)) for s in (moved, moved[:, ::-1]) for turns in range(4))
        likeness = np.max([np.vecdot(fixed, _gradients(pose)) for pose in poses], axis=0)
        equally_flat = ~fixed.any(axis=1) & (moved == sketches[pairs["item"]]).all(axis=(1, 2))
        return np.where(equally_flat, 0, (1 - likeness) / (1 - SKETCH_LIKENESS))

    return misfit


def _mapped(snapshot: Snapshot, names: Sequence[str], derive: Callable[[Arrays], Array]) -> Array:
    """A row from each item's facts, in a temporary file that the system can drop from memory."""
    with tempfile.TemporaryFile() as file:
        for part in slices(len(snapshot), ITEMS_AT_ONCE):
            rows = derive(snapshot.facts(np.arange(part.start, part.stop), names))
            file.write(rows.tobytes())
        file.flush()
        return np.asarray(np.memmap(file, rows.dtype, "r", shape=(len(snapshot), *rows.shape[1:])))


def _sketch(thumbnail: Array) -> Array:
    """Small and grey, without the padding, whose colour changes when the image is mirrored."""
    picture = Image.fromarray(thumbnail).convert("L")
    box = Image.fromarray(np.asarray(picture) != picture.getpixel((0, 0))).getbbox()
    return np.asarray(picture.crop(box).resize((SKETCH_SIDE,) * 2, Image.Resampling.BILINEAR))


def _gradients(sketches: Array) -> Array:
    """Of unit length. Unlike levels, they differ between any two pictures of sky over land."""
    levels = sketches.astype(np.float32)
    steps = np.hstack([np.diff(levels, axis=axis).reshape(-1, STEPS) for axis in (1, 2)])
    return np.asarray(steps / np.maximum(np.linalg.norm(steps, axis=1, keepdims=True), 1))
