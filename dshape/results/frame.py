"""Answers to queries, as a pandas table."""

import contextlib
from collections.abc import Sequence

import numpy as np
import pandas

from dshape.errors import InputError
from dshape.inputs.labels import Labels
from dshape.results.search import Answer, vote
from dshape.results.snapshot import Snapshot
from dshape.results.thumbnails import has_thumbnails


def as_frame(snapshot: Snapshot, answers: Sequence[Answer], labels: Labels) -> pandas.DataFrame:
    if not answers:
        return pandas.DataFrame(columns=["query", "rank", "name", "distance"])
    queries, neighbors, distances, *_ = zip(*answers, strict=True)
    names, classes, k = snapshot.names, labels.classes, len(neighbors[0])
    found = np.concatenate(neighbors).tolist()
    columns = {
        "query": np.array(queries, object).repeat(k),
        "rank": np.arange(len(found)) % k + 1,
        "name": np.array([names[position] for position in found], object),
        "distance": np.concatenate(distances, dtype=float),
    }
    if labels.name_a_class:
        votes = [winner and winner[0] for winner in (vote(answer, classes) for answer in answers)]
        columns["label"] = np.array([classes[position] for position in found], object)
        columns["vote"] = np.array(votes, object).repeat(k)
    frame = pandas.DataFrame(columns, copy=False)

    def as_html() -> str | None:
        from dshape.results.sheet import gallery

        table: str | None = pandas.DataFrame._repr_html_(frame)  # type: ignore[attr-defined]
        # The store or the query's file may be gone by the time that a notebook shows the table.
        with contextlib.suppress(InputError, OSError):
            return table and gallery(snapshot, answers, classes) + table
        return table

    if has_thumbnails(snapshot):
        # On the instance, so that it, its copies and its pickles are plain DataFrames.
        vars(frame)["_repr_html_"] = as_html
    return frame
