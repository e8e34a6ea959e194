"""Retrieval scores, one query and one rank at a time."""

from fractions import Fraction
from statistics import mean


def reference_scores(classes, rankings, cutoff=None):
    bullseye, average_precision, answers, curves = [], [], [], []
    for query, *others in rankings:
        size = classes.count(classes[query])
        if classes[query] is None or size == 1:
            continue
        right = [classes[other] == classes[query] for other in others]
        answers.append(right)
        bullseye.append(sum([True, *right][: cutoff or 2 * size]) / size)

        points = [
            (Fraction(sum(right[:rank]), size - 1), sum(right[:rank]) / rank)
            for rank in range(1, len(right) + 1)
            if right[rank - 1]
        ]
        average_precision.append(mean(precision for _, precision in points))
        levels = [Fraction(step, 20) for step in range(1, 21)]
        curves.append([next(p for recall, p in points if recall >= level) for level in levels])

    return {
        "queries": len(answers),
        "bullseye": mean(bullseye),
        "map": mean(average_precision),
        "error_rate": mean(not right[0] for right in answers),
        "precision_at": {
            str(depth): mean(sum(right[:depth]) / depth for right in answers)
            for depth in (1, 5, 10, 20, 40, 100)
            if depth < len(classes)
        },
        "kimia": [sum(column) for column in zip(*answers, strict=True)][:10],
        "precision": [mean(column) for column in zip(*curves, strict=True)],
    }
