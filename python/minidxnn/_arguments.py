"""Checks and conversions of arguments on their way to the extension."""

import operator
import os
from typing import Any, TypeAlias, get_args

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ._errors import ArgumentError

PathLike: TypeAlias = str | os.PathLike[str]
Floats: TypeAlias = NDArray[np.float32]
AnyArray: TypeAlias = NDArray[Any]

ENGINE_TYPES = (np.dtype(np.float32), np.dtype(np.float16))


def choice(what: str, value: object, choices: Any) -> int:
    """The place of `value` in the Literal type `choices`."""
    names = get_args(choices)
    if not isinstance(value, str) or value not in names:
        raise ArgumentError(f"{what} is {value!r}, but must be one of {', '.join(names)}")
    return names.index(value)


def require_instance(value: object, expected: type) -> None:
    if not isinstance(value, expected):
        raise ArgumentError(f"{value!r} was given where a minidxnn.{expected.__name__} is needed")


def whole(what: str, value: Any, lowest: int, highest: int = 2**31 - 1) -> int:
    if not hasattr(value, "__index__") or not lowest <= value <= highest:
        raise ArgumentError(f"{what} is {value!r}, but must be a whole number from {lowest} to {highest}")
    return operator.index(value)


def seed_of(value: int) -> int:
    return whole("the seed", value, 0, 2**64 - 1)


def unmasked(what: str, values: ArrayLike) -> AnyArray:
    """np.asarray alone would expose whatever lies under a mask."""
    parts = values if isinstance(values, list | tuple) else [values]
    masks = any(issubclass(kind, np.ma.MaskedArray) for kind in set(map(type, parts)))  # Quick for a long list.
    if masks and (count := sum(np.count_nonzero(np.ma.getmask(part)) for part in parts)):
        raise ArgumentError(f"{what}: {count} values are masked; leave them out, or replace them with filled()")
    return np.asarray(values)


def real_array(what: str, values: ArrayLike) -> AnyArray:
    array = unmasked(what, values)
    if array.dtype.kind not in "biuf":
        raise ArgumentError(f"{what} are of type {array.dtype}, but must be real numbers")
    return array


def samples(what: str, values: ArrayLike, width: int, batch_shape: tuple[int, ...] | None = None) -> AnyArray:
    """An array whose last axis has `width` numbers, after the axes of `batch_shape` if that is given."""
    array = real_array(what, values)
    if array.shape[-1:] != (width,):
        raise ArgumentError(f"{what} have the shape {array.shape}, but the model needs a last axis of {width}")
    if batch_shape is not None and array.shape[:-1] != batch_shape:
        raise ArgumentError(f"{what} have the shape {array.shape}, but these inputs need {(*batch_shape, width)}")
    return array


def rows(array: AnyArray) -> AnyArray:
    return array.reshape(-1, array.shape[-1])


def packed(array: AnyArray) -> AnyArray:
    """The array itself if the engine can read it, and otherwise a contiguous float32 copy."""
    if array.dtype in ENGINE_TYPES and array.flags.c_contiguous and array.flags.aligned:
        return array
    return array.astype(np.float32, order="C")
