"""Compares a model's results with recorded ones."""

from __future__ import annotations

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from graphflow._src.core.values import as_strings
from graphflow_format.ir import shapes
from graphflow_format.ir.dtypes import Array
from graphtool.terminal import print_json, print_table

TOLERANCE = 1e-4


class Comparison(NamedTuple):
    agrees: bool
    # For floats, the largest difference as a share of the largest finite value that was expected.
    error: float | None
    detail: str = ""


def _errors(found: Array, expected: Array) -> Array:
    """A NaN or an infinity is right only where the same was expected."""
    wide = np.complex128 if "c" in (found.dtype.kind, expected.dtype.kind) else np.float64
    found, expected = found.astype(wide), expected.astype(wide)
    scale = abs(expected[np.isfinite(expected)]).max(initial=0) or 1
    with np.errstate(all="ignore"):
        errors = np.nan_to_num(abs(found - expected) / scale, nan=np.inf, posinf=np.inf)
    return np.where((found == expected) | (np.isnan(found) & np.isnan(expected)), 0, errors)


def compare(found: Array, expected: Array, tolerance: float) -> Comparison:
    """Floats may differ by `tolerance`. All else must be equal."""
    if found.shape != expected.shape:
        own, other = (shapes.describe(x.shape) for x in (found, expected))
        return Comparison(False, None, f"its shape is {own}, and not {other}")
    if found.dtype.hasobject != (expected.dtype.kind in "SU"):
        return Comparison(False, None, "only one of the two holds strings")
    expected = as_strings(expected) if found.dtype.hasobject else expected
    is_exact = found.dtype.kind in "biuO"
    errors = np.asarray(found != expected if is_exact else _errors(found, expected))
    error, wrong = (
        None if is_exact else float(errors.max(initial=0)),
        errors > (0 if is_exact else tolerance),
    )
    if not wrong.any():
        return Comparison(True, error)
    at = np.unravel_index(errors.argmax(), errors.shape)
    return Comparison(
        False,
        error,
        f"{wrong.sum():,} of {wrong.size:,} values; at {[*map(int, at)]} it is {found[at]!s},"
        f" and not {expected[at]!s}",
    )


def report(comparisons: Mapping[str, Comparison], as_json: bool) -> None:
    if as_json:
        print_json({name: x._asdict() for name, x in comparisons.items()})
        return
    print_table(
        (name, "agrees" if agrees else "differs", "" if error is None else f"{error:.1e}", detail)
        for name, (agrees, error, detail) in comparisons.items()
    )
