"""Repairs of pandas."""

from __future__ import annotations

import datetime
from collections.abc import Callable, Hashable, Mapping, Sequence
from types import ModuleType
from typing import TypeAlias

import numpy as np
import pandas as pd

from graphflow_format.ir.dtypes import Array
from graphtool.launch.repairs.callers import called_by_old_code
from graphtool.launch.repairs.tools import by_position, repair_functions, repair_methods, restore

Table: TypeAlias = pd.DataFrame | pd.Series
Function = Callable[..., Table]

_FILLS = {"ffill": "ffill", "pad": "ffill", "bfill": "bfill", "backfill": "bfill"}
_STATISTICS = "corr cov max mean median min quantile std sum var"


def _append(
    table: Table,
    other: Table | Mapping[Hashable, object] | list[Table],
    ignore_index: bool = False,
    verify_integrity: bool = False,
    sort: bool = False,
) -> Table:
    parts = other if isinstance(other, list) else [other]
    if table.ndim == 2 and not all(isinstance(x, pd.DataFrame) for x in parts):
        parts = [pd.DataFrame(parts)]
    return pd.concat(
        [table, *parts], ignore_index=ignore_index, verify_integrity=verify_integrity, sort=sort
    )


def _as_matrix(table: Table, columns: Sequence[Hashable] | None = None) -> Array:
    return _writable(table if columns is None else table[list(columns)])


def _writable(table: Table) -> Array:
    """Its values, as an array that can be changed in place."""
    values: Array = table.to_numpy()
    if not values.flags.writeable:
        # pandas now shares memory among frames that used to be copies of each other.
        if table.ndim == 2 and any(x.refs.has_reference() for x in table._mgr.blocks):
            table._update_inplace(table.copy())
        values = table.to_numpy().view()
        try:
            values.flags.writeable = True
        except ValueError:  # the memory itself is read-only
            return values.copy()
    return values


def _values(today: property) -> property:
    def values(table: Table) -> object:
        found = today.__get__(table)
        is_locked = isinstance(found, np.ndarray) and not found.flags.writeable
        return _writable(table) if is_locked and called_by_old_code() else found

    return property(values, doc=today.__doc__)


def _fillna(
    fill: Function, table: Table, value: object = None, method: str | None = None, **options: object
) -> Table | None:
    # `frame["age"].fillna(0, inplace=True)` changed the frame.
    through = table.ndim == 1 and options.get("inplace") and called_by_old_code()
    if through:
        options["inplace"] = False
    filled = getattr(table, _FILLS[method])(**options) if method else fill(table, value, **options)
    if not through:
        return filled
    if filled.dtype != table.dtype or not isinstance(table.dtype, np.dtype):
        raise TypeError("This fillna cannot work in place. Write frame[x] = frame[x].fillna(...)")
    _writable(table)[...] = filled
    return None


def _statistic(compute: Function, frame: Table, *args: object, **options: object) -> object:
    """They left out the columns that they could not be taken of."""
    try:
        return by_position(compute, frame, *args, **options)
    except (TypeError, ValueError):
        if "numeric_only" in options or not called_by_old_code():
            raise
    return by_position(compute, frame, *args, **options, numeric_only=True)


def _read(read: Function, /, *args: object, **options: object) -> Table:
    if options.pop("delim_whitespace", False):
        options["sep"] = r"\s+"
    warns = options.pop("warn_bad_lines", True)
    if not options.pop("error_bad_lines", True):
        options["on_bad_lines"] = "warn" if warns else "skip"
    squeeze = options.pop("squeeze", False)
    table = by_position(read, *args, **options)
    return table.squeeze("columns") if squeeze else table


def _get_dummies(encode: Function, /, *args: object, **options: object) -> Table:
    return encode(*args, **{"dtype": np.uint8} | options)


class _MixedIndexer:
    """`table.ix`: by label, except that integers are positions on an axis that has none."""

    def __init__(self, table: Table) -> None:
        self._table = table

    def _labels(self, keys: object) -> object:
        def labels(axis: pd.Index, key: object) -> object:
            parts = [key.start or 0, key.stop or 0] if isinstance(key, slice) else key
            is_position = np.asarray(parts).dtype.kind in "iu" and axis.dtype.kind not in "iuf"
            return axis[key] if is_position else key

        given = tuple(map(labels, self._table.axes, keys if isinstance(keys, tuple) else [keys]))
        return given if len(given) > 1 else given[0]

    def __getitem__(self, keys: object) -> object:
        return self._table.loc[self._labels(keys)]

    def __setitem__(self, keys: object, value: object) -> None:
        self._table.loc[self._labels(keys)] = value


def _set_value(frame: Table, index: Hashable, column: Hashable, value: object) -> Table:
    frame.at[index, column] = value
    return frame


def pandas(module: ModuleType) -> None:
    # Text was an array of objects, which is what a feed takes.
    pd.set_option("future.infer_string", False)
    restore(module, np=np, datetime=datetime.datetime)
    for kind in (pd.DataFrame, pd.Series):
        restore(kind, append=_append, as_matrix=_as_matrix, get_values=_as_matrix)
        restore(kind, iteritems=kind.items, ix=property(_MixedIndexer))
        repair_methods(kind, "any drop dropna sort_values", by_position)
        repair_methods(kind, "fillna", _fillna)
        kind.values = _values(kind.values)
    restore(
        pd.DataFrame,
        applymap=pd.DataFrame.map,
        get_value=lambda frame, index, column: frame.at[index, column],
        set_value=_set_value,
    )
    repair_methods(pd.DataFrame, "pivot", by_position)
    repair_methods(pd.DataFrame, _STATISTICS, _statistic)
    repair_functions(module, "concat", by_position)
    repair_functions(module, "get_dummies", _get_dummies)
    repair_functions(module, "read_csv read_table", _read)
