"""Jobs and clusters on Kubernetes, through the Dask operator."""

from importlib.util import find_spec

from dshape.errors import InputError

if find_spec("dask_kubernetes") is None:
    raise InputError('Kubernetes needs an extra: run `pip install ".[kubernetes]"` in a clone.')

from dshape.cluster.kubernetes.lifetime import submit, temporary_cluster
from dshape.cluster.kubernetes.specs import preview

__all__ = ["preview", "submit", "temporary_cluster"]
