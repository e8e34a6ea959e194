"""100,000 generated shapes, pruned and streamed. About 30 minutes."""

from tests.benchmarks.large import PAPER, generated, measured_run, report_streaming, report_viewer

ITEMS = 100_000


def measure(folder):
    source, store = generated(ITEMS, folder), folder / "store"
    measured_run("defaults, pruned", source, folder / "defaults", "--plan", "pruned")
    measured_run("cfd + distopt, pruned", source, store, *PAPER, "--plan", "pruned")
    report_viewer(store)
    _, seconds = measured_run("cfd + distopt, streamed", source, folder / "streamed", *PAPER)
    report_streaming(ITEMS, seconds)
