"""Query by example: with an item of the collection, or with an image from outside it."""

import collections
import functools
import itertools
import os
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from dshape.arrays import Array, Arrays
from dshape.errors import InputError
from dshape.inputs.images import Picture
from dshape.inputs.listing import typed_name
from dshape.locations import is_remote
from dshape.results.placing import place
from dshape.results.rankings import ranked
from dshape.results.snapshot import Snapshot
from dshape.stages.given import Input
from dshape.stages.loose import describe_loose, numbered, pictures


class Answer(NamedTuple):
    query: str
    neighbors: Array
    """Positions, the nearest first."""
    distances: Array
    member: int | None = None
    """The query's own position, if it was given by its stored name."""
    picture: Callable[[], Picture] | None = None
    """Opens an outside query again, to show it."""


def search(snapshot: Snapshot, given: list[Input] | Array, k: int, raw: bool) -> list[Answer]:
    """A path is read as a file if there is one, and otherwise is taken for a stored name."""
    if not isinstance(k, int | np.integer) or k < 1:
        raise InputError(f"k is {k!r}, and must be a whole number from 1")
    if isinstance(given, np.ndarray):
        return _of_outsiders(snapshot, given, 0, k, raw) if len(given) else []
    members = [_member(snapshot, query) for query in given]
    answers: list[Answer] = []
    for is_member, run in _runs(members):
        if is_member:
            answers += of_members(snapshot, np.array(members[run]), k, raw)
        else:
            answers += _of_outsiders(snapshot, given[run], run.start, k, raw)
    return answers


def _of_outsiders(
    snapshot: Snapshot, inputs: list[Input] | Array, first: int, k: int, raw: bool
) -> list[Answer]:
    job = snapshot.job
    answers = of_features(snapshot, *describe_loose(job, inputs, first), k, raw)
    if job.reads_table:
        return list(answers)

    def picture(number: int) -> Picture:
        return next(itertools.islice(pictures(job, numbered(inputs, first)), number, None))[1]

    return [a._replace(picture=functools.partial(picture, n)) for n, a in enumerate(answers)]


def vote(answer: Answer, classes: Sequence[str | None]) -> tuple[str, float] | None:
    """The class of most neighbours, nearer ones counting more, and its share of the votes."""
    others = [position for position in answer.neighbors.tolist() if position != answer.member]
    votes: collections.Counter[str] = collections.Counter()
    for rank, position in enumerate(others):
        if (label := classes[position]) is not None:
            votes[label] += len(others) - rank
    return next(((label, n / votes.total()) for label, n in votes.most_common(1)), None)


def _member(snapshot: Snapshot, query: Input) -> int | None:
    if not isinstance(query, str | os.PathLike):
        return None
    name = os.fspath(query)
    if is_remote(name) or Path(name).expanduser().exists():
        return None
    position = snapshot.position_of.get(typed_name(name))
    if position is None and not set(name) & set("*?["):
        raise InputError(
            f"{name} is neither a file nor an item; items have names like {snapshot.names[0]}"
        )
    return position


def _runs(members: Sequence[int | None]) -> Iterator[tuple[bool, slice]]:
    kinds = [member is not None for member in members]
    starts = [n for n, kind in enumerate(kinds) if n == 0 or kind != kinds[n - 1]]
    for start, stop in zip(starts, [*starts[1:], len(kinds)], strict=False):
        yield kinds[start], slice(start, stop)


def of_members(snapshot: Snapshot, positions: Array, k: int, raw: bool) -> Iterator[Answer]:
    for rows, (lists,) in ranked(snapshot, positions, k, [raw]):
        for row, *found in zip(rows.tolist(), lists["neighbors"], lists["distances"], strict=True):
            yield Answer(snapshot.names[row], found[0], found[1], row)


def of_features(
    snapshot: Snapshot, names: Sequence[str], features: Arrays, k: int, raw: bool
) -> Iterator[Answer]:
    for part, lists in place(snapshot, features, k, raw):
        yield from map(Answer, names[part], lists["neighbors"], lists["distances"])
