"""Results as text for people."""

from collections.abc import Mapping, Sequence
from typing import Any

import msgspec

from dshape import terminal
from dshape.progress import StageProgress
from dshape.results.evaluation import Evaluation

LISTED = 20
"""Names in a list, before the rest are only counted."""


def status(found: Mapping[str, Any]) -> str:
    rows = [
        ["state", found["state"]],
        ["items", f"{found['items']:,}"],
        [
            "method",
            f"{found['descriptor']}, re-ranked by {found['rerank']}" if found["job"] else "",
        ],
        ["plan", found["plan"] or "not made yet"],
    ]
    if found.get("recall") is not None:
        rows.append(["recall at 10", f"{found['recall']:.3f}"])
    for stage in msgspec.convert(found["stages"], list[StageProgress]):
        rows.append([stage.name, terminal.summary(stage)])
    if cohesion := found["cohesion"]:
        rise = f"{cohesion[0]:.4g} to {cohesion[-1]:.4g} in {len(cohesion) - 1} iterations"
        rows.append(["cohesion", rise])
    if sizes := found["cluster_sizes"]:
        clusters = sum(number for _, number in sizes)
        rows.append(["clusters", f"{clusters:,}, of {sizes[0][0]:,} to {sizes[-1][0]:,} items"])
    for flag, names in found.get("flagged", {}).items():
        if names:
            rows.append([f"flagged {flag}", f"{len(names):,}, such as {', '.join(names[:3])}"])
    rows.append(["skipped", f"{len(found['skipped']):,}"])
    rows += [["", f"{image['name']}: {image['reason']}"] for image in found["skipped"][:LISTED]]
    if len(found["skipped"]) > LISTED:
        rows.append(["", "--json lists them all"])
    return f"{found['store']}\n{_table(rows, '<<')}"


def answer(record: Mapping[str, Any]) -> str:
    rows = [
        [str(rank), f"{result['distance']:.6f}", result["name"], result.get("label", "")]
        for rank, result in enumerate(record["results"], 1)
    ]
    vote = f"  (vote: {record['vote']}, {record['vote_share']:.0%})" if "vote" in record else ""
    return f"{printable(record['query'] + vote)}\n{_table(rows, '>><<')}"


def evaluation(store: str, job: Mapping[str, Any], found: Evaluation) -> str:
    raw = found["raw"]
    columns = {job["descriptor"]: raw}
    if job["rerank"] != "none":
        columns[f"+ {job['rerank']}"] = found["reranked"]
    scores = columns.values()
    cutoff = raw["bullseye_cutoff"] or "twice the class size"
    rows = [
        ["", *columns],
        [f"bull's-eye at {cutoff}", *(f"{s['bullseye']:.2%}" for s in scores)],
        ["MAP, full rankings", *(f"{s['map']:.4f}" for s in scores)],
        ["error rate at 1", *(f"{s['error_rate']:.2%}" for s in scores)],
        *(
            [f"precision at {k}", *(f"{s['precision_at'][k]:.2%}" for s in scores)]
            for k in raw["precision_at"]
        ),
    ]
    kimia = [
        [
            "right at rank",
            *map(str, range(1, len(raw["kimia"]) + 1)),
            f"of {raw['kimia_possible']}",
        ],
        *([name, *map(str, s["kimia"]), str(s["kimia_total"])] for name, s in columns.items()),
    ]
    queries = f"{'a sample of ' if found['sampled'] else ''}{raw['queries']:,} queries"
    heading = f"{store}: {found['items']:,} items, {found['labelled']:,} labelled, {queries}"
    return "\n\n".join([heading, _table(rows, "<>>"), _table(kimia, "<" + ">" * 11)])


def _table(rows: Sequence[Sequence[str]], alignments: str) -> str:
    cells = [list(map(printable, row)) for row in rows]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    formats = [f"{side}{width}" for side, width in zip(alignments, widths, strict=False)]
    return "\n".join("  " + "  ".join(map(format, row, formats)).rstrip() for row in cells)


def printable(text: str) -> str:
    """A file's name must not be able to move the cursor."""
    return text if text.isprintable() else ascii(text)[1:-1]
