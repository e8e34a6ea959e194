"""Shape-based image retrieval. Names are imported on first use, so that start-up stays quick."""

import importlib
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from dshape.collection import Collection, open
    from dshape.descriptors.vector import VectorView
    from dshape.descriptors.view import View
    from dshape.errors import DamagedStore, InputError, UnusableImage
    from dshape.in_memory.distances import pairwise
    from dshape.in_memory.features import Features, describe
    from dshape.in_memory.reranked import Reranked, rerank
    from dshape.reranking.reranker import Reranker
    from dshape.runs import add, dry_run, remove, run

__all__ = [
    "Collection",
    "DamagedStore",
    "Features",
    "InputError",
    "Reranked",
    "Reranker",
    "UnusableImage",
    "VectorView",
    "View",
    "add",
    "describe",
    "dry_run",
    "open",
    "pairwise",
    "remove",
    "rerank",
    "run",
]

_HOMES = {
    "collection": ("Collection", "open"),
    "descriptors.vector": ("VectorView",),
    "descriptors.view": ("View",),
    "errors": ("DamagedStore", "InputError", "UnusableImage"),
    "in_memory.distances": ("pairwise",),
    "in_memory.features": ("Features", "describe"),
    "in_memory.reranked": ("Reranked", "rerank"),
    "reranking.reranker": ("Reranker",),
    "runs": ("add", "dry_run", "remove", "run"),
}


def __getattr__(name: str) -> object:
    for home, names in _HOMES.items():
        if name in names:
            return getattr(importlib.import_module(f"dshape.{home}"), name)
    raise AttributeError(f"module 'dshape' has no attribute {name!r}")


def __dir__() -> list[str]:
    return __all__
