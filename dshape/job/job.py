"""A job: all its settings checked, and its views and re-ranker built."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import msgspec

from dshape.descriptors.catalogue import RECIPES, VIEWS
from dshape.descriptors.recipe import Recipe, Term
from dshape.descriptors.view import View
from dshape.errors import InputError
from dshape.fingerprint import fingerprint
from dshape.inputs.segmentation_settings import Segmentation
from dshape.job.components import (
    Component,
    find_descriptor,
    find_reranker,
    is_code,
    reference,
    source_code,
)
from dshape.job.layers import Layer, convert, merge, unknown
from dshape.job.options import TABLE_DESCRIPTORS, Options, Resources
from dshape.locations import absolute
from dshape.reranking.catalogue import RERANKERS
from dshape.reranking.reranker import Reranker
from dshape.settings import Settings, names_of, values_of

_GENERAL = (*names_of(Options), *names_of(Resources))


@dataclass(frozen=True)
class Job:
    options: Options
    segmentation: Segmentation
    recipe: Recipe
    reranker: Reranker | None
    record: dict[str, Any]
    """Every setting that results depend on, as a job file would hold it."""

    @property
    def reads_table(self) -> bool:
        return self.options.descriptor in TABLE_DESCRIPTORS

    @property
    def reads_matrix(self) -> bool:
        return self.options.descriptor == "precomputed"

    @property
    def describer(self) -> str:
        """A fingerprint of what features depend on."""
        views = {
            term.name: _identity(term.view, term.view.compare_only) for term in self.recipe.terms
        }
        return fingerprint(self.options.columns if self.reads_table else self.segmentation, views)

    @property
    def ruler(self) -> str:
        """A fingerprint of what distances depend on."""
        terms = [(term.name, term.weight, term.view) for term in self.recipe.terms]
        return fingerprint(self.describer, terms)

    @property
    def reranking(self) -> str:
        return fingerprint(self.options.rerank, self.reranker and _identity(self.reranker))


def _identity(settings: Settings, left_out: Sequence[str] = ()) -> object:
    fields = values_of(settings)
    return {k: v for k, v in fields.items() if k not in left_out}, source_code(settings)


def resolve(
    *given: Layer, stored: Layer | None = None, trust: bool = False
) -> tuple[Job, Resources]:
    """Later layers win; what they all omit comes from the store, or else is the default."""
    chosen = merge(given)
    stored = stored or {}
    defaults = Options()
    for key in ("descriptor", "rerank"):
        name = stored.get(key, "")
        if key not in chosen and is_code(name) and not trust:
            raise InputError(
                f"this store's {key} is the code {name}; "
                "pass --trust (trust=True in Python) to let dshape import it"
            )
        chosen.setdefault(key, name or getattr(defaults, key))
    if chosen["rerank"] is None:
        chosen["rerank"] = "none"
    descriptor = find_descriptor(chosen["descriptor"])
    reranker = find_reranker(chosen["rerank"])
    segmentation = Component("segmentation", Segmentation, {})
    components = [segmentation, *descriptor.components, *filter(None, [reranker])]

    # An object brings all its settings; a name takes those that the store remembers.
    objects = {type(value) for value in chosen.values() if isinstance(value, Settings)}
    kept = {c.table for c in components if c.model not in objects}.union(names_of(Options))
    remembered = {key: value for key, value in stored.items() if key in kept}
    values = merge([remembered, *(_tabled(layer, components) for layer in given)])
    values |= {key: reference(chosen[key]) for key in ("descriptor", "rerank")}
    if values.get("names"):
        values["names"] = absolute(values["names"])

    options = convert(_pick(values, Options), Options)
    built = {component.table: component.configured(values) for component in components}

    def terms(views: list[Component[View]]) -> tuple[Term, ...]:
        return tuple(Term(view.table, built[view.table], view.weight) for view in views)

    job = Job(
        options,
        built["segmentation"],
        Recipe(
            terms(descriptor.dense),
            terms(descriptor.costly),
            built[descriptor.refinement.table] if descriptor.refinement else None,
        ),
        built[reranker.table] if reranker else None,
        msgspec.json.decode(msgspec.json.encode(values_of(options) | built)),
    )
    if job.recipe.costly and not all(getattr(t.view, "mirror", True) for t in job.recipe.dense):
        raise InputError("shape always matches mirror images; use --descriptor cfd")
    if not job.reads_table and any(term.name in TABLE_DESCRIPTORS for term in job.recipe.terms):
        raise InputError("vectors and precomputed read a file of numbers, and join no other view")
    return job, convert(_pick(values, Resources), Resources)


def _pick(values: Layer, model: type[Settings]) -> Layer:
    return {key: values[key] for key in names_of(model) if key in values}


def _tabled(layer: Layer, components: Sequence[Component[Any]]) -> Layer:
    """Move a bare `class_size` or `mirror` into the table of whatever has such a setting."""
    tables = {component.table for component in components} | {*VIEWS, *RECIPES, *RERANKERS}
    placed: list[Layer] = []
    for key, value in layer.items():
        owners = [c.table for c in components if key in names_of(c.model)]
        if key in _GENERAL or (key in tables and isinstance(value, Mapping)):
            placed.append({key: value})
        elif owners:
            placed.insert(0, {owner: {key: value} for owner in owners})
        elif isinstance(value, Mapping):
            raise unknown("table", key, tables)
        else:
            fields = {name for c in components for name in names_of(c.model)}
            raise unknown("setting", key, fields.union(_GENERAL))
    return merge(placed)
