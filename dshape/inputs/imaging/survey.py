"""What the histograms say of an image's levels."""

from bisect import bisect_left

from dshape.arrays import Array
from dshape.errors import UnusableImage
from dshape.inputs.imaging import pixel_kernels


class Histogram:
    def __init__(self, counts: Array) -> None:
        self._up_to: list[int] = counts.cumsum().tolist()
        self.size = self._up_to[-1]

    def count(self, low: float, high: float) -> int:
        """Of the levels above `low`, up to and with `high`."""
        return self._rank(high) - self._rank(low)

    def quantile(self, share: float, low: float = -1, high: float = 255) -> int:
        """Among the levels above `low`, up to and with `high`."""
        below = self._rank(low)
        return bisect_left(self._up_to, below + max(share * (self._rank(high) - below), 0.5))

    def _rank(self, level: float) -> int:
        return 0 if level < 0 else self.size if level > 255 else self._up_to[int(level)]


class Survey:
    def __init__(self, levels: Array) -> None:
        self.levels = levels
        whole, border = pixel_kernels.histograms(levels)
        self.split, self.mean = pixel_kernels.otsu(whole)
        if self.split < 0:
            raise UnusableImage("the image is blank")
        self.whole, self.border = Histogram(whole), Histogram(border)
        self.dark = self.whole.quantile(0.5, high=self.split)
        self.light = self.whole.quantile(0.5, low=self.split)
        self.contrast = self.light - self.dark
        self.backdrop = self.border.quantile(0.5)

    def has_two_levels(self) -> bool:
        """As a mask has, even when blurred, noisy or compressed."""
        near, dark_pixels = self.contrast / 10, self.whole.count(-1, self.split)
        # Faint noise also rounds to a few levels, but never to just two.
        share = 0.65 if near >= 1 else 0.95
        return all(
            self.whole.count(level - near, level + near) > share * size
            for level, size in (
                (self.dark, dark_pixels),
                (self.light, self.whole.size - dark_pixels),
            )
        )

    def has_valley(self) -> bool:
        """Hardly a pixel lies half-way between dark and light."""
        middle, near = (self.dark + self.light) / 2, self.contrast / 10
        dark_pixels = self.whole.count(-1, self.split)
        smaller = min(dark_pixels, self.whole.size - dark_pixels)
        return self.whole.count(middle - near, middle + near) < 0.05 * smaller

    def has_even_border(self) -> bool:
        return bool(
            self.border.count(self.backdrop - 3, self.backdrop + 2) > 0.8 * self.border.size
        )

    def is_mostly_backdrop(self) -> bool:
        """As no photograph is, but a crop that cuts through its object may be."""
        return bool(self.whole.count(self.backdrop - 3, self.backdrop + 2) > 0.3 * self.whole.size)

    def noise(self) -> float:
        """The background's standard deviation, from the quartile that is not clipped.

        Objects inflate it over the whole image, and dirty edges on the border: take the smaller.
        """
        share, level = 0.25 if self.backdrop > 127 else 0.75, self.backdrop
        on_border = self.border.quantile(share, level - 64, level + 64)
        overall = self.whole.quantile(share, level - 64, level + 64)
        return min(abs(on_border - level), abs(overall - level)) / 0.675
