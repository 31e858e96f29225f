"""The types of the arguments that layers share."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TypeAlias

from graphflow._src.core.typing import Activation, Size

# A function, or the name of one in tf.nn. None and "linear" leave the values as they are.
ActivationLike: TypeAlias = Activation | str | None
# One size for each spatial axis, or one for all of them.
Sizes: TypeAlias = Size | Sequence[Size]
