"""`dshape demo`."""

import argparse
from pathlib import Path

import numpy as np

from dshape import runs
from dshape.cli import text
from dshape.demo import PER_KIND, draw_collection, is_drawn
from dshape.errors import InputError
from dshape.results import drawing
from dshape.results.evaluation import labels_of
from dshape.results.search import search
from dshape.results.sheet import Row, result_sheet
from dshape.results.snapshot import Snapshot

SHOWN = 4


def demo(arguments: argparse.Namespace) -> None:
    folder = Path(arguments.folder).expanduser()
    shapes, store, picture = (folder / n for n in ("shapes", "shapes.zarr", "results.png"))
    # The demo replaces an earlier demo, and never a user's own work.
    if not is_drawn(shapes) and (taken := [p for p in (shapes, store, picture) if p.exists()]):
        raise InputError(f"{taken[0]} is already there and is not the demo's; name a new folder")
    draw_collection(shapes)
    collection = runs.run(shapes, store, replace=True)
    print(text.evaluation(str(store), collection.status()["job"], collection.evaluate()))
    collection.read(lambda snapshot: _draw_gains(snapshot, picture))
    print(f"\nThe queries that re-ranking helped most: {picture}")
    print(f"Next, try: dshape view {store}")


def _draw_gains(snapshot: Snapshot, path: Path) -> None:
    """Of each of a few kinds, the query that gained the most right answers."""
    classes = labels_of(snapshot, None).classes
    kinds = np.array(classes)
    heads = (snapshot.lists(slice(None), raw)["neighbors"][:, :PER_KIND] for raw in (True, False))
    before, after = ((kinds[head] == kinds[:, None]).sum(axis=1) for head in heads)
    by_gain = np.argsort(before - after, kind="stable")
    chosen = by_gain[np.sort(np.unique(kinds[by_gain], return_index=True)[1])[:SHOWN]]
    rows = []
    for name in (snapshot.names[position] for position in chosen):
        for when, raw in (("before", True), ("after", False)):
            answer = search(snapshot, [name], PER_KIND, raw)[0]
            rows.append(Row(f"{name}, {when} re-ranking", answer))
    drawing.save(result_sheet(snapshot, rows, classes), path)
