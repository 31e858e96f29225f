"""Reads a notebook's code, and runs it in IPython without a Jupyter server."""

from __future__ import annotations

import json
import os
import re
import sys
from types import ModuleType
from typing import TYPE_CHECKING, NamedTuple

from graphtool.launch import python2

if TYPE_CHECKING:
    from IPython.core.interactiveshell import ExecutionResult, InteractiveShell

# The magics that run the rest of their line, or their cell, as Python.
_WRAPPERS = re.compile(
    r"\A\s*%%(capture|prun|time|timeit)\b.*|^(\s*)%time(it)?\s+(?!-)", re.MULTILINE
)
_INLINE = "module://matplotlib_inline.backend_inline"


class Cell(NamedTuple):
    number: int  # among the cells of code, from 1
    source: str


def is_notebook(path: str | os.PathLike[str]) -> bool:
    return os.fspath(path).lower().endswith(".ipynb")


def cells(content: bytes) -> list[Cell]:
    """The code of a notebook in format 3 or 4. Raises ValueError for anything else."""
    try:
        notebook = json.loads(content)
        sheets = notebook.get("worksheets", [notebook])
        code = [x for sheet in sheets for x in sheet["cells"] if x["cell_type"] == "code"]
        sources = ["".join(x["source"] if "source" in x else x["input"]) for x in code]
    except (AttributeError, KeyError, RecursionError, TypeError, ValueError) as error:
        raise ValueError(f"not a Jupyter notebook ({type(error).__name__}: {error})") from None
    return [Cell(*pair) for pair in enumerate(sources, 1)]


def as_python(source: str) -> str:
    """A cell with calls in place of IPython's own syntax, on the lines that it had."""
    from IPython.core.inputtransformer2 import TransformerManager

    source = _WRAPPERS.sub(lambda found: found[2] or "", source)
    blank = re.match(r"(\s*\n)?", source)
    lines = blank[0].count("\n") if blank else 0
    return "\n" * lines + str(TransformerManager().transform_cell(source))


def _tensorflow_version(line: str) -> None:
    """Colab's magic. graphflow has the API of version 1, whichever is asked for."""
    if not line.strip().startswith("1"):
        print("graphflow has the API of TensorFlow 1.15.", file=sys.stderr)


def load_ipython_extension(shell: InteractiveShell) -> None:
    """What old notebooks need of IPython, here and in the kernel."""

    def name_python2(result: ExecutionResult | None) -> None:
        error = result and (result.error_before_exec or result.error_in_exec)
        if error and python2.is_cause_of(error):
            path = os.environ.get("JPY_SESSION_NAME", "NOTEBOOK.ipynb")
            print(python2.advice(path), file=sys.stderr)

    shell.register_magic_function(_tensorflow_version, magic_name="tensorflow_version")
    shell.events.register("post_run_cell", name_python2)


def _shell(main: ModuleType) -> InteractiveShell:
    from IPython.core.interactiveshell import InteractiveShell
    from traitlets.config import Config

    class Shell(InteractiveShell):
        """It has no windows, and reports errors where a script does."""

        system = InteractiveShell.system_raw

        def enable_gui(self, gui: object = None) -> None:
            pass

        def enable_matplotlib(self, gui: object = None) -> object:
            return InteractiveShell.enable_matplotlib(self, "inline")

        def _showtraceback(self, kind: type, error: BaseException, lines: list[str]) -> None:
            if not isinstance(error, SystemExit):
                print(self.InteractiveTB.stb2text(lines), file=sys.stderr)

    config = Config(HistoryManager={"enabled": False}, InteractiveShell={"xmode": "Plain"})
    shell: InteractiveShell = Shell.instance(config=config, user_module=main, colors="nocolor")
    load_ipython_extension(shell)
    return shell


def run(path: str, content: bytes, main: ModuleType) -> None:
    """Run the cells in the notebook's folder, as Jupyter does, until one fails."""
    try:
        code = cells(content)
    except ValueError as error:
        print(f"graphtool: {path} is {error}", file=sys.stderr)
        sys.exit(2)
    os.chdir(os.path.dirname(path))
    os.environ.setdefault("MPLBACKEND", _INLINE)
    os.environ["JPY_SESSION_NAME"] = path
    shell = _shell(main)
    for number, source in code:
        result = shell.run_cell(source, store_history=True)
        if isinstance(result.error_in_exec, (KeyboardInterrupt, SystemExit)):
            raise result.error_in_exec
        if not result.success:
            sys.exit(f"graphtool: cell {number} of the notebook {path} failed")
