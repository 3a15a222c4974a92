"""tiny-cuda-nn's interface, against the NumPy model of its conventions."""

import copy
import itertools
import math
import pickle

import numpy as np
import pytest
import tcnn_model
from tcnn_cases import ENCODINGS, GRID, HARMONICS, MLP, composite, of
from torch_support import assert_near, torch

import minidxnn.tcnn as tcnn
from minidxnn import ArgumentError, ModelConfig, StaggeredGridEncoding
from minidxnn import Network as NumpyNetwork


def scrambled(module, device="cpu"):
    """With tables that matter, and padding that would show."""
    torch.manual_seed(0)
    module.params.data = torch.randn(module.params.shape) * 0.2
    return module.to(device)


def check_against_the_model(module, encoding, network, points):
    """The outputs, and both gradients along random directions."""
    rng, params = np.random.default_rng(0), module.params.detach().double().cpu().numpy()
    inputs = points.to(module.params.device).requires_grad_()
    x, outputs = points.detach().double().numpy(), module(inputs)

    def model(params, x):
        return tcnn_model.evaluate(encoding, network, module.n_output_dims, params, x)

    assert_near(outputs, torch.from_numpy(model(params, x)))
    deltas = rng.standard_normal(outputs.shape)
    outputs.backward(outputs.new_tensor(deltas))
    step, along_x = 1e-7, rng.standard_normal(x.shape)
    of_inputs = ((model(params, x + step * along_x) - model(params, x - step * along_x)) * deltas).sum(1) / (2 * step)
    assert_near((inputs.grad * inputs.new_tensor(along_x)).sum(1), torch.from_numpy(of_inputs))
    if params.size:
        along = rng.standard_normal((8, params.size))
        changes = [((model(params + step * u, x) - model(params - step * u, x)) * deltas).sum() for u in along]
        assert_near(inputs.new_tensor(along) @ module.params.grad, torch.tensor(changes) / (2 * step))


@pytest.mark.parametrize("name", ENCODINGS)
def test_each_encoding_alone_and_before_a_network(torch_device, name):
    inputs, encoding = ENCODINGS[name]
    alone = scrambled(tcnn.Encoding(inputs, encoding), torch_device)
    check_against_the_model(alone, encoding, None, torch.rand(50, inputs))
    fused = scrambled(tcnn.NetworkWithInputEncoding(inputs, 3, encoding, MLP), torch_device)
    check_against_the_model(fused, encoding, MLP, torch.rand(50, inputs))


@pytest.mark.parametrize("name", ["hash-3d", "hash-4d", "dense", "tiled", "triangle", "one-blob"])
def test_inputs_outside_the_unit_cube_are_not_clamped(name):
    inputs, encoding = ENCODINGS[name]
    check_against_the_model(scrambled(tcnn.Encoding(inputs, encoding)), encoding, None, torch.rand(50, inputs) * 3 - 1)


def test_a_module_that_tiny_cuda_nn_pickled_keeps_its_layout():
    module, points = scrambled(tcnn.NetworkWithInputEncoding(2, 16, GRID, MLP)), torch.rand(9, 2)
    state = torch.nn.Module().__dict__ | {"_parameters": {"params": module.params}, "seed": 1337, "dtype": torch.half}
    state |= {"n_input_dims": 2, "n_output_dims": 16, "encoding_config": GRID, "network_config": MLP}
    loaded = object.__new__(tcnn.NetworkWithInputEncoding)
    loaded.__setstate__(state)
    assert torch.equal(loaded(points), module(points))


def test_a_module_that_is_not_fused_behaves_as_the_others():
    wide, points = scrambled(tcnn.Network(5, 3, {"n_neurons": 272, "n_hidden_layers": 1})), torch.rand(9, 5)
    with torch.autocast("cpu"):
        outputs = wide(points)
    assert torch.equal(outputs, wide(points))
    assert wide.to("meta")(points.to("meta")).shape == (9, 3)
    identity = tcnn.Encoding(5, {"otype": "Identity"}).cpu()
    identity(points).sum().backward()
    assert identity.params.grad.shape == (0,)


@pytest.mark.parametrize(
    ("inputs", "encoding"),
    [
        (5, {"otype": "OneBlob", "n_bins": 64}),
        (67, {"otype": "Frequency", "n_frequencies": 2}),
        (70, composite(of(2, GRID), {"otype": "TriangleWave", "n_frequencies": 4})),
    ],
)
def test_an_encoding_of_each_input_may_give_more_than_256_values(inputs, encoding):
    check_against_the_model(scrambled(tcnn.Encoding(inputs, encoding)), encoding, None, torch.rand(9, inputs))
    module = scrambled(tcnn.NetworkWithInputEncoding(inputs, 3, encoding, MLP))
    check_against_the_model(module, encoding, MLP, torch.rand(9, inputs))


@pytest.mark.parametrize("type", [torch.float16, torch.bfloat16, torch.float64])
def test_an_encoding_is_converted_with_the_layers_after_it(type):
    whole = torch.nn.Sequential(tcnn.Encoding(3, GRID), torch.nn.Linear(10, 1)).to("cpu", type)
    assert whole(torch.rand(4, 3)).dtype == type
    assert tcnn.Encoding(3, GRID, dtype=torch.half).to(type)(torch.rand(4, 3)).dtype == torch.half


def test_a_lazily_negated_view_is_read_as_its_values():
    module, points = scrambled(tcnn.Network(1, 3, MLP)), torch.rand(1, 1, dtype=torch.complex64).conj().imag
    assert torch.equal(module(points), module(points.clone()))


def test_a_coordinate_that_is_nan_gives_nan(torch_device):
    points = torch.tensor([[0.5, math.nan, 0.5], [0.1, 0.2, 0.3]])
    assert tcnn.Encoding(3, GRID).to(torch_device)(points).isnan().all(1).tolist() == [True, False]


@pytest.mark.parametrize("activation", tcnn_model.ACTIVATIONS)
@pytest.mark.parametrize("neurons", [24, 272], ids=["fused", "too-wide-to-fuse"])
def test_each_activation(activation, neurons):
    network = {"activation": activation, "output_activation": activation, "n_neurons": neurons, "n_hidden_layers": 1}
    module = tcnn.Network(5, 17, network)
    check_against_the_model(
        module, {"otype": "Identity"}, network, torch.rand(20, 5) * (0.1 if activation == "Sine" else 1)
    )


@pytest.mark.parametrize(("inputs", "outputs", "layers"), [(3, 1, 0), (283, 3, 1), (32, 300, 1), (250, 250, 1)])
def test_networks_without_hidden_layers_or_with_wide_ends(inputs, outputs, layers):
    network = {**MLP, "otype": "CutlassMLP", "n_hidden_layers": layers}
    check_against_the_model(
        tcnn.Network(inputs, outputs, network), {"otype": "Identity"}, network, torch.rand(9, inputs)
    )


@pytest.mark.parametrize("activation", ["ReLU", "Sine"])
def test_a_seed_gives_the_numbers_that_it_gives_there(activation):
    network = {"activation": activation, "n_neurons": 128, "n_hidden_layers": 2}
    params = tcnn.NetworkWithInputEncoding(3, 2, ENCODINGS["overlapping"][1], network, seed=7).params.detach().cpu()
    floats = 2 * np.fromiter(tcnn_model.random_floats(7), float, len(params) + 512) - 1
    expected, used = [], 0
    for layer, (columns, rows) in enumerate(itertools.pairwise([32, 128, 128, 16])):
        siren = math.sqrt(6 / columns) if layer else 30 / columns
        expected.append(
            floats[used : used + rows * columns] * (siren if activation == "Sine" else math.sqrt(6 / (rows + columns)))
        )
        used += rows * columns
    size = (len(params) - used) // 2
    threads = math.ceil(size / 4 / 128) * 128
    for start in (used, used + size):
        expected.append([1e-4 * floats[start + 4 * (i % threads) + i // threads] for i in range(size)])
    for ours, theirs in zip(params.split([len(each) for each in expected]), expected, strict=True):
        assert_near(ours, torch.tensor(theirs))


def test_the_defaults_are_those_of_tiny_cuda_nn():
    module = tcnn.NetworkWithInputEncoding(2, 3, {"otype": "Grid", "log2_hashmap_size": 8}, {})
    grid = StaggeredGridEncoding(levels=16, features=2, log2_entries=8, base_resolution=16, level_scale=2)
    assert module.to_model().config == ModelConfig(inputs=2, encoding=grid, hidden=[128] * 5, outputs=3, bias=False)
    assert (module.n_input_dims, module.n_output_dims, module.seed, module.loss_scale) == (2, 3, 1337, 128)
    assert list(module.state_dict()) == ["params"] and isinstance(module, tcnn.modules.Module)
    widths = {"OneBlob": 48, "Frequency": 72, "TriangleWave": 36, "SphericalHarmonics": 16, "Empty": 0}
    assert {otype: tcnn.Encoding(3, {"otype": otype})(torch.rand(7, 3)).shape[1] for otype in widths} == widths
    assert tcnn.Encoding(2, {}).n_output_dims == 32
    assert tcnn.Encoding(2, {"otype": "DenseGrid", "n_levels": 2}).params.numel() == 2 * (16**2 + 256**2)
    assert tcnn.Encoding(3, HARMONICS, dtype=torch.half)(torch.rand(1, 3)).dtype == torch.half


def test_what_tiny_cuda_nn_ignores_is_ignored():
    encoding = {
        **GRID,
        "otype": "hashgrid",
        "include_xyz": True,
        "n_dims_to_encode": 9,
        "stochastic_interpolation": True,
    }
    encoding |= {"n_features": np.int64(10), "base_resolution": 3.5, "interpolation": "LINEAR", "mask": None}
    del encoding["n_levels"]
    ours = tcnn.NetworkWithInputEncoding(3, 1, encoding, {**MLP, "output_activation": "none", "sphere_init": True})
    assert ours.to_model() == tcnn.NetworkWithInputEncoding(3, 1, GRID, MLP).to_model()


@pytest.mark.parametrize(
    ("encoding", "network", "named"),
    [
        ({"otype": "Permuto"}, {}, "Permuto.*it has Identity, Frequency"),
        ({**GRID, "hash": "Rng"}, {}, '"hash".*Rng'),
        ({**GRID, "fixed_point_pos": True}, {}, "fixed_point_pos"),
        ({**GRID, "n_features": 4}, {}, "determine each other"),
        ({"otype": "Grid", "n_features": 5}, {}, "multiple of 2"),
        ({**GRID, "n_levels": "5"}, {}, "\"n_levels\" is '5'"),
        ({**GRID, "n_levels": 0}, {}, '"n_levels" is 0'),
        ({**GRID, "per_level_scale": math.nan}, {}, '"per_level_scale" is nan'),
        ({"otype": "DenseGrid", "per_level_scale": 2}, {}, "parameters"),
        ({**GRID, "n_levels": 33, "n_features_per_level": 8}, {}, "HashGrid encoding gives 264 values.*256"),
        (HARMONICS, {}, "inputs"),
        ({"otype": "Composite"}, {}, '"nested" is None'),
        (composite(), {}, "has any inputs"),
        (composite(GRID, GRID), {}, "may lack"),
        (composite(of(3, GRID)), {}, "inputs 0 to 2, but there are 2"),
        (composite(of(1, {"otype": "OneBlob"}), {"otype": "Identity"}, reduction="Sum"), {}, r"\[1, 16\] outputs"),
        (GRID, {"activation": "Swish"}, '"activation".*Swish'),
        (GRID, {"otype": "ResNet"}, "ResNet"),
        (GRID, {"n_hidden_layers": 10**9}, "n_hidden_layers"),
        (GRID, "{}", "must be a dict"),
    ],
)
def test_what_cannot_be_done_is_named(encoding, network, named):
    with pytest.raises(ArgumentError, match=named):
        tcnn.NetworkWithInputEncoding(2, 3, encoding, network)


@pytest.mark.parametrize("name", ["identity", "hash-3d", "direction-and-grid", "unread-inputs"])
@pytest.mark.parametrize("layers", [0, 2])
def test_its_model_is_the_same_function_without_padding(name, layers):
    inputs, encoding = ENCODINGS[name]
    module = scrambled(tcnn.NetworkWithInputEncoding(inputs, 3, encoding, {**MLP, "n_hidden_layers": layers}))
    points, model = torch.rand(20, inputs), module.to_model()
    assert "Constant" not in repr(model.config)
    assert_near(torch.from_numpy(NumpyNetwork(model, "cpu").infer(points.numpy())), module(points))
    assert_near(module.to_sequential()(points), module(points))


def test_a_module_that_is_no_model_says_so():
    with pytest.raises(ArgumentError, match="no reduction"):
        tcnn.Encoding(*ENCODINGS["sum"]).to_model()


@pytest.mark.parametrize("name", ["grid-and-direction", "product"])
def test_it_is_copied_pickled_and_compiled(name):
    inputs, encoding = ENCODINGS[name]
    module, points = scrambled(tcnn.NetworkWithInputEncoding(inputs, 3, encoding, MLP)), torch.rand(9, inputs)
    expected = module(points)
    restored = tcnn.NetworkWithInputEncoding(inputs, 3, encoding, MLP).cpu()
    restored.load_state_dict(module.state_dict())
    compiled = torch.compile(module, fullgraph=True, backend="eager")
    for each in (restored, copy.deepcopy(module), pickle.loads(pickle.dumps(module)), compiled):
        assert torch.equal(each(points), expected)


def test_a_radiance_field_learns_a_colour_that_depends_on_the_view(torch_device):
    base = tcnn.NetworkWithInputEncoding(3, 8, GRID, {**MLP, "activation": "ReLU", "n_hidden_layers": 1})
    view = tcnn.Encoding(3, composite(of(3, HARMONICS), {"otype": "Identity", "n_bins": 4}))
    head = tcnn.Network(8 + view.n_output_dims, 1, {**MLP, "activation": "ReLU", "output_activation": "Sigmoid"})
    base.jit_fusion = tcnn.supports_jit_fusion()
    optimizer = torch.optim.Adam(torch.nn.ModuleList([base, view, head]).to(torch_device).parameters(), lr=0.01)
    for _ in range(200):
        points, directions = torch.rand(2, 256, 3, device=torch_device)
        targets = (points * directions).mean(1, keepdim=True)
        loss = (head(torch.cat([base(points), view(directions)], 1)) - targets).square().mean()
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
    assert loss < 0.2 * targets.var()  # Without the view, at least 0.4 would remain.
    tcnn.free_temporary_memory()


@pytest.mark.parametrize(("scale", "is_uncertain"), [(1.75, True), (1.5, False), (2**0.5, False), (1.38, False)])
def test_loading_warns_only_of_a_grid_that_tiny_cuda_nn_indexes_in_two_ways(scale, is_uncertain, recwarn):
    module = tcnn.Encoding(3, {"otype": "HashGrid", "n_levels": 6, "log2_hashmap_size": 15, "per_level_scale": scale})
    module.load_state_dict(module.state_dict())
    assert not recwarn
    module.load_state_dict({"params": module.params})  # With no version, as tiny-cuda-nn saves it.
    assert any("the levels [1] in two ways" in str(each.message) for each in recwarn) == is_uncertain
    assert is_uncertain or not any("two ways" in str(each.message) for each in recwarn)


@pytest.mark.parametrize("activation", ["Sine", "ReLU", "Sigmoid", "Exponential", "Softplus", "Tanh"])
def test_its_model_is_the_same_function_with_any_activation(activation):
    layers = {"otype": "CutlassMLP", "activation": activation, "output_activation": activation}
    module, points = tcnn.Network(3, 3, {**layers, "n_neurons": 32, "n_hidden_layers": 2}).cpu(), torch.rand(20, 3)
    with torch.no_grad():
        module.params /= 4
    torch.testing.assert_close(
        torch.from_numpy(NumpyNetwork(module.to_model(), "cpu").infer(points)),
        module(points).detach(),
        atol=1e-5,
        rtol=1e-4,
    )
