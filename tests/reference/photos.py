"""The per-pixel work of the photo views, a pixel at a time or by SciPy."""

import itertools
from fractions import Fraction

import numpy as np
from scipy import linalg, ndimage

NEIGHBOURS = [(1, 0), (1, 1), (0, 1), (-1, 1), (-1, 0), (-1, -1), (0, -1), (1, -1)]


def gradients(grey, sigma):
    radius = max(1, int(2.5 * sigma))
    padded = np.pad(grey.astype(float), radius + 1, "edge")
    smooth = ndimage.gaussian_filter(padded, sigma, radius=radius)
    scharr = np.outer([3, 10, 3], [-1, 0, 1]) / 32
    inner = (slice(radius + 1, -radius - 1),) * 2
    return ndimage.correlate(smooth, scharr)[inner], ndimage.correlate(smooth, scharr.T)[inner]


def traces(dx, dy, low, high):
    """Lists of (x, y)."""
    energy = dx * dx + dy * dy
    headings = {}
    for y, x in itertools.product(range(1, dx.shape[0] - 1), range(1, dx.shape[1] - 1)):
        heading = round(np.arctan2(dx[y, x], -dy[y, x]) / (np.pi / 4)) % 8
        across = [NEIGHBOURS[(heading + turn) % 8] for turn in (2, 6)]
        before, after = (energy[y + v, x + u] for v, u in sorted(step[::-1] for step in across))
        if before < energy[y, x] >= after and energy[y, x] > low**2:
            headings[x, y] = heading

    def walk(x, y, heading, reverse):
        for turn in (0, 1, -1, 2, -2):
            u, v = NEIGHBOURS[(heading + reverse + turn) % 8]
            ahead = headings.get((x + u, y + v))
            if ahead is not None and (ahead - heading) % 8 in (0, 1, 7):
                for pixel in (x + u, y + v), (x + u, y), (x, y + v):
                    headings.pop(pixel, None)
                return [(x + u, y + v), *walk(x + u, y + v, ahead, reverse)]
        return []

    found = []
    for x, y in list(headings):
        if (x, y) in headings and energy[y, x] > high**2:
            heading = headings.pop((x, y))
            found.append([*walk(x, y, heading, 4)[::-1], (x, y), *walk(x, y, heading, 0)])
    return found


def binary_patterns(grey):
    codes = [
        sum(int(grey[y + v, x + u] >= grey[y, x]) << bit for bit, (u, v) in enumerate(NEIGHBOURS))
        for y in range(1, grey.shape[0] - 1)
        for x in range(1, grey.shape[1] - 1)
    ]
    return np.bincount(codes, minlength=256) / len(codes)


def direction_cells(dx, dy):
    cells = np.zeros((8, -(-dx.shape[0] // 4), -(-dx.shape[1] // 4)))
    limit = np.cos(np.pi / 8)
    for direction, y, x in np.ndindex(8, *dx.shape):
        cosine = abs(np.cos(np.arctan2(dy[y, x], dx[y, x]) - direction * np.pi / 8))
        share = max(cosine - limit, 0) / (1 - limit)
        cells[direction, y // 4, x // 4] += share * np.hypot(dx[y, x], dy[y, x]) / 16
    return cells


def colour_counts(rgb, roughness, weights):
    counts = np.zeros((12, 4, 3, 3))
    for pixel in np.ndindex(roughness.shape):
        red, green, blue = map(int, rgb[pixel])
        value = max(red, green, blue)
        chroma = value - min(red, green, blue)
        sixths = {blue: (4, red - green), green: (2, blue - red), red: (0, green - blue)}[value]
        hue = (sixths[0] + Fraction(sixths[1], chroma or 1)) % 6
        bins = int(hue * 2), chroma * 4 // (value + 1), value * 3 // 256, roughness[pixel]
        counts[bins] += weights[pixel]
    return counts.ravel()


def log_covariance(channels, floor):
    """The whole matrix."""
    covariance = np.cov(channels.reshape(len(channels), -1), bias=True)
    return linalg.logm(np.eye(len(channels)) + covariance / floor)
