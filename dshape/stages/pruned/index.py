"""A collection's signatures and cells, for runs and for queries, which must not import Dask."""

import numpy as np

from dshape.arrays import Array, Arrays, count
from dshape.stages.corpus import Corpus
from dshape.stages.pruned.cells import Cells
from dshape.store.group import Group


def signatures_of(corpus: Corpus, features: Arrays) -> Array:
    """A signature only proposes, so one that is absent or not finite costs time and no more."""
    found = corpus.recipe.signature(features, corpus.statistics)
    if found is None:
        found = np.zeros((count(features), 1))
    return np.nan_to_num(np.asarray(found, np.float32), posinf=0, neginf=0)


def load_cells(group: Group) -> Cells:
    return group.store.keep("cells", lambda: Cells(**group.read()), group.name)
