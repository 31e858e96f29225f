"""A loop over short rows as one over several at a time, so that its vectors are full."""

from __future__ import annotations

import math

from graphflow_backends.fused.kernels import Loop, copy, load
from graphflow_backends.fused.views import View
from graphflow_backends.plugins.native.profiles import Profile
from graphflow_backends.strides import merged


def with_rows_joined(loop: Loop, lanes: int, profile: Profile) -> list[Loop]:
    """Only a row that is broadcast, such as a bias, keeps rows apart. So it is written out."""
    views = loop.views()
    axes = merged(loop.shape, [view.strides for view in views])
    if len(axes) != 2 or loop.serial or any(store.combine for store in loop.stores):
        return [loop]
    (rows, downs), (width, acrosses) = axes
    together, steps = lanes // math.gcd(width, lanes), list(zip(downs, acrosses, strict=True))
    idles = -width % lanes >= width * profile.idle_share
    gains = rows >= profile.joined_rows_from and idles
    if not gains or rows % together or not {(width, 1), (0, 1), (0, 0)}.issuperset(steps):
        return [loop]
    shape, copies, joined = (rows // together, together * width), [], {}
    for view, (down, across) in zip(views, steps, strict=True):
        source = view
        if across and not down:
            source = View.scratch(view.dtype, (together, width))
            copies.append(copy(load(view._replace(shape=source.shape, strides=(0, 1))), source))
        joined[view] = source._replace(shape=shape, strides=(down * together, across))
    return [*copies, Loop(shape, loop.stores_through(joined.__getitem__))]
