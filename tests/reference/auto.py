"""One update of `auto`, on dense matrices."""

from math import ceil

import numpy as np

from dshape.reranking import auto, graph
from tests.reference.reranking import lists_of


def reciprocal_graph(current, originals, scale, contrast):
    ranks = np.argsort(lists_of(current, len(current))["neighbors"], axis=1)
    in_reach = ranks < graph.reach(scale)
    logs = np.log(originals + np.eye(len(originals)))
    remoteness = (logs - logs[in_reach & (ranks > 0)].mean()) / contrast
    affinity = in_reach * np.exp(
        -((ranks / scale) ** graph.FALLOFF)
        - graph.NEARNESS_POWER * np.maximum(remoteness, graph.NEAREST)
    )
    weights = affinity * affinity.T
    weights[weights <= graph.FAINTEST_LINK] = 0
    weights[(ranks + ranks.T) % ceil(scale / graph.LARGEST_WHOLE_SCALE) != 0] = 0
    np.fill_diagonal(weights, graph.LOOP_WEIGHT)
    return weights


def cosines(weights):
    """Between rows of the squared graph; zero for items that are more than three links apart."""
    profiles = weights @ weights
    near = profiles @ weights > 0
    profiles /= np.linalg.norm(profiles, axis=1, keepdims=True)
    return near * (profiles @ profiles.T)


def updated(current, originals, scale, contrast, strength):
    alike = cosines(reciprocal_graph(current, originals, scale, contrast))
    return current * (1 + alike / auto.FAINT_COSINE) ** -strength


def closure(neighborhood, members, original_lists, depth):
    nearest = original_lists[members, 1 : depth + 1]
    return np.isin(nearest, neighborhood).mean()
