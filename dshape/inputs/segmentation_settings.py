"""What a user may say about finding objects, and what dshape says back. Cheap to import."""

from enum import IntFlag
from typing import Annotated, Literal

from msgspec import Meta

from dshape.settings import Settings


class Segmentation(Settings):
    threshold: (
        Annotated[
            float,
            Meta(description="The level, in the image's own units, between dark and light."),
        ]
        | None
    ) = None
    polarity: Annotated[
        Literal["auto", "dark", "light"],
        Meta(description="Whether the object is darker or lighter than its background."),
    ] = "auto"
    faintest: Annotated[
        float,
        Meta(gt=0, le=0.5, description="The faintest part kept, as a share of the contrast."),
    ] = 0.11
    pieces: Annotated[
        Literal["near", "largest", "all"],
        Meta(description="Which pieces make the object; thin bridges join them into one outline."),
    ] = "near"
    reach: Annotated[
        float,
        Meta(gt=0, description="The widest gap to a near piece, in square roots of its area."),
    ] = 1.0
    speck: Annotated[
        float,
        Meta(ge=0, lt=1, description="Pieces and holes below this share of the largest piece go."),
    ] = 0.01
    objects: Annotated[
        bool,
        Meta(description="Make an item of each id in a label image, or each piece of any other."),
    ] = False


class Flag(IntFlag):
    """Reasons to look at a silhouette before trusting it."""

    DOUBTFUL = 1
    BORDER = 2
    PHOTOGRAPH = 4
    LABELS = 8

    @property
    def word(self) -> str:
        return str(self.name).lower()
