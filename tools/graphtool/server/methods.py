"""Predict, classify and regress: each makes feeds of a request, and an answer of the results."""

from __future__ import annotations

import functools
from collections.abc import Callable, Mapping
from typing import NamedTuple

import numpy as np

from graphflow_format.ir.dtypes import Array, string
from graphtool.server import examples
from graphtool.server.documents import Json, described
from graphtool.server.faults import invalid
from graphtool.server.functions import Feeds, Function, Results
from graphtool.server.tensors import decode, encodable, is_binary


class Call(NamedTuple):
    feeds: Feeds
    answer: Callable[[Results], object]


def _columns(instances: Json, function: Function) -> Mapping[str, Json]:
    if isinstance(instances, np.ndarray):
        return {function.sole_input(): instances}
    if not isinstance(instances, list) or not instances:
        raise invalid("'instances' must be a list/array of one or more values")
    first = instances[0]
    if not isinstance(first, dict) or is_binary(first):
        return {function.sole_input(): instances}
    objects = [x for x in instances if isinstance(x, dict) and x.keys() == first.keys()]
    if len(objects) < len(instances):
        raise invalid("Each instance must be an object with the same keys as the first")
    return {name: [x[name] for x in objects] for name in first}


def _encodable(results: Results) -> Results:
    return {name: encodable(y, name) for name, y in results.items()}


def _in_rows(results: Results) -> object:
    for name, y in results.items():
        if not y.ndim:
            raise invalid(f"Output {name} is a scalar, so it has no rows. Send 'inputs' instead.")
    if len({len(y) for y in results.values()}) > 1:
        listed = ", ".join(f"{name} has {len(y)}" for name, y in results.items())
        raise invalid(f"The outputs have an inconsistent batch size: {listed}. Send 'inputs'.")
    columns = [*_encodable(results).values()]
    if len(columns) == 1:
        return {"predictions": columns[0]}
    rows = zip(*columns, strict=True)
    return {"predictions": [dict(zip(results, row, strict=True)) for row in rows]}


def _in_columns(results: Results) -> object:
    columns = _encodable(results)
    return {"outputs": next(iter(columns.values())) if len(columns) == 1 else columns}


def _predict(request: Mapping[str, Json], function: Function, most_bytes: int) -> Call:
    if ("instances" in request) == ("inputs" in request):
        raise invalid("Not formatted correctly: expecting either 'instances' or 'inputs'")
    if "instances" in request:
        named, answer = _columns(request["instances"], function), _in_rows
    elif isinstance(inputs := request["inputs"], dict) and not is_binary(inputs):
        named, answer = inputs, _in_columns
    else:
        named, answer = {function.sole_input(): inputs}, _in_columns
    feeds = {k: decode(x, function.dtype_of(k), f"Input {k}") for k, x in named.items()}
    return Call(function.completed(feeds), answer)


def _from_examples(
    answer: Callable[[int, Results], object],
    outputs: set[str],
    request: Mapping[str, Json],
    function: Function,
    most_bytes: int,
) -> Call:
    takes_examples = "inputs" in function.inputs and function.dtype_of("inputs") is string
    if not (takes_examples and outputs.intersection(function.outputs)):
        raise invalid(
            "This method needs a signature with a string input named inputs, and an output named"
            f" {' or '.join(sorted(outputs))}. Name one with 'signature_name', or use predict."
        )
    records = examples.of_request(request, function.float_features, most_bytes)
    return Call(function.completed({"inputs": records}), functools.partial(answer, len(records)))


def _misshapen(name: str, y: Array, wanted: str) -> Exception:
    return invalid(f"Output {name} must be {wanted}, but is {y.dtype} of shape {[*y.shape]}")


def _classes(count: int, results: Results) -> object:
    shape = (results["scores"] if "scores" in results else results["classes"]).shape
    scores = results["scores"] if "scores" in results else np.zeros(shape, np.float32)
    labels = results["classes"] if "classes" in results else np.full(shape, b"", object)
    if len(shape) != 2 or shape[0] != count or scores.dtype.kind != "f":
        raise _misshapen("scores", scores, "a row of floats for each example")
    if labels.shape != shape or not labels.dtype.hasobject:
        raise _misshapen("classes", labels, "a string for each score")
    pairs = [*zip(encodable(labels, "classes").flat, encodable(scores, "scores").flat, strict=True)]
    return {"results": [pairs[row * shape[1] : (row + 1) * shape[1]] for row in range(count)]}


def _regressions(count: int, results: Results) -> object:
    y = results["outputs"]
    if y.shape not in ((count,), (count, 1)) or y.dtype.kind != "f":
        raise _misshapen("outputs", y, "a float for each example")
    return {"results": encodable(y.ravel(), "outputs")}


# Each takes the request, its signature, and the most bytes that the feeds may grow to.
METHODS: dict[str, Callable[[Mapping[str, Json], Function, int], Call]] = {
    "predict": _predict,
    "classify": functools.partial(_from_examples, _classes, {"classes", "scores"}),
    "regress": functools.partial(_from_examples, _regressions, {"outputs"}),
}


def signature_name(request: Mapping[str, Json]) -> str:
    name = request.get("signature_name", "")
    if not isinstance(name, str):
        raise invalid(f"'signature_name' key must be a string value. It is {described(name)}.")
    return name
