"""The live items of a generation: their names, order, ids and numbers."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from dshape.arrays import Array, Arrays, concatenate, take
from dshape.errors import InputError
from dshape.job.job import Job
from dshape.stages.corpus import numbers_by_content
from dshape.stages.describing import State
from dshape.stages.inventory import Shelf

COLUMNS = ("name", "origin", "segment", "row", "digest", "key", "flags")


@dataclass(frozen=True)
class Items:
    columns: Arrays
    skipped: Arrays
    old_positions: Array
    """Where each leading item stood in the last generation. The rest are new, or changed."""
    next_id: int
    all_replaced: bool
    """Whether none of the last generation's content is left."""


def settle_items(shelves: Sequence[Shelf], last: Arrays | None, next_id: int, job: Job) -> Items:
    """Survivors keep their order and come first, so that what is known of them can be reused."""
    pieces = concatenate(
        [
            shelf.outcomes
            | {
                "name": np.array(shelf.names, np.dtypes.StringDType()),
                "origin": np.full(len(shelf.names), origin, np.int32),
            }
            for origin, shelf in enumerate(shelves)
            if shelf.names
        ]
    )
    pieces = take(pieces, _first_of_each_name(pieces))
    described = pieces["state"] == State.DESCRIBED
    skipped = {"name": pieces["name"][~described], "reason": pieces["note"][~described]}
    items = {name: pieces[name][described] for name in COLUMNS}

    count = len(items["name"])
    ids = np.full(count, -1, np.int64)
    old = np.full(count, -1, np.int64)
    if last is not None:
        position_of = {name: position for position, name in enumerate(last["name"].tolist())}
        old = np.array([position_of.get(name, -1) for name in items["name"].tolist()], np.int64)
        ids = np.where(old >= 0, last["id"][old], -1)
        old[last["digest"][old] != items["digest"]] = -1
    fresh = np.flatnonzero(ids < 0)
    ids[fresh] = next_id + np.arange(len(fresh))

    # A table's items stay in the order of its rows, which are how its users refer to them.
    order = np.argsort(np.where((old < 0) | job.reads_table, 2**62, old), kind="stable")
    items, old = take(items | {"id": ids}, order), old[order]
    # The content of a matrix's row depends on the order of the others, and so is no better.
    items["number"] = numbers_by_content(np.arange(count) if job.reads_matrix else items["key"])
    all_replaced = last is not None and not np.isin(last["digest"], items["digest"]).any()
    return Items(items, skipped, _reusable(old, items, last), next_id + len(fresh), all_replaced)


def _reusable(old: Array, items: Arrays, last: Arrays | None) -> Array:
    if last is None:
        return old[:0]
    same = (old >= 0) & (last["key"][old] == items["key"]) & (np.diff(old, prepend=-1) > 0)
    return old[: len(old) if same.all() else same.argmin()]


def _first_of_each_name(pieces: Arrays) -> Array:
    """The same file may come twice under its name; another file may not."""
    names = pieces["name"].tolist()
    if len(set(names)) == len(names):
        return np.arange(len(names))
    first: dict[str, int] = {}
    for place, name in enumerate(names):
        earlier = first.setdefault(name, place)
        if pieces["state"][earlier] != State.DESCRIBED:
            first[name] = place
        elif pieces["digest"][earlier] != pieces["digest"][place]:
            raise InputError(
                f"the collection already has a different {name}; rename the new file, "
                "or `dshape remove` the old one first"
            )
    return np.sort(list(first.values()))
