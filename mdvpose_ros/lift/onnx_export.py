"""Turns torch code into an ONNX graph, by noting each call while it runs once.

`torch.onnx.export` takes seconds and further packages, where this takes milliseconds. It knows just
the calls that the streaming network makes, and only the first axis of a tensor may vary in length.
"""

from __future__ import annotations

from collections.abc import Callable, Collection, Mapping
from typing import Any

import numpy as np
import torch
from onnx import TensorProto, helper, numpy_helper
from torch import Tensor
from torch.overrides import TorchFunctionMode

_ALIKE = "Abs Add Asinh Div Exp Log MatMul Mul Sigmoid Sin Sqrt Sub Tanh Where"
_PLAIN = {name.lower(): name for name in _ALIKE.split()} | {"gt": "Greater"}
_RUNTIME = "com.microsoft"  # ONNX Runtime's own operators


def export(
    function: Callable[..., Any], examples: Mapping[str, Tensor], coarse: Collection[Tensor] = ()
) -> bytes:
    """The graph of `function(*examples)`. Products with the weights in `coarse` are in 8 bits."""
    with torch.no_grad(), _Recorder(examples, coarse) as recorder:
        results = function(*examples.values())
    outputs = [recorder.name(x) for x in (results if isinstance(results, tuple) else [results])]
    ins, outs = ([recorder.declared(name) for name in names] for names in (examples, outputs))
    graph = helper.make_graph(recorder.nodes, "lifter", ins, outs, recorder.constants)
    sets = [helper.make_opsetid("", 18), helper.make_opsetid(_RUNTIME, 1)]
    return helper.make_model(graph, opset_imports=sets, ir_version=8).SerializeToString()


class _Recorder(TorchFunctionMode):
    def __init__(self, inputs: Mapping[str, Tensor], coarse: Collection[Tensor]) -> None:
        super().__init__()
        self.nodes: list[Any] = []
        self.constants: list[Any] = []
        self._tensors = dict(inputs)  # all that depend on the inputs, kept so that ids stay theirs
        self._names = {id(tensor): name for name, tensor in inputs.items()}
        self._coarse = {weight.untyped_storage().data_ptr() for weight in coarse}
        self._rounded: dict[int, tuple[str, str]] = {}

    def __torch_function__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        """What does not depend on the inputs is just computed, and later used as a constant."""
        result = func(*args, **kwargs or {})
        given = [x for arg in args for x in (arg if isinstance(arg, list) else [arg])]
        results = result if isinstance(result, tuple) else (result,)
        made = isinstance(results[0], Tensor) and id(results[0]) not in self._names
        if made and any(id(x) in self._names for x in given):
            call = (func.__self__ if func.__name__ == "__get__" else func).__name__.strip("_")
            names = self._translate(call, results[0], *args, **kwargs or {})
            for name, tensor in zip(names.split(), results, strict=True):
                self._tensors[name], self._names[id(tensor)] = tensor, name
        return result

    def declared(self, name: str) -> Any:
        shape = [None, *self._tensors[name].shape[1:]]
        return helper.make_tensor_value_info(name, TensorProto.FLOAT, shape)

    def name(self, value: Any) -> str:
        """What the graph calls a tensor or a number. A list is of integers."""
        if isinstance(value, str) or id(value) in self._names:
            return self._names.get(id(value), value)
        if not isinstance(value, np.ndarray):
            value = value.detach().numpy() if isinstance(value, Tensor) else value
            value = np.array(value, np.int64 if isinstance(value, list) else np.float32)
        self.constants.append(numpy_helper.from_array(value, f"constant{len(self.constants)}"))
        return self.constants[-1].name

    def _add(self, operator: str, *inputs: Any, count: int = 1, **attributes: Any) -> str:
        outputs = [f"{operator}{len(self.nodes)}_{index}" for index in range(count)]
        names = [self.name(value) for value in inputs]
        self.nodes.append(helper.make_node(operator, names, outputs, outputs[0], **attributes))
        return " ".join(outputs)

    def _translate(self, call: str, result: Tensor, x: Any, *rest: Any, **options: Any) -> str:
        """Add the nodes of one call. Gives the names of its results, with spaces between."""
        add = self._add
        match call, rest:
            case _ if call in _PLAIN:
                return add(_PLAIN[call], x, *rest)
            case "flatten" | "unflatten" | "reshape", _:
                return add("Reshape", x, [-1, *result.shape[1:]])
            case "getitem", [Tensor() as index]:
                return add("Gather", x, index)
            case "getitem", [tuple(index)]:
                return self._slice(x, index, result)
            case "mT", []:
                return add("Transpose", x, perm=[*range(x.ndim - 2), x.ndim - 1, x.ndim - 2])
            case "long", []:
                return add("Cast", x, to=TensorProto.INT64)
            case "cat", [axis]:
                return add("Concat", *x, axis=axis)
            case "split", [sizes]:
                return add("Split", x, sizes, count=len(sizes), axis=options["dim"])
            case "sum" | "mean", [axis, keep]:
                return add(f"Reduce{call.title()}", x, [axis], keepdims=int(keep))
            case "softmax", [axis]:
                return add("Softmax", x, axis=axis)
            case "clamp", [low, high]:
                return add("Clip", x, low, high)
            case "silu", []:
                return add("Mul", x, add("Sigmoid", x))
            case "lerp", [end, share]:
                return add("Add", x, add("Mul", add("Sub", end, x), share))
            case "baddbmm", [left, right]:
                return add("Add", x, add("Mul", add("MatMul", left, right), options["alpha"]))
            case "layer_norm", [shape]:
                return add("LayerNormalization", x, torch.ones(shape), epsilon=options["eps"])
            case "linear", [weight, bias]:
                coarse = weight.untyped_storage().data_ptr() in self._coarse
                product = self._in_bytes(x, weight) if coarse else add("MatMul", x, weight.T)
                return product if bias is None else add("Add", product, bias)
        raise NotImplementedError(f"no ONNX form is known for this call of {call}")

    def _slice(self, x: Tensor, index: tuple[Any, ...], result: Tensor) -> str:
        parts, name = [part for part in index if part is not None], self.name(x)
        for position, part in enumerate(parts):
            axis = position - len(parts) if ... in parts else position
            part = slice(part, part + 1) if isinstance(part, int) else part
            if part not in (..., slice(None)):
                start, stop, _ = part.indices(x.shape[axis])
                name = self._add("Slice", name, [start], [stop], [axis])
        if None in index or any(isinstance(part, int) for part in parts):
            name = self._add("Reshape", name, [-1, *result.shape[1:]])
        return name

    def _in_bytes(self, x: Tensor, weight: Tensor) -> str:
        """Each row of `x` has its own scale, so no row's result depends on the others."""
        add, middle = self._add, np.array(128, np.uint8)
        if id(x) not in self._rounded:
            largest = add("ReduceMax", add("Abs", x), [-1])
            rounded = add("QuantizeLinear", add("Div", x, largest), 1 / 127, middle)
            self._rounded[id(x)] = rounded, largest
        rounded, largest = self._rounded[id(x)]
        steps = weight.abs().amax(1).clamp(min=1e-12) / 127
        whole = (weight.T / steps).round().to(torch.int8).numpy()
        operands = rounded, whole, 1 / 127, steps, middle
        return add("Mul", add("MatMulIntegerToFloat", *operands, domain=_RUNTIME), largest)
