"""Hands tasks to the cluster, in waves, and only those whose results are not stored yet."""

from __future__ import annotations

import contextlib
import itertools
import sys
import uuid
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, TypeVar

from dask.delayed import Delayed, delayed
from distributed import Client, Future, as_completed

from dshape.arrays import Arrays
from dshape.stages.monitor import Monitor
from dshape.store.group import Group
from dshape.store.store import Store

Label = TypeVar("Label")
Value = TypeVar("Value")

RETRIES = 2
TASKS_PER_CORE = 32
"""How far submission runs ahead: no worker idles, and the scheduler never holds a whole job."""


def task(stage: str, function: Callable[..., Any], *arguments: Any) -> Delayed:
    """One call, under the name by which Dask's dashboard groups and colours it."""
    key = f"{stage}-{uuid.uuid4().hex}"
    literal = _Call(function, [None if _is_lazy(a) else a for a in arguments])
    lazy = {place: argument for place, argument in enumerate(arguments) if _is_lazy(argument)}
    call: Delayed = delayed(literal, name=f"{key}-call")(lazy, dask_key_name=key)
    return call


def _is_lazy(argument: object) -> bool:
    return isinstance(argument, Delayed) or (
        isinstance(argument, list) and any(isinstance(member, Delayed) for member in argument)
    )


class _Call:
    """Hides plain arguments from Dask, which would search every dataclass and list for tasks."""

    def __init__(self, function: Callable[..., Any], arguments: list[Any]) -> None:
        self._function = function
        self._arguments = arguments

    def __call__(self, computed: dict[int, Any]) -> Any:
        return self._function(*(computed.get(n, plain) for n, plain in enumerate(self._arguments)))


@dataclass(frozen=True)
class Runner:
    client: Client
    store: Store
    monitor: Monitor
    describing: Callable[[int], contextlib.AbstractContextManager[object]] = contextlib.nullcontext
    """Arranges the cluster for describing so many entries."""

    @property
    def cores(self) -> int:
        """Now: workers may still be arriving."""
        threads: dict[str, int] = self.client.nthreads()
        return max(1, sum(threads.values()))

    def completed(
        self, tasks: Iterable[tuple[Label, Delayed]], *, at_once: bool = False
    ) -> Iterator[tuple[Label, Future[Any]]]:
        """Yields each task's future when it has ended, well or not.

        Tasks that share work must be submitted `at_once`.
        """
        waiting = iter(tasks)
        wave = sys.maxsize if at_once else TASKS_PER_CORE * self.cores
        labels: dict[Future[Any], Label] = {}
        ended = as_completed(loop=self.client.loop)
        try:
            while True:
                if len(labels) <= wave // 2 and (batch := list(itertools.islice(waiting, wave))):
                    futures = self.submit([lazy for _, lazy in batch])
                    labels.update(zip(futures, (label for label, _ in batch), strict=True))
                    ended.update(futures)
                    if len(batch) == wave:
                        wave = TASKS_PER_CORE * self.cores
                if not labels:
                    return
                future = next(ended)
                yield labels.pop(future), future
        finally:
            for future in labels:
                future.release()

    def submit(self, tasks: Sequence[Delayed]) -> list[Future[Any]]:
        return list(self.client.compute(tasks, optimize_graph=False, retries=RETRIES))

    def results(
        self, tasks: Iterable[tuple[Label, Delayed]], *, at_once: bool = False
    ) -> Iterator[tuple[Label, Any]]:
        ended = self.completed(tasks, at_once=at_once)
        return ((label, future.result()) for label, future in ended)

    def call(self, stage: str, function: Callable[..., Value], *arguments: Any) -> Value:
        result: Value = self.submit([task(stage, function, *arguments)])[0].result()
        return result

    def failing(self, check: Callable[[Label], bool], parts: Sequence[Label]) -> list[Label]:
        """The parts of stored work that `check`, run on the cluster, finds missing or damaged."""
        batches = min(len(parts), 4 * self.cores)
        checks = ((n, task("verify", _failing, check, parts[n::batches])) for n in range(batches))
        found = (n + batches * place for n, places in self.results(checks) for place in places)
        return [parts[place] for place in sorted(found)]

    def missing(self, group: Group) -> list[slice]:
        return self.failing(group.intact, group.chunks) if group.exists() else group.chunks

    def is_whole(self, *groups: Group) -> bool:
        """For groups that are saved at once."""
        return all(group.exists() for group in groups) and not self.failing(Group.intact, groups)

    def fill(
        self, stage: str, group: Group, compute: Callable[..., Arrays], *arguments: Any
    ) -> None:
        """Store `compute(rows, *arguments)` in each chunk that the group lacks."""
        missing = self.missing(group)
        self.monitor.advance(group.rows - sum(map(length, missing)), resumed=True)
        tasks = ((rows, task(stage, _fill, group, rows, compute, arguments)) for rows in missing)
        for rows, _ in self.results(tasks):
            self.monitor.advance(length(rows))


def length(rows: slice) -> int:
    return int(rows.stop - rows.start)


def _failing(check: Callable[[Label], bool], parts: Sequence[Label]) -> list[int]:
    return [place for place, part in enumerate(parts) if not check(part)]


def _fill(
    group: Group, rows: slice, compute: Callable[..., Arrays], arguments: tuple[Any, ...]
) -> None:
    group.write(compute(rows, *arguments), rows)
