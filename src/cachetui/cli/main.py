"""The entry point. Each command imports what it needs, so that none waits for another's libraries."""

import io
import os
import signal
import sys
from importlib import import_module
from typing import NoReturn

from cachetui import debug
from cachetui.cli.arguments import parse
from cachetui.display import safe
from cachetui.errors import UnreadableError, UsageError

_MODULES = {
    **dict.fromkeys(("tail", "open", "demo"), "screen"),
    **dict.fromkeys(("report", "profile", "diff", "check", "compare"), "reports"),
    "record": "recording",
}


def main(arguments: list[str]) -> int:
    options = parse(arguments)
    try:
        if options.debug_log:
            debug.start(options.debug_log)
            debug.note(" ".join([options.command, *(name for name, value in vars(options).items() if value)]))
        module = import_module(f"cachetui.cli.{_MODULES[options.command]}")
        status: int = getattr(module, f"run_{options.command}")(options)
        sys.stdout.flush()
    except UsageError as error:
        print(f"cachetui: {safe(str(error))}", *getattr(error, "__notes__", ()), sep="\n", file=sys.stderr)
        return 2
    except UnreadableError as error:
        print(f"cachetui: a log {safe(str(error))}", file=sys.stderr)
        return 2
    except BrokenPipeError:
        return 141
    except OSError as error:
        print(f"cachetui: {safe(str(error))}", file=sys.stderr)
        return 2
    except KeyboardInterrupt as error:
        debug.note_error(error)  # where it was, if it seemed to hang
        return 130
    except Exception as error:
        debug.note_error(error)
        raise
    finally:
        debug.note("done")
        debug.stop()
    return status


def run() -> NoReturn:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="replace")
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # so that temporary copies of logs are removed
    try:
        status = main(sys.argv[1:])
    except Exception as error:
        print(debug.about_a_bug(error), file=sys.stderr)
        status = 2
    os._exit(status)  # freeing a large log's objects one by one would take a tenth of the run
