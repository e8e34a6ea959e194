"""One generation of a store, open for reading."""

import functools
from collections.abc import Callable, Sequence

import numpy as np

from dshape.arrays import Array, Arrays
from dshape.errors import InputError
from dshape.job.components import is_code
from dshape.job.job import Job, resolve
from dshape.stages.corpus import Corpus, Numbering
from dshape.stages.ranking import LISTS, Ranking
from dshape.store.group import Group
from dshape.store.manifest import Generation, Manifest, read_manifest
from dshape.store.segments import SegmentRows
from dshape.store.store import Store


def existing_manifest(store: Store) -> Manifest:
    if (manifest := read_manifest(store)) is None:
        raise InputError(f"there is no dshape store at {store.location}; `dshape run` makes one")
    return manifest


def current_generation(store: Store) -> Generation:
    if (generation := existing_manifest(store).generation) is None:
        raise InputError(
            f"{store.location} is not finished; `dshape status` shows its progress, "
            "and the same `dshape run` resumes it"
        )
    return generation


class Snapshot:
    """Everything is read when first asked for, and is by position unless it says otherwise."""

    def __init__(self, location: str, *, trust: bool = False, job: Job | None = None) -> None:
        self.store = Store(location)
        self.generation = current_generation(self.store)
        self._trust = trust
        self._job = job

    def __len__(self) -> int:
        return self.generation.items

    @functools.cached_property
    def job(self) -> Job:
        if self._job and self._job.record == self.generation.job:
            return self._job
        job = resolve(stored=self.generation.job, trust=self._trust)[0]
        if is_code(job.options.descriptor) and job.ruler != self.generation.ruler:
            raise InputError(
                f"the code of {job.options.descriptor} has changed since {self.store.location} "
                "was made; `dshape run` on its source brings it up to date"
            )
        return job

    def has(self, role: str) -> bool:
        return role in self.generation.groups

    def group(self, role: str) -> Group:
        return Group(self.store, self.generation.groups[role], len(self))

    @functools.cached_property
    def items(self) -> Arrays:
        return self.group("items").read()

    @functools.cached_property
    def names(self) -> list[str]:
        return list(self.items["name"].tolist())

    @functools.cached_property
    def position_of(self) -> dict[str, int]:
        return {name: position for position, name in enumerate(self.names)}

    @functools.cached_property
    def numbering(self) -> Numbering:
        return Numbering(self.items["number"])

    @functools.cached_property
    def corpus(self) -> Corpus:
        generation = self.generation
        items, statistics = (generation.groups[role] for role in ("items", "statistics"))
        return Corpus(
            self.store, self.job.recipe, generation.segments, len(self), items, statistics
        )

    @functools.cached_property
    def ranking(self) -> Ranking:
        refined = self.group("refinement") if self.has("refinement") else None
        return Ranking(self.corpus, self.group("nearest"), self.generation.list_length, refined)

    @functools.cached_property
    def model(self) -> Arrays:
        """The re-ranker's final state, by number."""
        return self.group("model").read()

    @functools.cached_property
    def clusters(self) -> Array:
        if not self.has("reranked"):
            raise InputError("clusters come from re-ranking; run again with --rerank auto")
        labels = self.group("reranked").read(names=["clusters"])["clusters"]
        return np.unique(labels, return_inverse=True)[1]

    def lists_group(self, raw: bool) -> Group:
        roles = ("refined", "nearest") if raw else ("reranked", "refined", "nearest")
        return self.group(next(filter(self.has, roles)))

    def lists(self, rows: slice | Array, raw: bool) -> Arrays:
        """Each row is the item itself, and then its nearest."""
        group, columns = self.lists_group(raw), slice(self.generation.list_length)
        if isinstance(rows, slice):
            return group.read(rows, columns, names=LISTS)
        return {name: array[:, columns] for name, array in group.gather(rows, LISTS).items()}

    def facts(self, positions: Array, names: Sequence[str] | None = None) -> Arrays:
        """Thumbnails and, for silhouettes, measures. Tables have none."""
        return self.fact_rows.read(positions, names)

    @functools.cached_property
    def fact_rows(self) -> SegmentRows:
        return SegmentRows(self.store, self.generation.segments, "facts", self.items)

    @property
    def dense_block(self) -> Callable[[slice, slice], Array]:
        """Reads a tile of the matrix where it is stored, and computes it elsewhere."""
        if self.has("matrix"):
            return functools.partial(_stored_block, self.group("matrix"))
        return self.corpus.block

    def dense_rows(self, rows: Array) -> Array:
        if self.has("matrix"):
            return self.group("matrix").gather(rows, ["matrix"])["matrix"]
        return self.corpus.block(rows, slice(0, len(self)))


def _stored_block(matrix: Group, rows: slice, columns: slice) -> Array:
    return matrix.read(rows, columns)["matrix"]
