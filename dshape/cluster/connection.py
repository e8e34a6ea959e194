"""From the `cluster` setting to a client."""

import contextlib
import logging
from collections.abc import Iterator

from distributed import Client

from dshape.cluster.dashboard.server import PAGE, address_of
from dshape.cluster.local import local_cluster
from dshape.cluster.logs import dask_silenced
from dshape.cluster.remote import client_at
from dshape.job.kubernetes import Kubernetes

logger = logging.getLogger("dshape")


@contextlib.contextmanager
def connect(
    cluster: str,
    *,
    workers: int | None,
    memory: int | None,
    processes: bool | None,
    kubernetes: Kubernetes,
    client: Client | None = None,
) -> Iterator[Client]:
    """A client of `cluster`: "local", "kubernetes" or a scheduler's address.

    What this starts, it stops. A given `client` is used instead, and left open. The client is
    not made Dask's default, so graphs go through `client.compute`. `workers` (cores), `memory`
    (bytes in all) and `processes` shape a local cluster.
    """
    if client is not None:
        yield client
        return
    dashboard: str | None
    with dask_silenced(), contextlib.ExitStack() as stack:
        if cluster == "local":
            client, dashboard = stack.enter_context(local_cluster(workers, memory, processes))
        elif cluster == "kubernetes":
            from dshape.cluster.kubernetes import temporary_cluster

            address, dashboard = stack.enter_context(temporary_cluster(kubernetes))
            client = stack.enter_context(client_at(address))
        else:
            client = stack.enter_context(client_at(cluster))
            dashboard = address_of(client)
        if dashboard:
            logger.info("Dashboard: %s/%s", dashboard, PAGE)
        yield client
