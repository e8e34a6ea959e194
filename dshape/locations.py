"""Where a source or a store lives: a path on disk, or an s3:// URL."""

import functools
import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import timedelta
from pathlib import Path
from typing import TYPE_CHECKING

from dshape.errors import InputError

if TYPE_CHECKING:
    from obstore.store import S3Store

PATIENCE = timedelta(seconds=45)
"""How long a request is repeated: enough to outlast a server's restart."""

_URL = re.compile(r"([A-Za-z][A-Za-z0-9+.-]+)://(.*)", re.DOTALL)
_BUCKET = re.compile(r"[\w.-]+")
_SIGNED_QUERY = re.compile(r"[?&][\w-]*(signature|credential|secret|token|key|key_?id)=", re.I)
_CREDENTIAL_VARIABLES = (
    "AWS_ACCESS_KEY_ID",
    "AWS_WEB_IDENTITY_TOKEN_FILE",
    "AWS_CONTAINER_CREDENTIALS_RELATIVE_URI",
    "AWS_CONTAINER_CREDENTIALS_FULL_URI",
    "AWS_SKIP_SIGNATURE",
)


def is_same(path: str | os.PathLike[str], other: str | os.PathLike[str]) -> bool:
    """Whether both name one file or folder, which links or letter case may hide."""
    try:
        return Path(path).samefile(other)
    except OSError:
        return False


def is_remote(location: str | os.PathLike[str]) -> bool:
    return os.fspath(location)[:5].lower() == "s3://"


def absolute(location: str | os.PathLike[str]) -> str:
    """The spelling that means the same place from any working directory."""
    if not isinstance(location, str | os.PathLike):
        raise InputError(f"a location is one path or s3:// URL, not a {type(location).__name__}")
    text = os.fspath(location)
    if not text:
        raise InputError("the location is empty: give a path or an s3:// URL")
    if is_remote(text):
        return "s3://{}/{}".format(*_bucket_and_prefix(text)).rstrip("/")
    if url := _URL.match(text):
        raise InputError(f"{url[1]}:// is not supported: give a path or an s3:// URL")
    # Unlike pathlib, this leaves links, and files called `~name`, as they are.
    return os.path.abspath(os.path.expanduser(text))  # noqa: PTH100, PTH111


def open_bucket(url: str) -> "S3Store":
    """The objects under the URL's prefix, reached with this process's AWS variables.

    obstore reads the variables itself and pickles none of them.
    """
    variables = {name: value for name, value in os.environ.items() if name.startswith("AWS_")}
    _check_variables(variables)
    return _connect(*_bucket_and_prefix(url), frozenset(variables.items()))


@contextmanager
def bucket_errors(url: str) -> Iterator[None]:
    """Restate obstore's errors, whose text can quote the request and so its session token."""
    from obstore import exceptions

    try:
        yield
    except (exceptions.PermissionDeniedError, exceptions.UnauthenticatedError):
        raise _denied(url) from None
    except FileNotFoundError:
        raise FileNotFoundError(f"{url} does not exist") from None
    except exceptions.InvalidPathError:
        raise InputError(
            f"a key under {url} has `//`, `.` or `..` in it, or a control character: rename it"
        ) from None
    except exceptions.BaseError as error:
        # A listing reports every refusal as a generic error.
        status = re.search(r"status code: (\d{3})", str(error))
        if status and status[1] in ("401", "403"):
            raise _denied(url) from None
        if status and status[1] == "404":
            raise FileNotFoundError(f"{url} does not exist") from None
        cause = f"answered with status {status[1]}" if status else "could not be reached"
        raise OSError(
            f"the server of {url} {cause}: check AWS_ENDPOINT_URL, AWS_REGION and the credentials"
        ) from None


def _denied(url: str) -> InputError:
    return InputError(f"access to {url} is denied: check AWS_ACCESS_KEY_ID and its secret key")


def _bucket_and_prefix(url: str) -> tuple[str, str]:
    # Split by hand: `?`, `#` and `%` are ordinary characters in a key or a glob.
    bucket, _, path = url[5:].partition("/")
    if not _BUCKET.fullmatch(bucket) or _SIGNED_QUERY.search(path):
        raise InputError(
            "write an S3 location as s3://BUCKET/PREFIX, without a host or credentials: those "
            "belong in AWS_ENDPOINT_URL, AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY"
        )
    parts = [part for part in path.split("/") if part not in ("", ".")]
    if ".." in parts:
        raise InputError(f"{url} goes through `..`, which S3 does not have: spell the prefix out")
    return bucket, "/".join(parts)


def _check_variables(variables: dict[str, str]) -> None:
    """Refuse the set-ups in which obstore would act unlike the AWS tools, or leak a secret."""
    for name in ("AWS_ENDPOINT", "AWS_ENDPOINT_URL", "AWS_ENDPOINT_URL_S3"):
        if name in variables and not re.fullmatch(r"https?://[^@\s]+", variables[name]):
            raise InputError(f"{name} must be like https://HOST:PORT, without credentials")
    if ("AWS_ACCESS_KEY_ID" in variables) != ("AWS_SECRET_ACCESS_KEY" in variables):
        raise InputError("set both AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, or neither")
    if any(name in variables for name in _CREDENTIAL_VARIABLES):
        return
    # obstore knows neither variable, and would go on to use the machine's own role.
    if "AWS_PROFILE" in variables:
        raise InputError(
            'AWS profiles are not read: run eval "$(aws configure export-credentials --format env)"'
        )
    if variables.get("AWS_EC2_METADATA_DISABLED", "").lower() == "true":
        raise InputError(
            "there are no S3 credentials: set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, "
            "or AWS_SKIP_SIGNATURE=true for a public bucket"
        )


@functools.lru_cache(maxsize=32)
def _connect(bucket: str, prefix: str, _variables: frozenset[tuple[str, str]]) -> "S3Store":
    """Cached, so that tasks share connections; other variables make another client."""
    from obstore.store import S3Store

    return S3Store(
        bucket,
        prefix=prefix or None,
        client_options={"allow_http": True},  # only an endpoint that the user names can be http
        retry_config={
            "retry_timeout": PATIENCE,
            "max_retries": 500,
            "backoff": {"max_backoff": timedelta(seconds=2)},
        },
    )
