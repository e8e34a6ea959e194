"""Every command, Python call and viewer action, on three sizes of input, beside the peers."""

from tests.benchmarks import calls, commands
from tests.benchmarks.harness import report

COLUMNS = ("What", "Small", "Large", "Ten times that", "The peer's time over dshape's")


def measure(folder):
    for sizes, timer in {**commands.TIMERS, **calls.TIMERS}.items():
        title, *counts = sizes
        report(f"**{title}**", *(f"**{count:,}**" for count in counts), "")
        columns = [dict(timer(count, folder / str(count))) for count in counts]
        for what in columns[0]:
            cells = [column[what] for column in columns]
            report(what, *cells, _beside(cells))


def _beside(cells):
    """For each size, how many times as long the peer takes."""
    if not getattr(cells[0], "peer", None):
        return ""
    ratios = ", ".join(f"{float(f'{cell.peer.seconds / cell.seconds:.2g}'):g}" for cell in cells)
    return f"{' or '.join(dict.fromkeys(cell.peer.name for cell in cells))}: {ratios}"
