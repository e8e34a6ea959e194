"""A million generated shapes. About an hour, and 35 GB of disk."""

from tests.benchmarks.commands import EXPORTS
from tests.benchmarks.harness import command, report
from tests.benchmarks.large import PAPER, generated, measured_run, report_query, viewer_actions
from tests.public import DATA, labelled_files


def measure(folder):
    source = generated(1_000_000, folder)
    outside = [content for content, _ in labelled_files("kimia216")[::4]]
    for title, flags in {"cfd + distopt": PAPER, "defaults": ()}.items():
        measured_run(title, source, folder / title, *flags)
        report_query(folder / title, outside)
    report_reading(folder / "defaults", folder)


def report_reading(store, folder):
    for what, extension in EXPORTS.items():
        if what != "distances":
            out = folder / f"{what}.{extension}"
            report(f"  export {what}", command("export", store, what, out))
    report("  evaluate", command("evaluate", store))
    for action, timing in viewer_actions(store, next((DATA / "kimia216").rglob("*.png"))):
        report(f"  {action}", timing)
