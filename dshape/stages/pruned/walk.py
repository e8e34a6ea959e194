"""The search among neighbours of neighbours. Arrays in, arrays out, and all is by number.

The nearest items that a row knows vote for their own neighbours. The best voted are compared, may
become voters, and so on. A row stops when its head has stood still for `patience` comparisons, so
hard rows get more of them than easy ones. No row's result depends on those that it walks beside.
"""

import math
from collections.abc import Callable

import numpy as np

from dshape.arrays import Array, slices
from dshape.candidates import NOTHING, best, pack, unpack
from dshape.stages.pruned import graph_kernels

Distance = Callable[[Array, Array], Array]
"""From owners to items, pair by pair."""

OUTSIDER = -1
"""The owner's number, for a query from outside the collection."""
HEADS = 20
"""An item links to this many of its nearest, and to as many of those that have it near."""
WATCHED = 12
"""A row makes progress when this many of its nearest change."""
STEP = 32
VOTERS = 32
BATCH_CELLS = 2**16
"""Rows times patience. The rows of a batch walk in step, and share each call of the distance."""


def ample_patience(items: int) -> int:
    """For a few rows, where measuring what is enough would cost more than it saves."""
    return 8 * STEP + math.isqrt(items) // 2


def link(lists: Array) -> Array:
    """Each item's links, padded with -1, from its sorted candidates."""
    heads = min(HEADS, lists.shape[1])
    links = np.full((len(lists), 2 * HEADS), -1, np.int32)
    links[:, :heads] = lists[:, :heads].astype(np.uint32).view(np.int32)
    graph_kernels.link_back(lists, heads, links, np.full(len(lists), HEADS, np.int32))
    return links


def compared(owners: Array, proposed: Array, distance: Distance) -> Array:
    """The proposed items as candidates. Where there is none (-1), `NOTHING`."""
    candidates = np.full(proposed.shape, NOTHING)
    wanted = proposed >= 0
    if len(items := proposed[wanted]):
        candidates[wanted] = pack(distance(np.repeat(owners, wanted.sum(axis=1)), items), items)
    return candidates


def joined(owners: Array, known: Array, proposed: Array, distance: Distance) -> Array:
    """The known candidates and the proposed ones, sorted, with neither repeats nor the owner."""
    rows = np.arange(len(owners))[:, None] << 32
    repeats = np.isin(rows + proposed, (rows + unpack(known)[1])[known != NOTHING])
    proposed = np.where(repeats | (proposed == owners[:, None]), -1, proposed)
    return best([known, compared(owners, proposed, distance)], known.shape[1] + proposed.shape[1])


class Walker:
    """Serves one thread."""

    def __init__(self, links: Array, distance: Distance) -> None:
        self._links = np.require(links, np.int32, ["C", "W"])
        self._distance = distance
        self._votes = np.zeros(len(links) + 1, np.int32)

    def walk(self, owners: Array, known: Array, patience: int, kept: int) -> Array:
        """Each row's best `kept`, setting out from its sorted candidates in `known`."""
        batches = slices(len(owners), max(1, BATCH_CELLS // max(patience, 8 * STEP)))
        return np.vstack([self._walk(owners[b], known[b], patience, kept) for b in batches])

    def glance(self, owners: Array, known: Array, eligible: Array) -> Array:
        """One step, in which only the `eligible` items are compared."""
        lists = []
        for batch in slices(len(owners), BATCH_CELLS // (8 * STEP)):
            ballots = self._ballots(owners[batch], known[batch], VOTERS)
            ballots[~eligible[ballots.astype(np.uint32).view(np.int32)]] = NOTHING
            found = compared(owners[batch], _elected(ballots, STEP), self._distance)
            lists.append(best([known[batch], found], known.shape[1]))
        return np.vstack(lists)

    def _walk(self, owners: Array, known: Array, patience: int, kept: int) -> Array:
        lists = np.empty((len(owners), kept), np.uint64)
        rows = np.arange(len(owners))
        idle = np.zeros(len(owners), np.int64)
        spent = 0
        while len(rows):
            # Steps lengthen and voters multiply, so a long walk widens and its tallies stay cheap.
            step = max(STEP, spent // 6)
            ballots = self._ballots(owners[rows], known, VOTERS + spent // 8)
            found = compared(owners[rows], _elected(ballots, step), self._distance)
            progress = found.min(axis=1, initial=NOTHING) < known[:, :WATCHED][:, -1]
            known = best([known, found], max(kept, known.shape[1] + found.shape[1]))
            spent += step
            idle = np.where(progress, 0, idle + step)
            going = idle < patience
            lists[rows[~going]] = known[~going, :kept]
            rows, known, idle = rows[going], known[going], idle[going]
        return lists

    def _ballots(self, owners: Array, known: Array, voters: int) -> Array:
        voters = min(voters, known.shape[1])
        voter_weights = 1 + 512 // (8 + np.arange(voters, dtype=np.int32))
        ballots = np.empty((len(owners), voters * 2 * HEADS), np.uint64)
        fullest = graph_kernels.tally(
            owners.astype(np.int32), np.ascontiguousarray(known), self._links,
            voter_weights, _LINK_WEIGHTS, self._votes, ballots,
        )  # fmt: skip
        return ballots[:, :fullest]


# A vote falls with the voter's rank and the link's. Links back count as if further down the list.
_LINK_WEIGHTS = (128 // (8 + np.r_[:HEADS, HEADS // 2 + np.arange(HEADS)])).astype(np.int32)


def _elected(ballots: Array, count: int) -> Array:
    if ballots.shape[1] > count:
        ballots.partition(count - 1, axis=1)
    return unpack(ballots[:, :count])[1]
