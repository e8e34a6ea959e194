"""Scores a collection against labels, before and after re-ranking."""

import copy
import logging
import os
from collections.abc import Mapping
from typing import TypeAlias, TypedDict

import numpy as np

from dshape.arrays import Array, Arrays
from dshape.errors import InputError
from dshape.inputs.labels import Labels, folder_labels, mapped_labels, read_labels
from dshape.results.rankings import through_matrix, whole_rankings
from dshape.results.scores import Scorer, Scores
from dshape.results.snapshot import Snapshot

EVERY_QUERY_ITEMS = 20_000
"""Above this, full rankings are made for a sample of the queries only."""
SAMPLE_PAIRS = 2 * 10**8

LabelSource: TypeAlias = str | os.PathLike[str] | Mapping[str, object] | None
"""A labels file, a class for each name, or None for each image's folder."""


log = logging.getLogger("dshape")


class Evaluation(TypedDict):
    items: int
    labelled: int
    sampled: bool
    """Whether the scores come from a sample of the queries, chosen by their content."""
    unmatched: list[str]
    raw: Scores
    reranked: Scores
    """The same as `raw` where nothing was re-ranked."""


def labels_of(snapshot: Snapshot, source: LabelSource) -> Labels:
    if source is None:
        return snapshot.store.keep("folder labels", lambda: folder_labels(snapshot.names))
    if isinstance(source, str | os.PathLike):
        labels = read_labels(source, snapshot.names)
    elif hasattr(source, "items"):
        labels = mapped_labels(source, snapshot.names)
    else:
        raise InputError("labels are a file, or a dict from names to classes")
    if unmatched := labels.unmatched:
        log.warning("%s labels match no item, such as %r", f"{len(unmatched):,}", unmatched[0])
    return labels


def evaluate(snapshot: Snapshot, source: LabelSource, cutoff: int | None) -> Evaluation:
    labels = labels_of(snapshot, source)
    kinds = [True, False] if snapshot.has("reranked") else [True]
    blank = Scorer(labels.classes, cutoff)
    scorers = [copy.deepcopy(blank) for _ in kinds]
    queries = blank.queries
    if len(snapshot) > EVERY_QUERY_ITEMS:
        wanted = int(np.clip(SAMPLE_PAIRS // len(snapshot), 500, 5000))
        by_content = np.argsort(snapshot.items["key"][queries], kind="stable")
        queries = np.sort(queries[by_content[:wanted]])
    numbering = snapshot.numbering

    def judged(rows: Array, lists: Arrays, tile: Array) -> Arrays:
        rankings = whole_rankings(lists, tile, numbering.numbers, numbering.positions)
        return {"ranks": blank.right_ranks(rows, rankings)}

    for rows, found in through_matrix(snapshot, queries, kinds, judged):
        for scorer, right in zip(scorers, found, strict=True):
            scorer.add(rows, right["ranks"])
    return Evaluation(
        items=len(snapshot),
        labelled=sum(label is not None for label in labels.classes),
        sampled=len(queries) < len(blank.queries),
        unmatched=labels.unmatched,
        raw=scorers[0].scores(),
        reranked=scorers[-1].scores(),
    )
