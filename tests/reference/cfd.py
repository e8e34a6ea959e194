"""CFD as the paper prints it: lines traced one by one, and every offset tried in floats."""

from concurrent.futures import ThreadPoolExecutor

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
def _ideal_offset(a, b, scale):
    """Where the first two series differ least, of all offsets."""
    points = a.shape[1]
    sums = np.zeros(points, np.float32)
    for series in range(2):
        twice = np.concatenate((a[series], a[series])) * np.float32(scale[series])
        fixed = b[series] * np.float32(scale[series])
        for offset in range(points):
            shifted, total = twice[offset:], np.float32(0)
            for k in range(points):
                total += abs(shifted[k] - fixed[k])
            sums[offset] += total
    return sums.argmin()


@numba.njit(nogil=True)
def series_distances(a, others, scale, weights):
    """To each of the others, the weighted sum over the eight series at the ideal offset."""
    points, found = a.shape[1], np.zeros(len(others))
    for item, b in enumerate(others):
        offset = _ideal_offset(a, b, scale)
        for series in range(8):
            differences = np.abs(np.roll(a[series], -offset) - b[series])
            if series >= 6:
                differences = np.minimum(differences, 1 - differences) * np.float32(2)
            found[item] += weights[series] * differences.sum() / points
    return found


def mirror_image(values):
    return np.concatenate((values[:6, ::-1], -values[6:, ::-1] % 1))


def distances(profiles, cfd):
    """The whole matrix of final distances."""
    scale = normalisation(profiles)
    weights = scale * np.repeat(
        [cfd.global_weight, cfd.concavity_weight, cfd.angle_weight], [3, 3, 2]
    )
    values = np.stack([profile.values for profile in profiles])
    shares = np.stack([histograms(profile, cfd.bins) for profile in profiles])
    areas, perimeters = np.transpose([measures(profile) for profile in profiles])

    def row(i):
        images = [values[i], mirror_image(values[i])] if cfd.mirror else [values[i]]
        found = np.min([series_distances(a, values[:i], scale, weights) for a in images], axis=0)
        found += cfd.histogram_weight * np.abs(shares[:i] - shares[i]).sum(axis=1)
        found[np.abs(areas[:i] - areas[i]) > cfd.area_threshold] *= cfd.penalty
        found[np.abs(perimeters[:i] - perimeters[i]) > cfd.perimeter_threshold] *= cfd.penalty
        return np.pad(found, (0, len(profiles) - i))

    with ThreadPoolExecutor() as pool:
        lower = np.array(list(pool.map(row, range(len(profiles)))))
    return lower + lower.T
