"""CFD as a view: features in bytes, the collection's normalisation, and distances."""

from typing import ClassVar

import numpy as np
import xxhash

from dshape.arrays import Array, Arrays, count, read_only, slices, take
from dshape.descriptors import contour as contours
from dshape.descriptors.cfd import matching
from dshape.descriptors.cfd.constants import Constants
from dshape.descriptors.cfd.matching import LINEAR, MATCHED
from dshape.descriptors.cfd.series import Profile, profile
from dshape.descriptors.cfd.series_kernels import in_bytes
from dshape.descriptors.image import Image, Silhouette
from dshape.descriptors.view import View, run_bounds
from dshape.errors import InputError
from dshape.simd import LANES

STRIP_BYTES = 1 << 19
"""A tile is compared in strips of columns that stay in the processor's second cache."""
HARMONICS = (16, 16, 12, 10, 10)
"""How many of each of the first five series make the signature."""


class CFD(Constants, View):
    """Eight features at each point of the outline, compared at the offset that fits best."""

    pair_seconds: ClassVar[float] = 5e-7
    image_seconds: ClassVar[float] = 8e-4
    compare_only: ClassVar[tuple[str, ...]] = (
        *("global_weight", "concavity_weight", "angle_weight", "histogram_weight"),
        *("mirror", "area_threshold", "perimeter_threshold", "penalty"),
    )

    def profile(self, silhouette: Silhouette) -> Profile:
        """The contour, its irrelevant segments and the eight series, before they become bytes."""
        return profile(silhouette.outline, self)

    def describe(self, image: Image) -> Arrays:
        return self.encode(self.profile(image.silhouette))

    def encode(self, shape: Profile) -> Arrays:
        """A profile as features."""
        series, coarse, histograms = in_bytes(shape.values, self.bins)
        contour = contours.as_complex(shape.contour)
        perimeter = contours.perimeter(contour) * (np.count_nonzero(shape.relevant) / self.points)
        features = {
            "series": series,
            "coarse": coarse,
            "histograms": histograms,
            "measures": np.array([contours.area(contour), perimeter], np.float32),
        }
        digest = xxhash.xxh3_64_intdigest(b"".join(array.tobytes() for array in features.values()))
        return features | {"hash": np.array(digest, np.uint64)}

    def fit(self, sample: Arrays) -> Arrays:
        """The paper's avg(f) / max(f)² of each feature f."""
        linear = sample["series"][:, :LINEAR]
        average = linear.sum(axis=2, dtype=np.uint32).mean(axis=0) / (255 * self.points)
        maximum = np.maximum(linear.max(axis=(0, 2)), 1) / 255
        angles = [0.25, 0.25]  # In units of pi, spread evenly from 0 to 2.
        return {"normalisation": np.append(average / maximum**2, angles).astype(np.float32)}

    def block(self, a: Arrays, b: Arrays, statistics: Arrays) -> Array:
        rows, columns = count(a), count(b)
        width = STRIP_BYTES // (matching.SERIES * self.points)
        first, row = np.mgrid[0:columns:width, 0:rows].reshape(2, -1)
        last = np.minimum(first + width, row if a is b else columns)
        runs = np.column_stack((row, first, last, row * columns))[first < last]
        out = np.zeros((rows, columns), np.float32)
        self._compare(a, b, runs, np.arange(columns), statistics, out.reshape(-1))
        return out + out.T if a is b else out

    def pairs(self, a: Arrays, b: Arrays, i: Array, j: Array, statistics: Arrays) -> Array:
        out = np.empty(len(i), np.float32)
        bounds = run_bounds(i)
        first, last = bounds[:-1], bounds[1:]
        (a, rows), (b, columns) = _reach(a, i[first]), _reach(b, j)
        runs = np.column_stack((rows, first, last, np.zeros_like(first)))
        self._compare(a, b, runs, columns, statistics, out)
        return out

    def signature(self, features: Arrays, statistics: Arrays) -> Array:
        """The magnitudes of the series' lowest harmonics, weighted as in the distance."""
        weights = np.array(self._rules(statistics).weights, np.float32)
        frequencies = np.arange(max(HARMONICS))
        phases = np.outer(np.arange(self.points), frequencies) * (2 * np.pi / self.points)
        waves = np.hstack((np.cos(phases), np.sin(phases))).astype(np.float32)
        wanted = frequencies < np.array(HARMONICS)[:, None]
        parts = []
        for rows in slices(count(features), 128):
            linear = features["series"][rows, : len(HARMONICS)].astype(np.float32)
            spectra = (linear.reshape(-1, self.points) @ waves).reshape(*linear.shape[:2], 2, -1)
            magnitudes = np.linalg.norm(spectra, axis=2) * weights[: len(HARMONICS), None]
            parts.append(magnitudes[:, wanted])
        return np.concatenate(parts)

    def _compare(
        self, a: Arrays, b: Arrays, runs: Array, columns: Array, statistics: Arrays, out: Array
    ) -> None:
        expected = (matching.SERIES, self.points), (max(LINEAR * self.bins, LANES),)
        if any((x["series"].shape[1:], x["histograms"].shape[1:]) != expected for x in (a, b)):
            raise InputError(
                "these features have other `points` or `bins` than the descriptor; "
                "describe and compare with the same settings"
            )
        rings = np.empty(4 * matching.SERIES * self.points, np.uint8)
        matching.compare(_items(a), _items(b), runs, columns, self._rules(statistics), rings, out)

    def _rules(self, statistics: Arrays) -> matching.Rules:
        normalisation = statistics["normalisation"].astype(np.float64)
        groups = (self.global_weight / 255, self.concavity_weight / 255, self.angle_weight / 128)
        weights = np.repeat(groups, (3, 3, 2)) * normalisation / self.points
        return matching.Rules(
            weights=(*weights.tolist(), self.histogram_weight / 255),
            centre_share=round(256 * normalisation[0] / (normalisation[:MATCHED].sum() or 1)),
            mirror=self.mirror,
            area_threshold=float(self.area_threshold),
            perimeter_threshold=float(self.perimeter_threshold),
            penalty=float(self.penalty),
        )


def _items(features: Arrays) -> matching.Items:
    return matching.Items(*(read_only(features[name]) for name in matching.Items._fields))


def _reach(features: Arrays, rows: Array) -> tuple[Arrays, Array]:
    """Features and checked rows for the kernel, without a copy of anything but those rows."""
    rows = np.array(rows, np.intp)
    if len(rows) and not 0 <= rows.min() <= rows.max() < count(features):
        raise IndexError(f"rows {rows.min()} to {rows.max()} of {count(features)} items")
    if all(array.flags.c_contiguous for array in features.values()):
        return features, rows
    needed, rows = np.unique(rows, return_inverse=True)
    return take(features, needed), rows
