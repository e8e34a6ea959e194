"""CFD as the paper prints it: lines traced one by one, and every offset tried in floats."""

import numba
import numpy as np
from skimage.measure import points_in_poly


def algorithm_1(contour, point, normal, radius, lines):
    """A point's concavity, opening and opposite opening. `normal` is in radians."""

    def in_object(angle):
        reach = np.arange(radius, 2, 0.004)[:, None]
        line = contour[point] + reach * [np.cos(angle), np.sin(angle)]
        inside = points_in_poly(line, contour)
        return 2 if inside[0] else int(inside.any())

    concavity = opening = opposite_opening = 0
    for side in (1, -1):
        flag = 0
        for step in range(1, lines // 2 + 1):
            found = in_object(normal + side * step * 2 * np.pi / lines)
            if found == 2:
                flag = 1
            concavity += flag
            if flag or found == 1:
                opening += 1
            if flag and found != 2:
                opposite_opening += 1
    return concavity, opening, opposite_opening


def opposite_distance(contour, point, normal, step=0.001):
    """Walk against the normal until the object ends."""
    reach = np.arange(step, 2.1, step)
    line = contour[point] - reach[:, None] * [np.cos(normal), np.sin(normal)]
    return reach[points_in_poly(line, contour).argmin()]


def normalisation(profiles):
    linear = np.stack([profile.values[:6] for profile in profiles])
    maximum = np.maximum(linear.max(axis=(0, 2)), 1e-9)
    return np.append(linear.mean(axis=(0, 2)) / maximum**2, [0.25, 0.25])


def histograms(profile, bins):
    counts = [np.histogram(series, bins, (0, 1))[0] for series in profile.values[:6]]
    return np.concatenate(counts) / profile.values.shape[1]


def measures(profile):
    x, y = profile.contour.T
    area = (x * np.roll(y, -1) - y * np.roll(x, -1)).sum() / 2
    return area, np.hypot(x - np.roll(x, 1), y - np.roll(y, 1)).sum() * profile.relevant.mean()


@numba.njit(fastmath=True)
def _l1_at_every_offset(a, b):
    twice = np.concatenate((a, a))
    sums = np.empty(len(a), np.float32)
    for offset in range(len(a)):
        shifted, total = twice[offset:], np.float32(0)
        for k in range(len(b)):
            total += abs(shifted[k] - b[k])
        sums[offset] = total
    return sums


def series_distance(a, b, cfd, scale):
    """The weighted sum over the eight series at the ideal offset, of the better mirror image."""
    weights = scale * np.repeat(
        [cfd.global_weight, cfd.concavity_weight, cfd.angle_weight], [3, 3, 2]
    )
    mirrored = np.concatenate((a[:6, ::-1], -a[6:, ::-1]))
    distances = []
    for image in [a, mirrored] if cfd.mirror else [a]:
        matching = sum(scale[f] * _l1_at_every_offset(image[f], b[f]) for f in (0, 1))
        differences = np.abs(np.roll(image, -matching.argmin(), axis=1) - b)
        turns = differences[6:] - np.floor(differences[6:])
        differences[6:] = 2 * np.minimum(turns, 1 - turns)
        distances.append(weights @ differences.mean(axis=1))
    return min(distances)


def distances(profiles, cfd):
    """The whole matrix of final distances."""
    scale = normalisation(profiles)
    shares = [histograms(profile, cfd.bins) for profile in profiles]
    areas, perimeters = zip(*map(measures, profiles), strict=True)
    matrix = np.zeros((len(profiles), len(profiles)))
    for i, j in zip(*np.triu_indices(len(profiles), 1), strict=True):
        distance = series_distance(profiles[i].values, profiles[j].values, cfd, scale)
        distance += cfd.histogram_weight * np.abs(shares[i] - shares[j]).sum()
        if abs(areas[i] - areas[j]) > cfd.area_threshold:
            distance *= cfd.penalty
        if abs(perimeters[i] - perimeters[j]) > cfd.perimeter_threshold:
            distance *= cfd.penalty
        matrix[i, j] = matrix[j, i] = distance
    return matrix
