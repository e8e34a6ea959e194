"""The `rerank` stage: the cohesion loop, each iteration made from the stored one before it."""

import itertools
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from dshape.arrays import Array, Arrays, slices
from dshape.reranking.loop import climb, improves, mean_cohesion, rerank_in_memory
from dshape.reranking.reranker import Reranker
from dshape.stages.ranking import LISTS, Ranking
from dshape.stages.runner import Runner, task
from dshape.store.group import Group


@dataclass(frozen=True)
class Reranking:
    reranker: Reranker
    ranking: Ranking
    name: str

    def group(self, kind: str, iteration: int | None = None) -> Group:
        suffix = "" if iteration is None else f"-{iteration}"
        corpus = self.ranking.corpus
        return Group(corpus.store, f"{kind}-{self.name}{suffix}", corpus.count)

    @property
    def results(self) -> dict[str, Group]:
        """The lists and clusters, each iteration's record, and the state that places queries."""
        return {role: self.group(role) for role in ("reranked", "history", "model")}

    def state(self, iteration: int) -> Arrays:
        """Lists that `combine` left as they were are not stored twice."""
        group = self.group("state", iteration)

        def read() -> Arrays:
            state = group.read()
            if "neighbors" in state:
                return state
            stepped = self.group("step", iteration)
            return (stepped.read(names=LISTS) if iteration else self.ranking.lists) | state

        return group.store.keep("state", read, group.name)

    def stored(self, iteration: int) -> list[Group]:
        """What an iteration's state is read from."""
        return [self.group(kind, iteration) for kind in ("state", "step")[: 1 + bool(iteration)]]


def rerank(runner: Runner, work: Reranking, chunk: int) -> None:
    items = work.ranking.corpus.count
    monitor = runner.monitor
    if runner.is_whole(*work.results.values()):
        monitor.advance(items, resumed=True)
    elif items <= chunk:
        runner.call("rerank", _in_one_task, work)
        monitor.advance(items)
    else:
        best = len(_climb_in_chunks(runner, work, chunk)) - 1
        runner.call("rerank", _publish_iteration, work, best)
    monitor.progress.cohesion = (
        work.results["history"].read(names=["cohesion"])["cohesion"].tolist()
    )
    monitor.show_clusters(work.results["reranked"].read(names=["clusters"])["clusters"])


def _climb_in_chunks(runner: Runner, work: Reranking, chunk: int) -> list[float]:
    items = work.ranking.corpus.count
    monitor = runner.monitor
    stored = _stored_cohesion(runner, work)

    def cohesion_at(iteration: int) -> float:
        record = work.group("round", iteration)
        monitor.expect(items if iteration else 0)
        if iteration < len(stored):
            monitor.advance(items, resumed=True)
            return stored[iteration]
        stepped = Group.resume(runner.store, work.group("step", iteration).name, items, chunk)
        if iteration:
            runner.fill("rerank", stepped, _step, work, iteration)
        else:
            monitor.advance(items)
        clusters = runner.call("rerank", _combine, work, iteration, stepped)
        parts = slices(items, chunk)
        measured = dict(
            runner.results(
                (n, task("cohesion", _cohesion, work, iteration, rows))
                for n, rows in enumerate(parts)
            )
        )
        cohesion = mean_cohesion(np.concatenate([measured[n] for n in range(len(parts))]))
        record.save({"cohesion": np.array([cohesion]), "clusters": clusters})
        for group in work.stored(iteration - 2) if iteration > 1 else ():
            group.delete()
        monitor.progress.cohesion = [*monitor.progress.cohesion[:iteration], cohesion]
        monitor.show_clusters(clusters)
        return cohesion

    monitor.progress.cohesion = list(stored)
    return climb(cohesion_at, work.reranker.tolerance)


def _stored_cohesion(runner: Runner, work: Reranking) -> list[float]:
    """Of the iterations up to the last one that improved and whose state is whole."""
    history: list[float] = []
    for iteration in itertools.count():
        record = work.group("round", iteration)
        if not record.intact():
            break
        cohesion = float(record.read(names=["cohesion"])["cohesion"][0])
        if history and not improves(cohesion, history[-1], work.reranker.tolerance):
            break
        history.append(cohesion)
    while history and not runner.is_whole(*work.stored(len(history) - 1)):
        history.pop()
    return history


def _step(rows: slice, work: Reranking, iteration: int) -> Arrays:
    ranking = work.ranking
    return work.reranker.step(ranking.lists, work.state(iteration - 1), rows, ranking.distance)


def _combine(work: Reranking, iteration: int, stepped: Group) -> Array:
    made_from = lists = work.ranking.lists
    if iteration:
        made_from = stepped.read()
        state = work.reranker.combine(lists, work.state(iteration - 1), made_from)
    else:
        state = work.reranker.begin(lists)
    group = work.group("state", iteration)
    are_kept = all(state[name] is made_from.get(name) for name in LISTS)
    group.save({name: array for name, array in state.items() if not (are_kept and name in LISTS)})
    group.store.keep("state", lambda: state, group.name)
    return state["clusters"]


def _cohesion(work: Reranking, iteration: int, rows: slice) -> Array:
    return work.reranker.cohesion(work.state(iteration), rows)


def _in_one_task(work: Reranking) -> None:
    _publish(work, *rerank_in_memory(work.reranker, work.ranking.lists, work.ranking.distance))


def _publish_iteration(work: Reranking, best: int) -> None:
    records = [work.group("round", iteration).read() for iteration in range(best + 1)]
    cohesion = [float(record["cohesion"][0]) for record in records]
    _publish(work, work.state(best), cohesion, [record["clusters"] for record in records])


def _publish(
    work: Reranking, state: Arrays, cohesion: Sequence[float], clusters: Sequence[Array]
) -> None:
    by_position = work.ranking.corpus.numbering.by_position
    history = by_position({"clusters_by_iteration": np.column_stack(clusters)})
    work.results["model"].save(state)
    work.results["history"].save(history | {"cohesion": np.array(cohesion)})
    work.results["reranked"].save(by_position({k: state[k] for k in (*LISTS, "clusters")}))
