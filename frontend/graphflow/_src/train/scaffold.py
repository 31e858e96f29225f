"""Scaffold: the ops that start a model, and the defaults for those that are not given."""

from __future__ import annotations

import functools
from collections.abc import Callable
from typing import Self, TypeVar

from graphflow._src.core.graph import get_default_graph
from graphflow._src.core.scopes import GraphKeys, add_to_collection, get_collection
from graphflow._src.core.session import Session
from graphflow._src.core.tensor import Operation, Tensor
from graphflow._src.core.typing import FeedDict, Fetches
from graphflow._src.ops import control
from graphflow._src.ops.table_initializers import tables_initializer
from graphflow._src.summary import ops as summary
from graphflow._src.train.saver import Saver
from graphflow._src.variables import variable as variables

T = TypeVar("T")


def _local_init_op() -> Operation:
    return control.group(variables.local_variables_initializer(), tables_initializer())


# For each part, the collection that may hold it, and how to make it otherwise.
DEFAULTS: dict[str, tuple[str, Callable[[], object]]] = {
    "init_op": (GraphKeys.INIT_OP, variables.global_variables_initializer),
    "ready_op": (GraphKeys.READY_OP, variables.report_uninitialized_variables),
    "ready_for_local_init_op": (
        GraphKeys.READY_FOR_LOCAL_INIT_OP,
        lambda: variables.report_uninitialized_variables(variables.global_variables()),
    ),
    "local_init_op": (GraphKeys.LOCAL_INIT_OP, _local_init_op),
    "summary_op": (GraphKeys.SUMMARY_OP, summary.merge_all),
    "saver": (GraphKeys.SAVERS, lambda: Saver(allow_empty=True)),
}


class Scaffold:
    """The ops that start, check, summarize and save a model, with defaults for those not given.

    `init_fn(scaffold, session)` is called after `init_op`, unless a checkpoint is restored.
    """

    def __init__(
        self,
        init_op: Fetches | None = None,
        init_feed_dict: FeedDict | None = None,
        init_fn: Callable[[Scaffold, Session], object] | None = None,
        ready_op: Tensor | None = None,
        ready_for_local_init_op: Tensor | None = None,
        local_init_op: Fetches | None = None,
        summary_op: Tensor | None = None,
        saver: Saver | None = None,
        copy_from_scaffold: Scaffold | None = None,
        local_init_feed_dict: FeedDict | None = None,
    ) -> None:
        if not isinstance(copy_from_scaffold, (Scaffold, type(None))):
            raise TypeError("copy_from_scaffold is not a Scaffold instance.")

        def either(given: T, name: str) -> T:
            copied: T = getattr(copy_from_scaffold, name, given)
            return copied if given is None else given

        self.init_op = either(init_op, "init_op")
        self.init_feed_dict = either(init_feed_dict, "init_feed_dict")
        self.ready_op = either(ready_op, "ready_op")
        self.ready_for_local_init_op = either(ready_for_local_init_op, "ready_for_local_init_op")
        self.local_init_op = either(local_init_op, "local_init_op")
        self.local_init_feed_dict = either(local_init_feed_dict, "local_init_feed_dict")
        self.summary_op = either(summary_op, "summary_op")
        self.saver = either(saver, "saver")
        self._user_init_fn = either(init_fn, "_user_init_fn")
        self.init_fn = self._user_init_fn and functools.partial(self._user_init_fn, self)

    def finalize(self) -> Self:
        """Make the parts that are missing, and then finalize the default graph."""
        for name, (key, make) in DEFAULTS.items():
            if getattr(self, name) is None:
                setattr(self, name, self.get_or_default(name, key, make))
        if self.saver is not None:
            self.saver.build()
        get_default_graph().finalize()
        return self

    @staticmethod
    def get_or_default(
        arg_name: str, collection_key: str, default_constructor: Callable[[], T]
    ) -> T:
        """The one member of a collection, which is made and added if there is none."""
        members: list[T] = get_collection(collection_key)
        if len(members) > 1:
            raise RuntimeError(
                f"More than one item in the collection {collection_key!r}: choose one, as in"
                f" tf.train.Scaffold({arg_name}=...)"
            )
        if members:
            return members[0]
        if (made := default_constructor()) is not None:
            add_to_collection(collection_key, made)
        return made

    default_local_init_op = staticmethod(_local_init_op)
