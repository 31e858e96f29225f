"""Passes graphflow on to the Python processes that a program starts, however it starts them.

Their PYTHONPATH gets a folder whose `sitecustomize.py` prepares them in the same way.
"""

from __future__ import annotations

import os
from collections.abc import Callable, Mapping, Sequence
from types import ModuleType
from typing import AnyStr

from graphtool.launch.repairs.tools import repair_methods
from graphtool.launch.watcher import Action

_FOLDER = os.path.join(os.path.dirname(os.path.abspath(__file__)), "startup")


def _search_path(environment: Mapping[str, str]) -> str:
    given = environment.get("PYTHONPATH")
    others = [x for x in given.split(os.pathsep) if x != _FOLDER] if given else []
    return os.pathsep.join([_FOLDER, *others])


def pass_on() -> None:
    os.environ["PYTHONPATH"] = _search_path(os.environ)


def _subprocess(subprocess: ModuleType) -> None:
    """A program may set PYTHONPATH anew, or give a child an environment of its own."""

    def start(
        begin: Callable[..., None],
        /,
        *args: object,
        env: Mapping[AnyStr, AnyStr] | None = None,
        **options: object,
    ) -> None:
        if env is None:
            pass_on()
        else:
            given = {os.fsdecode(key): os.fsdecode(value) for key, value in env.items()}
            options["env"] = given | {"PYTHONPATH": _search_path(given)}
        begin(*args, **options)

    repair_methods(subprocess.Popen, "__init__", start)


def _workers(util: ModuleType) -> None:
    """multiprocessing starts its workers and its fork server without `subprocess`."""
    launch: Callable[[str, list[str], Sequence[int]], int] = util.spawnv_passfds

    def start(path: str, arguments: list[str], descriptors: Sequence[int]) -> int:
        pass_on()
        return launch(path, arguments, descriptors)

    vars(util).update(spawnv_passfds=start)


ACTIONS: dict[str, Action] = {"multiprocessing.util": _workers, "subprocess": _subprocess}
