"""Packages whose modules each add a family of entries to a table or a namespace."""

from __future__ import annotations

import importlib
import os
from types import ModuleType


def import_all(package: str) -> list[ModuleType]:
    """The package's own modules, without its subpackages."""
    (directory,) = importlib.import_module(package).__path__
    stems = (file.removesuffix(".py") for file in os.listdir(directory) if file.endswith(".py"))
    public = sorted(stem for stem in stems if stem[0].isalpha())
    return [importlib.import_module(f"{package}.{stem}") for stem in public]
