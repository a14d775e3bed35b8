"""Builds an ONNX graph from expressions that read as NumPy's do. Every number is a double."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import count
from typing import Any

import numpy as np
from onnx import AttributeProto, GraphProto, TensorProto, helper, numpy_helper

from tenfold.runtime.arrays import Array
from tenfold.runtime.errors import InputError
from tenfold.runtime.options import option

ML = "ai.onnx.ml"
# The oldest that have TreeEnsemble, which alone of the tree operators answers in doubles.
OPSETS = {"": 21, ML: 5}
_CELLS_PER_BLOCK = 1 << 20
# Protocol Buffers stop at 2 ** 31, which leaves room for names and declarations.
MOST_BYTES = 2_000_000_000


def _operator(name: str) -> Callable[["Tensor", Any], "Tensor"]:
    return lambda left, right: left.op(name, right)


@dataclass(frozen=True, eq=False)
class Tensor:
    """A value in a graph. An operand may be another, or anything that NumPy makes an array of."""

    graph: "Graph"
    name: str

    __add__, __sub__, __mul__, __truediv__ = map(_operator, ("Add", "Sub", "Mul", "Div"))
    __lt__, __le__, __gt__ = map(_operator, ("Less", "LessOrEqual", "Greater"))
    __ge__, __matmul__, __or__ = map(_operator, ("GreaterOrEqual", "MatMul", "Or"))

    def op(self, operator: str, *operands: Any, **attributes: Any) -> "Tensor":
        return self.graph.op(operator, self, *operands, **attributes)

    def __neg__(self) -> "Tensor":
        return self.op("Neg")

    def __abs__(self) -> "Tensor":
        return self.op("Abs")

    def where(self, chosen: Any, otherwise: Any) -> "Tensor":
        return self.op("Where", chosen, otherwise)

    def clip(self, low: Any, high: Any) -> "Tensor":
        """Unlike the operator Clip, this takes a bound for each column and is sure to keep NaN."""
        return (self < low).where(low, (self > high).where(high, self))

    def asinh(self) -> "Tensor":
        """ONNX Runtime has the operator Asinh for single precision only."""
        return self.op("Sign") * (abs(self) + (self * self + 1.0).op("Sqrt")).op("Log")

    def sum(self, axis: int, *, keepdims: bool = False) -> "Tensor":
        return self.op("ReduceSum", [axis], keepdims=int(keepdims))

    def columns(self, positions: Any) -> "Tensor":
        return self.op("Gather", np.asarray(positions, np.int64), axis=1)

    def look_up(self, table: Any) -> "Tensor":
        """Return `table[self]`."""
        return self.graph.op("Gather", table, self)

    def unsqueeze(self, axis: int) -> "Tensor":
        return self.op("Unsqueeze", [axis])

    def for_each_row(self, row: Any) -> "Tensor":
        """Return `row`, repeated as often as this tensor has rows."""
        return self.graph.op("Expand", row, self.op("Shape", end=1).op("Concat", [1], axis=0))

    def doubles(self) -> "Tensor":
        return self.op("Cast", to=TensorProto.DOUBLE)

    def integers(self) -> "Tensor":
        return self.op("Cast", to=TensorProto.INT64)

    def in_blocks(self, function: Callable[["Tensor"], "Tensor"], cells_per_row: int) -> "Tensor":
        """Apply `function` to a few rows of doubles at a time, so that its memory is bounded."""
        graph = self.graph
        block, outer = Tensor(graph, next(graph.names)), graph.nodes
        graph.nodes = []
        inputs, outputs = [
            [helper.make_tensor_value_info(end.name, TensorProto.DOUBLE, None)]
            for end in (block, function(block))
        ]
        body, graph.nodes = helper.make_graph(graph.nodes, "block", inputs, outputs), outer
        # A sequence without blocks cannot be joined, so there is always one row more.
        padded = self.op("Pad", [0, 0, 1, 0])
        blocks = padded.op("SplitToSequence", max(1, _CELLS_PER_BLOCK // cells_per_row))
        joined = blocks.op("SequenceMap", body=body).op("ConcatFromSequence", axis=0)
        return joined.op("Slice", [0], [-1])


def hstack(parts: Sequence[Tensor]) -> Tensor:
    return parts[0].op("Concat", *parts[1:], axis=1) if parts[1:] else parts[0]


class Graph:
    """`reserved` are the names of the inputs and outputs, which no value inside may take."""

    def __init__(self, reserved: Iterable[str]) -> None:
        taken = set(reserved)
        self.names: Iterator[str] = (name for n in count() if (name := f"_{n}") not in taken)
        self.nodes: list[Any] = []
        self._proto = GraphProto(name="tenfold")
        self._constants: dict[tuple[Any, ...], str] = {}
        self._size = 0

    def input(self, name: str, dtype: type, meaning: str) -> Tensor:
        self._proto.input.append(_declared(name, dtype, (), meaning))
        return Tensor(self, name)

    def output(self, name: str, value: Tensor, dtype: Any, *width: int, meaning: str) -> None:
        self.nodes.append(helper.make_node("Identity", [value.name], [name]))
        self._proto.output.append(_declared(name, dtype, width, meaning))

    def op(self, operator: str, *operands: Any, **attributes: Any) -> Tensor:
        return self.ops(operator, 1, *operands, **attributes)[0]

    def ops(
        self, operator: str, n_outputs: int, *operands: Any, domain: str = "", **attributes: Any
    ) -> list[Tensor]:
        """Add a node. An attribute that is an array of int64 becomes a list, any other a tensor."""
        inputs = [x.name if isinstance(x, Tensor) else self._constant(x) for x in operands]
        outputs = [next(self.names) for _ in range(n_outputs)]
        node = helper.make_node(operator, inputs, outputs, domain=domain)
        for name, value in attributes.items():
            if isinstance(value, np.ndarray) and value.dtype == np.int64:
                # The helper would inspect each of a forest's millions of numbers in Python.
                node.attribute.add(name=name, type=AttributeProto.INTS, ints=value.tolist())
            else:
                value = numpy_helper.from_array(value) if isinstance(value, np.ndarray) else value
                node.attribute.append(helper.make_attribute(name, value))
        self._grow(node.ByteSize())
        self.nodes.append(node)
        return [Tensor(self, name) for name in outputs]

    def _constant(self, value: Any) -> str:
        """Members of a blend repeat many arrays, which are stored once."""
        array: Array = np.asarray(value)
        key = array.dtype, array.shape, array.tobytes()
        if key not in self._constants:
            self._grow(array.nbytes)
            self._constants[key] = next(self.names)
            self._proto.initializer.append(numpy_helper.from_array(array, self._constants[key]))
        return self._constants[key]

    def _grow(self, n_bytes: int) -> None:
        self._size += n_bytes
        if self._size > MOST_BYTES:
            raise InputError(
                "The model needs more than the 2 GB that an ONNX file can hold. Fit a smaller one, "
                f"such as with {option('models', ['linear', 'boosting'])}."
            )

    def finished(self) -> GraphProto:
        self._proto.node.extend(self.nodes)
        return self._proto


def _declared(name: str, dtype: Any, width: Sequence[int], meaning: str) -> Any:
    element = helper.np_dtype_to_tensor_dtype(np.dtype(dtype))
    return helper.make_tensor_value_info(name, element, ["n", *width], meaning)
