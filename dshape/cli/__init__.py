"""The `dshape` command: arguments in, text out. Each command imports only what it needs."""

import contextlib
import io
import os
import pkgutil
import signal
import sys
import traceback
from collections.abc import Sequence
from typing import NoReturn

from dshape import terminal
from dshape.cli.arguments import parse
from dshape.errors import InputError

USER_ERROR = 2
INTERRUPTED = 130


def execute(arguments: Sequence[str]) -> int:
    """Run one command, and return its exit status."""
    try:
        parsed = parse(arguments)
        with terminal.messages():
            pkgutil.resolve_name(f"dshape.cli.{parsed.handler}")(parsed)
        sys.stdout.flush()
    except BrokenPipeError:
        return 0  # The reader, such as `head`, has all that it wants.
    except (InputError, OSError) as error:
        print(f"dshape: {' '.join(str(error).splitlines())}", file=sys.stderr)
        return USER_ERROR
    except KeyboardInterrupt:
        print("dshape: stopped; what was finished is kept", file=sys.stderr)
        return INTERRUPTED
    except Exception:
        traceback.print_exc()
        return 1
    return 0


def main() -> NoReturn:
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # `kill` tidies up as Ctrl-C does.
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # A name may be in any script.
    status = execute(sys.argv[1:])
    for stream in (sys.stdout, sys.stderr):
        with contextlib.suppress(OSError):
            stream.flush()
    # All is written and closed. Python would now wait for kernels that Ctrl-C left running, and
    # spend a third of a second unloading modules.
    os._exit(status)
