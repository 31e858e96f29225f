"""Optimizers, schedules, checkpoints, input queues and training loops."""

from graphflow._src.namespaces.stubs import attach as _attach

_attach(__name__)
