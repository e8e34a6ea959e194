"""The base of everything that a job file can set."""

import copyreg
import dataclasses
import functools
from typing import Any, ClassVar, dataclass_transform

from msgspec import Meta


@dataclass_transform(frozen_default=True)
class Settings:
    """A subclass is a frozen dataclass, and each of its fields is a setting.

    `Annotated[int, Meta(ge=1, description=...)]` bounds and explains one. Unlike a msgspec struct,
    a dataclass that is defined in a notebook can be sent to workers.
    """

    __dataclass_fields__: ClassVar[dict[str, dataclasses.Field[Any]]]

    def __init_subclass__(cls) -> None:
        dataclasses.dataclass(frozen=True)(cls)


def names_of(settings: Settings | type[Settings]) -> list[str]:
    return [field.name for field in dataclasses.fields(settings)]


def values_of(settings: Settings) -> dict[str, Any]:
    return {name: getattr(settings, name) for name in names_of(settings)}


# Such a class travels with the annotations that it inherits.
copyreg.pickle(Meta, lambda meta: (functools.partial(Meta, **dict(meta.__rich_repr__())), ()))
