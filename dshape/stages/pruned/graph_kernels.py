"""Loops over the graph of ranked lists. Candidates are packed as in `dshape.candidates`."""

import numpy as np

from dshape.arrays import Array
from dshape.candidates import NOTHING
from dshape.jit import kernel

NUMBER = np.uint64(2**32 - 1)
HALF = np.uint64(32)
COMPARED = -(2**30)
"""The votes of an item that must not be proposed. No tally lifts them to zero."""


@kernel
def offer_back(owners: Array, found: Array, lists: Array, bounds: Array) -> None:
    """Each owner joins the sorted lists of the items that it has found, where it is near enough.

    `bounds` repeats the lists' last column, in an array that fits the processor's cache.
    """
    for row in range(len(owners)):
        for candidate in found[row]:
            if candidate == NOTHING:
                break
            other = candidate & NUMBER
            offer = candidate - other + np.uint64(owners[row])
            if offer >= bounds[other]:
                continue
            place = present = 0
            for rank in range(lists.shape[1]):
                place += lists[other, rank] < offer
                present += (lists[other, rank] ^ offer) & NUMBER == 0
            if not present:
                for rank in range(lists.shape[1] - 1, place, -1):
                    lists[other, rank] = lists[other, rank - 1]
                lists[other, place] = offer
                bounds[other] = lists[other, -1]


@kernel
def link_back(lists: Array, heads: int, links: Array, filled: Array) -> None:
    """Link each item to those that have it among their `heads` nearest, and are not among its.

    Those that rank it highest come first, until its row of `links` is full.
    """
    bounds = np.empty(len(lists), np.uint64)
    for item in range(len(lists)):
        bounds[item] = lists[item, heads - 1]
    for first in range(0, heads, 4):
        for item in range(len(lists)):
            for candidate in lists[item, first : min(first + 4, heads)]:
                other = candidate & NUMBER
                if candidate == NOTHING or filled[other] == links.shape[1]:
                    continue
                if candidate - other + np.uint64(item) > bounds[other]:
                    links[other, filled[other]] = item
                    filled[other] += 1


@kernel
def tally(
    owners: Array,
    known: Array,
    links: Array,
    voter_weights: Array,
    link_weights: Array,
    votes: Array,
    ballots: Array,
) -> int:
    """A row's nearest known items vote for their links. Returns the fullest row's ballots.

    A ballot is a candidate not yet compared, packed so that most votes sort first. `votes` is zero
    before and after, and its last element takes what the padding (-1) of `links` gets.
    """
    voted = np.empty(ballots.shape[1] + 1, np.int32)
    fullest = 0
    for row in range(len(owners)):
        votes[owners[row]] = votes[-1] = COMPARED
        for candidate in known[row]:
            votes[np.int32(candidate & NUMBER)] = COMPARED
        count = 0
        for rank in range(len(voter_weights)):
            if known[row, rank] == NOTHING:
                break
            voter = known[row, rank] & NUMBER
            for place in range(len(link_weights)):
                item = voted[count] = links[voter, place]
                count += votes[item] == 0
                votes[item] += voter_weights[rank] * link_weights[place]
        for place in range(count):
            item = voted[place]
            ballots[row, place] = np.uint64(2**31 - votes[item]) << HALF | np.uint64(item)
            votes[item] = 0
        ballots[row, count:] = NOTHING
        for candidate in known[row]:
            votes[np.int32(candidate & NUMBER)] = 0
        votes[owners[row]] = votes[-1] = 0
        fullest = max(fullest, count)
    return fullest
