"""100,000 generated shapes, pruned and streamed. About 25 minutes."""

from tests.benchmarks.large import PAPER, generated, measured_run, report_streaming

ITEMS = 100_000


def measure(folder):
    source = generated(ITEMS, folder)
    measured_run("defaults, pruned", source, folder / "defaults", "--plan", "pruned")
    measured_run("cfd + distopt, pruned", source, folder / "pruned", *PAPER, "--plan", "pruned")
    _, seconds = measured_run("cfd + distopt, streamed", source, folder / "streamed", *PAPER)
    report_streaming(source, folder / "streamed", seconds)
