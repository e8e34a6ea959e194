"""The statistics of the collection, which are the ruler for every later distance."""

import numpy as np

from dshape.arrays import Array
from dshape.descriptors.recipe import SAMPLE_SIZE
from dshape.stages.corpus import Corpus
from dshape.store.group import Group


def sample_positions(keys: Array) -> Array:
    """Distinct items, chosen and ordered by content, so that names and input order have no say."""
    return np.unique(keys, return_index=True)[1][:SAMPLE_SIZE]


def has_outgrown(fitted_on: int, sample: Array) -> bool:
    """Statistics stay frozen, unless they come from far fewer items than there are now."""
    return 2 * fitted_on < len(sample)


def fit(corpus: Corpus, sample: Array) -> None:
    Group(corpus.store, corpus.statistics_name).save(corpus.recipe.fit(corpus.features[sample]))
