"""Query by example: with an item of the collection, or with an image from outside it."""

import collections
import functools
import itertools
import os
import unicodedata
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from dshape.arrays import Array, Arrays, count, slices, take
from dshape.candidates import pack, unpack
from dshape.errors import InputError
from dshape.inputs.images import Picture
from dshape.locations import is_remote
from dshape.results.rankings import continued, in_threads, ranked
from dshape.results.snapshot import Snapshot
from dshape.stages.loose import Input, as_list, describe_loose, pictures
from dshape.stages.pruned.query import Finder

QUERIES_AT_ONCE = 32
COLUMNS_AT_ONCE = 8192


class Answer(NamedTuple):
    query: str
    neighbors: Array
    """Positions, the nearest first."""
    distances: Array
    member: int | None = None
    """The query's own position, if it was given by its stored name."""
    picture: Callable[[], Picture] | None = None
    """Opens an outside query again, to show it."""


def search(snapshot: Snapshot, queries: Input | Iterable[Input], k: int, raw: bool) -> list[Answer]:
    """A path is read as a file if there is one, and otherwise is taken for a stored name."""
    if k < 1:
        raise InputError(f"k is {k}, and must be at least 1")
    given = as_list(queries, snapshot.job)
    members = [_member(snapshot, query) for query in given]
    answers: list[Answer] = []
    for is_member, run in _runs(members):
        if is_member:
            answers += of_members(snapshot, np.array(members[run]), k, raw)
        else:
            labelled = [(str(place), given[place]) for place in range(run.start, run.stop)]
            names, features = describe_loose(snapshot.job, labelled)
            for place, answer in enumerate(of_features(snapshot, names, features, k, raw)):
                again = functools.partial(_picture, snapshot, labelled, place)
                answers.append(answer._replace(picture=again))
    return answers


def _picture(snapshot: Snapshot, inputs: Sequence[tuple[str, Input]], place: int) -> Picture:
    return next(itertools.islice(pictures(snapshot.job, inputs), place, None))[1]


def vote(answer: Answer, classes: Sequence[str | None]) -> tuple[str, float] | None:
    """The class of most neighbours, nearer ones counting more, and its share of the votes."""
    others = [position for position in answer.neighbors.tolist() if position != answer.member]
    votes: collections.Counter[str] = collections.Counter()
    for place, position in enumerate(others):
        if (label := classes[position]) is not None:
            votes[label] += len(others) - place
    return next(((label, n / votes.total()) for label, n in votes.most_common(1)), None)


def _member(snapshot: Snapshot, query: Input) -> int | None:
    if not isinstance(query, str | os.PathLike):
        return None
    name = os.fspath(query)
    if is_remote(name) or Path(name).expanduser().exists():
        return None
    position = snapshot.position_of.get(unicodedata.normalize("NFC", name))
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
    finder = _finder(snapshot, count(features), k)
    features_at = finder.features if finder else snapshot.corpus.features.__getitem__
    dense_rows = finder.dense_rows if finder else functools.partial(_dense_rows, snapshot)
    _check_length(features, features_at(np.arange(1)))
    numbering = snapshot.numbering
    for part in slices(count(features), QUERIES_AT_ONCE):
        some = take(features, part)
        for row, dense in enumerate(dense_rows(some)):
            lists = _placed(snapshot, take(some, slice(row, row + 1)), dense, features_at, raw)
            if k > lists["neighbors"].shape[1]:
                depth = min(k, len(snapshot))
                lists = continued(lists, dense[None], numbering.numbers, numbering.positions, depth)
            yield Answer(names[part][row], lists["neighbors"][0, :k], lists["distances"][0, :k])


def _finder(snapshot: Snapshot, queries: int, k: int) -> Finder | None:
    """A pruned collection is too large to scan."""
    if not snapshot.has("graph"):
        return None
    cells, graph = snapshot.group("cells"), snapshot.group("graph")
    depth = max(k, snapshot.generation.list_length)
    return Finder(snapshot.corpus, cells, graph, snapshot.items["key"], queries, depth)


def _check_length(features: Arrays, item: Arrays) -> None:
    for name, stored in item.items():
        if features[name].shape[1:] != stored.shape[1:]:
            raise InputError(
                f"the query has {features[name][0].size} numbers, and the items {stored.size}"
            )


def _dense_rows(snapshot: Snapshot, queries: Arrays) -> Array:
    corpus = snapshot.corpus

    def against(columns: slice) -> Array:
        return corpus.recipe.block(queries, corpus.features[columns], corpus.statistics)

    parts = slices(corpus.count, COLUMNS_AT_ONCE)
    return np.hstack(list(in_threads(functools.partial(against, part) for part in parts)))


def _placed(
    snapshot: Snapshot,
    query: Arrays,
    dense: Array,
    features_at: Callable[[Array], Arrays],
    raw: bool,
) -> Arrays:
    """The query's list, refined and re-ranked against the stored ones, which stay as they are."""
    corpus, numbering = snapshot.corpus, snapshot.numbering
    length = snapshot.generation.list_length
    candidates = np.partition(pack(dense, numbering.numbers), length - 1)[:length]
    distances, neighbors = unpack(np.sort(candidates))

    def measure(numbers: Array) -> Array:
        found, j = features_at(numbering.positions[numbers]), np.arange(len(numbers))
        return corpus.recipe.measure(query, found, np.zeros_like(j), j, corpus.statistics)

    if refinement := corpus.recipe.refinement:
        neighbors, distances = refinement.place(
            snapshot.ranking.state, neighbors, distances, measure
        )
    if (reranker := snapshot.job.reranker) and not raw:
        lists = snapshot.ranking.lists
        neighbors, distances = reranker.place(lists, snapshot.model, neighbors, distances)
    return {"neighbors": numbering.positions[neighbors][None], "distances": distances[None]}
