"""The ranked lists of a matrix that is at hand."""

import numpy as np

from dshape.arrays import Array, Arrays, concatenate
from dshape.job.job import Job
from dshape.results.matrices import strips
from dshape.stages.corpus import Numbering
from dshape.stages.nearest import as_lists
from dshape.stages.plan import list_length
from dshape.stages.rank import search_rows


def lists_of(job: Job, matrix: Array, numbering: Numbering) -> Arrays:
    items = np.arange(len(matrix))
    kept = list_length(job, len(items)) - 1

    def strip(rows: slice) -> Arrays:
        columns = [slice(0, len(items))]
        found = search_rows(items[rows], columns, lambda _: matrix[rows], numbering.numbers, kept)
        return as_lists(found, items[rows], numbering.positions)

    return concatenate([strip(rows) for rows in strips(matrix)])
