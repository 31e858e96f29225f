"""Starting some of a model's variables from another model's checkpoint."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from graphflow._src.core.build import convert_to_tensor
from graphflow._src.core.scopes import init_scope
from graphflow._src.core.tensor import Operand
from graphflow._src.core.typing import Initializer, StrPath
from graphflow._src.io.filesystem import Path
from graphflow._src.ops.indexing import where_v2
from graphflow._src.platform import logging
from graphflow._src.train.checkpoint_reading import (
    init_from_checkpoint,
    load_variable,
    pieces_for,
    start_at,
)
from graphflow._src.train.saved_keys import saved_name, variables_in
from graphflow._src.variables.initializers import Zeros
from graphflow._src.variables.variable import Variable, global_variables, trainable_variables
from graphflow_format.ir.dtypes import Array
from graphflow_format.system.os_errors import translated_errors

# A pattern for trainable variables, a list of patterns for any, or a list of variables.
Selection = str | Sequence[str] | Sequence[Variable] | None


class VocabInfo(NamedTuple):
    """The files that say which word each row of a matrix is for, now and in a checkpoint.

    With `axis=1` the words are those of the columns. New words get `backup_initializer`, or zeros.
    """

    new_vocab: StrPath
    new_vocab_size: int
    num_oov_buckets: int
    old_vocab: StrPath
    old_vocab_size: int = -1
    backup_initializer: Initializer | None = None
    axis: int = 0


def _words(path: StrPath, count: int) -> list[bytes]:
    with translated_errors(path), open(path, "rb") as file:
        words = file.read().splitlines()
    if len(words) < count:
        raise ValueError(f"{path} has {len(words)} words, and not {count}")
    return words if count < 0 else words[:count]


def _remap(parts: Sequence[Variable], name: str, old: Array, info: VocabInfo) -> None:
    if info.axis not in (0, 1) or old.ndim != 2:
        raise ValueError(f"A vocabulary is for axis 0 or 1 of a matrix, which {name} does not fit")
    places = {word: at for at, word in enumerate(_words(info.old_vocab, info.old_vocab_size))}
    found = [places.get(word, -1) for word in _words(info.new_vocab, info.new_vocab_size)]
    sources = np.array(found + [-1] * info.num_oov_buckets)
    if sources.max() >= old.shape[info.axis]:
        raise ValueError(f"{info.old_vocab} has more words than {name}, of shape {old.shape}")
    values = old.take(sources, info.axis)
    known = np.broadcast_to(np.expand_dims(sources >= 0, 1 - info.axis), values.shape)
    for piece in pieces_for(name, parts):
        variable, value = piece.variable, piece.taken_from(values)
        if not variable.shape.is_compatible_with(value.shape):
            raise ValueError(f"The vocabulary makes {variable!r} a value of shape {value.shape}")
        with variable.graph.as_default(), init_scope():
            backup = (info.backup_initializer or Zeros())(list(value.shape), dtype=variable.dtype)
            start = convert_to_tensor(value, variable.dtype)
            start_at(variable, where_v2(piece.taken_from(known), start, backup))


def _selected(selection: Selection) -> dict[str, list[Variable]]:
    """The parts of each variable, by its name in a checkpoint."""
    chosen: Sequence[Operand]
    if selection is None or isinstance(selection, str):
        chosen = trainable_variables(selection)
    elif isinstance(selection, (list, tuple)):
        chosen = [
            y for x in selection for y in (global_variables(x) if isinstance(x, str) else [x])
        ]
    else:
        raise ValueError(f"vars_to_warm_start must be a pattern or a list, not {selection!r}")
    groups = defaultdict(list)
    for variable in dict.fromkeys(part for x in chosen for part in variables_in(x)):
        groups[saved_name(variable)].append(variable)
    return groups


def warm_start(
    ckpt_to_initialize_from: Path,
    vars_to_warm_start: Selection = ".*",
    var_name_to_vocab_info: Mapping[str, VocabInfo] | None = None,
    var_name_to_prev_var_name: Mapping[str, str] | None = None,
) -> None:
    """Have variables start at a checkpoint's values. None selects those with a vocabulary."""
    logging.info("Warm-starting from: %s", ckpt_to_initialize_from)
    groups = _selected(vars_to_warm_start)
    vocabularies, renamed = var_name_to_vocab_info or {}, var_name_to_prev_var_name or {}
    if unknown := sorted({*vocabularies, *renamed} - groups.keys()):
        raise ValueError(f"{unknown} are not among the variables to warm-start: {list(groups)}")
    rounds: list[dict[str, list[Variable]]] = [{}]  # one more if two variables have one source
    for name, parts in groups.items():
        source = renamed.get(name) or name
        if name in vocabularies:
            _remap(parts, name, load_variable(ckpt_to_initialize_from, source), vocabularies[name])
        elif vars_to_warm_start:
            if source in rounds[-1]:
                rounds.append({})
            rounds[-1][source] = parts
    for assignments in rounds:
        init_from_checkpoint(ckpt_to_initialize_from, assignments)
