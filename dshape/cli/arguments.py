"""The command line's grammar. The flags of a job are made from its settings."""

import argparse
from collections.abc import Mapping, Sequence
from typing import NoReturn

from dshape.cli import setting_flags
from dshape.errors import InputError
from dshape.job.options import Options, Resources
from dshape.settings import Settings

EXPORTS = ("ranks", "names", "neighbors", "distances", "clusters", "duplicates", "outliers")
_SOURCE = "a folder, glob, zip or s3:// URL of images; or a file of vectors, distances or outlines"
_STORE = "a folder or s3:// URL, such as masks.zarr"
_LABELS = "a file of names and classes; by default each image's folder is its class"
_OTHER_SETTINGS = """Any other key of a job file is a flag too: --class-size 20, --mirror false,
--threshold 128, --objects, or with its table, --cfd.points 256."""


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise InputError(f"{message}; see `{self.prog} --help`")


class _Version(argparse.Action):
    def __call__(self, parser: argparse.ArgumentParser, *_: object) -> NoReturn:
        from importlib.metadata import version

        print(f"dshape {version('dshape')}")
        parser.exit()


def parse(arguments: Sequence[str]) -> argparse.Namespace:
    """`settings` holds the job's flags, as a job file would."""
    parser, commands = grammar()
    command = commands.get(arguments[0]) if arguments else None
    if command and command.get_default("takes_settings"):
        arguments = setting_flags.admit_others(command, arguments)
    parsed = parser.parse_args(arguments or ["--help"])
    parsed.settings = setting_flags.settings_in(parsed)
    return parsed


def grammar() -> tuple[argparse.ArgumentParser, Mapping[str, argparse.ArgumentParser]]:
    """The whole parser, and that of each command."""
    parser = _Parser(prog="dshape", description="Shape-based image retrieval.")
    parser.add_argument("--version", action=_Version, nargs=0, help="show the version and exit")
    commands = parser.add_subparsers(required=True, metavar="COMMAND")

    def command(name: str, module: str, summary: str, **places: str) -> argparse.ArgumentParser:
        made = commands.add_parser(name, help=summary, description=summary, allow_abbrev=False)
        made.set_defaults(handler=f"{module}:{name}")
        for place, meaning in places.items():
            made.add_argument(place, metavar=place.upper(), help=meaning)
        if "store" in places:
            _switch(made, "--trust", "import the user's own code that the store's job names")
        return made

    demo = command("demo", "demo", "draw a small collection, run it, and show the result")
    demo.add_argument(
        "folder", metavar="DIR", nargs="?", default="dshape-demo", help="for its files"
    )

    run = command(
        "run", "writing", "make a store, or resume or update it", source=_SOURCE, store=_STORE
    )
    submit = command(
        "submit", "writing", "run detached, on Kubernetes", source=_SOURCE, store=_STORE
    )
    for starting in (run, submit):
        _job_flags(starting, Options, Resources)
        _switch(starting, "--replace", "accept another source, or drop files that have vanished")
    _switch(run, "--dry-run", "only print the plan, with its projected time, memory and disk")
    _switch(submit, "--dry-run", "only print the manifest")

    status = command("status", "reading", "show a running or finished store", store=_STORE)
    _switch(status, "--json", "print JSON")
    status.add_argument("--report", metavar="OUT.html", help="save the dashboard's page")

    query = command("query", "reading", "find the items nearest to images", store=_STORE)
    query.add_argument("images", metavar="IMAGE", nargs="+", help="a file, folder or stored name")
    query.add_argument("-k", type=int, default=10, help="results for each image (default: 10)")
    query.add_argument("--labels", metavar="FILE", help=_LABELS)
    query.add_argument("--plot", metavar="OUT.png", help="save the results as thumbnails")
    _switch(query, "--raw", "do not re-rank")
    _switch(query, "--json", "print a line of JSON for each image")

    add = command("add", "writing", "add images to a store", store=_STORE, source=_SOURCE)
    remove = command("remove", "writing", "take items out of a store", store=_STORE)
    remove.add_argument("names", metavar="NAME", nargs="+", help="an item, or a file of many")
    for changing in (add, remove):
        _job_flags(changing, Resources)

    evaluate = command("evaluate", "reading", "score a store against labels", store=_STORE)
    evaluate.add_argument("others", metavar="STORE", nargs="*", help="more stores, to compare")
    evaluate.add_argument("--labels", metavar="FILE", help=_LABELS)
    evaluate.add_argument(
        "--cutoff", type=int, metavar="N", help="of the bull's-eye (default: twice the class size)"
    )
    evaluate.add_argument("--plot", metavar="OUT.html", help="draw precision against recall")
    _switch(evaluate, "--json", "print a line of JSON for each store")

    export = command("export", "reading", "write results to a file", store=_STORE)
    export.add_argument("what", choices=EXPORTS)
    export.add_argument("out", metavar="OUT", help="its extension names the format")
    export.add_argument("-k", type=int, help="columns of ranks, neighbors an item, or outliers")
    export.add_argument(
        "--threshold",
        type=float,
        metavar="DISTANCE",
        help="duplicates are the items within it; by default dshape recognises copies",
    )
    _switch(export, "--raw", "as before re-ranking")

    inspect = command(
        "inspect",
        "viewing",
        "draw what the descriptor sees",
        source="an image; or a folder, glob or zip, for a contact sheet",
    )
    inspect.add_argument("out", metavar="OUT.png", help="the picture to write")
    _job_flags(inspect, Options)

    view = command("view", "viewing", "browse and query a store in a browser", store=_STORE)
    view.add_argument("--port", type=int, help="on 127.0.0.1 (default: 8765, or a free one)")
    view.add_argument("--labels", metavar="FILE", help=_LABELS)
    return parser, commands.choices


def _switch(parser: argparse.ArgumentParser, flag: str, meaning: str) -> None:
    parser.add_argument(flag, action="store_true", help=meaning)


def _job_flags(parser: argparse.ArgumentParser, *models: type[Settings]) -> None:
    parser.add_argument("--job", metavar="FILE.toml", help="settings; a flag overrides them")
    parser.epilog = _OTHER_SETTINGS if Options in models else "--kubernetes.KEY sets that table."
    parser.set_defaults(takes_settings=True)
    for model in models:
        setting_flags.declare(parser, model)
