"""The distance matrix as a lazy `dask.array`, and the `compare` stage of the stored plan."""

import functools
import itertools
import uuid
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import numpy as np

from dshape.arrays import Array, slices
from dshape.stages.corpus import Corpus
from dshape.stages.earlier import Earlier
from dshape.stages.runner import Runner, length, task
from dshape.store.group import Group

if TYPE_CHECKING:
    import dask.array

Block = Callable[[slice, slice], Array]


def lazy_matrix(block: Block, items: int, tile: int, name: str) -> "dask.array.Array":
    """Each block is one call of `block(rows, columns)`. Nothing is computed yet."""
    import dask.array

    sizes = tuple(map(length, slices(items, tile)))
    matrix: dask.array.Array = dask.array.map_blocks(
        functools.partial(_block_at, block),
        chunks=(sizes, sizes),
        meta=np.empty((0, 0), np.float32),
        name=f"{name}-{uuid.uuid4().hex}",
    )
    return matrix


def _block_at(block: Block, block_info: Any = None) -> Array:
    rows, columns = block_info[None]["array-location"]
    return block(slice(*rows), slice(*columns))


def pair_count(rows: slice, columns: slice) -> int:
    if rows == columns:
        return length(rows) * (length(rows) - 1) // 2
    return length(rows) * length(columns)


def store_matrix(runner: Runner, corpus: Corpus, matrix: Group, earlier: Earlier | None) -> None:
    """Compute the upper triangle of tiles. A task writes its tile and the mirror image."""
    chunks = matrix.chunks
    tiles = list(itertools.combinations_with_replacement(range(len(chunks)), 2))
    missing = (
        runner.failing(functools.partial(_intact, matrix), tiles) if matrix.exists() else tiles
    )
    runner.monitor.map_tiles(len(chunks))

    def done(row: int, column: int, *, resumed: bool) -> None:
        runner.monitor.tile_done(row, column)
        runner.monitor.advance(pair_count(chunks[row], chunks[column]), resumed=resumed)

    for tile in set(tiles) - set(missing):
        done(*tile, resumed=True)
    if not missing:
        return
    block = functools.partial(_tile, corpus, earlier)
    blocks = lazy_matrix(block, matrix.rows, matrix.chunk, "compare").to_delayed()
    writes = (((i, j), task("compare", _write, matrix, i, j, blocks[i, j])) for i, j in missing)
    for tile, _ in runner.results(writes):
        done(*tile, resumed=False)


def _tile(corpus: Corpus, earlier: Earlier | None, rows: slice, columns: slice) -> Array:
    if earlier is None or columns.start >= earlier.known:
        return corpus.block(rows, columns)
    old_rows, old_columns = earlier.positions[rows], earlier.positions[columns]
    spans = [slice(int(old[0]), int(old[-1]) + 1) for old in (old_rows, old_columns)]
    old = earlier.group.read(*spans)["matrix"]
    tile = np.empty((length(rows), length(columns)), np.float32)
    height, width = len(old_rows), len(old_columns)
    tile[:height, :width] = old[np.ix_(old_rows - old_rows[0], old_columns - old_columns[0])]
    if columns.stop > earlier.known:
        tile[:, width:] = corpus.block(rows, slice(earlier.known, columns.stop))
        if rows == columns:
            tile[height:, :width] = tile[:height, width:].T
    return tile


def _write(matrix: Group, row: int, column: int, tile: Array) -> None:
    rows, columns = matrix.chunks[row], matrix.chunks[column]
    tile = np.asarray(tile, np.float32)
    matrix.write({"matrix": tile}, rows, columns)
    if row != column:
        matrix.write({"matrix": np.ascontiguousarray(tile.T)}, columns, rows)


def _intact(matrix: Group, tile: tuple[int, int]) -> bool:
    rows, columns = (matrix.chunks[index] for index in tile)
    return matrix.intact(rows, columns) and matrix.intact(columns, rows)
