"""Which pixels belong to objects: the threshold and the polarity."""

from bisect import bisect_left
from typing import NamedTuple

import numpy as np
import PIL.Image
import PIL.ImageFilter

from dshape.arrays import Array
from dshape.errors import UnusableImage
from dshape.inputs.imaging import background, frames, pixel_kernels, polarity, run_kernels
from dshape.inputs.imaging.pixels import Pixels, frozen
from dshape.inputs.segmentation_settings import Flag, Segmentation

# An object stands out from the background by this many standard deviations of its noise.
NOISE_MARGIN = 4


class Foreground(NamedTuple):
    runs: Array
    field: tuple[int, int, int, int]
    """Left, top, right and bottom of the image, or of what its frame holds."""
    flags: Flag


class Histogram:
    def __init__(self, counts: Array) -> None:
        self._up_to: list[int] = counts.cumsum().tolist()
        self.size = self._up_to[-1]

    def count(self, low: float, high: float) -> int:
        """Of the levels above `low`, up to and with `high`."""
        return self._rank(high) - self._rank(low)

    def quantile(self, share: float, low: float = -1, high: float = 255) -> int:
        """Among the levels above `low`, up to and with `high`."""
        return bisect_left(self._up_to, self._rank(low) + max(share * self.count(low, high), 0.5))

    def _rank(self, level: float) -> int:
        return 0 if level < 0 else self._up_to[min(int(level), 255)]


class Survey:
    """What the histograms say of a plane of levels."""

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
        count, near = self.whole.count, self.contrast / 12
        return count(self.dark - near, self.dark + near) > 0.65 * count(-1, self.split) and count(
            self.light - near, self.light + near
        ) > 0.65 * count(self.split, 255)

    def has_even_border(self) -> bool:
        return self.border.count(self.backdrop - 3, self.backdrop + 2) > 0.8 * self.border.size

    def is_mostly_backdrop(self) -> bool:
        """As no photograph is, but a crop that cuts through its object may be."""
        return self.whole.count(self.backdrop - 3, self.backdrop + 2) > 0.3 * self.whole.size

    def noise(self) -> float:
        """The background's standard deviation, from the border's quartile that is not clipped."""
        share = 0.25 if self.backdrop > 127 else 0.75
        quartile = self.border.quantile(share, self.backdrop - 64, self.backdrop + 64)
        return abs(quartile - self.backdrop) / 0.675


def find_foreground(pixels: Pixels, settings: Segmentation) -> Foreground:
    survey = Survey(pixels.levels())
    height, width = survey.levels.shape
    left, top, right, bottom = 0, 0, width, height
    inside = frames.inside_frame(survey.levels, survey.contrast)
    if inside is not None:
        left, top, right, bottom = inside.tolist()
        survey = Survey(frozen(survey.levels[top:bottom, left:right]))
    flags = Flag(0)
    if settings.threshold is not None:
        threshold = int(min(max(pixels.level(settings.threshold), 0), 255))
        light, flags = _polarity(survey, threshold, settings)
    elif survey.has_two_levels() and (mask := _as_mask(survey, settings)):
        threshold, light, flags = mask
    elif survey.has_even_border():
        threshold, light, flags = _as_graded(survey, survey.noise(), settings)
    elif (even := background.flattened(survey.levels)) is not None:
        survey = _denoised(Survey(even))
        mask = _as_mask(survey, settings) if survey.has_two_levels() else None
        threshold, light, flags = mask or _as_graded(survey, survey.noise(), settings)
    elif survey.is_mostly_backdrop():
        threshold, light, flags = *_as_graded(survey, 0, settings)[:2], Flag.DOUBTFUL
    else:
        threshold = survey.split
        light, flags = _polarity(survey, threshold, settings)[0], Flag.PHOTOGRAPH | Flag.DOUBTFUL
    runs = run_kernels.find_runs(survey.levels, threshold, light)
    if not len(runs):
        raise UnusableImage("nothing stands out from the background")
    if inside is not None:
        runs += np.array([top, left, left], np.int32)
    return Foreground(runs, (left, top, right, bottom), flags)


def _polarity(survey: Survey, threshold: int, settings: Segmentation) -> tuple[bool, Flag]:
    if settings.polarity != "auto":
        return settings.polarity == "light", Flag(0)
    light_border = survey.border.count(threshold, 255) / survey.border.size
    evidence = polarity.evidence_for_light(survey.levels, threshold, light_border)
    return evidence >= 0, Flag.DOUBTFUL if abs(evidence) < polarity.CONVINCING else Flag(0)


def _as_mask(survey: Survey, settings: Segmentation) -> tuple[int, bool, Flag] | None:
    """Cut half-way between the two levels, unless that would lose faint parts of the object."""
    middle = (survey.dark + survey.light) // 2
    light, flags = _polarity(survey, middle, settings)
    clear = 0.15 * survey.contrast
    faint = survey.whole.count(survey.dark + clear, middle)
    strong = survey.whole.count(middle, survey.light - clear)
    area = survey.whole.count(middle, 255)
    if not light:
        faint, strong, area = strong, faint, survey.whole.size - area
    # Blur, noise and ringing put as many pixels on one side of the middle as on the other.
    return None if faint > 1.5 * strong + 0.03 * area else (middle, light, flags)


def _as_graded(survey: Survey, noise: float, settings: Segmentation) -> tuple[int, bool, Flag]:
    """Cut just clear of the background, which keeps what is translucent or thin."""
    backdrop = survey.backdrop
    light = survey.mean > backdrop if settings.polarity == "auto" else settings.polarity == "light"
    noise *= NOISE_MARGIN
    if light:
        contrast = survey.whole.quantile(0.9, low=max(survey.split, backdrop + noise)) - backdrop
    else:
        contrast = backdrop - survey.whole.quantile(0.1, high=min(survey.split, backdrop - noise))
    margin = int(max(settings.faintest * contrast, noise, 1))
    threshold = backdrop + margin if light else backdrop - margin - 1
    flags = Flag.DOUBTFUL if contrast < 1.5 * margin else Flag(0)
    return min(max(threshold, 0), 255), light, flags


def _denoised(survey: Survey) -> Survey:
    if survey.contrast > 3 * NOISE_MARGIN * survey.noise():
        return survey
    image = PIL.Image.fromarray(survey.levels).filter(PIL.ImageFilter.BoxBlur(1))
    return Survey(np.asarray(image))
