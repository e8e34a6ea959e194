"""The streamed plan: every pair is compared once, and folded into running lists.

The tiles are taken a diagonal at a time, wrapping round, so that each row chunk meets two tiles
of every diagonal. A wave of diagonals ends with the running lists stored, and is the unit of
resuming. The first wave is the main diagonal alone: it gives each row a bound, below which few
of the later distances fall.
"""

import functools
import operator
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace

import numpy as np
from dask.delayed import Delayed

from dshape.arrays import Array, Arrays, slices
from dshape.candidates import NOTHING, best, filled_up, unpack
from dshape.fingerprint import fingerprint
from dshape.stages.compare import pair_count
from dshape.stages.corpus import Corpus
from dshape.stages.earlier import Earlier
from dshape.stages.nearest import Nearest, as_lists, without_self
from dshape.stages.plan import Plan
from dshape.stages.rank import search_rows
from dshape.stages.runner import Runner, length, task
from dshape.store.group import Group

WAVE_SECONDS = 60.0
"""Work for each core in a wave: enough to hide the wait for its last tile."""
WAVE_BYTES = 2**28
"""For each core, the most that a wave's unfolded candidates may take."""
WAVE_TASKS = 1000
BLOCK = 512
"""A task takes its tile in blocks that stay in the processor's cache."""

Tile = tuple[int, int]


def stream(
    runner: Runner, corpus: Corpus, plan: Plan, nearest: Group, earlier: Earlier | None
) -> None:
    chunks = nearest.chunks
    known = earlier.known if earlier else 0
    diagonals = len(chunks) // 2 + 1
    series = fingerprint(nearest.name, nearest.chunk, known)
    monitor = runner.monitor
    monitor.map_tiles(len(chunks))

    def running(done: int) -> Group:
        return replace(nearest, name=f"running-{series}-{done}")

    def finished(tile: Tile, *, resumed: bool) -> None:
        monitor.tile_done(*tile)
        monitor.advance(pair_count(chunks[tile[0]], chunks[tile[1]]), resumed=resumed)

    stored = set(runner.store.children())
    begun = [done for done in range(diagonals + 1) if running(done).name in stored]
    done = diagonals
    if missing := runner.missing(nearest):
        done = next((done for done in reversed(begun) if not runner.missing(running(done))), -1)
    for tile in _tiles(len(chunks), range(done)):
        finished(tile, resumed=True)
    if done < 0:
        done = 0
        if earlier:
            seeds = (
                (rows, task("rank", _seed, corpus, plan, earlier, running(0), rows))
                for rows in chunks
            )
            list(runner.results(seeds))

    while missing:
        last = running(done) if done or earlier else None
        end = min(diagonals, done + _wave_width(done, known, corpus, plan, nearest, runner.cores))
        tiles = list(_tiles(len(chunks), range(done, end)))
        wanted = [tile for tile in tiles if chunks[tile[1]].stop > known]
        for tile in set(tiles) - set(wanted):
            finished(tile, resumed=True)
        target = nearest if end == diagonals else running(end)
        tasks = _wave(corpus, plan, wanted, known, last, target, final=end == diagonals)
        for searched, _ in runner.results(tasks, at_once=True):
            if searched:
                finished(searched, resumed=False)
        if end == diagonals:
            return
        if last:
            last.delete()
        done = end


def _tiles(chunks: int, diagonals: range) -> Iterator[Tile]:
    for offset in diagonals:
        # Halfway round, the two halves of a diagonal are the same tiles.
        for row in range(offset if 2 * offset == chunks else chunks):
            column = (row + offset) % chunks
            yield min(row, column), max(row, column)


def _wave_width(done: int, known: int, corpus: Corpus, plan: Plan, lists: Group, cores: int) -> int:
    """How many diagonals the next wave takes."""
    if done == known == 0:
        return 1
    rows = max(lists.chunk, lists.rows * (1 - (known / lists.rows) ** 2))
    seconds = rows * lists.chunk * corpus.recipe.pair_seconds
    size = 2 * rows * 8 * max(8, 2 * plan.kept // max(done, 1))
    tasks = 4 * rows / lists.chunk
    return max(
        1,
        int(
            cores * min(WAVE_SECONDS / seconds, WAVE_BYTES / plan.shrink / size, WAVE_TASKS / tasks)
        ),
    )


def _wave(
    corpus: Corpus,
    plan: Plan,
    tiles: list[Tile],
    known: int,
    last: Group | None,
    target: Group,
    final: bool,
) -> list[tuple[Tile | None, Delayed]]:
    chunks = target.chunks
    tasks: list[tuple[Tile | None, Delayed]] = []
    offers: defaultdict[int, list[Delayed]] = defaultdict(list)
    for tile in tiles:
        rows, columns = (chunks[index] for index in tile)
        found = task("compare", _search_tile, corpus, plan.kept, rows, columns, known, last)
        for side, index in enumerate(dict.fromkeys(tile)):
            offers[index].append(task("compare", operator.getitem, found, side))
        tasks.append((tile, task("compare", len, found)))
    for index, rows in enumerate(chunks):
        fold = functools.partial(_fold, corpus, plan.kept, rows, last, target, final)
        tasks.append((None, task("rank", fold, offers[index])))
    return tasks


def _search_tile(
    corpus: Corpus, kept: int, rows: slice, columns: slice, known: int, last: Group | None
) -> list[Array]:
    """The candidates that the tile has for its rows and, off the diagonal, for its columns."""

    def collector(span: slice) -> Nearest:
        return Nearest(
            length(span), kept, last.read(span, names=["bound"])["bound"] if last else None
        )

    def within(span: slice, block: slice) -> slice:
        return slice(block.start - span.start, block.stop - span.start)

    numbers = corpus.numbering.numbers
    of_rows = collector(rows)
    of_columns = of_rows if rows == columns else collector(columns)
    for down in _blocks(rows, known):
        for across in _blocks(columns, known):
            if across.start < max(down.start, known):
                continue
            block = corpus.block(down, across)
            if down == across:
                block = without_self(block, np.arange(down.start, down.stop), across.start)
            else:
                of_columns.offer(within(columns, across), block, numbers[down], by_column=True)
            of_rows.offer(within(rows, down), block, numbers[across])
    return [nearest.candidates() for nearest in dict.fromkeys([of_rows, of_columns])]


def _blocks(span: slice, known: int) -> list[slice]:
    """No block holds both known and new items."""
    edges = {
        *range(span.start, span.stop, BLOCK),
        span.stop,
        min(max(known, span.start), span.stop),
    }
    ordered = sorted(edges)
    return list(map(slice, ordered, ordered[1:]))


def _fold(
    corpus: Corpus,
    kept: int,
    rows: slice,
    last: Group | None,
    target: Group,
    final: bool,
    offers: list[Array],
) -> None:
    so_far = [last.read(rows, names=["candidates"])["candidates"]] if last else []
    candidates = best([*so_far, *offers], kept)
    if final:
        own = np.arange(rows.start, rows.stop)
        target.write(as_lists(candidates, own, corpus.numbering.positions), rows)
    else:
        target.write(_running(candidates), rows)


def _running(candidates: Array) -> Arrays:
    bounds = unpack(candidates[:, -1])[0] if candidates.size else np.zeros(len(candidates), "f4")
    return {"candidates": candidates, "bound": bounds}


def _seed(corpus: Corpus, plan: Plan, earlier: Earlier, target: Group, rows: slice) -> None:
    """Begin from the last generation's lists. One that has got too short is searched anew."""
    candidates = np.full((length(rows), plan.kept), NOTHING)
    numbers = corpus.numbering.numbers
    if len(old_rows := earlier.positions[rows]):
        lists = earlier.group.read(slice(int(old_rows[0]), int(old_rows[-1]) + 1))
        neighbors, distances = (
            lists[k][old_rows - old_rows[0], 1:] for k in ("neighbors", "distances")
        )
        kept = best([earlier.candidates(neighbors, distances, numbers)], plan.kept)
        candidates[: len(kept)] = filled_up(kept)
        if len(short := np.flatnonzero((kept != NOTHING).sum(axis=1) < plan.list_length - 1)):
            own = short + rows.start
            columns = slices(earlier.known, 8 * BLOCK)
            tile_at = functools.partial(corpus.block, own)
            candidates[short] = search_rows(own, columns, tile_at, numbers, plan.kept)
    target.write(_running(candidates), rows)
