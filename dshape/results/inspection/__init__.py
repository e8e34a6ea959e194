"""`dshape inspect`: what a descriptor sees in one image, or in a sample of many."""

from PIL import Image

from dshape.errors import InputError, UnusableImage
from dshape.inputs.image_files import OneImageSource
from dshape.inputs.sources import open_source
from dshape.job.job import Job
from dshape.results.inspection.contact import contact_sheet
from dshape.results.inspection.panels import explain
from dshape.results.inspection.specimens import evenly, specimens

SAMPLE = 60


def inspect(job: Job, location: str) -> Image.Image:
    if job.reads_table:
        raise InputError(f"{job.options.descriptor} reads numbers; there is no image to inspect")
    source = open_source(location)
    names = [entry.name for entry in source.entries()]
    chosen = evenly(names, SAMPLE)
    found = specimens(job, source, chosen, SAMPLE // len(chosen))
    if isinstance(source, OneImageSource):
        found = list(found)
        if len(found) == 1:
            (only,) = found
            if isinstance(only.outcome, UnusableImage):
                raise InputError(f"a run would skip {only.name}: {only.outcome}")
            return explain(job, only, only.outcome)
    sample = f"{len(chosen)} of {len(names):,} entries, " if len(chosen) < len(names) else ""
    return contact_sheet(f"{location}: {sample}as {job.options.descriptor} sees them", found)
