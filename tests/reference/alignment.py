"""Every start and direction is tried, and every edge."""

import numpy as np


def least_misfit(fixed, moved):
    """The least sum of squares at whole starts, with `moved` at the size of `fixed`."""
    moved = moved * np.linalg.norm(fixed) / np.linalg.norm(moved)
    misfits = []
    for candidate in (moved, moved[::-1] * [-1, 1]):
        for start in range(len(moved)):
            rolled = np.roll(candidate, start, axis=0)
            u, _, vt = np.linalg.svd(rolled.T @ fixed)
            rotation = u @ np.diag([1, np.linalg.det(u @ vt)]) @ vt
            misfits.append(((rolled @ rotation - fixed) ** 2).sum())
    return min(misfits)


def gap(a, b):
    def away(point, outline):
        edges = np.roll(outline, -1, axis=0) - outline
        along = (((point - outline) * edges).sum(axis=1) / (edges**2).sum(axis=1)).clip(0, 1)
        return np.linalg.norm(outline + along[:, None] * edges - point, axis=1).min()

    distances = [away(point, b) for point in a] + [away(point, a) for point in b]
    return np.sqrt(np.mean(np.square(distances)) / (a**2).sum(axis=1).mean())
