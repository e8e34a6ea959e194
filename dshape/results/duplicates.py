"""Groups of near-duplicates.

No limit on a descriptor's distance tells a resampled copy from a similar image: the two ranges
overlap. So the nearest items are only candidates, and the stored pictures decide.
"""

from collections.abc import Callable

import numpy as np
from PIL import Image
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from dshape.arrays import Array, Arrays, concatenate, count, slices, take
from dshape.results.alignment import align, gaps
from dshape.results.snapshot import Snapshot
from dshape.results.thumbnails import has_outlines, has_thumbnails
from dshape.stages.ranking import LISTS

DEPTH = 64
"""How much of each list is read."""
CANDIDATES = 6
"""How many items from outside its group an item tries in a round."""
AT_ONCE = 2048

OUTLINE_GAP = 0.018
"""As a share of the radius: about a pixel, for a shape 100 pixels across."""
BULK_RATIO = 1.15
"""Of the areas at equal length. It tells a ring from the disc with the same outline."""
SKETCH_SIDE = 16
SKETCH_LIKENESS = 0.9
"""The least correlation between the gradients of two sketches."""
SPACING_RANK, SPACING_SHARE = 8, 0.05
"""Rows of numbers are copies within this share of the usual distance to that nearest item."""

TOLERANCES = (1, 0.5, 0.25, 0.01)
MARGIN, GROWTH = 1.5, 2
"""A group stands apart unless that much more tolerance makes it over that many times as large."""

Test = Callable[[Arrays], Array]
"""The misfits of pairs with `item`, `other` and `distance`. Up to 1, they may be copies."""


def duplicates(snapshot: Snapshot, threshold: float | None) -> Arrays:
    """A row for each item that has a copy: its group, and the nearest copy that was found.

    Groups are numbered from the largest. Copies of copies are in one group.
    """
    lists = snapshot.group("nearest").read(slice(None), slice(DEPTH), names=LISTS)
    test = _default_test(snapshot, lists) if threshold is None else _within(threshold)
    links = _standing_apart(_links(snapshot, lists, test), len(snapshot))
    groups = _merged(np.arange(len(snapshot)), links)
    links = concatenate([links, links | {"item": links["other"], "other": links["item"]}])
    numbers = snapshot.numbering.numbers
    links = take(links, np.lexsort((numbers[links["other"]], links["distance"])))
    links = take(links, np.unique(links["item"], return_index=True)[1])
    groups = groups[links["item"]]
    sizes = np.bincount(groups)[groups]
    order = np.lexsort((groups, -sizes))
    numbered = np.cumsum(np.diff(groups[order], prepend=-1) != 0) - 1
    return take(links, order) | {"group": numbered, "size": sizes[order]}


def _links(snapshot: Snapshot, lists: Arrays, test: Test) -> Arrays:
    """In rounds, so that an item whose nearest are all its copies goes on to look past them."""
    groups = searching = np.arange(len(snapshot))
    found = []
    while len(searching):
        pairs = _candidates(snapshot, lists, groups, searching)
        misfits = np.empty(count(pairs))
        for part in slices(count(pairs), AT_ONCE):
            misfits[part] = test(take(pairs, part))
        found.append(take(pairs | {"misfit": misfits}, misfits <= MARGIN))
        copies = take(pairs, misfits <= 1)
        groups = _merged(groups, copies)
        searching = np.flatnonzero(np.isin(groups, groups[copies["item"]]))
    return concatenate(found)


def _standing_apart(links: Arrays, items: int) -> Arrays:
    """Among many plain shapes, such as cells, each resembles the next. There copies fit closer."""

    def sizes(tolerance: float) -> Array:
        groups = _merged(np.arange(items), take(links, links["misfit"] <= tolerance))
        return np.bincount(groups)[groups[links["item"]]]

    kept = np.zeros(count(links), bool)
    for tolerance in TOLERANCES:
        apart = sizes(MARGIN * tolerance) <= GROWTH * sizes(tolerance)
        kept |= apart & (links["misfit"] <= tolerance)
    return take(links, kept)


def _merged(groups: Array, links: Arrays) -> Array:
    ends = groups[links["item"]], groups[links["other"]]
    graph = coo_array((np.ones(count(links), bool), ends), shape=(len(groups),) * 2)
    return np.asarray(connected_components(graph, directed=False)[1][groups])


def _candidates(snapshot: Snapshot, lists: Arrays, groups: Array, searching: Array) -> Arrays:
    near = take(lists, searching)
    parts = [_first_outside(near, groups, searching)]
    # A crowd of copies fills its own lists, and so sees no other crowd. One of each is compared.
    crowded = searching[(groups[near["neighbors"]] == groups[searching, None]).all(axis=1)]
    crowded = crowded[np.argsort(snapshot.numbering.numbers[crowded])]
    envoys = crowded[np.unique(groups[crowded], return_index=True)[1]]
    for part in slices(len(envoys), AT_ONCE) if len(envoys) > 1 else []:
        tile = snapshot.corpus.block(envoys[part], envoys)
        order = np.argsort(tile, axis=1, kind="stable")[:, : CANDIDATES + 1]
        near = {"neighbors": envoys[order], "distances": np.take_along_axis(tile, order, 1)}
        parts.append(_first_outside(near, groups, envoys[part]))
    return concatenate(parts)


def _first_outside(lists: Arrays, groups: Array, items: Array) -> Arrays:
    outside = groups[lists["neighbors"]] != groups[items, None]
    chosen = outside & (outside.cumsum(axis=1, dtype=np.uint8) <= CANDIDATES)
    return {
        "item": items.repeat(chosen.sum(axis=1)),
        "other": lists["neighbors"][chosen],
        "distance": lists["distances"][chosen],
    }


def _default_test(snapshot: Snapshot, lists: Arrays) -> Test:
    if has_thumbnails(snapshot):
        return _same_outline(snapshot) if has_outlines(snapshot) else _same_picture(snapshot)
    spacings = lists["distances"][:, : SPACING_RANK + 1][:, -1]
    # Each distinct row counts once, so that a crowd of equal ones does not set the scale.
    spacings = spacings[np.unique(snapshot.items["key"], return_index=True)[1]]
    if not spacings.any():
        return _within(0)
    limit = SPACING_SHARE * np.median(spacings[spacings > 0])
    return lambda pairs: pairs["distance"] / limit


def _within(threshold: float) -> Test:
    return lambda pairs: np.where(pairs["distance"] <= threshold, 0, np.inf)


def _same_outline(snapshot: Snapshot) -> Test:
    facts = snapshot.facts(np.arange(len(snapshot)), ["outline", "area", "length"])
    bulk = facts["area"] / facts["length"] ** 2

    def test(pairs: Arrays) -> Array:
        a, b = pairs["item"], pairs["other"]
        alike = np.maximum(bulk[a], bulk[b]) <= BULK_RATIO * np.minimum(bulk[a], bulk[b])
        misfits = np.full(len(a), np.inf)
        if alike.any():
            fixed, moved = facts["outline"][a[alike]], facts["outline"][b[alike]]
            misfits[alike] = gaps(fixed, align(fixed, moved).outlines) / OUTLINE_GAP
        return misfits

    return test


def _same_picture(snapshot: Snapshot) -> Test:
    sketches = np.empty((len(snapshot), SKETCH_SIDE, SKETCH_SIDE), np.uint8)
    for part in slices(len(snapshot), AT_ONCE):
        thumbnails = snapshot.facts(np.arange(part.start, part.stop), ["thumbnail"])["thumbnail"]
        sketches[part] = list(map(_sketch, thumbnails))

    def test(pairs: Arrays) -> Array:
        fixed, moved = _gradients(sketches[pairs["item"]]), sketches[pairs["other"]]
        poses = (np.rot90(s, turns, (1, 2)) for s in (moved, moved[:, ::-1]) for turns in range(4))
        likeness = np.max([np.vecdot(fixed, _gradients(pose)) for pose in poses], axis=0)
        equally_flat = ~fixed.any(axis=1) & (moved == sketches[pairs["item"]]).all(axis=(1, 2))
        return np.where(equally_flat, 0, (1 - likeness) / (1 - SKETCH_LIKENESS))

    return test


def _sketch(thumbnail: Array) -> Array:
    """Small and grey, without the padding, whose colour changes when the image is mirrored."""
    picture = Image.fromarray(thumbnail).convert("L")
    box = Image.fromarray(np.asarray(picture) != picture.getpixel((0, 0))).getbbox()
    return np.asarray(picture.crop(box).resize((SKETCH_SIDE,) * 2, Image.Resampling.BILINEAR))


def _gradients(sketches: Array) -> Array:
    """Of unit length. Unlike levels, they differ between any two pictures of sky over land."""
    levels = sketches.astype(np.float32)
    steps = np.hstack([np.diff(levels, axis=axis).reshape(len(levels), -1) for axis in (1, 2)])
    return np.asarray(steps / np.maximum(np.linalg.norm(steps, axis=1, keepdims=True), 1))
