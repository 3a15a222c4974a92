"""Models, their configurations and their files."""

import ast
import pickle
import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import minidxnn
from minidxnn import ArgumentError, DenseGridEncoding, FileError, HashGridEncoding, Model, ModelConfig

PACKAGE = Path(minidxnn.__file__).parent
FROZEN = Path(__file__).resolve().parents[1] / "model" / "frozen"


@pytest.mark.parametrize(
    "encoding",
    [
        None,
        minidxnn.PositionalEncoding(3),
        DenseGridEncoding(resolution=5, features=3, edge="wrap"),
        HashGridEncoding(levels=3, features=4, log2_entries=6, base_resolution=5, level_scale=1.7, edge="wrap"),
    ],
)
def test_a_model_survives_a_file_and_a_pickle(encoding):
    config = ModelConfig(
        inputs=np.int64(2), encoding=encoding, hidden=np.array([7, 5]), outputs=3, hidden_activation="sine", bias=False
    )
    model = Model(config, seed=2**63)
    model.save(Path("caf\u00e9.mdxn"))
    assert model.config == config
    assert Model.load("caf\u00e9.mdxn") == model == pickle.loads(pickle.dumps(model))
    assert model != Model(config)


@pytest.mark.parametrize("name", ["v1-model.mdxn", "v1-checkpoint.mdxn"])
def test_a_model_from_cpp_can_be_rebuilt_from_its_parts(name):
    model = Model.load(FROZEN / name)
    model.save("loaded.mdxn")
    Model(model.config, model.parameters.astype(">f8")).save("rebuilt.mdxn")
    assert Path("rebuilt.mdxn").read_bytes() == Path("loaded.mdxn").read_bytes()


def test_the_views_tile_the_parameters_and_outlive_the_model():
    config = ModelConfig(inputs=1, encoding=DenseGridEncoding(resolution=2, features=2), hidden=[3], outputs=1)
    model = Model(config, np.arange(17))
    assert [each.tolist() for each in model.weights] == [[[0, 1], [2, 3], [4, 5]], [[9, 10, 11]]]
    assert [each.tolist() for each in model.biases] == [[6, 7, 8], [12]]
    model.biases[1][:] = -1
    assert model.parameters[12] == -1
    table = model.encoding_parameters
    del model
    Model(config, np.zeros(17))
    assert table.tolist() == [13, 14, 15, 16]


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        ({"hidden": [300]}, "300.*256"),
        ({"hidden": 64}, "hidden is 64, but must be a list"),
        ({"hidden": [1.5]}, '"hidden" must be a whole number'),
        ({"hidden_activation": "ReLU"}, "hidden_activation is 'ReLU', but must be one of identity, relu"),
        ({"hidden_frequency": float("nan")}, "hidden_frequency is nan"),
        ({"encoding": "hash"}, "the encoding is 'hash'"),
        ({"encoding": HashGridEncoding}, "an instance of"),
    ],
)
def test_a_bad_configuration_is_named(fields, message):
    with pytest.raises(ArgumentError, match=message):
        Model(ModelConfig(inputs=2, outputs=1, **fields))


def test_errors_are_also_those_that_python_code_expects():
    with pytest.raises(ValueError, match="2 parameters were given, but the configuration has 3"):
        Model(ModelConfig(inputs=2, outputs=1), [1, 2])
    with pytest.raises(OSError, match="absent.*mdxn") as caught:
        Model.load("absent\udcff.mdxn")
    assert isinstance(caught.value, FileError)
    with pytest.raises(RuntimeError, match='no device "tpu"'):
        minidxnn.Device("tpu")


def test_every_device_opens_or_says_why_not():
    devices = {info.name: info for info in minidxnn.list_devices()}
    assert devices["cpu"].available
    path = devices["cpu"].paths[-1]
    info = minidxnn.Device("cpu", threads=3, path=path).info
    assert info.paths[0] == path and "3 threads" in info.description
    for info in devices.values():
        if not info.available:
            with pytest.raises(minidxnn.DeviceError, match=re.escape(info.description)):
                minidxnn.Device(info.name)


def test_the_package_imports_without_pytorch():
    subprocess.run([sys.executable, "-c", "import sys; sys.modules['torch'] = None; import minidxnn"], check=True)


def test_the_stubs_are_installed_and_name_what_the_extension_has():
    def declared(body):
        return {node.name: node for node in body if isinstance(node, ast.ClassDef | ast.FunctionDef)}

    def public(names):
        return {name for name in names if not name.startswith("_")}

    assert (PACKAGE / "py.typed").is_file()
    stubs = declared(ast.parse((PACKAGE / "_native.pyi").read_text()).body)
    assert {*stubs, "version"} == public(dir(minidxnn._native))
    for name, node in stubs.items():
        assert public(declared(node.body)) == public(dir(getattr(minidxnn._native, name))), name


def test_a_config_for_a_model_or_a_number_for_a_device_is_named():
    config = minidxnn.ModelConfig(inputs=2, outputs=1)
    for kind in (minidxnn.Network, minidxnn.Trainer):
        with pytest.raises(minidxnn.ArgumentError, match=r"where a minidxnn\.Model is needed"):
            kind(config)
        with pytest.raises(minidxnn.ArgumentError, match="the device is 0"):
            kind(minidxnn.Model(config), 0)


def test_the_views_take_augmented_assignment():
    model = Model(ModelConfig(inputs=1, encoding=DenseGridEncoding(resolution=2, features=1), outputs=1), [1, 2, 3, 4])
    view = model.parameters
    model.parameters -= 1
    model.encoding_parameters *= 2
    assert view.tolist() == [0, 1, 4, 6]


def test_a_layer_that_fp16_would_round_away_is_exported_only_as_fp32():
    model = Model(ModelConfig(inputs=2, hidden=[1], outputs=1, bias=False), [2e-8, -4e-8, 1000])
    with pytest.raises(ArgumentError, match="layer 0 .*4e-08.*fp32"):
        model.export("shaders", "faint")
    assert not Path("shaders").exists()
    assert model.export("shaders", "faint", type="fp32")
    for first_layer in ([0, 0], [2e-8, 1]):
        model.weights[0][:] = first_layer
        assert model.export("shaders", "faint")
