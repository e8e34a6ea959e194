"""A contact sheet, to look at before a long run."""

import textwrap
from collections import Counter
from collections.abc import Iterable

from PIL import Image

from dshape.errors import UnusableImage
from dshape.results import drawing
from dshape.results.inspection.specimens import Specimen

ACROSS, SIDE, FRAME = 10, 128, 2
NOTE_LETTERS, NOTE_LINES = 21, 4


def contact_sheet(title: str, specimens: Iterable[Specimen]) -> Image.Image:
    cells = []
    tally: Counter[str] = Counter()
    for specimen in specimens:
        if isinstance(specimen.outcome, UnusableImage):
            marks, note, colour = ["skipped"], f"skipped: {specimen.outcome}", drawing.RED
        else:
            marks = specimen.outcome.flags
            note, colour = ", ".join(marks), drawing.BLUE if marks else drawing.RULE
        tally.update(marks)
        cells.append(_cell(specimen, note, colour))
    sheet = drawing.grid(cells, ACROSS, 8)
    width = max(sheet.width, 6 * SIDE)
    counts = ", ".join(f"{count} {mark}" for mark, count in tally.most_common())
    summary = f"{len(cells)} shown: {counts or 'none flagged or skipped'}"
    heading = [drawing.text(title, width, size=16), drawing.text(summary, width, drawing.QUIET)]
    return drawing.page([drawing.column(heading, 2), sheet])


def _cell(specimen: Specimen, note: str, colour: str) -> Image.Image:
    shown, square = specimen.shown(SIDE), Image.new("RGB", (SIDE, SIDE), "white")
    square.paste(shown, ((SIDE - shown.width) // 2, (SIDE - shown.height) // 2))
    lines = textwrap.wrap(note, NOTE_LETTERS, max_lines=NOTE_LINES, placeholder="…")
    name = drawing.text(specimen.name, SIDE, size=11)
    notes = [drawing.text(line, SIDE + 2 * FRAME, colour, 11) for line in lines]
    return drawing.column([drawing.framed(square, colour, FRAME), name, *notes], 1)
