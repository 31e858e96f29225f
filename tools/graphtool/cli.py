"""The `graphtool` command. It exits with 0, with 1 for a failure, or with 2 for wrong usage."""

from __future__ import annotations

import sys

from graphtool.launch import start


def main() -> None:
    if sys.argv[1:2] == ["exec"] and (command := start.parse(sys.argv[2:])):
        start.start(command)
    else:
        # typer and the other commands take longer to import than many programs take to run.
        from graphtool.app import run_command

        run_command()
