"""Messages and progress bars, on standard error or in a notebook."""

import contextlib
import logging
import sys
import time
from collections.abc import Callable, Iterator
from datetime import timedelta

from dshape.progress import Progress, StageProgress

LINE_SECONDS = 10.0
"""Between progress lines, where bars cannot be drawn."""

log = logging.getLogger("dshape")


class _Messages(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        # Looked up each time: while bars are drawn, rich stands in for the stream.
        print(record.getMessage(), file=sys.stderr, flush=True)


@contextlib.contextmanager
def messages() -> Iterator[None]:
    """Show the messages of the `dshape` logger, unless the program already handles them."""
    if log.handlers or log.level:
        yield
        return
    handler = _Messages()
    log.addHandler(handler)
    log.setLevel(logging.INFO)
    log.propagate = False
    try:
        yield
    finally:
        log.removeHandler(handler)
        log.setLevel(logging.NOTSET)
        log.propagate = True


def summary(stage: StageProgress) -> str:
    counts = f"{stage.done:,}/{stage.total:,} {stage.unit}"
    if stage.total and stage.resumed == stage.total:
        return f"{counts}, already stored"
    left = stage.seconds_left
    clock = f"{timedelta(seconds=round(left))} left" if left else f"{stage.seconds:.1f} s"
    return f"{counts}, {stage.rate:,.0f}/s, {clock}"


@contextlib.contextmanager
def bars() -> Iterator[Callable[[Progress], None]]:
    """Yields the function that draws a run's progress."""
    if not (sys.stderr.isatty() or "ipykernel" in sys.modules):
        yield _Lines()
        return
    from rich.console import Console
    from rich.progress import BarColumn, TextColumn
    from rich.progress import Progress as Bars

    columns = TextColumn("{task.description:<8}"), BarColumn(24), TextColumn("{task.fields[text]}")

    def draw(progress: Progress) -> None:
        for stage in progress.stages[len(display.tasks) :]:
            display.add_task(stage.name, text="")
        for bar, stage in zip(display.task_ids, progress.stages, strict=True):
            display.update(bar, completed=stage.done, total=stage.total, text=summary(stage))

    with Bars(*columns, console=Console(stderr=True), redirect_stdout=False) as display:
        yield draw


class _Lines:
    """For a log file: a line when a stage ends, and now and then while it runs."""

    def __init__(self) -> None:
        self._ended = 0
        self._last_line = time.monotonic()

    def __call__(self, progress: Progress) -> None:
        for stage in progress.stages[self._ended :]:
            if stage.ended or (stage.done and time.monotonic() - self._last_line > LINE_SECONDS):
                log.info("%-8s %s", stage.name, summary(stage))
                self._ended += stage.ended
                self._last_line = time.monotonic()
