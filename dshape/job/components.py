"""Views and re-rankers, found by name, by `module:object` or as Python objects."""

import contextlib
import functools
import inspect
import math
import pkgutil
import sys
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Generic, TypeVar

from dshape.descriptors.catalogue import RECIPES, REFINED, UNIT_WEIGHTS, VIEWS
from dshape.descriptors.refinement import Refinement
from dshape.descriptors.view import View
from dshape.errors import InputError
from dshape.job.layers import Layer, convert, unknown
from dshape.reranking.catalogue import RERANKERS
from dshape.reranking.reranker import Reranker
from dshape.settings import Settings, values_of

Kind = TypeVar("Kind", bound=Settings)


@dataclass(frozen=True)
class Component(Generic[Kind]):
    """Something with settings, before the user's are applied."""

    table: str
    """The name of its table in a job file."""
    model: type[Kind]
    preset: Layer
    weight: float = 1.0

    def configured(self, tables: Layer) -> Kind:
        return convert({**self.preset, **tables.get(self.table, {})}, self.model, self.table)


@dataclass(frozen=True)
class Descriptor:
    dense: list[Component[View]]
    costly: list[Component[View]]
    refinement: Component[Refinement] | None

    @property
    def components(self) -> list[Component[Any]]:
        return [*self.dense, *self.costly, *filter(None, [self.refinement])]


def is_code(name: str) -> bool:
    return ":" in name


def reference(given: object) -> str:
    """How a store records a descriptor or re-ranker."""
    if isinstance(given, str):
        return given.strip()
    model = given if isinstance(given, type) else type(given)
    if model.__module__.startswith("dshape."):
        for name, target in (VIEWS | RERANKERS).items():
            if target.endswith(f":{model.__name__}"):
                return name
    return f"{model.__module__}:{model.__qualname__}"


def source_code(settings: Settings) -> str:
    """The text of a user's own class's module: when it is edited, stored work is not reused."""
    model: type = type(settings)
    if model.__module__.startswith("dshape."):
        return ""
    if model.__module__ != "__main__":
        with contextlib.suppress(OSError, TypeError):
            return _module_text(model)
    # A script or a notebook changes all the time: only the class's own methods count.
    codes = [member.__code__ for member in vars(model).values() if inspect.isfunction(member)]
    return repr([(c.co_code, c.co_names, [k for k in c.co_consts if _is_plain(k)]) for c in codes])


@functools.cache
def _module_text(model: type) -> str:
    """Read once for a class: an edit that has not been imported is not the code that runs."""
    return inspect.getsource(sys.modules[model.__module__])


def _is_plain(constant: object) -> bool:
    return not inspect.iscode(constant)


def find_descriptor(given: object) -> Descriptor:
    if not isinstance(given, str):
        return Descriptor([_component(reference(given), given, View)], [], None)
    dense, costly, refinement = [], [], None
    summands = _summands(given)
    for name, weight in summands:
        parts = _summands(RECIPES[name]) if name in RECIPES else [(name, 1.0)]
        # Within a larger sum, a recipe counts as one view of its weight.
        share = weight / sum(part for _, part in parts) if len(summands) > 1 else 1.0
        dense += [_view(view, share * part) for view, part in parts]
        if name in REFINED:
            views, target = REFINED[name]
            costly = [_view(view, 1.0) for view in views]
            refinement = _component(name, _imported(target), Refinement)
    names = [component.table for component in dense + costly]
    for name in {name for name in names if names.count(name) > 1}:
        raise InputError(f"the descriptor {given} holds the view {name} twice")
    return Descriptor(dense, costly, refinement)


def find_reranker(given: object) -> Component[Reranker] | None:
    if not isinstance(given, str):
        return _component(reference(given), given, Reranker)
    if given == "none":
        return None
    if not is_code(given) and given not in RERANKERS:
        raise unknown("re-ranker", given, [*RERANKERS, "none"])
    return _component(given, _imported(RERANKERS.get(given, given)), Reranker)


def _summands(expression: str) -> list[tuple[str, float]]:
    """`psf90 + 0.5*lbp`; a weight may stand on either side."""
    summands = []
    for summand in expression.split("+"):
        factors = sorted((part.strip() for part in summand.split("*")), key=_is_number)
        name, *numbers = factors
        if not all(map(_is_number, numbers)):
            raise InputError(f"cannot read {summand.strip()!r}; write a sum as psf90+0.5*lbp")
        weight = math.prod(map(float, numbers))
        if not 0 < weight < math.inf:
            raise InputError(f"the weight of {name} must be above 0")
        summands.append((name, weight))
    return summands


def _is_number(text: str) -> bool:
    try:
        float(text)
    except ValueError:
        return False
    return True


def _view(name: str, weight: float) -> Component[View]:
    if not is_code(name) and name not in VIEWS:
        raise unknown("descriptor", name, [*VIEWS, *RECIPES])
    weight *= UNIT_WEIGHTS.get(name, 1.0)
    return _component(name, _imported(VIEWS.get(name, name)), View, weight)


def _imported(target: str) -> object:
    if not target.startswith("dshape.") and str(Path.cwd()) not in sys.path:
        sys.path.append(str(Path.cwd()))
    try:
        return pkgutil.resolve_name(target)
    except (ImportError, AttributeError, ValueError, SyntaxError) as error:
        raise InputError(f"cannot load {target}: {error}") from error


def _component(name: str, found: object, kind: type[Kind], weight: float = 1.0) -> Component[Kind]:
    table = name.rpartition(":")[2].rpartition(".")[2]
    if isinstance(found, kind):
        return Component(table, type(found), values_of(found), weight)
    if isinstance(found, type) and issubclass(found, kind):
        return Component(table, found, {}, weight)
    raise InputError(f"{name} is not a dshape.{kind.__name__}; see docs/extending.md")
