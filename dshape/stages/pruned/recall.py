"""Recall at 10, measured against exact search on a sample of the items."""

import functools
import math
from typing import NamedTuple

import numpy as np

from dshape.arrays import Array, slices
from dshape.candidates import NOTHING, unpack
from dshape.stages.corpus import Corpus
from dshape.stages.rank import search_rows

DEPTH = 10
LEAST_SAMPLE = 400
MISSES_IN_SAMPLE = 20
"""A high target takes a larger sample: one in which it allows this many whole lists to be wrong."""
ACCEPTED_ERRORS = 1.645
"""Standard errors by which the sample must exceed the target: 95% confidence."""
AIMED_ERRORS = 2.33
"""What a round aims for. The surplus lets items be added later without a new round."""
BLOCK = 512


class Truth(NamedTuple):
    owners: Array
    """The numbers of the sample."""
    candidates: Array
    """Their exact nearest."""

    def found_in(self, lists: Array) -> Array:
        """Which of the exact nearest are in the owners' lists."""
        exact, listed = unpack(self.candidates)[1], unpack(lists[:, :DEPTH])[1]
        found: Array = (exact[:, :, None] == listed[:, None]).any(axis=2)
        return found

    def recalls(self, lists: Array) -> Array:
        """Each owner's. Of items that tie with its tenth, any will do."""
        near = unpack(lists[:, :DEPTH])[0] <= unpack(self.candidates[:, -1:])[0]
        recalls: Array = np.maximum(near.sum(axis=1), self.found_in(lists).sum(axis=1)) / DEPTH
        return recalls


def sample_size(target: float) -> float:
    return max(LEAST_SAMPLE, round(MISSES_IN_SAMPLE / (1 - target))) if target < 1 else math.inf


def choose_sample(keys: Array, numbers: Array, size: int) -> Array:
    """Positions, by a hash of the content: most stay when the collection changes.

    Each copy of an item has its own chance. The hash is stirred, because ties and the collection's
    statistics already go by the order of the keys.
    """
    order = np.lexsort((numbers, keys))
    copies = np.arange(len(keys)) - np.searchsorted(keys[order], keys[order])
    lots = keys[order] + copies.astype(np.uint64)
    for multiplier in (0x9E3779B97F4A7C15, 0xD1B54A32D192ED03):
        lots *= np.uint64(multiplier)
        lots ^= lots >> np.uint64(32)
    return order[np.argsort(lots, kind="stable")[:size]]


def lower_bound(recalls: Array, errors: float) -> float:
    """As if the sample held one more item, all wrong: a rare failure may have escaped it."""
    wary = np.append(recalls, 0.0)
    return float(wary.mean() - errors * wary.std(ddof=1) / math.sqrt(len(wary)))


def search_exactly(corpus: Corpus, sample: Array, wanted: Array, columns: slice) -> Array:
    """The nearest among `columns`, for the `wanted` of the sample."""
    candidates = np.full((len(sample), DEPTH), NOTHING)
    places, numbers = np.flatnonzero(wanted), corpus.numbering.numbers
    starts = range(columns.start, columns.stop, 4 * BLOCK)
    blocks = [slice(start, min(start + 4 * BLOCK, columns.stop)) for start in starts]
    for part in slices(len(places), BLOCK):
        rows = sample[places[part]]
        tile_at = functools.partial(corpus.block, rows)
        candidates[places[part]] = search_rows(rows, blocks, tile_at, numbers, DEPTH)
    return candidates
