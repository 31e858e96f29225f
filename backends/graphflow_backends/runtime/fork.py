"""A plan for each setting of the flags that decide a program's branches."""

from __future__ import annotations

import functools
from collections.abc import Callable, Mapping, Sequence

from graphflow_backends.runtime.plan import Plan
from graphflow_format.ir.dtypes import Array

# More flags than this have too many settings to keep a plan for each.
MOST_FLAGS = 4


class Fork:
    whole = None

    def __init__(
        self, flags: Sequence[int], build: Callable[[Mapping[int, bool]], Plan], writes: bool
    ) -> None:
        self._flags, self.writes = flags, writes
        self._plan = functools.cache(lambda *setting: build(dict(setting)))

    def chosen(self, inputs: Sequence[Array]) -> Plan:
        """A flag that is no scalar is left for the run to judge."""
        return self._plan(*[(at, bool(inputs[at])) for at in self._flags if not inputs[at].ndim])

    def run(self, inputs: Sequence[Array]) -> list[Array]:
        return self.chosen(inputs).run(inputs)

    def repeat(self, inputs: Sequence[Array], count: int) -> None:
        self.chosen(inputs).repeat(inputs, count)
