"""A picture of answers: a row of thumbnails for each query."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from PIL import Image, ImageDraw, ImageFont

from dshape.results.search import Answer
from dshape.results.snapshot import Snapshot

THUMBNAIL = 64
CELL = THUMBNAIL + 10
CAPTION = 18
RIGHT, WRONG, UNKNOWN, QUERY = "#2e9e5b", "#d93a3a", "#c8ccd2", "#30343b"


class Row(NamedTuple):
    caption: str
    answer: Answer


def result_sheet(
    snapshot: Snapshot, rows: Sequence[Row], classes: Sequence[str | None]
) -> Image.Image:
    """The query, then its neighbours, framed green or red where both have a class."""
    shown = np.unique(np.concatenate([row.answer.neighbors for row in rows]))
    thumbnails = dict(zip(shown, snapshot.facts(shown, ["thumbnail"])["thumbnail"], strict=True))
    columns = max(len(row.answer.neighbors) for row in rows)
    sheet = Image.new("RGB", (CELL * columns + 16, (CELL + CAPTION) * len(rows) + 12), "white")
    pen, font = ImageDraw.Draw(sheet), ImageFont.load_default(12)
    for line, (caption, answer) in enumerate(rows):
        top = 6 + (CELL + CAPTION) * line
        pen.text((10, top + 2), caption, QUERY, font)
        own = None if answer.member is None else classes[answer.member]
        for column, position in enumerate(answer.neighbors):
            label = classes[position]
            colour = UNKNOWN if None in (own, label) else RIGHT if label == own else WRONG
            left, upper = 13 + CELL * column, top + CAPTION + 3
            frame = (left - 3, upper - 3, left + THUMBNAIL + 2, upper + THUMBNAIL + 2)
            pen.rounded_rectangle(frame, 4, QUERY if position == answer.member else colour)
            sheet.paste(Image.fromarray(thumbnails[position]), (left, upper))
    return sheet
