"""The described collection, as a task sees it: distances between any of its items."""

from dataclasses import dataclass

import numpy as np

from dshape.arrays import Array, Arrays
from dshape.descriptors.recipe import Recipe
from dshape.store.group import Group
from dshape.store.manifest import Segment
from dshape.store.segments import FeatureTable, SegmentRows
from dshape.store.store import Store


class Numbering:
    """Items have a position, in which users see them, and a number, from a hash of their content.

    Ties go to the lower number, and refinements and re-rankers see only numbers. So neither file
    names nor input order can reach a ranking.
    """

    def __init__(self, numbers: Array) -> None:
        self.numbers = numbers
        self.positions = np.argsort(numbers).astype(np.int32)

    def by_number(self, lists: Arrays) -> Arrays:
        return _relabelled(lists, self.positions, self.numbers)

    def by_position(self, lists: Arrays) -> Arrays:
        return _relabelled(lists, self.numbers, self.positions)


def numbers_by_content(keys: Array) -> Array:
    return np.argsort(np.argsort(keys, kind="stable")).astype(np.int32)


def _relabelled(lists: Arrays, old_of_new: Array, new_of_old: Array) -> Arrays:
    return {
        name: (new_of_old[array] if name == "neighbors" else array)[old_of_new]
        for name, array in lists.items()
    }


@dataclass(frozen=True)
class Corpus:
    """Small enough to travel with every task. Each process loads the arrays once."""

    store: Store
    recipe: Recipe
    segments: tuple[Segment, ...]
    count: int
    items_name: str
    statistics_name: str

    @property
    def items(self) -> Arrays:
        group = Group(self.store, self.items_name)
        columns = ("segment", "row", "number")
        return self.store.keep("items", lambda: group.read(names=columns), self.items_name)

    @property
    def numbering(self) -> Numbering:
        numbers = self.items["number"]
        return self.store.keep("numbering", lambda: Numbering(numbers), self.items_name)

    @property
    def statistics(self) -> Arrays:
        group = Group(self.store, self.statistics_name)
        return self.store.keep("statistics", group.read, self.statistics_name)

    @property
    def features(self) -> FeatureTable:
        def table() -> FeatureTable:
            return FeatureTable(SegmentRows(self.store, self.segments, "features", self.items))

        return self.store.keep("features", table, self.items_name)

    def block(self, rows: slice | Array, columns: slice | Array) -> Array:
        """Dense distances, by position."""
        a = self.features[rows]
        on_diagonal = isinstance(rows, slice) and isinstance(columns, slice) and rows == columns
        return self.recipe.block(a, a if on_diagonal else self.features[columns], self.statistics)

    def pairs(self, i: Array, j: Array) -> Array:
        """Dense distances, by number."""
        return self.recipe.pairs(*self._pair_arguments(i, j))

    def measure(self, i: Array, j: Array) -> Array:
        """The dense distance and each costly view's, by number."""
        return self.recipe.measure(*self._pair_arguments(i, j))

    def _pair_arguments(self, i: Array, j: Array) -> tuple[Arrays, Arrays, Array, Array, Arrays]:
        positions = self.numbering.positions
        i, j = positions[i].astype(np.int64), positions[j].astype(np.int64)
        # One item at least, so that the table exists even when no pair is asked for.
        table = self.features.holding(i, j, slice(1))
        return table, table, i, j, self.statistics
