"""Looks at a few images before a run, so that it does not compare the wrong thing."""

import contextlib
from collections.abc import Sequence

from dshape.errors import InputError, UnusableImage
from dshape.fingerprint import fingerprint
from dshape.inputs.images import Flag, Segmentation, decode
from dshape.inputs.source import Source
from dshape.stages.describing import Piece

SAMPLE = 16
PLAINLY = 0.6
"""The share of the sample that settles it."""

ADVICE = {
    Flag.PHOTOGRAPH: "photographs; pass --descriptor photo",
    Flag.LABELS: "label images, with many objects each; pass --objects",
}


def refuse_other_than_silhouettes(
    source: Source, pieces: Sequence[Piece], segmentation: Segmentation
) -> None:
    spread = pieces[:: max(1, len(pieces) // (8 * SAMPLE))]
    names = sorted((piece.name for piece in spread), key=fingerprint)[:SAMPLE]
    flags = []
    for content in source.read(names):
        with contextlib.suppress(UnusableImage):
            if not isinstance(content, UnusableImage):
                file = decode(content, segmentation)
                image = file.image(*file.parts[:1])
                _ = image.silhouette
                flags.append(int(image.facts()["flags"]))
    for flag, advice in ADVICE.items():
        if sum(bool(found & flag) for found in flags) > PLAINLY * len(flags):
            raise InputError(
                f"{source.location} seems to hold {advice}, or --descriptor shape to treat each "
                "image as one silhouette"
            )
