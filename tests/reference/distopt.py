"""DistOpt as the paper writes it: a dense matrix, sets of items, and every list sorted anew."""

from collections import Counter

import numpy as np


def ranked_lists(matrix):
    """Each item first, then the others by distance and by number."""
    return [
        sorted(range(len(matrix)), key=lambda j, i=i: (j != i, matrix[i, j], j))
        for i in range(len(matrix))
    ]


def cohesion(members, lists, settings):
    top_n, members = settings.top_n, set(members)
    weight = sum(
        top_n - rank
        for member in members
        for rank, item in enumerate(lists[member][:top_n])
        if item in members
    )
    return weight * (top_n / settings.c) / len(members) ** 2


def mean_cohesion(lists, settings):
    return np.mean([cohesion(ranked[: settings.top_n], lists, settings) for ranked in lists])


def evaluate_similarity(clusters, unprocessed, lists, pairs):
    """`clusters` maps a label to its members. Joined clusters take the lower label."""
    for i in unprocessed:
        for j in lists[i][1 : max(k for k, _ in pairs) + 1]:
            if any(lists[i].index(j) <= k and lists[j].index(i) <= back for k, back in pairs):
                low, high = sorted((label_of(i, clusters), label_of(j, clusters)))
                if low != high:
                    clusters[low] |= clusters.pop(high)


def label_of(item, clusters):
    return next(label for label, members in clusters.items() if item in members)


def merge_clusters(clusters, lists, settings):
    voters = settings.top_n_to_add
    for _ in range(settings.merge_passes):
        for label in sorted(clusters, key=lambda label: (len(clusters[label]), label)):
            small = clusters[label]
            votes = Counter()
            for member in small:
                for rank, item in enumerate(lists[member][:voters]):
                    if item not in small:
                        votes[label_of(item, clusters)] += voters - rank
            if votes and len(small) <= settings.small_cluster:
                target = min(votes, key=lambda other: (-votes[other], other))
                if may_merge(small, clusters[target], lists, settings):
                    clusters[target] |= clusters.pop(label)


def may_merge(small, target, lists, settings):
    joint = small | target
    if len(joint) > settings.largest_cluster:
        return False
    if len(small) == 1:
        head = lists[min(small)][: settings.top_n_to_add]
        return cohesion(head, lists, settings) > settings.th_cohesion
    parts = sum(len(part) * cohesion(part, lists, settings) for part in (small, target))
    bar = parts / len(joint) if settings.merge_beats_parts else 0
    return cohesion(joint, lists, settings) > max(settings.th_cohesion, bar)


def divide(clusters, doomed):
    """Dissolve the clusters that `doomed` picks, and return their items."""
    freed = [i for label in list(clusters) if doomed(clusters[label]) for i in clusters.pop(label)]
    clusters.update({item: {item} for item in freed})
    return freed


def create_clusters(lists, settings):
    clusters = {item: {item} for item in range(len(lists))}
    evaluate_similarity(clusters, range(len(lists)), lists, settings.s1)
    merge_clusters(clusters, lists, settings)
    freed = divide(clusters, lambda one: cohesion(one, lists, settings) < settings.th_cohesion)
    evaluate_similarity(clusters, freed, lists, settings.s2)
    merge_clusters(clusters, lists, settings)
    divide(clusters, lambda one: len(one) > settings.largest_cluster)
    return np.array([label_of(item, clusters) for item in range(len(lists))])


def distopt(matrix, reranker):
    """Algorithm 2. Returns the best matrix, its clusters, and each cohesion up to it."""
    settings = reranker.clustering
    history = [mean_cohesion(ranked_lists(matrix), settings)]
    while True:
        labels = create_clusters(ranked_lists(matrix), settings)
        updated = np.where(labels[:, None] == labels, matrix * np.float32(reranker.c_mult), matrix)
        current = mean_cohesion(ranked_lists(updated), settings)
        if current <= history[-1] * (1 + reranker.least_gain):
            return matrix, labels, history
        matrix = updated
        history.append(current)
