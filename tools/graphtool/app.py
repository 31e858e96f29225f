"""The commands, and how their errors are reported."""

from __future__ import annotations

import importlib
import io
import os
import sys
from collections.abc import Sequence
from typing import Annotated

import typer

from graphflow_format import __version__
from graphflow_format.errors import OpError
from graphtool.terminal import INTERRUPTED, UsageError, printable

# Each is the function of that name in the module of that name in `graphtool.commands`.
COMMANDS = (
    "exec", "run", "grad", "train", "inspect", "view", "check", "bench", "convert",
    "serve", "kernel", "backends", "conform",
)  # fmt: skip


def _print_version(wanted: bool) -> None:
    if wanted:
        print(f"graphtool {__version__}")
        raise typer.Exit


def _global_options(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, help="Show graphflow's version.")
    ] = False,
) -> None:
    pass


def _app(names: Sequence[str]) -> typer.Typer:
    app = typer.Typer(
        help="Run and examine graphflow models.",
        no_args_is_help=True,
        add_completion=False,
        pretty_exceptions_enable=False,
        rich_markup_mode=None,
        context_settings={"max_content_width": 100},
    )
    app.callback()(_global_options)
    for name in names:
        app.command()(getattr(importlib.import_module(f"graphtool.commands.{name}"), name))
    return app


def _failed(message: object, status: int) -> int:
    lines = map(printable, str(message).split("\n"))
    print("graphtool:", "\n".join(lines), file=sys.stderr)
    return status


def _flush() -> None:
    """Drop output that cannot be written. Otherwise Python would retry at exit, and complain."""
    try:
        sys.stdout.flush()
    except OSError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        raise


def _commands_for(arguments: Sequence[str]) -> Sequence[str]:
    """Commands are slow to import, so all are loaded only for the help or a misspelled name."""
    match arguments:
        case ["--version", *_]:
            return []
        case [name, *_] if name in COMMANDS:
            return [name]
    return COMMANDS


def status_of(arguments: Sequence[str]) -> int:
    """Run a command line, report its error if it has one, and return its exit status."""
    try:
        try:
            _app(_commands_for(arguments))(arguments, "graphtool")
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
