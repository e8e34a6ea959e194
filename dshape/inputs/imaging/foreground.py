"""Which pixels belong to objects: the threshold and the polarity."""

from typing import NamedTuple

import numpy as np
import PIL.Image
import PIL.ImageFilter

from dshape.arrays import Array, read_only
from dshape.errors import UnusableImage
from dshape.inputs.imaging import background, frames, polarity, run_kernels
from dshape.inputs.imaging.pixels import Pixels
from dshape.inputs.imaging.survey import Survey
from dshape.inputs.segmentation_settings import Flag, Segmentation

# An object stands out from the background by this many standard deviations of its noise, and
# by this many levels: noise of a level or so hides in the rounding.
NOISE_MARGIN, LEAST_MARGIN = 4, 4
# An image is taken for a graded object on a background if this share of its rim is smooth.
SMOOTH_RIM = 0.75
NO_FLAGS = Flag(0)
NO_SHADING = read_only(np.zeros((0, 0), np.uint8)), 0


class Foreground(NamedTuple):
    runs: Array
    field: tuple[int, int, int, int]
    """Left, top, right and bottom of the image, or of what its frame holds."""
    flags: Flag = NO_FLAGS
    shading: tuple[Array, int] = NO_SHADING
    """The field's levels and the threshold, where they place the outline between pixels."""
    partial: bool = False
    """The threshold misses much that stands out from the background."""

    @property
    def graded(self) -> bool:
        return self.shading is not NO_SHADING


class Cut(NamedTuple):
    levels: Array
    threshold: int
    """The last of the dark levels."""
    light: bool
    flags: Flag
    graded: bool


def find_foreground(pixels: Pixels, settings: Segmentation) -> Foreground:
    survey = Survey(pixels.levels())
    height, width = survey.levels.shape
    left, top, right, bottom = 0, 0, width, height
    inside, unsure = frames.inside_frame(survey.levels, survey.contrast, settings.polarity)
    if inside is not None:
        left, top, right, bottom = inside
        survey = Survey(read_only(survey.levels[top:bottom, left:right]))
    if settings.threshold is None:
        cut = _choose_cut(survey, settings)
    else:
        cut = _cut_at(survey, int(min(max(pixels.level(settings.threshold), 0), 255)), settings)
    runs = run_kernels.find_runs(cut.levels, cut.threshold, cut.light)
    if not len(runs):
        raise UnusableImage("nothing stands out from the background")
    if inside is not None:
        runs += np.array([top, left, left], np.int32)
    shading = (cut.levels, cut.threshold) if cut.graded else NO_SHADING
    flags = cut.flags | Flag.DOUBTFUL if unsure else cut.flags
    partial = settings.threshold is None and _leaves_much_out(survey, cut)
    return Foreground(runs, (left, top, right, bottom), flags, shading, partial)


def _choose_cut(survey: Survey, settings: Segmentation) -> Cut:
    if cut := _cut_mask(survey, settings):
        return cut
    if survey.has_even_border():
        return _cut_graded(survey, settings)
    if flattened := background.flattened(survey.levels):
        levels, smooth = flattened
        even = _denoised(Survey(levels))
        if smooth >= SMOOTH_RIM:
            cut = _cut_mask(even, settings) or _cut_graded(even, settings)
            if not (cut.flags and survey.is_mostly_backdrop()):
                return cut
        elif not survey.has_valley() and (cut := _cut_mask(even, settings)):
            return cut._replace(flags=Flag.DOUBTFUL)
    if survey.is_mostly_backdrop():
        return _cut_graded(survey, settings)._replace(flags=Flag.DOUBTFUL)
    flags = Flag.DOUBTFUL if survey.has_valley() else Flag.DOUBTFUL | Flag.PHOTOGRAPH
    return _cut_at(survey, survey.split, settings)._replace(flags=flags)


def _cut_at(survey: Survey, threshold: int, settings: Segmentation) -> Cut:
    light, flags = settings.polarity == "light", NO_FLAGS
    if settings.polarity == "auto":
        light_border = survey.border.count(threshold, 255) / survey.border.size
        evidence = polarity.evidence_for_light(survey.levels, threshold, light_border)
        light = evidence >= 0
        flags = Flag.DOUBTFUL if abs(evidence) < polarity.CONVINCING else NO_FLAGS
    return Cut(survey.levels, threshold, light, flags, graded=False)


def _cut_mask(survey: Survey, settings: Segmentation) -> Cut | None:
    """Cut half-way between two levels, unless that would lose faint parts of the object."""
    if not survey.has_two_levels():
        return None
    middle = (survey.dark + survey.light) // 2
    cut = _cut_at(survey, middle, settings)
    clear = 0.15 * survey.contrast
    faint = survey.whole.count(survey.dark + clear, middle)
    strong = survey.whole.count(middle, survey.light - clear)
    area = survey.whole.count(middle, 255)
    overshoot = survey.whole.count(-1, survey.dark - clear)
    if not cut.light:
        faint, strong, area = strong, faint, survey.whole.size - area
        overshoot = survey.whole.count(survey.light + clear, 255)
    # Blur is as common on one side of the middle as on the other; so is noise around a level.
    return None if faint > 1.5 * (strong + overshoot) + 0.03 * area else cut


def _cut_graded(survey: Survey, settings: Segmentation) -> Cut:
    """Cut just clear of the background, which keeps what is translucent or thin."""
    backdrop = survey.backdrop
    light = survey.mean > backdrop if settings.polarity == "auto" else settings.polarity == "light"
    noise = NOISE_MARGIN * survey.noise()
    if light:
        contrast = survey.whole.quantile(0.9, low=max(survey.split, backdrop + noise)) - backdrop
    else:
        contrast = backdrop - survey.whole.quantile(0.1, high=min(survey.split, backdrop - noise))
    margin = int(max(settings.faintest * contrast, noise, LEAST_MARGIN))
    threshold = backdrop + margin if light else backdrop - margin - 1
    flags = Flag.DOUBTFUL if contrast < 1.5 * margin else NO_FLAGS
    return Cut(survey.levels, min(max(threshold, 0), 255), light, flags, graded=True)


def _leaves_much_out(survey: Survey, cut: Cut) -> bool:
    """On the far side of an even background, or too faint beside a strong speck."""
    backdrop, threshold, count = survey.backdrop, cut.threshold, survey.whole.count
    if (backdrop > threshold) == cut.light:
        return False
    mirrored, clear = 2 * backdrop - threshold, 2 * LEAST_MARGIN
    if cut.light:
        kept, faint = count(threshold, 255), count(backdrop + clear, threshold)
        opposite = count(-1, mirrored - 1)
    else:
        kept, faint = count(-1, threshold), count(threshold, backdrop - clear)
        opposite = count(mirrored, 255)
    return (3 * opposite > kept or faint > 3 * kept) and survey.has_even_border()


def _denoised(survey: Survey) -> Survey:
    if survey.contrast > 3 * NOISE_MARGIN * survey.noise():
        return survey
    image = PIL.Image.fromarray(survey.levels).filter(PIL.ImageFilter.BoxBlur(1))
    return Survey(np.asarray(image))
