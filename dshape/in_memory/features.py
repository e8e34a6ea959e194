"""`describe`, and the features that it returns."""

import functools
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from dshape.arrays import Array, Arrays, take
from dshape.errors import InputError
from dshape.fingerprint import row_hashes
from dshape.job.job import Job, resolve
from dshape.job.options import DEFAULT_DESCRIPTOR, Resources
from dshape.settings import names_of
from dshape.stages.corpus import Numbering, numbers_by_content
from dshape.stages.fit import sample_positions
from dshape.stages.given import Input, as_many
from dshape.stages.loose import describe_loose


@dataclass(frozen=True, eq=False)
class Features:
    """What `describe` found. Index it like a list; a part keeps the ruler of the whole."""

    names: list[str]
    arrays: Arrays = field(repr=False)
    job: Job = field(repr=False)
    whole: "Features | None" = field(default=None, repr=False)

    def __len__(self) -> int:
        return len(self.names)

    def __getitem__(self, chosen: int | slice | ArrayLike) -> "Features":
        rows = np.atleast_1d(np.arange(len(self))[chosen])  # type: ignore[index]
        names = [self.names[row] for row in rows]
        return Features(names, take(self.arrays, rows), self.job, self.whole or self)

    @functools.cached_property
    def keys(self) -> Array:
        return row_hashes(self.arrays)

    @functools.cached_property
    def statistics(self) -> Arrays:
        if self.whole is not None:
            return self.whole.statistics
        return self.job.recipe.fit(take(self.arrays, sample_positions(self.keys)))

    @functools.cached_property
    def numbering(self) -> Numbering:
        return Numbering(numbers_by_content(self.keys))


def describe(
    images: Input | Iterable[Input], descriptor: object = DEFAULT_DESCRIPTOR, **settings: Any
) -> Features:
    """Features of paths or arrays; or of a folder, glob or zip; or of vectors, an item a row."""
    job, _ = resolve({"descriptor": descriptor, "rerank": "none"} | settings)
    if job.reads_matrix:
        raise InputError("a distance matrix needs no describing; pass it to dshape.rerank")
    for name in settings.keys() & {"names", *names_of(Resources)}:
        raise InputError(f"{name} is a setting of dshape.run, and not of describe")
    return Features(*describe_loose(job, as_many(images, job)), job)
