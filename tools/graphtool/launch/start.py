"""Starts a program as `python` does, in a process where `tensorflow` is graphflow."""

from __future__ import annotations

import builtins
import functools
import os
import runpy
import sys
from collections.abc import Sequence
from importlib.machinery import SourceFileLoader
from types import ModuleType, TracebackType
from typing import NamedTuple

from graphflow._src.namespaces import importer
from graphflow_backends.extras import MissingLibraryError
from graphtool.launch import children, repairs
from graphtool.launch.keras import KerasFinder
from graphtool.launch.watcher import Watcher

_SETTINGS = {"--backend": "GRAPHFLOW_BACKEND", "--device": "GRAPHFLOW_DEVICE"}


class Command(NamedTuple):
    program: str
    arguments: list[str]
    is_module: bool
    environment: dict[str, str]


def parse(words: Sequence[str]) -> Command | None:
    """What follows `graphtool exec`, or None unless it asks for a program to be run."""
    environment: dict[str, str] = {}
    rest = list(words)
    while rest and rest[0].partition("=")[0] in _SETTINGS:
        option, joined, value = rest.pop(0).partition("=")
        environment[_SETTINGS[option]] = value if joined or not rest else rest.pop(0)
    match rest:
        case ["-m" | "--" as mark, program, *arguments]:
            return Command(program, arguments, mark == "-m", environment)
        case [program, *arguments] if program == "-" or not program.startswith("-"):
            return Command(program, arguments, False, environment)
    return None


@functools.cache
def prepare() -> None:
    """Make `tensorflow` mean graphflow, and arrange the repairs."""
    importer.serve("tensorflow")
    importer.serve("horovod", "parallel")
    sys.meta_path.insert(0, KerasFinder())
    # TensorBoard's switch for doing without TensorFlow, whose version 2 it would expect.
    sys.modules["tensorboard.compat.notf"] = ModuleType("tensorboard.compat.notf")
    repairs.serve_old_modules()
    children.pass_on()
    Watcher(repairs.ACTIONS | children.ACTIONS).start()


def start(command: Command) -> None:
    os.environ.update(command.environment)
    prepare()
    sys.argv = ["-m" if command.is_module else command.program, *command.arguments]
    main = sys.modules["__main__"] = ModuleType("__main__")
    vars(main).update(__builtins__=builtins, __annotations__={})
    try:
        _run(command, main)
    except SystemExit:
        raise
    except MissingLibraryError as error:
        sys.exit(f"graphtool: {error}")
    except BaseException as error:
        _name_python2(error, command)
        # Python reports it, so the exit status and the death by Ctrl-C are the usual ones.
        _hide_own_frames()
        raise


def _name_python2(error: BaseException, command: Command) -> None:
    from graphtool.launch import python2

    if python2.is_cause_of(error):
        folder = "" if command.is_module else os.path.dirname(command.program)
        error.add_note(python2.advice(folder or os.curdir))


def _run(command: Command, main: ModuleType) -> None:
    scope = vars(main)
    # What `python -m` calls. The public functions put `__main__` back too early for atexit.
    run_module = vars(runpy)["_run_module_as_main"]
    path = os.path.join(os.getcwd(), command.program)
    if command.is_module:
        _search_first(os.getcwd())
        run_module(command.program)
    elif command.program == "-":
        _search_first("")
        scope.update(__file__="<stdin>", __cached__=None)
        exec(compile(sys.stdin.buffer.read(), "<stdin>", "exec", dont_inherit=True), scope)
    elif os.path.isdir(path):
        own_folders = 0 if sys.flags.safe_path else 1
        sys.path[:own_folders] = [path]
        run_module("__main__", alter_argv=False)
    elif path.lower().endswith(".ipynb"):
        from graphtool.launch import notebooks

        _search_first(os.path.dirname(path))
        notebooks.run(path, _read(path), main)
    else:
        _search_first(os.path.dirname(os.path.realpath(path)))
        scope.update(__file__=path, __cached__=None, __loader__=SourceFileLoader("__main__", path))
        exec(compile(_read(path), path, "exec", dont_inherit=True), scope)


# CPython maps a chunk for its frames whenever a call passes the end of the last, and unmaps it on
# return. A hot loop at such a depth loses 15 us a call. A frame this large gets a chunk of twice
# its size, whose other half then holds all that the program calls.
_run.__code__ = _run.__code__.replace(co_stacksize=1 << 16)


def _read(path: str) -> bytes:
    try:
        with open(path, "rb") as file:
            return file.read()
    except OSError as error:
        print(f"graphtool: can't open file {path!r}: {error.strerror}", file=sys.stderr)
        sys.exit(2)


def _search_first(folder: str) -> None:
    """Put `folder` first in `sys.path`, in place of graphtool's own."""
    if not sys.flags.safe_path:
        sys.path[0] = folder


def _hide_own_frames() -> None:
    report = sys.excepthook

    def trimmed(
        kind: type[BaseException], error: BaseException, frames: TracebackType | None
    ) -> None:
        while frames and frames.tb_frame.f_code is not _run.__code__:
            frames = frames.tb_next
        while frames and frames.tb_frame.f_globals is globals():
            frames = frames.tb_next
        report(kind, error.with_traceback(frames), frames)

    sys.excepthook = trimmed
