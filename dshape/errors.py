"""The failures that dshape tells apart."""


class InputError(Exception):
    """The user can fix this, and the message, one line long, says how."""


class DamagedStore(InputError):
    """Something stored is missing or fails its checksum."""


class UnusableImage(Exception):
    """The image was read but shows nothing to describe. A run skips it and keeps the reason."""
