"""graphtool exec: its help and its checks. `graphtool.launch` runs programs, without typer."""

from __future__ import annotations

from typing import Annotated

import typer

from graphtool.terminal import Backend, Device, UsageError


def exec(
    program: Annotated[
        list[str] | None, typer.Argument(metavar="SCRIPT [ARGS]...", show_default=False)
    ] = None,
    module: Annotated[
        str | None, typer.Option("-m", metavar="MODULE", help="Run a module, as python -m does.")
    ] = None,
    backend: Backend = None,
    device: Device = None,
) -> None:
    """Run a TensorFlow 1 program, in which `import tensorflow` gives graphflow.

    Options come before the script. All that follows it is the script's own.

    Example: graphtool exec --backend jax train.py --epochs 3
    """
    raise UsageError("exec needs a script, or -m and a module")
