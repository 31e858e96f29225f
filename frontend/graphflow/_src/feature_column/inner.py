"""The names in TensorFlow's modules of feature columns, by which programs extend them.

TensorFlow has most of them twice: with an underscore for the older columns, and without.
"""

from __future__ import annotations

from graphflow._src.feature_column import base, categorical, dense, state

_NAMES = {
    name: value
    for module in (base, categorical, dense)
    for name, value in vars(module).items()
    if name[0] != "_" and ("Column" in name or "_column" in name)
} | {
    "FeatureTransformationCache": base.Inputs,
    "LazyBuilder": base.Inputs,
    "SequenceDenseColumn": base.DenseColumn,
    "StateManager": state.StateManager,
    "StateManagerImpl": state.StateManager,
}


def __getattr__(name: str) -> object:
    if (found := _NAMES.get(name.removeprefix("_"))) is None:
        raise AttributeError(name)
    return found
