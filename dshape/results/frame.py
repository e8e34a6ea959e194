"""Answers to queries, as a pandas table."""

import contextlib
from collections.abc import Sequence

import pandas

from dshape.errors import InputError
from dshape.results.search import Answer, vote
from dshape.results.snapshot import Snapshot
from dshape.results.thumbnails import has_thumbnails


def as_frame(
    snapshot: Snapshot, answers: Sequence[Answer], classes: Sequence[str | None]
) -> pandas.DataFrame:
    columns = ["query", "rank", "name", "distance", "label", "vote"]
    rows, is_labelled = [], any(classes)
    for answer in answers:
        winner, _ = (is_labelled and vote(answer, classes)) or (None, 0.0)
        found = zip(answer.neighbors.tolist(), answer.distances.tolist(), strict=True)
        rows += [
            (answer.query, rank, snapshot.names[position], distance, classes[position], winner)
            for rank, (position, distance) in enumerate(found, 1)
        ]
    shown = len(columns) if is_labelled else columns.index("label")
    frame = pandas.DataFrame([row[:shown] for row in rows], columns=columns[:shown])

    def as_html() -> str | None:
        from dshape.results.sheet import gallery

        table: str | None = pandas.DataFrame._repr_html_(frame)  # type: ignore[attr-defined]
        # The store or the query's file may be gone by the time that a notebook shows the table.
        with contextlib.suppress(InputError, OSError):
            return table and gallery(snapshot, answers, classes) + table
        return table

    if answers and has_thumbnails(snapshot):
        # On the instance, so that it, its copies and its pickles are plain DataFrames.
        vars(frame)["_repr_html_"] = as_html
    return frame
