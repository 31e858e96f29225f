"""TensorFlow 2's stateless random ops, which split a seed into a key and a counter first."""

from __future__ import annotations

from typing import NamedTuple

from graphflow._src.core.build import constant
from graphflow._src.core.tensor import Operation, Tensor
from graphflow._src.interop.tensorflow.importing.converters.direct import direct, known
from graphflow._src.interop.tensorflow.importing.table import Alias, Node, Refusal, converts

_PHILOX, _ANY_ALGORITHM = 1, 3


class _Scrambled(NamedTuple):
    """A key or a counter. The ops' first versions take the seed itself, and draw the same."""

    seed: Tensor


@converts("StatelessRandomGetKeyCounter StatelessRandomGetKeyCounterAlg")
def _key_and_counter(node: Node, seed: Tensor) -> Alias:
    return Alias([_Scrambled(seed), _Scrambled(seed), constant(_PHILOX)])


@converts("StatelessRandomGetAlg")
def _algorithm(node: Node) -> Tensor:
    return constant(_PHILOX)


@converts("StatelessRandomNormalV2 StatelessTruncatedNormalV2")
@converts("StatelessRandomUniformV2 StatelessRandomUniformIntV2")
def _draw(node: Node, shape: Tensor, key: object, counter: object, *rest: Tensor) -> Operation:
    algorithm, *limits = rest
    if not isinstance(key, _Scrambled) or known(algorithm) not in (_PHILOX, _ANY_ALGORITHM):
        raise Refusal("it must draw with Philox, from a seed")
    return direct(node.spec.op.removesuffix("V2"), node, shape, key.seed, *limits)
