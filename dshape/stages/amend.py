"""After a small change of the collection, refines only what is new.

The new items go through every sweep, against the others' final lists. Then each old list is
offered the new items that are near it, and is filled up where items have gone.
"""

import numpy as np

from dshape.arrays import Array, Arrays, slices
from dshape.candidates import NOTHING, best, pack, unpack
from dshape.descriptors.refinement import Refinement
from dshape.stages.earlier import Earlier
from dshape.stages.ranking import Ranking
from dshape.store.group import Group

LEAST_ITEMS = 2000
"""Fewer are refined afresh in a second or two."""
MOST_CHANGED = 0.05
"""What old items learnt of their surroundings is kept, and is stale once this share has changed."""
ROWS_AT_ONCE = 8192


def is_worth_amending(items: int, changed: int) -> bool:
    return items >= LEAST_ITEMS and changed <= MOST_CHANGED * items


def amend(
    dense: Ranking, refinement: Refinement, earlier: Earlier, old_items: Group, target: Group
) -> None:
    corpus = dense.corpus
    survivors, fresh = np.split(corpus.numbering.numbers, [earlier.known])
    old_numbers = old_items.read(names=["number"])["number"][earlier.positions]
    state = _renumbered(earlier.group.read(), old_numbers, survivors, corpus.count)
    _put(state, fresh, {name: lists[fresh] for name, lists in dense.lists.items()})
    for number in range(refinement.sweeps if len(fresh) else 0):
        _put(state, fresh, refinement.sweep(number, state, fresh, corpus.measure))

    is_fresh = np.zeros(corpus.count, bool)
    is_fresh[fresh] = True
    admirers = np.sort(
        state["neighbors"][fresh].astype(np.int64) * corpus.count + fresh[:, None], None
    )
    for part in slices(corpus.count, ROWS_AT_ONCE):
        rows = np.flatnonzero(~is_fresh[part]) + part.start
        offered = admirers[
            slice(*np.searchsorted(admirers, np.r_[part.start, part.stop] * corpus.count))
        ]
        pairs = np.union1d(
            _promising(state, dense.lists["neighbors"], rows, is_fresh),
            offered[~is_fresh[offered // corpus.count]],
        )
        if len(pairs):
            i, j = np.divmod(pairs, corpus.count)
            _merge(state, i, pack(refinement.distance(state, i, j, corpus.measure), j))
    target.save(state)


def _renumbered(old: Arrays, old_numbers: Array, numbers: Array, items: int) -> Arrays:
    """Where a neighbour has gone, the item itself stands in, infinitely far away."""
    state = {name: np.zeros((items, *array.shape[1:]), array.dtype) for name, array in old.items()}
    _put(state, numbers, {name: array[old_numbers] for name, array in old.items()})
    new_of_old = np.full(len(old["neighbors"]), -1, np.int32)
    new_of_old[old_numbers] = numbers
    neighbors = state["neighbors"] = new_of_old[state["neighbors"]]
    rows, places = np.nonzero(neighbors < 0)
    neighbors[rows, places], state["distances"][rows, places] = rows, np.inf
    return state


def _put(state: Arrays, rows: Array, arrays: Arrays) -> None:
    for name, array in arrays.items():
        state[name][rows] = array


def _promising(state: Arrays, dense: Array, rows: Array, is_fresh: Array) -> Array:
    """As `row * items + other`: the new items of each dense list, and one more for each lost."""
    firsts = rows[:, None] * len(dense)
    pairs, wanted = firsts + dense[rows], is_fresh[dense[rows]]
    lost = np.isinf(state["distances"][rows]).sum(axis=1)
    short = lost > 0
    unlisted = ~np.isin(pairs[short], firsts[short] + state["neighbors"][rows[short]])
    wanted[short] |= unlisted & (unlisted.cumsum(axis=1) <= lost[short, None])
    return np.asarray(pairs[wanted])


def _merge(state: Arrays, owners: Array, candidates: Array) -> None:
    """`owners` ascend."""
    rows, starts, run = np.unique(owners, return_index=True, return_inverse=True)
    kept = state["neighbors"].shape[1] - 1
    places = np.arange(len(owners)) - starts[run]
    nearest_first = candidates[np.lexsort((candidates, owners))]
    fits = places < kept
    offered = np.full((len(rows), places[fits].max() + 1), NOTHING)
    offered[run[fits], places[fits]] = nearest_first[fits]
    listed = pack(state["distances"][rows, 1:], state["neighbors"][rows, 1:])
    state["distances"][rows, 1:], state["neighbors"][rows, 1:] = unpack(
        best([listed, offered], kept)
    )
