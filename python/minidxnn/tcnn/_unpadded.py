"""Takes tiny-cuda-nn's padding out of a model, so that a shader neither computes it nor returns it."""

from dataclasses import replace

import numpy as np

from .._encodings import ConstantEncoding
from .._model import Model
from ._layout import Group, Layout


def unpadded(model: Model, layout: Layout) -> Model:
    """The same function. What constant columns add to the first layer becomes its biases."""
    runs = list(layout.columns.runs())
    live = tuple(run for run in runs if not isinstance(run.part.encoding, ConstantEncoding))
    config = replace(layout, columns=Group(live)).model_config()
    if config is None:  # There are constants alone.
        config, live = model.config, tuple(runs)
    widths = [run.width for run in runs]
    is_live = np.repeat([run in live for run in runs], widths)
    constants = np.repeat([0 if run in live else getattr(run.part.encoding, "value", 0) for run in runs], widths)

    result = Model(replace(config, outputs=layout.outputs, bias=bool(constants.any())))
    result.parameters[:] = 0  # Sine layers start with random biases.
    for layer, (weights, padded) in enumerate(zip(result.weights, model.weights, strict=True)):
        weights[:] = padded[: len(weights), is_live if layer == 0 else slice(None)]
    if result.config.bias:
        result.biases[0][:] = model.weights[0][: len(result.biases[0])] @ constants
    result.encoding_parameters[:] = model.encoding_parameters
    return result
