"""A finished store, as users see it."""

import functools
import os
from collections.abc import Callable, Iterable
from typing import TYPE_CHECKING, Any, TypeVar

from dshape.errors import DamagedStore
from dshape.job.job import Job
from dshape.locations import absolute
from dshape.results import evaluation, export, search
from dshape.results.evaluation import Evaluation, LabelSource
from dshape.results.snapshot import Snapshot, current_generation
from dshape.results.status import status_of
from dshape.stages.given import Input, as_many

if TYPE_CHECKING:
    import dask.array
    import pandas
    import xarray

Value = TypeVar("Value")


class Collection:
    """Reads a store, and never changes it. `dshape.open` and `dshape.run` return one.

    It shows the generation that it was opened on, until a later run deletes something that it
    needs; then it moves to the new one.
    """

    def __init__(
        self, store: str | os.PathLike[str], *, trust: bool = False, job: Job | None = None
    ) -> None:
        self.location = absolute(store)
        self._reopen = functools.partial(Snapshot, self.location, trust=trust, job=job)
        self._snapshot = self._reopen()

    def __len__(self) -> int:
        return len(self._snapshot)

    def __repr__(self) -> str:
        job = self._snapshot.generation.job
        method = f"{job['descriptor']}, re-ranked by {job['rerank']}"
        return f"<dshape.Collection of {len(self):,} items ({method}) at {self.location}>"

    @property
    def names(self) -> list[str]:
        """In item order, to which `neighbors` and exported ranks refer."""
        return list(self.read(lambda snapshot: snapshot.names))

    @property
    def dataset(self) -> "xarray.Dataset":
        """Lists, clusters, measures, thumbnails and features: lazy, and indexed by `name`."""
        from dshape.results.dataset import dataset

        return self.read(dataset)

    @property
    def distances(self) -> "dask.array.Array":
        """The matrix of the descriptor's dense views: lazy, and not re-ranked."""
        from dshape.results.dataset import distance_matrix

        return self.read(distance_matrix)

    def query(
        self,
        images: Input | Iterable[Input],
        k: int = 10,
        *,
        raw: bool = False,
        labels: LabelSource = None,
    ) -> "pandas.DataFrame":
        """The `k` nearest items to each image: a path, a stored name or an array.

        With labels, or items in folders, it also has each item's `label` and the query's `vote`.
        A notebook shows thumbnails above the table.
        """
        from dshape.results.frame import as_frame

        given = as_many(images, self._snapshot.job)  # once, though a writer may make `read` repeat

        def frame(snapshot: Snapshot) -> "pandas.DataFrame":
            answers = search.search(snapshot, given, k, raw)
            return as_frame(snapshot, answers, evaluation.labels_of(snapshot, labels))

        return self.read(frame)

    def evaluate(self, labels: LabelSource = None, *, cutoff: int | None = None) -> Evaluation:
        """Scores before and after re-ranking. `cutoff` is that of the bull's-eye."""
        return self.read(lambda snapshot: evaluation.evaluate(snapshot, labels, cutoff))

    def export(
        self,
        what: str,
        path: str | os.PathLike[str],
        *,
        k: int | None = None,
        raw: bool = False,
        threshold: float | None = None,
    ) -> None:
        """As `dshape export`. The format follows the path's extension."""
        self.read(lambda snapshot: export.export(snapshot, what, path, k, raw, threshold))

    def status(self) -> dict[str, Any]:
        """As `dshape status --json`."""
        return status_of(self._snapshot.store)

    def refresh(self) -> None:
        """Move to the store's latest generation."""
        if current_generation(self._snapshot.store) != self._snapshot.generation:
            self._snapshot = self._reopen()

    def read(self, reader: Callable[[Snapshot], Value]) -> Value:
        """Give `reader` one whole generation, even while a writer publishes the next."""
        while True:
            snapshot = self._snapshot
            try:
                return reader(snapshot)
            except DamagedStore:
                if current_generation(snapshot.store) == snapshot.generation:
                    raise
                self._snapshot = self._reopen()


def open(store: str | os.PathLike[str], *, trust: bool = False) -> Collection:
    """Open a finished store. `trust` lets it import the user's own code that its job names."""
    return Collection(store, trust=trust)
