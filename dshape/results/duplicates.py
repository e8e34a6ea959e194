"""Groups of near-duplicates. An item's nearest are the candidates, and their misfits decide."""

import functools
from collections.abc import Iterable, Iterator

import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from dshape.arrays import Array, Arrays, concatenate, count, slices, take
from dshape.results.misfits import Misfit, misfit_for
from dshape.results.rankings import in_threads
from dshape.results.snapshot import Snapshot
from dshape.stages.ranking import LISTS

DEPTH = 64
"""How much of each list is read."""
CANDIDATES = 6
"""An item goes down its list until so many of its nearest have stayed outside its group."""
PIVOTS, SHORTLIST = 16, 32
"""Crowds are placed by their distances to so many of them, and each measures so many others."""
LISTS_AT_ONCE, PAIRS_AT_ONCE = 16_384, 512

TOLERANCES = (1, 0.5, 0.25, 0.01)
MARGIN, GROWTH = 1.5, 2
"""A group stands apart unless that much more tolerance makes it over that many times as large."""


def duplicates(snapshot: Snapshot, threshold: float | None) -> Arrays:
    """A row for each item that has a copy: its group, and the nearest copy that was found.

    Groups are numbered from the largest. Copies of copies are in one group.
    """
    links = _standing_apart(_links(snapshot, misfit_for(snapshot, threshold)), len(snapshot))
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


def _links(snapshot: Snapshot, misfit: Misfit) -> Arrays:
    """The pairs that fit within the margin. No place of a list is tried twice."""
    groups = searching = np.arange(len(snapshot), dtype=np.int32)
    found, tried = [], np.empty((len(snapshot), 0), np.int32)
    for places in slices(min(DEPTH, snapshot.generation.list_length), CANDIDATES + 1):
        lists = _lists(snapshot, searching, places)
        found.append(_fitting(_listed(searching, lists, groups), misfit))
        groups = _merged(groups, take(found[-1], found[-1]["misfit"] <= 1))
        tried = np.hstack([tried, lists["neighbors"]])
        strangers = sum(groups[others] != groups[searching] for others in tried.T)
        tried = tried[strangers < CANDIDATES]
        searching, crowded = searching[strangers < CANDIDATES], searching[strangers == 0]
        if not len(searching):
            break
    # A crowd of copies fills its own lists, and so sees no other crowd. One of each is compared.
    crowded = crowded[np.argsort(snapshot.numbering.numbers[crowded])]
    while len(envoys := crowded[np.sort(np.unique(groups[crowded], return_index=True)[1])]) > 1:
        found.append(_fitting(_among(snapshot, envoys), misfit))
        copies = take(found[-1], found[-1]["misfit"] <= 1)
        groups = _merged(groups, copies)
        # Only the crowds that grew go on, so each round has at most half as many.
        crowded = envoys[np.isin(groups[envoys], groups[copies["item"]])]
    return concatenate(found)


def _lists(snapshot: Snapshot, items: Array, places: slice) -> Arrays:
    """Those places of the lists of the ascending `items`."""
    parts = []
    for part in np.split(items, np.flatnonzero(np.diff(items // LISTS_AT_ONCE)) + 1):
        rows = slice(int(part[0]), int(part[-1]) + 1)
        lists = snapshot.group("nearest").read(rows, places, names=LISTS)
        parts.append(take(lists, part - rows.start))
    return concatenate(parts)


def _listed(items: Array, lists: Arrays, groups: Array) -> Iterator[Arrays]:
    """Each item, paired with those of other groups in its list."""
    for part in slices(len(items), LISTS_AT_ONCE):
        outside = groups[lists["neighbors"][part]] != groups[items[part], None]
        yield {
            "item": items[part].repeat(outside.sum(axis=1)),
            "other": lists["neighbors"][part][outside],
            "distance": lists["distances"][part][outside],
        }


def _among(snapshot: Snapshot, envoys: Array) -> Iterator[Arrays]:
    """Each envoy, paired with its nearest others. Copies lie about as far from any third item."""
    from scipy.spatial import KDTree

    corpus, numbers = snapshot.corpus, snapshot.numbering.numbers
    parts = slices(len(envoys), PAIRS_AT_ONCE)
    places = np.vstack([corpus.block(envoys[part], envoys[:PIVOTS]) for part in parts])
    tree, ranks = KDTree(places), np.arange(min(SHORTLIST, len(envoys))) + 1
    for part in parts:
        # An exact search in so many dimensions would visit most of the tree.
        others = envoys[tree.query(places[part], ranks, eps=1)[1]]
        items = envoys[part].repeat(len(ranks))
        distances = corpus.pairs(numbers[items], numbers[others.ravel()])
        pairs = {"item": items, "other": others.ravel(), "distance": distances}
        nearness = distances.reshape(others.shape).argsort(kind="stable").argsort().ravel()
        yield take(pairs, (nearness <= CANDIDATES) & (items != pairs["other"]))


def _fitting(candidates: Iterable[Arrays], misfit: Misfit) -> Arrays:
    def fitting(pairs: Arrays) -> Arrays:
        misfits = misfit(pairs).astype(np.float32)
        return take(pairs | {"misfit": misfits}, misfits <= MARGIN)

    calls = (
        functools.partial(fitting, take(pairs, slice(start, start + PAIRS_AT_ONCE)))
        for pairs in candidates
        for start in range(0, count(pairs) + 1, PAIRS_AT_ONCE)  # Even none give empty arrays.
    )
    return concatenate(list(in_threads(calls)))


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
