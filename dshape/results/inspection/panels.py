"""One image, as the views of a descriptor see it."""

import numpy as np
from PIL import Image, ImageColor

from dshape.arrays import Array, Arrays
from dshape.descriptors.cfd import CFD
from dshape.descriptors.cfd.matching import LINEAR
from dshape.descriptors.psf import PSF10, PSF90, TYPE_NAMES, Parse
from dshape.descriptors.segment_kernels import NOISE
from dshape.job.job import Job
from dshape.results import drawing
from dshape.results.drawing import BLUE, GREEN, INK, ORANGE, QUIET, RED, panel
from dshape.results.inspection.specimens import SIDE, Described, Specimen
from dshape.stages.describing import finish

TYPE_COLOURS = (RED, ORANGE, BLUE, GREEN, "#9c3fd6", "#00a9c0", "#e649a5", "#7a5a1e", "#8b919c")
"""In the order of `TYPE_NAMES`."""
CHART = 284, 110
MOST_ARRAYS = 12


def explain(job: Job, specimen: Specimen, found: Described) -> Image.Image:
    """Each of the papers' descriptors that is in the recipe, or else the feature arrays."""
    views = [term.view for term in job.recipe.terms]
    title = "Image" if specimen.outline is None else "Image, and the outline found"
    image = panel(title, specimen.shown(SIDE))
    sections = []
    if cfd := next((view for view in views if isinstance(view, CFD)), None):
        sections.append(_cfd(cfd, image, found))
    if psf := next((view for view in views if isinstance(view, PSF10)), None):
        sections.append(_psf(psf, image, found))
    if not sections:
        sections.append(drawing.row([image, _arrays(finish(job.recipe, [found.features]))]))
    body = drawing.column(sections)
    flagged = f"; flagged {', '.join(found.flags)}" if found.flags else ""
    heading = f"{specimen.name}, as {job.options.descriptor} sees it{flagged}"
    return drawing.page([drawing.text(heading, body.width, size=16), body])


def _cfd(view: CFD, image: Image.Image, found: Described) -> Image.Image:
    silhouette = found.picture.silhouette
    profile = view.profile(silhouette)
    mask = Specimen("", found, Image.fromarray(255 - 200 * silhouette.mask)).shown(SIDE)
    points = drawing.closed(profile.contour) * 0.46 * SIDE + SIDE / 2
    edges = np.flatnonzero(np.diff(profile.relevant, prepend=True, append=True)).reshape(-1, 2)
    lines = [(points, BLUE), *((points[start : stop + 1], RED) for start, stop in edges)]
    start = np.array([points[0], [SIDE / 2, SIDE / 2]])
    contour = drawing.with_lines(_blank(SIDE, SIDE), [(start, drawing.RULE), *lines], 2.4)
    dropped = f"Contour from its farthest point; {1 - profile.relevant.mean():.0%} dropped (red)"
    top = drawing.row([image, panel("Silhouette", mask), panel(dropped, contour)])
    charts = [
        panel(name.capitalize(), _series(values, wraps=number >= LINEAR))
        for number, (name, values) in enumerate(profile.series.items())
    ]
    return drawing.column([top, drawing.grid(charts, 4, 12)])


def _series(values: Array, wraps: bool) -> Image.Image:
    """From 0 at the bottom to 1 at the top. An angle may leave at one and return at the other."""
    width, height = CHART
    points = np.column_stack([np.linspace(0, width, len(values)), 4 + (height - 8) * (1 - values)])
    pieces = np.split(points, np.flatnonzero(wraps & (np.abs(np.diff(values)) > 0.5)) + 1)
    return drawing.with_lines(_blank(width, height), [(piece, BLUE) for piece in pieces])


def _psf(view: PSF10, image: Image.Image, found: Described) -> Image.Image:
    parse = view.parse(found.picture)
    grids = view if isinstance(view, PSF90) else PSF90()
    is_noise = parse.pixel_types == NOISE
    segments, noise = _edges(parse, ~is_noise), _edges(parse, is_noise)
    edge_map, texture_map = parse.maps(grids.edge_grid, grids.noise_grid)
    unused = "" if grids is view else " (psf90 only)"
    panels = [
        image,
        panel("Segments, by type", segments),
        panel(f"Edge map{unused}", _shaded(edge_map, segments.size)),
        panel("Pixels of each type", _legend(parse, segments.size)),
        panel("Noise", noise),
        panel(f"Texture map{unused}", _shaded(texture_map, noise.size)),
    ]
    width = max(part.width for part in panels)
    return drawing.grid([drawing.column([part, _blank(width, 0)], 0) for part in panels], 3)


def _edges(parse: Parse, chosen: Array) -> Image.Image:
    colours = np.array([ImageColor.getrgb(colour) for colour in TYPE_COLOURS], np.uint8)
    pixels = np.full((*parse.shape, 3), 255, np.uint8)
    pixels[parse.y[chosen], parse.x[chosen]] = colours[parse.pixel_types[chosen]]
    return Image.fromarray(pixels)


def _legend(parse: Parse, size: tuple[int, int]) -> Image.Image:
    counts = np.bincount(parse.pixel_types, minlength=len(TYPE_NAMES))
    room = max(size[0] - 215, 40)
    lines = [
        drawing.row(
            [
                drawing.text(name, 110, INK),
                Image.new("RGB", (4 + room * count // max(counts.max(), 1), 16), colour),
                drawing.text(f"{count:,}", 56, QUIET),
            ],
            6,
        )
        for name, colour, count in zip(TYPE_NAMES, TYPE_COLOURS, counts.tolist(), strict=True)
    ]
    return drawing.framed(drawing.column(lines, 7), "white", 14)


def _shaded(values: Array, size: tuple[int, int]) -> Image.Image:
    """Darker is more, as in the paper."""
    low = min(values.min(), 0)
    levels = 255 - 225 * (values - low) / (values.max() - low or 1)
    return Image.fromarray(levels.astype(np.uint8)).resize(size, Image.Resampling.NEAREST)


def _arrays(features: Arrays) -> Image.Image:
    panels = []
    size = 2 * CHART[0], CHART[1]
    for name, (array,) in list(features.items())[:MOST_ARRAYS]:
        values = np.asarray(array, np.float64)
        if values.size <= 1:
            panels.append(drawing.text(f"{name}: {values.sum():.6g}", size[0]))
            continue
        shape = " by ".join(map(str, values.shape))
        title = f"{name}: {shape} values, from {values.min():.3g} to {values.max():.3g}"
        is_list = values.ndim == 1
        chart = _bars(values, size) if is_list else _shaded(values.reshape(len(values), -1), size)
        panels.append(panel(title, chart))
    return drawing.column(panels)


def _bars(values: Array, size: tuple[int, int]) -> Image.Image:
    """One from zero for each value."""
    levels = np.linspace(max(values.max(), 0), min(values.min(), 0), size[1])[:, None]
    filled = (levels >= np.minimum(values, 0)) & (levels <= np.maximum(values, 0))
    stencil = Image.fromarray(filled * np.uint8(255)).resize(size, Image.Resampling.BOX)
    return Image.composite(Image.new("RGB", size, BLUE), _blank(*size), stencil)


def _blank(width: int, height: int) -> Image.Image:
    return Image.new("RGB", (width, height), "white")
