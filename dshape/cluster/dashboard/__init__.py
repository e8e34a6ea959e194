"""The dshape page of Dask's dashboard."""

from dshape.cluster.dashboard.server import install

__all__ = ["install"]
