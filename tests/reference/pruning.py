"""The steps of the pruned search, one item at a time. A candidate is (distance, number)."""

from collections import Counter

import numpy as np


def offered_back(lists):
    """Each list, joined by the items that have its owner in theirs."""
    joined = [set(row) for row in lists]
    for owner, row in enumerate(lists):
        for distance, other in row:
            joined[other].add((distance, owner))
    return [sorted(found)[: len(row)] for found, row in zip(joined, lists, strict=True)]


def one_sided(lists, heads):
    """For each item, those that have it among their heads and are not among its own."""
    head_of = [{other for _, other in row[:heads]} for row in lists]
    return [
        {other for other, theirs in enumerate(head_of) if item in theirs} - own
        for item, own in enumerate(head_of)
    ]


def ballots(owner, known, links, voter_weights, link_weights):
    """The items not yet compared, those with the most votes first."""
    votes = Counter()
    for voter, voter_weight in zip(known, voter_weights, strict=False):
        for item, link_weight in zip(links[voter], link_weights, strict=True):
            votes[item] += voter_weight * link_weight
    return sorted(votes.keys() - {owner, -1, *known}, key=lambda item: (-votes[item], item))


def recall_at_ten(matrix, neighbors):
    """`neighbors` lack the items themselves. One that ties with the tenth nearest counts."""
    others = matrix + np.diag(np.full(len(matrix), np.inf))
    tenth = np.sort(others, axis=1)[:, 9:10]
    return (np.take_along_axis(others, neighbors[:, :10], axis=1) <= tenth).mean()
