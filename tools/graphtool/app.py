"""The commands, and how their errors are reported."""

from __future__ import annotations

import importlib
import io
import os
import sys
from collections.abc import Sequence

import typer

from graphflow_format.errors import OpError
from graphtool.terminal import INTERRUPTED, UsageError, printable

# Each is the function of that name in the module of that name in `graphtool.commands`.
COMMANDS = (
    "exec", "run", "grad", "train", "inspect", "view", "check", "bench", "convert",
    "backends", "conform",
)  # fmt: skip


def _app(names: Sequence[str]) -> typer.Typer:
    app = typer.Typer(
        help="Run and examine graphflow models.",
        no_args_is_help=True,
        add_completion=False,
        pretty_exceptions_enable=False,
        rich_markup_mode=None,
        context_settings={"max_content_width": 100},
    )
    app.callback()(lambda: None)  # or typer would take a lone command for the whole program
    for name in names:
        app.command()(getattr(importlib.import_module(f"graphtool.commands.{name}"), name))
    return app


def _failed(message: object, status: int) -> int:
    lines = map(printable, str(message).split("\n"))
    print("graphtool:", "\n".join(lines), file=sys.stderr)
    return status


def _flush() -> None:
    """What cannot be written is dropped, or Python would try again at exit, and complain."""
    try:
        sys.stdout.flush()
    except OSError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        raise


def status_of(arguments: Sequence[str]) -> int:
    """Run a command, importing no other."""
    try:
        try:
            _app([x for x in arguments[:1] if x in COMMANDS] or COMMANDS)(arguments, "graphtool")
        finally:
            _flush()
    except SystemExit as done:
        return int(done.code or 0)
    except KeyboardInterrupt:
        return INTERRUPTED
    except BrokenPipeError:
        return 1
    except UsageError as error:
        return _failed(error, 2)
    except OpError as error:
        return _failed(error, 1)
    except MemoryError as error:
        return _failed(f"Out of memory. {error}", 1)
    except OSError as error:
        return _failed(f"{error.filename}: {error.strerror}" if error.filename else error, 1)
    return 0


def run_command() -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    sys.exit(status_of(sys.argv[1:]))
