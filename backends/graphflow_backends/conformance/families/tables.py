"""Lookup tables."""

from __future__ import annotations

import numpy as np

from graphflow_backends.conformance.families.programs import Sketch, covers
from graphflow_backends.conformance.families.queues import file_of
from graphflow_backends.conformance.families.strings import texts
from graphflow_backends.conformance.runner import Trial
from graphflow_format.ir.dtypes import int64, string
from graphflow_format.ir.program import Attrs
from graphflow_format.ops.tables import LINE_NUMBER

_TYPES: Attrs = {"key_dtype": string, "value_dtype": int64}


@covers("tables", "HashTableV2", "LookupTableImportV2", "LookupTableFindV2", "LookupTableSizeV2")
def _found_and_absent() -> Trial:
    s = Sketch()
    table = s.op("HashTableV2", shared_name="table", **_TYPES)
    entries = s.constant(texts([b"a", b"b"])), s.constant(np.array([5, 7], np.int64))
    filled = (s.op("LookupTableImportV2", table, *entries),)
    default = s.constant(np.array(-1, np.int64))
    found = s.op("LookupTableFindV2", table, s.input(string), default, after=filled)
    program = s.program(s.op("Neg", found), s.op("LookupTableSizeV2", table, after=filled))
    return Trial(program, [texts([b"b", b"c"])], [np.array([-7, 1]), np.array(2)])


@covers("tables", "InitializeTableFromTextFileV2", "LookupTableExportV2")
def _a_column_of_a_file() -> Trial:
    s = Sketch()
    table = s.op("HashTableV2", shared_name="table", **_TYPES)
    layout: Attrs = {
        "key_index": 1,
        "value_index": LINE_NUMBER,
        "vocab_size": 2,
        "delimiter": ",",
    }
    filled = s.op("InitializeTableFromTextFileV2", table, s.input(string), **layout)
    node, _ = s.op("LookupTableExportV2", table, after=(filled,), **_TYPES)
    path = texts(file_of("vocabulary", b"9,a\r\n8,b\n7,c\n"))
    return Trial(s.program((node, 0), (node, 1)), [path], [texts([b"a", b"b"]), np.array([0, 1])])


@covers(
    "tables", "MutableHashTableV2", "MutableTableInsert", "LookupTableRemoveV2", "MutableTableFind"
)
def _rows_that_come_and_go() -> Trial:
    s = Sketch()
    table = s.op("MutableHashTableV2", shared_name="table", **_TYPES)
    keys, default = s.input(string), s.constant(np.array([-1, -2], np.int64))
    rows = s.constant(np.array([[1, 2], [3, 4]], np.int64))
    inserted = s.op("MutableTableInsert", table, keys, rows, default)
    removed = s.op("LookupTableRemoveV2", table, s.constant(texts([b"a", b"z"])), after=(inserted,))
    found = s.op("MutableTableFind", table, keys, default, after=(removed,))
    return Trial(s.program(found), [texts([b"a", b"b"])], [np.array([[-1, -2], [3, 4]])])


@covers("tables", "DenseHashBuckets")
def _keys_that_collide() -> Trial:
    s = Sketch()
    buckets = s.op("DenseHashBuckets", s.input(int64))
    return Trial(s.program(buckets), [np.array([1, 9, -7])], [np.array([3, 0, 1, 3, 2, 3, 3, 3])])
