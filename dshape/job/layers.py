"""Settings as users write them, from several places: the store, a job file, flags, keywords."""

import dataclasses
import difflib
import os
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any, TypeAlias, TypeVar, get_type_hints

import msgspec
import numpy as np

from dshape.errors import InputError
from dshape.settings import Settings, names_of

Layer: TypeAlias = Mapping[str, Any]
Model = TypeVar("Model", bound=Settings)


def read_job_file(path: str | os.PathLike[str]) -> dict[str, Any]:
    try:
        return parse_job(Path(path).expanduser().read_text("utf-8-sig"), str(path))
    except OSError as error:
        raise InputError(f"cannot read the job file {path}: {error.strerror}") from None
    except UnicodeDecodeError:
        raise InputError(f"the job file {path} is not UTF-8; save it in that encoding") from None


def parse_job(text: str, origin: str) -> dict[str, Any]:
    try:
        return _spelled_one_way(msgspec.toml.decode(text))
    except msgspec.DecodeError as error:
        raise InputError(f"{origin} is not valid TOML: {error}") from None


def _spelled_one_way(table: Layer) -> dict[str, Any]:
    """`class-size`, as in the flag, is `class_size`."""
    return {
        key.replace("-", "_"): _spelled_one_way(value) if isinstance(value, dict) else value
        for key, value in table.items()
    }


def merge(layers: Iterable[Layer]) -> dict[str, Any]:
    """Later layers win, key by key."""
    merged: dict[str, Any] = {}
    for layer in layers:
        for key, value in layer.items():
            both_tables = isinstance(value, Mapping) and isinstance(merged.get(key), Mapping)
            merged[key] = {**merged[key], **value} if both_tables else value
    return merged


def convert(values: Layer, model: type[Model], table: str = "") -> Model:
    """Check values against a model. Numbers and truth values may come as text, as flags do."""
    prefix = f"{table}." if table else ""
    for key in values.keys() - set(names_of(model)):
        raise unknown("setting", prefix + key, [prefix + name for name in names_of(model)])
    # Field by field: msgspec would leave a cache on the class, which could then not be pickled.
    hints = get_type_hints(model, include_extras=True)
    checked = {}
    for field in dataclasses.fields(model):
        # Defaults too, so that a float's default of 12 equals the 12.0 that a store remembers.
        value = values.get(field.name, field.default)
        if value is not dataclasses.MISSING:
            checked[field.name] = _checked(value, hints[field.name], prefix + field.name)
        elif field.default_factory is dataclasses.MISSING:
            raise InputError(f"the setting {prefix}{field.name} has no default; give it a value")
    return model(**checked)


def _checked(value: object, hint: Any, setting: str) -> object:
    plain = msgspec.to_builtins(value, enc_hook=_plain)
    if isinstance(plain, dict) and isinstance(hint, type) and issubclass(hint, Settings):
        return convert(plain, hint, setting)
    try:
        return msgspec.convert(plain, hint, strict=False)
    except msgspec.ValidationError as error:
        raise InputError(f"bad setting {setting} = {value!r}: {error}") from None


def _plain(value: object) -> object:
    if isinstance(value, os.PathLike):
        return os.fspath(value)
    if isinstance(value, np.generic | np.ndarray):
        return value.tolist()
    raise InputError(f"a setting is a number, a text or a list, not {type(value).__name__}")


def unknown(kind: str, name: str, known: Iterable[str]) -> InputError:
    known = sorted(known)[:20_000]  # difflib is slow
    close = difflib.get_close_matches(name, known, n=1, cutoff=0.7)
    choices = f"; choose from {', '.join(known)}" if 0 < len(known) <= 30 else ""
    hint = f"; did you mean {close[0]}?" if close else choices
    return InputError(f"unknown {kind} {name!r}{hint}")
