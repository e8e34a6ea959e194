"""The settings that belong to the job as a whole. Views and re-rankers declare their own."""

from typing import Annotated, Literal

from msgspec import Meta

from dshape.errors import InputError
from dshape.job.kubernetes import Kubernetes
from dshape.settings import Settings

DEFAULT_DESCRIPTOR = "shape"
DEFAULT_RERANKER = "auto"
TABLE_DESCRIPTORS = ("vectors", "precomputed")
"""Their source is one file of numbers, with an item a row."""


class Options(Settings):
    """What is computed. The store remembers these."""

    descriptor: Annotated[
        str,
        Meta(description="How images are compared: a name, a sum of views, or module:object."),
    ] = DEFAULT_DESCRIPTOR
    rerank: Annotated[
        str, Meta(description="How the ranked lists are improved: auto, distopt or none.")
    ] = DEFAULT_RERANKER
    plan: Annotated[
        Literal["auto", "stored", "streamed", "pruned"],
        Meta(description="What is kept of the matrix: stored, streamed or pruned."),
    ] = "auto"
    neighbors: Annotated[
        Annotated[int, Meta(ge=2, le=100_000)] | None,
        Meta(description="The length of the stored lists; by default it follows the item count."),
    ] = None
    recall: Annotated[
        float, Meta(gt=0, le=1, description="The recall at 10 that the pruned plan must reach.")
    ] = 0.95
    names: Annotated[
        str | None, Meta(description="A file with a name a line, for the rows of a matrix.")
    ] = None
    columns: Annotated[
        tuple[str, ...],
        Meta(description="The order in which titled columns of vectors are read; that of SOURCE."),
    ] = ()


class Resources(Settings):
    """Where it is computed. Results never depend on these, and the store does not keep them."""

    cluster: Annotated[
        str, Meta(description="local, kubernetes, or the address of a Dask scheduler.")
    ] = "local"
    workers: Annotated[
        Annotated[int, Meta(ge=1)] | None, Meta(description="Cores to use; by default all.")
    ] = None
    memory: Annotated[
        str | int | None, Meta(description="Memory to use in all, such as 8GB; by default all.")
    ] = None
    processes: Annotated[
        bool | None,
        Meta(description="Whether local workers are processes; by default where it pays."),
    ] = None
    chunk: Annotated[
        Annotated[int, Meta(ge=1)] | None,
        Meta(description="Items in a task; by default sized to each stage."),
    ] = None
    kubernetes: Kubernetes = Kubernetes()

    def __post_init__(self) -> None:
        if self.memory is not None and (self.memory_bytes or 0) < 10**6:
            raise InputError(f"bad setting memory: {self.memory} is not a size such as 8GB")

    @property
    def memory_bytes(self) -> int | None:
        from dask.utils import parse_bytes

        try:
            return None if self.memory is None else int(parse_bytes(self.memory))
        except ValueError:
            return None
