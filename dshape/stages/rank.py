"""The `rank` stage: each item's nearest, from rows of the matrix."""

from collections.abc import Callable, Iterable

import numpy as np

from dshape.arrays import Array, Arrays
from dshape.stages.corpus import Corpus
from dshape.stages.nearest import Nearest, as_lists, without_self
from dshape.store.group import Group


def search_rows(
    rows: Array,
    columns: Iterable[slice],
    tile_at: Callable[[slice], Array],
    numbers: Array,
    kept: int,
) -> Array:
    """The best candidates of the items at `rows`, among the items of all `columns`."""
    nearest = Nearest(len(rows), kept)
    for some in columns:
        nearest.offer(slice(None), without_self(tile_at(some), rows, some.start), numbers[some])
    return nearest.best()


def rank_stored(rows: slice, corpus: Corpus, matrix: Group, kept: int) -> Arrays:
    own = np.arange(rows.start, rows.stop)
    numbering = corpus.numbering
    candidates = search_rows(
        own, matrix.chunks, lambda some: matrix.read(rows, some)["matrix"], numbering.numbers, kept
    )
    return as_lists(candidates, own, numbering.positions)
