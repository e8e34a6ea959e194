"""Answers as thumbnails: the query, and then its neighbours. For a picture, or for a notebook."""

import html
from collections.abc import Sequence
from typing import NamedTuple

from PIL import Image

from dshape.arrays import Array
from dshape.errors import InputError
from dshape.results import drawing
from dshape.results.search import Answer, vote
from dshape.results.snapshot import Snapshot
from dshape.results.thumbnails import as_data_url, has_thumbnails, thumbnails_of

ACROSS = 10
WIDTH, FRAME = 96, 3
MOST_QUERIES, MOST_RESULTS, MOST_CELLS = 20, 100, 400
NOTEBOOK_QUERIES, NOTEBOOK_CELLS = 10, 120


class Row(NamedTuple):
    caption: str
    answer: Answer


class _Cell(NamedTuple):
    pixels: Array
    colour: str
    name: str
    note: str


def captioned(answers: Sequence[Answer], classes: Sequence[str | None]) -> list[Row]:
    votes = (vote(answer, classes) for answer in answers)
    return [
        Row(f"{answer.query}  (vote: {won[0]}, {won[1]:.0%})" if won else answer.query, answer)
        for answer, won in zip(answers, votes, strict=True)
    ]


def result_sheet(
    snapshot: Snapshot, rows: Sequence[Row], classes: Sequence[str | None]
) -> Image.Image:
    """Neighbours are framed green or red where they and the query have a class."""
    if not has_thumbnails(snapshot):
        raise InputError("rows of numbers have no thumbnails to draw; leave out --plot")
    shown, omission = _bounded(rows, MOST_QUERIES, MOST_CELLS)
    blocks = []
    for caption, answer in shown:
        query, *found = map(_drawn, _cells(snapshot, answer, classes))
        body = drawing.row([query, drawing.grid(found, ACROSS, 6)], 20)
        blocks.append(drawing.column([drawing.text(caption, body.width, size=14), body], 4))
    if omission:
        blocks.append(drawing.text(omission, 5 * WIDTH, drawing.QUIET))
    return drawing.page(blocks)


def gallery(snapshot: Snapshot, answers: Sequence[Answer], classes: Sequence[str | None]) -> str:
    """The same as HTML, which holds its pictures."""
    shown, omission = _bounded(captioned(answers, classes), NOTEBOOK_QUERIES, NOTEBOOK_CELLS)
    blocks = [
        f"<div><b>{html.escape(caption)}</b></div>"
        '<div style="display:flex;flex-wrap:wrap;gap:6px;margin:4px 0 12px">'
        f"{''.join(map(_marked_up, _cells(snapshot, answer, classes)))}</div>"
        for caption, answer in shown
    ]
    # Without these classes, Jupyter would set the text between two dollar signs as a formula.
    return f'<div class="tex2jax_ignore mathjax_ignore">{"".join(blocks)}{omission}</div>'


def _bounded(rows: Sequence[Row], queries: int, cells: int) -> tuple[list[Row], str]:
    """The rows to show, and a sentence on what is left out."""
    shown, k = rows[:queries], len(rows[0].answer.neighbors)
    depth = min(k, MOST_RESULTS, cells // len(shown))
    cut = [Row(c, answer._replace(neighbors=answer.neighbors[:depth])) for c, answer in shown]
    counts = (len(shown), len(rows), "queries"), (depth, k, "results")
    left_out = " and ".join(f"{n} of {total:,} {what}" for n, total, what in counts if n < total)
    return cut, left_out and f"The first {left_out} are shown."


def _cells(snapshot: Snapshot, answer: Answer, classes: Sequence[str | None]) -> list[_Cell]:
    thumbnails = thumbnails_of(snapshot)
    if answer.member is None:
        assert answer.picture
        own, pixels = None, answer.picture().facts()["thumbnail"]
    else:
        own, pixels = classes[answer.member], thumbnails[answer.member]
    cells = [_Cell(pixels, drawing.BLUE, answer.query, "query")]
    for position, distance in zip(answer.neighbors.tolist(), answer.distances, strict=False):
        label = classes[position]
        colour, mark = (drawing.GREEN, "") if label == own else (drawing.RED, " wrong")
        if None in (own, label):
            colour, mark = drawing.RULE, ""
        note = f"{distance:.3g}{mark}"
        cells.append(_Cell(thumbnails[position], colour, snapshot.names[position], note))
    return cells


def _drawn(cell: _Cell) -> Image.Image:
    picture = Image.fromarray(cell.pixels).resize((WIDTH - 2 * FRAME,) * 2)
    name = drawing.text(cell.name.rpartition("/")[2], WIDTH, size=11)
    note = drawing.text(cell.note, WIDTH, drawing.QUIET, 11)
    return drawing.column([drawing.framed(picture, cell.colour, FRAME), name, note], 1)


def _marked_up(cell: _Cell) -> str:
    return (
        f'<div title="{html.escape(cell.name)}" style="width:78px;font-size:11px;line-height:1.3;'
        'overflow:hidden;text-overflow:ellipsis;white-space:nowrap">'
        f'<img src="{as_data_url(cell.pixels)}" alt="" width="72" height="72" '
        f'style="margin:0;border:{FRAME}px solid {cell.colour};border-radius:6px">'
        f"<br>{html.escape(cell.name.rpartition('/')[2])}<br>{cell.note}</div>"
    )
