"""The commands that only read a store."""

import argparse
import json

from dshape.cli import text
from dshape.collection import Collection
from dshape.locations import absolute
from dshape.output_files import page_path
from dshape.results.curves import write_curves
from dshape.results.evaluation import labels_of
from dshape.results.search import search, vote
from dshape.results.snapshot import Snapshot
from dshape.results.status import progress_of, status_of
from dshape.store.store import Store


def status(arguments: argparse.Namespace) -> None:
    report = arguments.report and page_path(arguments.report)
    store = Store(absolute(arguments.store))
    found = status_of(store)
    print(json.dumps(found) if arguments.json else text.status(found))
    if report:
        from dshape.cluster.report import write_report

        write_report(progress_of(store), report)


def query(arguments: argparse.Namespace) -> None:
    def lines(snapshot: Snapshot) -> list[str]:
        classes = labels_of(snapshot, arguments.labels).classes
        answers = search(snapshot, arguments.images, arguments.k, arguments.raw)
        if arguments.plot:
            from dshape.results import drawing, sheet

            picture = sheet.result_sheet(snapshot, sheet.captioned(answers, classes), classes)
            drawing.save(picture, drawing.picture_path(arguments.plot))
        printed = []
        for answer in answers:
            found = zip(answer.neighbors.tolist(), answer.distances.tolist(), strict=True)
            results = [
                {"name": snapshot.names[position], "distance": distance}
                | ({"label": classes[position]} if classes[position] else {})
                for position, distance in found
            ]
            record: dict[str, object] = {"query": answer.query, "results": results}
            if winner := vote(answer, classes):
                record["vote"], record["vote_share"] = winner
            printed.append(json.dumps(record) if arguments.json else text.answer(record))
        return printed

    print("\n".join(Collection(arguments.store, trust=arguments.trust).read(lines)))


def evaluate(arguments: argparse.Namespace) -> None:
    plot = arguments.plot and page_path(arguments.plot)
    curves = {}
    for store in [arguments.store, *arguments.others]:
        collection = Collection(store, trust=arguments.trust)
        scores = collection.evaluate(arguments.labels, cutoff=arguments.cutoff)
        job = collection.read(lambda snapshot: snapshot.generation.job)
        print(json.dumps(scores) if arguments.json else text.evaluation(store, job, scores))
        title = f"{store}: {job['descriptor']}"
        curves[title] = scores["raw"]["curve"]
        if job["rerank"] != "none":
            curves[f"{title} + {job['rerank']}"] = scores["reranked"]["curve"]
    if plot:
        write_curves(plot, curves)


def export(arguments: argparse.Namespace) -> None:
    collection = Collection(arguments.store, trust=arguments.trust)
    settings = {name: getattr(arguments, name) for name in ("k", "raw", "threshold")}
    collection.export(arguments.what, arguments.out, **settings)
