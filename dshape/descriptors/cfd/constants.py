"""The constants of CFD, as settings. Each description ends with the paper's symbol."""

from typing import Annotated

from msgspec import Meta

from dshape.settings import Settings


class Constants(Settings):
    points: Annotated[int, Meta(ge=64, le=4096, description="Points on the contour.")] = 1000
    mirror: Annotated[bool, Meta(description="Match a shape with its mirror image.")] = True
    contour_smoothing: Annotated[
        float, Meta(ge=0, le=0.2, description="Blur of the contour, in largest radii.")
    ] = 0.026
    smoothing: Annotated[
        float, Meta(ge=0, le=0.05, description="More blur before taking normals, in perimeters.")
    ] = 0.003
    analysis_radius: Annotated[
        float, Meta(gt=0, le=1, description="Radius of analysis, in largest radii (chi).")
    ] = 0.08
    angular_step: Annotated[
        float, Meta(ge=1.5, le=45, description="Degrees between sample lines (c_a).")
    ] = 7.5
    opening_window: Annotated[
        float, Meta(ge=0, le=0.5, description="Moving average of opening, in perimeters (s_m).")
    ] = 0.01
    opening_threshold: Annotated[
        float,
        Meta(gt=0, le=1, description="Share of blocked lines that drops a point (th_opening)."),
    ] = 45 / 48
    bins: Annotated[int, Meta(ge=1, le=256, description="Bins of each histogram (h).")] = 11
    angle_weight: Annotated[float, Meta(ge=0, description="Of the two angles (w_aa).")] = 12
    concavity_weight: Annotated[
        float, Meta(ge=0, description="Of concavity and the two openings (w_ca).")
    ] = 24
    global_weight: Annotated[
        float, Meta(ge=0, description="Of the two distances and the angle difference (w_gr).")
    ] = 60
    histogram_weight: Annotated[float, Meta(ge=0, description="Of the histograms (w_h).")] = 4
    area_threshold: Annotated[
        float, Meta(ge=0, description="Difference in area that is penalised (th_area).")
    ] = 0.7
    perimeter_threshold: Annotated[
        float, Meta(ge=0, description="Difference in perimeter that is penalised (th_perimeter).")
    ] = 3.5
    penalty: Annotated[float, Meta(ge=1, description="Factor for each such difference (p).")] = 1.1

    @property
    def lines(self) -> int:
        """Sample lines around a point: as many on each side of the normal."""
        return 2 * round(180 / self.angular_step)
