"""The three passes as operators of torch.library, which is how torch.compile, torch.export and vmap see them.

Each takes the arguments of its method in Call, and then the recipe. A result that is not wanted is an empty tensor.
"""

import functools
from collections.abc import Callable, Sequence
from typing import Any

import torch

from .._errors import ArgumentError
from ._engine import Call, Maybe, recipe_of, shared_engine

_SCHEMAS = {
    "infer": "(Tensor inputs, Tensor parameters, str recipe) -> Tensor",
    "backward": "(Tensor inputs, Tensor parameters, Tensor output_gradients, bool want_inputs, bool want_parameters, "
    "str recipe) -> (Tensor, Tensor)",
    "double_backward": "(Tensor inputs, Tensor parameters, Tensor output_gradients, Tensor? input_directions, "
    "Tensor? parameter_directions, Tensor? value_gradients, bool want_inputs, bool want_parameters, "
    "bool want_outputs, str recipe) -> (Tensor, Tensor, Tensor)",
}
_LIKE_PARAMETERS = (1, 4)  # The places of the arguments that have no batch axes.


class Operators:
    """Stands in for a Call, and goes through PyTorch's dispatcher."""

    def __init__(self, recipe: str) -> None:
        self.recipe = recipe

    def infer(self, *arguments: Any) -> torch.Tensor:
        return torch.ops.minidxnn.infer.default(*arguments, self.recipe)

    def backward(self, *arguments: Any) -> tuple[Maybe, ...]:
        return _only(torch.ops.minidxnn.backward.default(*arguments, self.recipe), _wanted(arguments))

    def double_backward(self, *arguments: Any) -> tuple[Maybe, ...]:
        return _only(torch.ops.minidxnn.double_backward.default(*arguments, self.recipe), _wanted(arguments))


def _wanted(arguments: Sequence[Any]) -> list[bool]:
    return [argument for argument in arguments if isinstance(argument, bool)]


def _only(results: Sequence[Any], wanted: Sequence[bool]) -> tuple[Any, ...]:
    return tuple(result if is_wanted else None for result, is_wanted in zip(results, wanted, strict=True))


def _run(name: str, *arguments: Any) -> Any:
    """A compiled or exported program may be given any tensors, and the engine sees only their addresses and sizes."""
    inputs, parameters, recipe = arguments[0], arguments[1], arguments[-1]
    for tensor in arguments:
        if not isinstance(tensor, torch.Tensor):
            continue
        if tensor.device != parameters.device:
            raise ArgumentError(f"a tensor is on {tensor.device}, but the parameters are on {parameters.device}")
        if tensor.dtype not in (torch.float32, torch.float16):
            raise ArgumentError(f"a tensor is of type {tensor.dtype}, but the operator takes float32 and float16")
    results = getattr(Call(shared_engine(recipe, parameters.device)), name)(*arguments[:-1])
    if name == "infer":
        return results
    # A compiler takes it that each result starts its own memory.
    return tuple(inputs.new_empty(0) if r is None else r.clone() if r.storage_offset() else r for r in results)


def _shapes(name: str, *arguments: Any) -> Any:
    inputs, parameters, recipe = arguments[0], arguments[1], arguments[-1]
    if name == "infer":
        return parameters.new_empty((*inputs.shape[:-1], recipe_of(recipe).config.outputs))
    results = zip(arguments, _wanted(arguments), strict=False)
    return tuple(like.new_empty(like.shape) if wanted else inputs.new_empty(0) for like, wanted in results)


def _mapped(operator: Callable[..., Any], info: Any, axes: Sequence[int | None], *arguments: Any) -> Any:
    """The mapped axis joins the batch, unless each of its members has parameters or their gradients to itself."""
    wanted = _wanted(arguments)
    own_parameters = any(axis is not None for place, axis in enumerate(axes) if place in _LIKE_PARAMETERS)
    if not own_parameters and not (wanted and wanted[1]):
        joined = list(arguments)
        for place, (argument, axis) in enumerate(zip(arguments, axes, strict=True)):
            if axis is not None:
                joined[place] = argument.movedim(axis, 0)
            elif isinstance(argument, torch.Tensor) and place not in _LIKE_PARAMETERS:
                joined[place] = argument.expand(info.batch_size, *argument.shape)
        return operator(*joined), tuple(0 if each else None for each in wanted) if wanted else 0

    pairs = list(zip(arguments, axes, strict=True))
    members = [
        operator(*(argument if axis is None else argument.select(axis, index) for argument, axis in pairs))
        for index in range(info.batch_size)
    ]
    if not wanted:
        return torch.stack(members), 0
    return tuple(torch.stack(results) for results in zip(*members, strict=True)), (0,) * len(wanted)


for _name, _schema in _SCHEMAS.items():
    # Not torch.library.custom_op, which imports the compiler: that takes seconds.
    _qualified = f"minidxnn::{_name}"
    torch.library.define(_qualified, _schema, tags=[torch.Tag.pt2_compliant_tag])
    torch.library.impl(_qualified, "default", functools.partial(_run, _name))
    torch.library.register_fake(_qualified, functools.partial(_shapes, _name))
    if hasattr(torch.library, "register_vmap"):  # PyTorch 2.4 calls the operator once for each member instead.
        torch.library.register_vmap(_qualified, functools.partial(_mapped, getattr(torch.ops.minidxnn, _name).default))
