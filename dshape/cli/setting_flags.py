"""A job's settings as flags. Which exist depends on its views and re-ranker, so the job checks."""

import argparse
import contextlib
from collections.abc import Sequence
from typing import Any, get_args, get_type_hints

import msgspec

from dshape.errors import InputError
from dshape.settings import Settings

SWITCHES = ("mirror", "objects", "processes")
"""The settings that are true or false. Asking the views would import numba for `--help`."""
_PREFIX = "setting:"


def declare(parser: argparse.ArgumentParser, model: type[Settings]) -> None:
    for name, hint in get_type_hints(model, include_extras=True).items():
        for meta in get_args(hint)[1:]:
            _add(parser, name.replace("_", "-"), help=meta.description)


def admit_others(parser: argparse.ArgumentParser, arguments: Sequence[str]) -> list[str]:
    """Declare every flag that is used. Returns the arguments to parse."""
    flags = (argument[2:].partition("=")[0] for argument in arguments if argument.startswith("--"))
    for name in filter(None, dict.fromkeys(flags)):
        with contextlib.suppress(argparse.ArgumentError):  # It is one of the command's own.
            # The value is optional, since a user's own view may have a switch.
            _add(parser, name, help=argparse.SUPPRESS, nargs="?", const=True)
    return list(map(_spelled_out, arguments, [*arguments[1:], ""]))


def settings_in(parsed: argparse.Namespace) -> dict[str, Any]:
    """As a job file would hold them."""
    settings: dict[str, Any] = {}
    for key, value in vars(parsed).items():
        if key.startswith(_PREFIX):
            *table, name = key.removeprefix(_PREFIX).replace("-", "_").split(".", 1)
            place = settings.setdefault(table[0], {}) if table else settings
            if not isinstance(place, dict) or isinstance(place.get(name), dict):
                raise InputError(f"--{[*table, name][0]} is a table, and takes no value of its own")
            place[name] = value
    return settings


def _add(parser: argparse.ArgumentParser, name: str, **options: Any) -> None:
    parser.add_argument(
        f"--{name}",
        dest=_PREFIX + name,
        metavar=name.upper(),
        type=_value,
        default=argparse.SUPPRESS,
        **options,
    )


def _spelled_out(argument: str, following: str) -> str:
    """A switch takes the next word only if that is a truth value, and never the SOURCE."""
    is_switch = argument.startswith("--") and argument[2:].rpartition(".")[2] in SWITCHES
    has_value = following.lower() in ("true", "false", "1", "0")
    return f"{argument}=true" if is_switch and not has_value else argument


def _value(text: str) -> Any:
    """Text stays text, for the setting's own type to read. Only a list needs parsing."""
    try:
        return msgspec.json.decode(text) if text.startswith("[") else text
    except msgspec.DecodeError:
        raise argparse.ArgumentTypeError(f"{text} is not a list such as [1,2]") from None
