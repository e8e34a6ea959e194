"""The job file's `[kubernetes]` table."""

from typing import Annotated

from msgspec import Meta

from dshape.errors import InputError
from dshape.settings import Settings

_LABEL = r"[a-z0-9]([-a-z0-9]*[a-z0-9])?"
_NAME_OR_NOTHING = rf"^({_LABEL}(\.{_LABEL})*)?$"
# A number without a unit would be bytes, which nobody means.
_BYTES = r"^[1-9][0-9]*(\.[0-9]+)?[MGT]i?$"


class Kubernetes(Settings):
    """What `dshape submit` and `--cluster kubernetes` ask of Kubernetes."""

    image: Annotated[
        str,
        Meta(
            pattern=r"^\S*$",
            description="The image built from deploy/Dockerfile; by default dshape:VERSION.",
        ),
    ] = ""
    namespace: Annotated[
        str,
        Meta(pattern=rf"^{_LABEL}$", max_length=63, description="Where the job's objects live."),
    ] = "dshape"
    workers: Annotated[
        int, Meta(ge=1, description="Worker pods; with `max_workers`, the least there will be.")
    ] = 4
    max_workers: Annotated[
        int, Meta(ge=0, description="Autoscale up to this many worker pods; 0 keeps `workers`.")
    ] = 0
    worker_cores: Annotated[int, Meta(ge=1, description="Cores of each worker pod.")] = 4
    worker_memory: Annotated[
        str, Meta(pattern=_BYTES, description="Memory of each worker pod, such as 8Gi.")
    ] = "8Gi"
    scheduler_memory: Annotated[
        str, Meta(pattern=_BYTES, description="Memory of the scheduler's pod.")
    ] = "2Gi"
    runner_memory: Annotated[
        str, Meta(pattern=_BYTES, description="Memory of the pod that runs a submitted job.")
    ] = "4Gi"
    volume: Annotated[
        str,
        Meta(
            pattern=_NAME_OR_NOTHING,
            description="A ReadWriteMany PersistentVolumeClaim that holds the source or the store.",
        ),
    ] = ""
    mount_path: Annotated[
        str, Meta(pattern=r"^/[^:]+$", description="Where the pods see `volume`.")
    ] = "/data"
    secret: Annotated[
        str,
        Meta(
            pattern=_NAME_OR_NOTHING,
            description="A Secret whose keys, such as AWS_ACCESS_KEY_ID, become variables of the "
            "workers and the runner.",
        ),
    ] = ""
    service_account: Annotated[
        str, Meta(pattern=_NAME_OR_NOTHING, description="The pods' service account.")
    ] = "dshape-pod"
    start_seconds: Annotated[
        int, Meta(ge=1, description="How long a run waits for its cluster's first pods.")
    ] = 1800
    idle_seconds: Annotated[
        int,
        Meta(
            ge=0,
            description="The operator removes the cluster of a killed `--cluster kubernetes` run "
            "after this long without work; 0 for never.",
        ),
    ] = 3600

    def __post_init__(self) -> None:
        if 0 < self.max_workers < self.workers:
            raise InputError(
                f"kubernetes.max_workers is {self.max_workers}, below kubernetes.workers "
                f"({self.workers}): raise it, or leave it out for a fixed number of workers."
            )
