"""The base of everything that a job file can set."""

import msgspec


class Settings(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """Each field is a setting. `Annotated[int, Meta(ge=1, description=...)]` bounds it."""
