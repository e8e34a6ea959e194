"""The ranked lists of a matrix that is at hand."""

import numpy as np

from dshape.arrays import Array, Arrays
from dshape.job.job import Job
from dshape.stages.corpus import Numbering
from dshape.stages.nearest import as_lists
from dshape.stages.plan import list_length
from dshape.stages.rank import search_rows


def lists_of(job: Job, matrix: Array, numbering: Numbering) -> Arrays:
    items = np.arange(len(matrix))
    kept = list_length(job, len(items)) - 1
    found = search_rows(items, [slice(0, len(items))], lambda _: matrix, numbering.numbers, kept)
    return as_lists(found, items, numbering.positions)
