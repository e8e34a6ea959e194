"""Answers to queries, as a pandas table."""

from collections.abc import Sequence

import pandas

from dshape.results.search import Answer, vote
from dshape.results.snapshot import Snapshot


def as_frame(
    snapshot: Snapshot, answers: Sequence[Answer], classes: Sequence[str | None]
) -> pandas.DataFrame:
    columns = ["query", "rank", "name", "distance", "label", "vote"]
    rows = []
    for answer in answers:
        winner, _ = vote(answer, classes) or (None, 0.0)
        found = zip(answer.neighbors.tolist(), answer.distances.tolist(), strict=True)
        rows += [
            (answer.query, rank, snapshot.names[position], distance, classes[position], winner)
            for rank, (position, distance) in enumerate(found, 1)
        ]
    frame = pandas.DataFrame(rows, columns=columns)
    return frame if any(classes) else frame.drop(columns=["label", "vote"])
