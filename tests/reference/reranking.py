"""Matrices to re-rank, a loop that runs in chunks as the cluster does, and plain scores."""

import csv

import numpy as np

from dshape.arrays import concatenate, slices
from dshape.reranking.loop import climb, mean_cohesion


def euclidean(points):
    squares = (points**2).sum(axis=1)
    matrix = np.sqrt(np.maximum(squares[:, None] + squares - 2 * points @ points.T, 0))
    np.fill_diagonal(matrix, 0)
    return matrix.astype(np.float32)


def blobs(sizes, seed=0, spread=0.6, dimensions=6):
    """Shuffled points in classes of the given sizes, and their labels."""
    random = np.random.default_rng(seed)
    labels = random.permutation(np.repeat(np.arange(len(sizes)), sizes))
    centres = random.normal(size=(len(sizes), dimensions))
    return centres[labels] + spread * random.normal(size=(len(labels), dimensions)), labels


def public_matrix(data, name):
    """A matrix of the data folder, shuffled, and its labels."""
    with (data / f"{name.split('-')[0]}.labels.csv").open() as file:
        labels = np.unique([row["class"] for row in csv.DictReader(file)], return_inverse=True)[1]
    order = np.random.default_rng(0).permutation(len(labels))
    return np.load(data / f"{name}.npy")[np.ix_(order, order)].astype(np.float32), labels[order]


def lists_of(matrix, length=400):
    own_first = np.where(np.eye(len(matrix), dtype=bool), -1, matrix)
    neighbors = np.argsort(own_first, axis=1, kind="stable")[:, :length].astype(np.int32)
    return frozen({"neighbors": neighbors, "distances": np.take_along_axis(matrix, neighbors, 1)})


def frozen(arrays):
    """As stored arrays are, so that a re-ranker that writes into them fails."""
    for array in arrays.values():
        array.flags.writeable = False
    return arrays


def rerank(reranker, matrix, length=400, chunk=None):
    """The best state, and each cohesion up to it."""
    lists = lists_of(matrix, length)
    chunks = slices(len(matrix), chunk or len(matrix))
    states = [frozen(reranker.begin(lists))]

    def cohesion_at(iteration):
        if iteration:
            last = states[-1]
            steps = [reranker.step(lists, last, rows, lambda i, j: matrix[i, j]) for rows in chunks]
            states.append(frozen(reranker.combine(lists, last, frozen(concatenate(steps)))))
        return mean_cohesion(np.concatenate([reranker.cohesion(states[-1], r) for r in chunks]))

    history = climb(cohesion_at, reranker.tolerance)
    return states[len(history) - 1], history


def full_ranks(reranker, matrix, length=400):
    """The re-ranked lists, continued in order of the re-ranked matrix."""
    state, _ = rerank(reranker, matrix, length)
    items, heads = np.arange(len(matrix)), state["neighbors"]
    rest = reranker.rescale(state, items, items, matrix).copy()
    np.put_along_axis(rest, heads, np.inf, axis=1)
    return np.hstack([heads, np.argsort(rest, axis=1)[:, : len(matrix) - heads.shape[1]]])


def bullseye(ranks, labels, depth=40):
    found = (labels[ranks[:, :depth]] == labels[:, None]).sum(axis=1)
    return np.mean(found / np.bincount(labels)[labels])


def mean_average_precision(ranks, labels):
    hits = labels[ranks[:, 1:]] == labels[:, None]
    places = [np.flatnonzero(row) + 1 for row in hits if row.any()]
    return np.mean([np.mean(np.arange(1, len(found) + 1) / found) for found in places])


def right_at_first(ranks, labels):
    return np.count_nonzero(labels[ranks[:, 1]] == labels)


def recall_as_member_and_outsider(reranker, matrix, labels, folds):
    """The share of their classmates among the first 40 results, for some tenths of the items."""
    members, _ = rerank(reranker, matrix)
    inside, outside = [], []
    for fold in range(folds):
        queries = np.arange(fold, len(matrix), 10)
        kept = np.setdiff1d(np.arange(len(matrix)), queries)
        lists = lists_of(matrix[np.ix_(kept, kept)])
        state, _ = rerank(reranker, matrix[np.ix_(kept, kept)])
        for query in queries:
            mates = labels == labels[query]
            inside.append(mates[members["neighbors"][query, 1:41]].sum() / (mates.sum() - 1))
            nearest = np.argsort(matrix[query, kept])[:400].astype(np.int32)
            placed, _ = reranker.place(lists, state, nearest, matrix[query, kept[nearest]])
            outside.append(mates[kept[placed[:40]]].sum() / mates[kept].sum())
    return np.mean(inside), np.mean(outside)
