"""Finds plugins by their entry points."""

from __future__ import annotations

import functools
from importlib import metadata
from typing import NamedTuple

import pluggy

from graphflow_backends import hooks
from graphflow_backends.extras import MissingLibraryError
from graphflow_backends.plugin import Plugin
from graphflow_format.errors import NotFoundError, OpError, UnavailableError


class Status(NamedTuple):
    name: str
    summary: str
    version: str | None  # of the library that the plugin runs on
    problem: str | None  # why it cannot be used


@functools.cache
def names() -> tuple[str, ...]:
    """The name of every registered plugin, usable or not, with the reference first."""
    found = metadata.entry_points(group=hooks.PROJECT).names
    return tuple(sorted(found, key=lambda name: (name != "numpy", name)))


@functools.cache
def _offer(name: str) -> hooks.Offer:
    if name not in names():
        raise NotFoundError.because(
            f"There is no backend named {name!r}. Choose from: auto, {', '.join(names())}"
        )
    # A manager for each, so that a broken plugin costs only those who choose it.
    manager = pluggy.PluginManager(hooks.PROJECT)
    manager.add_hookspecs(hooks)
    try:
        manager.load_setuptools_entrypoints(hooks.PROJECT, name)
        offer = manager.hook.graphflow_plugin()
    except Exception as error:
        raise UnavailableError.because(f"The {name} backend failed to load: {error!r}") from error
    if not isinstance(offer, hooks.Offer):
        raise UnavailableError.because(f"The {name} backend's graphflow_plugin hook gave no Offer")
    return offer


def _missing(name: str, offer: hooks.Offer, cause: Exception) -> MissingLibraryError:
    return MissingLibraryError.of(f"The {name} backend", offer.requires, offer.install, cause)


def create(name: str, device: str = "cpu") -> Plugin:
    offer = _offer(name)
    try:
        return offer.create(device)
    except ImportError as error:
        raise _missing(name, offer, error) from None
    except OpError:
        raise
    except Exception as error:
        raise UnavailableError.because(f"The {name} backend failed to start: {error!r}") from error


def status(name: str) -> Status:
    """Whether a plugin can be used, found out without importing its library."""
    try:
        offer = _offer(name)
    except UnavailableError as error:
        return Status(name, "", None, error.message)
    try:
        return Status(name, offer.summary, metadata.version(offer.requires), None)
    except metadata.PackageNotFoundError as error:
        return Status(name, offer.summary, None, _missing(name, offer, error).message)
