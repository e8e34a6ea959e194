"""Retrieval scores of full rankings, gathered a batch of queries at a time."""

from collections.abc import Hashable, Sequence
from typing import TypedDict

import numpy as np

from dshape.arrays import Array
from dshape.errors import InputError

PRECISION_DEPTHS = (1, 5, 10, 20, 40, 100)
KIMIA_RANKS = 10
RECALL_STEPS = 20


class Curve(TypedDict):
    """The mean precision at the rank where each level of recall is first reached."""

    recall: list[float]
    precision: list[float]


class Scores(TypedDict):
    """Shares of 1, but for the counts. Only the bull's-eye includes the query itself."""

    queries: int
    bullseye: float
    bullseye_cutoff: int | None
    """None where classes differ in size: then it is twice the size of each query's class."""
    map: float
    error_rate: float
    precision_at: dict[str, float]
    kimia: list[int]
    """The number of right items at each of the first ranks."""
    kimia_total: int
    kimia_possible: int
    curve: Curve


class Scorer:
    """Sums over queries, so memory does not grow with their number.

    An item without a class, or alone in its class, has nothing to find: it is a distractor for
    the others, and never a query.
    """

    def __init__(self, classes: Sequence[Hashable | None], cutoff: int | None = None) -> None:
        if cutoff is not None and cutoff < 1:
            raise InputError(f"the bull's-eye cut-off is {cutoff}: it must be at least 1")
        codes: dict[Hashable | None, int] = {None: 0}
        self._codes = np.array([codes.setdefault(one, len(codes)) for one in classes], np.int32)
        self._sizes = np.where(self._codes > 0, np.bincount(self._codes)[self._codes], 0)
        self.queries: Array = np.flatnonzero(self._sizes > 1)
        """The items whose rankings count."""
        if not self.queries.size:
            raise InputError(
                "no two items share a class, so there is nothing to score: "
                "give a file of names and classes with --labels"
            )
        self._cutoffs = 2 * self._sizes if cutoff is None else np.full(len(classes), cutoff)

        self._count = 0
        self._bullseye = 0.0
        self._average_precision = 0.0
        self._kimia_possible = 0
        self._right_at = np.zeros(min(max(PRECISION_DEPTHS), len(classes) - 1), np.int64)
        self._precision_at_recall = np.zeros(RECALL_STEPS)

    def right_ranks(self, queries: Array, rankings: Array) -> Array:
        """Where each query's classmates stand, query after query. Any thread may call this.

        Each ranking lists every item, beginning with its query.
        """
        if rankings.shape != (len(queries), len(self._codes)) or (rankings[:, 0] != queries).any():
            raise ValueError("each ranking must list every item, beginning with its query")
        right = self._codes.take(rankings) == self._codes[queries, None]
        right[:, 0] = False
        row, rank = np.divmod(np.flatnonzero(right), right.shape[1])
        if (np.bincount(row, minlength=len(queries)) != self._sizes[queries] - 1).any():
            raise ValueError("a ranking repeats some items and lacks others")
        return rank

    def add(self, queries: Array, rank: Array) -> None:
        """Takes some of `self.queries`, and their `right_ranks`."""
        mates = self._sizes[queries] - 1
        row = np.arange(len(queries)).repeat(mates)
        first = np.cumsum(mates) - mates
        precision = (np.arange(len(row)) - first[row] + 1) / rank
        in_bullseye = np.bincount(row[rank < self._cutoffs[queries][row]], minlength=len(queries))
        needed = -(-mates[:, None] * np.arange(1, RECALL_STEPS + 1) // RECALL_STEPS)

        self._count += len(queries)
        self._bullseye += float(((in_bullseye + 1) / (mates + 1)).sum())
        self._average_precision += float((precision / mates[row]).sum())
        self._kimia_possible += int(np.minimum(mates, KIMIA_RANKS).sum())
        self._right_at += np.bincount(rank, minlength=len(self._codes))[1 : len(self._right_at) + 1]
        self._precision_at_recall += precision[first[:, None] + needed - 1].sum(axis=0)

    def scores(self) -> Scores:
        count, right_at = self._count, self._right_at.tolist()
        cutoffs = np.unique(self._cutoffs[self.queries])
        return Scores(
            queries=count,
            bullseye=self._bullseye / count,
            bullseye_cutoff=int(cutoffs[0]) if len(cutoffs) == 1 else None,
            map=min(self._average_precision / count, 1.0),
            error_rate=(count - right_at[0]) / count,
            precision_at={
                str(depth): sum(right_at[:depth]) / (depth * count)
                for depth in PRECISION_DEPTHS
                if depth <= len(right_at)
            },
            kimia=right_at[:KIMIA_RANKS],
            kimia_total=sum(right_at[:KIMIA_RANKS]),
            kimia_possible=self._kimia_possible,
            curve=Curve(
                recall=[step / RECALL_STEPS for step in range(1, RECALL_STEPS + 1)],
                precision=(self._precision_at_recall / count).tolist(),
            ),
        )
