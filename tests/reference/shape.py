"""The kernels and the fusion of `shape`, written plainly."""

import numpy as np
from scipy.sparse.csgraph import shortest_path
from skimage.measure import points_in_poly


def warp(a, b, penalty):
    """Between two series of (channels, points)."""
    a, b = sorted((a, b), key=lambda series: series.tobytes())
    points = a.shape[1]
    mirror_image = np.roll(a[::-1, ::-1], 1, axis=1)
    closed = []
    for one in (a, mirror_image):
        costs = np.abs(one[:, :, None].astype(int) - b[:, None]).sum(axis=0).clip(max=255)
        end = _go_round(costs, np.zeros(points), penalty).argmin()
        starts = np.where(np.arange(points) == end, 0, np.inf)
        closed.append(_go_round(costs, starts, penalty)[end])
    return min(closed) / (points * 255)


def _go_round(costs, totals, penalty):
    for row in costs:
        steps = [totals + penalty, np.roll(totals, 1), np.roll(totals, 2) + penalty]
        totals = row + np.min(steps, axis=0)
    return totals


def bridged_worth(polygon, depth):
    """What `bridge_slits` maximises, for complex corners."""
    after = np.roll(polygon, -1)
    return (polygon.conj() * after).imag.sum() / 2 - depth * (np.abs(after - polygon) ** 2).sum()


def inner_distances(polygon):
    """Two corners see each other if they are adjacent, or all between them is inside."""
    count = len(polygon)
    lengths = np.zeros((count, count))
    shares = np.linspace(0, 1, 300)[1:-1, None]
    for i in range(count):
        for j in range(i):
            between = polygon[i] + shares * (polygon[j] - polygon[i])
            if i - j in (1, count - 1) or points_in_poly(between, polygon).all():
                lengths[i, j] = np.linalg.norm(polygon[i] - polygon[j])
    return shortest_path(lengths, directed=False)


def contexts(along, inward, weights, nearest, farthest, sectors):
    roots = np.sqrt(np.hypot(along, inward))
    centres = np.linspace(np.sqrt(nearest), np.sqrt(farthest), 3)
    angles, step = np.arctan2(along, inward), 2 * np.pi / sectors
    histograms = np.zeros((sectors, 3, along.shape[1]))
    for sector in range(sectors):
        share = np.maximum(np.cos(angles - (sector + 0.5) * step) - np.cos(1.25 * step), 0) ** 2
        for ring in range(3):
            histograms[sector, ring] = weights @ (
                share * np.interp(roots, centres, np.eye(3)[ring])
            )
    return histograms


def ring_harmonics(cells, shares, rings, step, harmonics):
    cells = cells - cells @ shares
    radii = np.abs(cells) / np.sqrt(np.abs(cells) ** 2 @ shares)
    masses = [shares * np.interp(radii, step * np.arange(rings), ring) for ring in np.eye(rings)]
    return masses @ np.exp(1j * np.outer(np.angle(cells), np.arange(harmonics)))


def fused(views, neighborhood, softness, dense_share):
    """From whole matrices, (views, items, items), of which the first is the dense one."""
    scaled = []
    for view in views.astype(float):
        scales = np.array([np.sort(row[row > 0])[:neighborhood].mean() for row in view])
        scaled.append(2 * view / np.add.outer(scales, scales))
    soft_minimum = -softness * np.log(np.exp(-np.array(scaled) / softness).mean(axis=0))
    return (1 - dense_share) * soft_minimum + dense_share * scaled[0]
