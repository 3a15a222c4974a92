"""The derivatives of the passes, each written once: for plain calls, for the operators, and for torch.func.

No activation is kept for a backward pass: computing them again is quicker than reading them from memory.
"""

from typing import Any, TypeAlias

import torch
from torch._C import _are_functorch_transforms_active, _has_storage, _is_tracing, _len_torch_dispatch_stack
from torch.autograd import forward_ad
from torch.compiler import is_dynamo_compiling

from ._engine import Call, Maybe, recipe_of
from ._operators import Operators

Passes: TypeAlias = Call | Operators
_NO_THIRD = "minidxnn has first and second derivatives, but no third"
_PLAIN_TYPES = (torch.Tensor, torch.nn.Parameter)


def _is_transformed() -> bool:
    return _are_functorch_transforms_active() or forward_ad._current_level >= 0


def runs_directly(tensor: torch.Tensor) -> bool:
    """Whether the tensor has numbers to read, and nothing needs to see the pass as an operator."""
    return not (
        is_dynamo_compiling()
        or type(tensor) not in _PLAIN_TYPES
        or _len_torch_dispatch_stack()
        or _is_tracing()
        or _is_transformed()
        or not _has_storage(tensor)
        or tensor.is_neg()  # Its memory has the other sign, which the dispatcher mends.
        or tensor._is_zerotensor()  # It has no memory. The second derivative of abs is one.
    )


def evaluate(inputs: torch.Tensor, parameters: torch.Tensor, recipe: str) -> torch.Tensor:
    """The outputs, by way of the operators."""
    return torch.ops.minidxnn.evaluate.default(inputs, parameters, recipe)


def _evaluate(inputs: torch.Tensor, parameters: torch.Tensor, recipe: str) -> torch.Tensor:
    if _is_transformed():
        return _Infer.apply(inputs, parameters, Operators(recipe))
    return torch.ops.minidxnn.infer.default(inputs, parameters, recipe)


def _keep(ctx: Any, tensors: tuple[Maybe, ...], passes: Passes | str) -> None:
    ctx.passes = Operators(passes) if isinstance(passes, str) else passes
    ctx.set_materialize_grads(False)
    ctx.save_for_backward(*tensors)
    ctx.save_for_forward(*tensors)


def _passes_for(ctx: Any, *gradients: Maybe) -> Passes:
    """A backward pass may be mapped or traced when its forward pass was not."""
    if all(gradient is None or runs_directly(gradient) for gradient in gradients):
        return ctx.passes
    return Operators(ctx.passes.recipe)


def _is_awaited(ctx: Any, place: int) -> bool:
    try:
        return bool(torch._C._will_engine_execute_node(ctx.next_functions[place][0]))
    except RuntimeError:  # Its answer for a leaf that autograd.grad asks for.
        return True


def _wanted(ctx: Any, passes: Passes) -> tuple[bool, bool]:
    """Whether this run of autograd takes the gradient of the inputs, and that of the parameters.

    needs_input_grad alone would have an eikonal loss fill a table's gradient only to find its normals.
    """
    inputs, parameters = ctx.needs_input_grad[:2]
    if not (inputs and parameters and isinstance(passes, Call)):
        return inputs, parameters
    return (_is_awaited(ctx, 0), True) if _is_awaited(ctx, 1) else (True, False)


class _Infer(torch.autograd.Function):
    generate_vmap_rule = True

    @staticmethod
    def forward(inputs: torch.Tensor, parameters: torch.Tensor, passes: Passes) -> torch.Tensor:
        return passes.infer(inputs, parameters)

    @staticmethod
    def setup_context(ctx: Any, inputs: Any, output: Any) -> None:
        _keep(ctx, inputs[:2], inputs[-1])

    @staticmethod
    def backward(ctx: Any, *gradients: Maybe) -> Any:
        if gradients[0] is None:
            return None, None, None
        passes = _passes_for(ctx, *gradients)
        arguments: Any = *ctx.saved_tensors, *gradients, *_wanted(ctx, passes)
        if isinstance(passes, Call) and not torch.is_grad_enabled():
            return *passes.backward(*arguments), None
        return *_Backward.apply(*arguments, passes), None

    @staticmethod
    def jvp(ctx: Any, *tangents: Maybe) -> Any:
        inputs, parameters = ctx.saved_tensors
        unread = parameters.new_zeros((*inputs.shape[:-1], recipe_of(ctx.passes.recipe).config.outputs))
        given = inputs, parameters, unread, *tangents[:2], None
        return _DoubleBackward.apply(*given, False, False, True, ctx.passes)[2]


class _DirectInfer(torch.autograd.Function):
    """The same for a plain training loop. A Function without setup_context is several times quicker to call."""

    @staticmethod
    def forward(ctx: Any, inputs: torch.Tensor, parameters: torch.Tensor, call: Call) -> torch.Tensor:
        ctx.passes = call
        ctx.save_for_backward(inputs, parameters)
        return call.infer(inputs, parameters)

    @staticmethod
    def backward(ctx: Any, *gradients: torch.Tensor) -> Any:
        if ctx.needs_input_grad[0] or torch.is_grad_enabled() or not runs_directly(gradients[0]):
            return _Infer.backward(ctx, *gradients)
        inputs, parameters = ctx.saved_tensors
        return None, ctx.passes.backward(inputs, parameters, gradients[0], False, True)[1], None


# Function.apply only looks for torch.func's transforms, as runs_directly has, and then calls this.
evaluate_directly = super(torch.autograd.Function, _DirectInfer).apply  # type: ignore[misc, unused-ignore]


class _Backward(torch.autograd.Function):
    generate_vmap_rule = True

    @staticmethod
    def forward(*arguments: Any) -> Any:
        return arguments[-1].backward(*arguments[:-1])

    @staticmethod
    def setup_context(ctx: Any, inputs: Any, output: Any) -> None:
        _keep(ctx, inputs[:3], inputs[-1])
        ctx.results = inputs[3:5]

    @staticmethod
    def backward(ctx: Any, *gradients: Maybe) -> Any:
        directions = [gradient if given else None for gradient, given in zip(gradients, ctx.results, strict=True)]
        if all(direction is None for direction in directions):
            return (None,) * 6
        passes = _passes_for(ctx, *directions)
        wanted = *_wanted(ctx, passes), ctx.needs_input_grad[2]
        return *_DoubleBackward.apply(*ctx.saved_tensors, *directions, None, *wanted, passes), None, None, None

    @staticmethod
    def jvp(ctx: Any, *tangents: Maybe) -> Any:
        # A Hessian is symmetric, so this is the same product as the backward pass.
        return _DoubleBackward.apply(*ctx.saved_tensors, *tangents[:3], *ctx.results, False, ctx.passes)[:2]


class _DoubleBackward(torch.autograd.Function):
    generate_vmap_rule = True

    @staticmethod
    def forward(*arguments: Any) -> Any:
        return arguments[-1].double_backward(*arguments[:-1])

    @staticmethod
    def setup_context(ctx: Any, inputs: Any, output: Any) -> None:
        _keep(ctx, inputs[:5], inputs[-1])
        ctx.results = inputs[6:9]

    @staticmethod
    def backward(ctx: Any, *gradients: Maybe) -> Any:
        """Its last result is the outputs' tangent, a first derivative. The others go no further, but for directions."""
        *given, of_tangent = (each if wanted else None for each, wanted in zip(gradients, ctx.results, strict=True))
        curved = any(each is not None for each in given)
        inputs, parameters, output_gradients, *directions = ctx.saved_tensors
        passes, needed = _passes_for(ctx, *given, of_tangent), ctx.needs_input_grad
        if curved and (needed[5] or any(needed[n] and (_is_transformed() or _is_awaited(ctx, n)) for n in range(3))):
            raise NotImplementedError(_NO_THIRD)
        of_point = of_directions = (None, None)
        if curved:  # A Hessian is symmetric. It is how torch.autograd.functional.hvp transposes its product.
            arguments = inputs, parameters, output_gradients, *given, of_tangent
            of_directions = _DoubleBackward.apply(*arguments, *needed[3:5], False, passes)[:2]
        elif of_tangent is not None:
            arguments = inputs, parameters, of_tangent, *directions, None
            of_point = _DoubleBackward.apply(*arguments, *needed[:2], False, passes)[:2]
            of_directions = _Backward.apply(inputs, parameters, of_tangent, *needed[3:5], passes)
        return *of_point, None, *of_directions, *(None,) * 5

    @staticmethod
    def jvp(ctx: Any, *tangents: Maybe) -> Any:
        if any(ctx.results[:2]):
            raise NotImplementedError(_NO_THIRD)
        return None, None, _SecondTangent.apply(*ctx.saved_tensors, *tangents[:2], *tangents[3:5], ctx.passes)


class _SecondTangent(torch.autograd.Function):
    """How the outputs' tangent changes as the point and the directions do. It takes a pass for each output."""

    generate_vmap_rule = True

    @staticmethod
    def forward(*arguments: Any) -> torch.Tensor:
        inputs, parameters, like_outputs, *pairs, passes = arguments
        first, second, changes = pairs[:2], pairs[2:4], pairs[4:]
        # A pass sums the parameters' gradient over the batch, so what multiplies its result must be the inputs' alone.
        first, (along, of_parameters) = (first, second) if second[1] is None else (second, first)
        if of_parameters is not None:
            raise NotImplementedError("minidxnn has no forward-mode Hessian of the parameters; use torch.func.hessian")
        total = torch.zeros_like(like_outputs)
        if any(change is not None for change in changes):
            total = passes.double_backward(inputs, parameters, total, *changes, None, False, False, True)[2]
        if along is None:
            return total
        columns = []
        for pick in torch.eye(total.shape[-1], dtype=total.dtype, device=total.device):
            bends = passes.double_backward(
                inputs, parameters, pick.expand(total.shape), *first, None, True, False, False
            )
            columns.append((bends[0].float() * along).sum(-1))
        return total + torch.stack(columns, -1)

    @staticmethod
    def setup_context(ctx: Any, inputs: Any, output: Any) -> None:
        pass

    @staticmethod
    def backward(ctx: Any, *gradients: Maybe) -> Any:
        raise NotImplementedError(_NO_THIRD)

    @staticmethod
    def jvp(ctx: Any, *tangents: Maybe) -> Any:
        raise NotImplementedError(_NO_THIRD)


for _name, _function in ("infer", _Infer), ("backward", _Backward), ("double_backward", _DoubleBackward):
    torch.library.register_autograd(f"minidxnn::{_name}", _function.backward, setup_context=_function.setup_context)

# torch.func cannot use an operator's own derivative, and torch.compile cannot trace a Function that torch.func can use.
# So this operator hides the choice from the compiler, and makes it before a transform has touched the arguments.
torch.library.define("minidxnn::evaluate", "(Tensor inputs, Tensor parameters, str recipe) -> Tensor")
torch.library.impl("minidxnn::evaluate", "CompositeImplicitAutograd", _evaluate)
torch.library.impl("minidxnn::evaluate", "FuncTorchDynamicLayerFrontMode", _evaluate)
