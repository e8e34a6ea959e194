"""The `compare` stage of the pruned plan: rounds, until the measured recall is enough."""

import functools
import itertools
import logging
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from dshape.arrays import Array, Arrays
from dshape.candidates import filled_up
from dshape.fingerprint import fingerprint
from dshape.stages.corpus import Corpus
from dshape.stages.earlier import Earlier
from dshape.stages.nearest import as_lists
from dshape.stages.plan import Plan
from dshape.stages.pruned import recall
from dshape.stages.pruned.groundwork import Counted, fill, store_cells, store_truth
from dshape.stages.pruned.recall import Truth
from dshape.stages.pruned.rounds import Effort, Search
from dshape.stages.pruned.walk import STEP, ample_patience
from dshape.stages.runner import Runner, length
from dshape.store.group import Group
from dshape.store.store import Store

FIRST_PATIENCE = 4 * STEP
"""The most that a walk on the first, poor graph may take."""
PATIENCE_GROWTH = 8
"""From round to round. If the most is not enough, a quarter of it improves the graph first."""
ITEMS_PER_PATIENCE = 16
"""A walk more patient than this would cost as much as all pairs, taken in tiles."""
UNSEEDED_ROUNDS = 2
"""Later rounds also compare more by signature, which reaches what no link leads to."""
SMALL_CHANGE = 1 / 4
"""Up to this share of new items, only they walk."""

log = logging.getLogger("dshape")


class Pruned(NamedTuple):
    groups: dict[str, str]
    recall: float


def pays_off(plan: Plan, target: float) -> bool:
    """Whether the sample and the seeds alone take well under all pairs."""
    return plan.items > 2 * (recall.sample_size(target) + 2 * plan.kept)


@dataclass(frozen=True)
class Pruning:
    runner: Runner
    corpus: Corpus
    plan: Plan
    target: float
    keys: Array
    last_groups: Mapping[str, str]

    @functools.cached_property
    def groups(self) -> dict[str, str]:
        pairs = fingerprint(self.corpus.statistics_name, self.keys)
        lists = fingerprint(pairs, self.plan.kept, self.target)
        return {
            "nearest": f"nearest-{lists}",
            "graph": f"graph-{lists}",
            "cells": f"cells-{pairs}",
            "sample": f"sample-{fingerprint(pairs, recall.sample_size(self.target))}",
        }

    def run(self, earlier: Earlier | None) -> Pruned | None:
        """None if the recall cannot be had for much less than all pairs."""
        runner, corpus, plan = self.runner, self.corpus, self.plan
        cells, graph, sample = (self._group(self.groups[r]) for r in ("cells", "graph", "sample"))
        store_cells(runner, corpus, cells)
        size = int(recall.sample_size(self.target))
        chosen = recall.choose_sample(self.keys, corpus.numbering.numbers, size)
        truth = store_truth(
            runner, corpus, chosen, sample, plan.tile, earlier, self._last("sample")
        )
        nearest = Group.resume(runner.store, self.groups["nearest"], plan.items, 4 * plan.tile)
        if runner.missing(nearest) or not runner.is_whole(graph):
            search = Search(corpus, cells, plan.list_length, plan.kept, earlier)
            last = self._deepen(search, truth)
            if last:
                fill(runner, nearest, functools.partial(_lists, search, last), lambda _: 0)
                runner.call("rank", _save_graph, search, last, truth, graph)
            runner.client.run(_release, runner.store, on_error="ignore")
            if not last:
                log.info("Pruning cannot reach a recall of %g; comparing every pair.", self.target)
                return None
        return Pruned(self.groups, float(graph.read(names=["recall"])["recall"][0]))

    def _deepen(self, search: Search, truth: Truth) -> Group | None:
        """The first round whose lists are good enough."""
        runner, earlier = self.runner, search.earlier
        series = f"walked-{fingerprint(self.groups['nearest'], earlier and earlier.group.name)}-"

        def round_at(number: int) -> Group:
            return Group.resume(runner.store, f"{series}{number}", self.plan.items, self.plan.tile)

        def play(number: int, compute: Counted, pairs: float) -> Group:
            fill(runner, group := round_at(number), compute, lambda rows: int(length(rows) * pairs))
            return group

        new = 1 - (earlier.known / self.plan.items if earlier else 0)
        updates = [search.settle, search.welcome] if new <= SMALL_CHANGE else []
        begun = [int(n.removeprefix(series)) for n in runner.store.children() if series in n]
        done = next((n for n in sorted(begun)[::-1] if not runner.missing(round_at(n))), 0)
        last = round_at(done) if done else play(0, search.begin, new * search.kept)
        for number in itertools.count(done + 1):
            if earlier and number <= len(updates):
                update = functools.partial(updates[number - 1], earlier, last)
                following = play(number, update, new * ample_patience(self.plan.items))
            elif self._is_enough(runner.call("compare", search.recalls, last, truth)):
                break
            elif effort := self._next_effort(search, last, truth, number - len(updates)):
                log.debug("Round %d: %s", number, effort)
                deepen = functools.partial(search.deepen, last, effort)
                following = play(number, deepen, effort.pairs)
            else:
                return None
            last.delete()
            last = following
        return last

    def _is_enough(self, recalls: Array, errors: float = recall.ACCEPTED_ERRORS) -> bool:
        log.debug("Recall at 10 in the sample: %.3f", recalls.mean())
        return recall.lower_bound(recalls, errors) >= self.target

    def _next_effort(self, search: Search, last: Group, truth: Truth, number: int) -> Effort | None:
        """The least that the sample shows to be enough, or else a step on the way."""
        most = FIRST_PATIENCE * PATIENCE_GROWTH ** (number - 1)
        limit = self.plan.items // ITEMS_PER_PATIENCE
        if number > UNSEEDED_ROUNDS + 1 and most > limit * PATIENCE_GROWTH:
            return None
        most = max(min(most, limit), FIRST_PATIENCE)
        tried = []
        for patience in _patiences(most):
            effort = Effort(patience, seeds=patience if number > UNSEEDED_ROUNDS else 0)
            effort, recalls = self.runner.call(
                "compare", search.rehearse, last, truth, self.target, effort
            )
            if self._is_enough(recalls, recall.AIMED_ERRORS):
                return effort
            tried.append(effort)
        return max(effort for effort in tried if effort.patience <= most // 4)

    def _last(self, role: str) -> Group | None:
        return self._group(self.last_groups[role]) if role in self.last_groups else None

    def _group(self, name: str) -> Group:
        return Group(self.runner.store, name)


def _patiences(most: int) -> Iterator[int]:
    """Whole steps, and then about a third more each time."""
    steps = 1
    while steps * STEP <= most:
        yield steps * STEP
        steps += max(1, steps // 3)


def _lists(search: Search, last: Group, rows: slice) -> tuple[Arrays, int]:
    numbering = search.corpus.numbering
    candidates = filled_up(search.graph(last).lists[numbering.numbers[rows]])
    return as_lists(candidates, np.arange(rows.start, rows.stop), numbering.positions), 0


def _save_graph(search: Search, last: Group, truth: Truth, graph: Group) -> None:
    measured = search.recalls(last, truth).mean(keepdims=True)
    graph.save({"links": search.graph(last).links, "recall": measured})


def _release(store: Store) -> None:
    """The later stages need the memory."""
    for slot in ("cells", "graph", "fresh"):
        store.keep(slot, lambda: None)
