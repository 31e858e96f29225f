"""The commands, and how their errors are reported."""

from __future__ import annotations

import sys
from typing import NoReturn

import typer

from graphflow_format.errors import OpError
from graphtool.commands import backends, conform, exec, inspect, run
from graphtool.terminal import UsageError, printable

app = typer.Typer(
    help="Run and examine graphflow models.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
for command in (exec.exec, run.run, inspect.inspect, backends.backends, conform.conform):
    app.command()(command)


def _fail(message: object, status: int) -> NoReturn:
    lines = map(printable, str(message).split("\n"))
    print("graphtool:", "\n".join(lines), file=sys.stderr)
    sys.exit(status)


def run_command() -> None:
    try:
        app(prog_name="graphtool")
    except UsageError as error:
        _fail(error, 2)
    except OpError as error:
        _fail(error, 1)
    except OSError as error:
        _fail(f"{error.filename}: {error.strerror}" if error.filename else error, 1)
