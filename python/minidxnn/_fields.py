"""What all configurations share: frozen dataclasses, whose fields become those of JSON."""

import dataclasses
import math
from collections.abc import Sequence
from typing import Any, Literal, get_origin

import numpy as np

from ._arguments import choice, require_instance
from ._errors import ArgumentError


class Config:
    """Checks the fields that are names, and makes tuples of lists so that configurations compare and hash."""

    def __post_init__(self: Any) -> None:
        for field in dataclasses.fields(self):
            value = getattr(self, field.name)
            if get_origin(field.type) is Literal:
                choice(field.name, value, field.type)
            elif get_origin(field.type) is Sequence:
                if not np.iterable(value):
                    raise ArgumentError(f"{field.name} is {value!r}, but must be a list")
                object.__setattr__(self, field.name, tuple(value))


def _plain(name: str, value: Any) -> Any:
    """A field's value in the types of JSON."""
    if isinstance(value, np.generic):
        value = value.item()
    if isinstance(value, tuple):
        return [_plain(name, element) for element in value]
    if not isinstance(value, str | int | float) or (isinstance(value, float) and not math.isfinite(value)):
        raise ArgumentError(f"{name} is {value!r}, but must be a finite number")
    return value


def fields_of(config: Any, expected: type, *left_out: str) -> dict[str, Any]:
    """A field whose default is None is left out while it has that value."""
    require_instance(config, expected)
    return {
        field.name: _plain(field.name, getattr(config, field.name))
        for field in dataclasses.fields(config)
        if field.name not in left_out and not (field.default is None and getattr(config, field.name) is None)
    }
