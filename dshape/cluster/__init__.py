"""Dask clusters: on this machine, at an address, or on Kubernetes."""

from dshape.cluster.connection import connect
from dshape.cluster.readiness import check_workers, resources

__all__ = ["check_workers", "connect", "resources"]
