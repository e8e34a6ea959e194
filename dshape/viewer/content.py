"""What the page shows of one generation, as plain values. Items go by their names."""

import functools
from collections import Counter
from collections.abc import Sequence
from pathlib import PurePath
from typing import Any

import numpy as np

from dshape.arrays import Array
from dshape.errors import InputError, UnusableImage
from dshape.inputs.listing import item_name
from dshape.inputs.segmentation_settings import Flag
from dshape.results.alignment import align
from dshape.results.evaluation import LabelSource, labels_of
from dshape.results.search import Answer, of_features, of_members, vote
from dshape.results.snapshot import Snapshot
from dshape.results.thumbnails import (
    as_data_url,
    as_png,
    has_outlines,
    has_thumbnails,
    thumbnails_of,
)
from dshape.stages.describing import describe_image, finish
from dshape.stages.loose import pictures
from dshape.store.segments import FeatureTable

ITEMS_PER_PAGE = 120
CLUSTERS_PER_PAGE = 24
CLUSTER_PREVIEW = 10
MOST_NEIGHBORS = 200

Record = dict[str, Any]


class NotFound(InputError):
    """The collection has no such thing, or no longer has it."""


class Content:
    def __init__(self, snapshot: Snapshot, labels: LabelSource) -> None:
        self._snapshot = snapshot
        self._classes = labels_of(snapshot, labels).classes
        self._flags = snapshot.items["flags"]
        self._is_reranked = snapshot.has("reranked")
        self.thumbnails = thumbnails_of(snapshot) if has_thumbnails(snapshot) else None

    def summary(self) -> Record:
        generation = self._snapshot.generation
        flagged = {flag.word: np.count_nonzero(self._flags & int(flag)) for flag in Flag}
        return {
            "store": PurePath(self._snapshot.store.location).name,
            "generation": generation.number,
            "items": generation.items,
            "descriptor": generation.job["descriptor"],
            "rerank": generation.job["rerank"],
            "images": self.thumbnails is not None,
            "clusters": len(self._cluster_sizes) if self._is_reranked else None,
            "flagged": {word: int(count) for word, count in flagged.items() if count},
        }

    def items(self, text: str, flag: str, cluster: int | None, page: int) -> Record:
        """Those with `text` in their name or label."""
        positions = np.arange(len(self._snapshot)) if cluster is None else self._members(cluster)
        if flag:
            bits = sum(int(known) for known in Flag if flag in ("any", known.word))
            positions = positions[self._flags[positions] & bits > 0]
        if text := item_name(text).casefold():
            positions = positions[np.array([text in line for line in self._searched])[positions]]
        paging, shown = _paged(positions, page, ITEMS_PER_PAGE)
        return paging | {"items": list(map(self._item, shown))}

    def clusters(self, page: int) -> Record:
        """The largest first."""
        by_size = np.argsort(-self._cluster_sizes, kind="stable")
        paging, shown = _paged(by_size, page, CLUSTERS_PER_PAGE)
        return paging | {"clusters": list(map(self._cluster, shown))}

    def thumbnail(self, name: str) -> bytes:
        if self.thumbnails is None:
            raise NotFound("rows of numbers have no thumbnails")
        return as_png(self.thumbnails[self._position(name)])

    def neighbors(self, name: str, k: int) -> Record:
        position = self._position(name)
        rows = np.array([position])
        answers = [next(of_members(self._snapshot, rows, k + 1, raw)) for raw in self._kinds]
        query = self._item(position)
        if self._is_reranked:
            query["cluster"] = int(self._snapshot.clusters[position])
        outline = self._outlines(rows)[0] if has_outlines(self._snapshot) else None
        return self._results(query, outline, answers)

    def dropped(self, name: str, content: bytes, k: int) -> Record:
        """Of a file with several pages or objects, the first is the query."""
        if self.thumbnails is None:
            raise InputError("this collection holds rows of numbers, and cannot compare an image")
        job = self._snapshot.job
        name, picture = next(pictures(job, [(name, content)]))
        try:
            features = finish(job.recipe, [describe_image(job.recipe, picture)])
            facts = picture.facts()
        except UnusableImage as reason:
            raise InputError(f"cannot use {name}: {reason}") from None
        answers = [next(of_features(self._snapshot, [name], features, k, r)) for r in self._kinds]
        query = {
            "name": name,
            "label": None,
            "flags": _words(facts.get("flags", 0)),
            "image": as_data_url(facts["thumbnail"]),
        }
        return self._results(query, facts.get("outline"), answers)

    @property
    def _kinds(self) -> list[bool]:
        """The values of `raw` that give different lists."""
        return [True, False] if self._is_reranked else [True]

    def _results(self, query: Record, outline: Array | None, answers: Sequence[Answer]) -> Record:
        lists = {
            kind: self._list(answer, query["label"])
            for kind, answer in zip(("raw", "reranked"), answers, strict=False)
        }
        alignments = []
        if outline is not None:
            query["outline"] = _rounded(outline)
            shown = np.unique(np.concatenate([answer.neighbors for answer in answers]))
            found = align(outline[None], self._outlines(shown))
            alignments = [
                {
                    "name": self._snapshot.names[position],
                    "outline": _rounded(points),
                    "mirrored": bool(mirrored),
                    "degrees": float(degrees),
                }
                for position, points, mirrored, degrees in zip(shown.tolist(), *found, strict=True)
            ]
        return {"query": query, "alignments": alignments} | lists

    def _list(self, answer: Answer, own: str | None) -> Record:
        items = []
        for position, distance in zip(answer.neighbors.tolist(), answer.distances, strict=True):
            if position != answer.member:
                label = self._classes[position]
                right = None if None in (own, label) else label == own
                items.append(self._item(position) | {"distance": float(distance), "right": right})
        return {"items": items, "vote": vote(answer, self._classes)}

    def _item(self, position: int) -> Record:
        return {
            "name": self._snapshot.names[position],
            "label": self._classes[position],
            "flags": _words(self._flags[position]),
        }

    def _cluster(self, cluster: int) -> Record:
        members = self._members(cluster).tolist()
        labels = Counter(filter(None, (self._classes[position] for position in members)))
        spread = members[:: max(1, len(members) // CLUSTER_PREVIEW)][:CLUSTER_PREVIEW]
        return {
            "cluster": cluster,
            "size": len(members),
            "labels": labels.most_common(3),
            "items": list(map(self._item, spread)),
        }

    def _members(self, cluster: int) -> Array:
        return np.flatnonzero(self._snapshot.clusters == cluster)

    def _position(self, name: str) -> int:
        if name not in self._snapshot.position_of:
            raise NotFound(f"the collection has no item named {name}")
        return self._snapshot.position_of[name]

    def _outlines(self, positions: Array) -> Array:
        return self._kept_outlines[positions]["outline"]

    @functools.cached_property
    def _kept_outlines(self) -> FeatureTable:
        """Each neighbour lies in a chunk of its own, and from S3 that is a request."""
        return FeatureTable(self._snapshot.fact_rows, ["outline"])

    @functools.cached_property
    def _searched(self) -> list[str]:
        pairs = zip(self._snapshot.names, self._classes, strict=True)
        return [f"{name}\n{label or ''}".casefold() for name, label in pairs]

    @functools.cached_property
    def _cluster_sizes(self) -> Array:
        return np.bincount(self._snapshot.clusters)


def _paged(values: Array, page: int, size: int) -> tuple[Record, list[int]]:
    """Pages count from 1. One that is past the end gives the last."""
    pages = max(1, -(-len(values) // size))
    page = min(page, pages)
    shown = values[(page - 1) * size : page * size].tolist()
    return {"total": len(values), "page": page, "pages": pages}, shown


def _words(flags: Array | int) -> list[str]:
    return [flag.word for flag in Flag(int(flags))]


def _rounded(outline: Array) -> Any:
    return outline.astype(np.float64).round(3).tolist()
