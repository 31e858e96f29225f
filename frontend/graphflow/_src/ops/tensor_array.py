"""TensorArray: a list of tensors that a loop can fill and read."""

from __future__ import annotations

import copy
from typing import Self

from graphflow._src.core.build import apply, convert_to_tensor, make_op
from graphflow._src.core.naming import composite, named
from graphflow._src.core.scopes import name_scope
from graphflow._src.core.tensor import Operation, Tensor
from graphflow._src.core.tensor_shape import TensorShape
from graphflow._src.core.typing import DTypeLike, ShapeLike, TensorLike
from graphflow._src.ops import arrays, control
from graphflow_format.ir.dtypes import as_dtype
from graphflow_format.ir.program import Attrs


class TensorArray:
    """Each write gives a new array and leaves the old one as it was.

    So an element can be read or written any number of times, and memory is freed by itself,
    whatever `clear_after_read` says.
    """

    def __init__(
        self,
        dtype: DTypeLike,
        size: TensorLike | None = None,
        dynamic_size: bool | None = None,
        clear_after_read: bool | None = None,
        tensor_array_name: str | None = None,
        handle: Tensor | None = None,
        flow: Tensor | None = None,
        infer_shape: bool = True,
        element_shape: ShapeLike = None,
        colocate_with_first_write_call: bool = True,
        name: str | None = None,
    ) -> None:
        self.dtype = as_dtype(dtype)
        self.dynamic_size = bool(dynamic_size)
        self._infer_shape = infer_shape or element_shape is not None
        # Shared by all versions of the array, so that a write inside a loop informs those outside.
        self._element_shape = [TensorShape(element_shape)]
        self._size = None
        if flow is None:
            if size is None:
                raise ValueError("A TensorArray needs a size")
            attrs = {"dtype": dtype, "element_shape": element_shape, "growing": self.dynamic_size}
            flow = apply("ListNew", size, name=name or tensor_array_name or "TensorArray", **attrs)
            self._size = None if dynamic_size else flow.op.inputs[0].type.value
        self.flow = self.handle = flow

    @property
    def element_shape(self) -> TensorShape:
        return self._element_shape[0]

    def with_flow(self, flow: Tensor) -> Self:
        """The version of this array whose contents are `flow`."""
        version = copy.copy(self)
        version.flow = version.handle = flow
        return version

    def identity(self) -> Self:
        """The same contents, from a new op that obeys the current control dependencies."""
        return self.with_flow(apply("ListClear", self.flow, []))

    def _element(self) -> Attrs:
        return {"dtype": self.dtype, "element_shape": self.element_shape}

    def _written(self, indices: TensorLike, value: TensorLike, rank: int, name: str) -> Self:
        with name_scope(name, None, [self.flow, indices, value]) as scope:
            x = convert_to_tensor(value, self.dtype, "value")
            if self._infer_shape:
                self._element_shape[0] = self.element_shape.merge_with(x.shape[rank:])
            return self.with_flow(apply("ListWrite", self.flow, indices, x, name=scope))

    def write(self, index: TensorLike, value: TensorLike, name: str | None = None) -> Self:
        """The array with `value` at `index`."""
        return self._written(index, value, 0, name or "TensorArrayWrite")

    def scatter(self, indices: TensorLike, value: TensorLike, name: str | None = None) -> Self:
        """The array with each row of `value` at its place in `indices`."""
        return self._written(indices, value, 1, name or "TensorArrayScatter")

    def unstack(self, value: TensorLike, name: str | None = None) -> Self:
        """The array with the rows of `value` as its elements, from index 0."""
        with name_scope(name, "TensorArrayUnstack", [self.flow, value]):
            x = convert_to_tensor(value, self.dtype, "value")
            return self.scatter(arrays.range(arrays.dimension(x, 0)), x)

    def split(self, value: TensorLike, lengths: TensorLike, name: str | None = None) -> Self:
        """The array of the parts of `value` that have those `lengths` along its first axis."""
        x = convert_to_tensor(value, self.dtype, "value")
        # The list that ListSplit gives cannot grow.
        if self.dynamic_size and (sizes := convert_to_tensor(lengths)).shape.is_fully_defined():
            flow = self.flow
            for index, part in enumerate(arrays.split(x, sizes, name=name or "TensorArraySplit")):
                flow = apply("ListWrite", flow, index, part)
            return self.with_flow(flow)
        return self.with_flow(apply("ListSplit", x, lengths, name=name or "TensorArraySplit"))

    def read(self, index: TensorLike, name: str | None = None) -> Tensor:
        """The element at `index`."""
        item = apply(
            "ListRead", self.flow, index, name=name or "TensorArrayReadV3", **self._element()
        )
        item.set_shape(self.element_shape)
        return item

    def gather(self, indices: TensorLike, name: str | None = None) -> Tensor:
        """The elements at `indices`, stacked along a new first axis."""
        return apply(
            "ListRead", self.flow, indices, name=name or "TensorArrayGatherV3", **self._element()
        )

    def stack(self, name: str | None = None) -> Tensor:
        """All elements, stacked along a new first axis."""
        with composite(name, "TensorArrayStack", [self.flow]):
            whole = self.gather(arrays.range(self.size() if self._size is None else self._size))
            return named(whole, name or "TensorArrayGatherV3")

    def concat(self, name: str | None = None) -> Tensor:
        """All elements, joined along their first axis."""
        op = make_op("ListConcat", self.flow, name=name or "TensorArrayConcatV3", **self._element())
        return op.outputs[0]

    def size(self, name: str | None = None) -> Tensor:
        """The number of elements."""
        return apply("ListSize", self.flow, name=name or "TensorArraySizeV3")

    def close(self, name: str | None = None) -> Operation:
        """An op that only waits for the array's writes."""
        return control.group(self.flow, name=name or "TensorArrayCloseV3")

    def mark_used(self) -> None:
        """TensorFlow warns of a write whose result is dropped, unless this is called."""
