"""What 0.1.0 saved comes back whole.

frozen/tcnn-0.1.0.pt was written by that release. For each name it holds a pickled module with random parameters, its
state_dict, some inputs and their outputs.
"""

import io
import warnings
from pathlib import Path

import pytest
from torch_support import assert_near, torch

import minidxnn.tcnn as tcnn
from minidxnn import ArgumentError
from minidxnn import Network as NumpyNetwork

TOLD_APART = ["identity", "identity-of-16", "frequency", "hash", "dense", "one-level", "odd-grid", "grid-then-network"]
AMBIGUOUS = ["even-grid", "frequency-of-16"]
UNCHANGED = ["frequency-alone", "network-of-16", "torch"]


@pytest.fixture
def saved():
    return torch.load(Path(__file__).parent / "frozen" / "tcnn-0.1.0.pt", weights_only=False)


def anew(module):
    if isinstance(module, torch.nn.Sequential):
        return torch.nn.Sequential(*map(anew, module))
    if isinstance(module, tcnn.Encoding):
        return tcnn.Encoding(module.n_input_dims, module.encoding_config).cpu()
    if isinstance(module, tcnn.Module):
        sizes = module.n_input_dims, module.n_output_dims
        return tcnn.NetworkWithInputEncoding(*sizes, module.encoding_config, module.network_config).cpu()
    return type(module)(module.config)


@pytest.mark.parametrize("name", TOLD_APART + AMBIGUOUS + UNCHANGED)
def test_a_state_dict_loads_and_is_saved_again(saved, name):
    pickled, state, inputs, outputs = saved[name]
    assert_near(pickled(inputs), outputs)
    for each in [tcnn.upgrade_state_dict(anew(pickled), state)] + ([] if name in AMBIGUOUS else [state]):
        module, again = anew(pickled), anew(pickled)
        module.load_state_dict(each)
        assert_near(module(inputs), outputs)
        again.load_state_dict(module.state_dict())
        assert_near(again(inputs), outputs)
        assert (list(again.state_dict()) == list(state)) == (name in UNCHANGED)


@pytest.mark.parametrize("name", AMBIGUOUS)
def test_where_the_sizes_are_equal_it_is_taken_for_tiny_cuda_nn_s_with_a_warning(saved, name):
    pickled, state, _, _ = saved[name]
    fresh = anew(pickled)
    for module in (anew(pickled), pickled):
        with pytest.warns(UserWarning, match="upgrade_state_dict"):
            module.load_state_dict(state)
        assert module.config == fresh.config and list(module.state_dict()) == ["params"]


def test_there_is_no_warning_where_there_is_no_doubt(saved):
    grid, network = anew(saved["even-grid"][0]), anew(saved["hash"][0])
    file = io.BytesIO()
    torch.save(grid.state_dict(), file)
    file.seek(0)
    both = torch.nn.Sequential(network, grid)
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        grid.load_state_dict(torch.load(file))
        both.load_state_dict(dict(both.state_dict()))  # With no metadata, the first module's size settles it.
        grid.load_state_dict(tcnn.upgrade_state_dict(grid, saved["even-grid"][1]))
        for name in UNCHANGED:
            anew(saved[name][0]).load_state_dict(saved[name][1])


def test_it_trains_on_and_exports_and_takes_a_new_checkpoint(saved):
    pickled, state, inputs, outputs = saved["hash"]
    module, fresh = anew(pickled), anew(pickled)
    optimizer = torch.optim.SGD(module.parameters(), lr=0.001)
    module(inputs).sum().backward()
    module.load_state_dict(state)
    assert_near(torch.from_numpy(NumpyNetwork(module.to_model(), "cpu").infer(inputs.numpy())), outputs)
    module(inputs).sum().backward()
    optimizer.step()
    assert module(inputs).sum() < outputs.sum()
    module.load_state_dict(fresh.state_dict())
    assert torch.equal(module(inputs), fresh(inputs))


def test_parameters_of_neither_size_are_refused_and_change_nothing(saved):
    pickled, state, inputs, _ = saved["hash"]
    module, short = anew(pickled), {"params": state["params"][:-1]}
    before = module(inputs)
    with pytest.raises(RuntimeError, match="size mismatch"):
        module.load_state_dict(short)
    with pytest.raises(ArgumentError, match="marked as minidxnn 0.1.0's"):
        module.load_state_dict(tcnn.upgrade_state_dict(module, short))
    assert torch.equal(module(inputs), before)
