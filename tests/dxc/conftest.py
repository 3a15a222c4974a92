"""A DXC built without optimisation takes up to minutes over a shader, so by default only a few cases are compiled.

MINIDXNN_TEST_ALL_SHADERS runs every case, and pytest's -k chooses among them all.
"""

import os
from fnmatch import fnmatchcase

import compilers
import pytest

# Between them: each target, each matrix path of DXIL, inference, training, compressing, and each kind of texture.
CHOSEN = [
    "test_a_mistake_is_a_compile_error*",
    "test_the_verdict_is_the_same_on_each_form*",
    "test_the_ceiling_is_of_bare_products*-wave?",
    "test_each_shader_in_the_docs_compiles*hlsl.md-0-*",
    "test_the_examples_kernels_are_real_hlsl*-trainingF16Kernel-*",
    "test_the_examples_kernels_are_real_hlsl*-inferenceF32Kernel-*",
    "test_the_examples_kernels_are_real_hlsl*-sgdStepF16Kernel-*",
    "test_the_pixel_shader_for_many_materials_compiles*",
    "test_the_shader_in_the_manual_of_the_first_release_compiles",
    "test_each_compiles_for_retail_drivers*tiled_*",
    "test_each_compiles_for_retail_drivers*filtered_gradients*",
    "test_the_network_compiles_for_wave_matrices*",
    "test_a_devices_kernels_for_a_model_compile*dxil-thread*",
    "test_helper_lanes_stay_out*",
    "test_tanh_is_given_no_argument*F16*",
    "test_a_group_that_owns_its_gradients*",
    "test_weights_in_a_structured_buffer*plain?",
    "test_several_samples_compile_to_dxil*thread?",
    "test_several_samples_compile_to_dxil*wave?",
    "test_no_tile_stays_in_memory*-4-64-half?",
    "test_a_wide_layers_values_are_never_copied*",
    "test_samples_in_one_thread_share*plain?",
    "test_trilinear_filtering_holds_the_network_once*",
    "test_each_profile_compiles_from_the_single_file*SmallFloat*",
]


@pytest.fixture(autouse=True, params=compilers.COMPILERS or [None], ids=lambda each: each.program if each else "none")
def compiler(request, monkeypatch):
    if not request.param:
        pytest.skip("DXC is neither named by the DXC variable nor on the PATH")
    monkeypatch.setattr(compilers, "current", request.param)
    return request.param


def pytest_collection_modifyitems(config, items):
    if os.environ.get("MINIDXNN_TEST_ALL_SHADERS") or config.option.keyword:
        return
    chosen = [item for item in items if any(fnmatchcase(item.name, pattern) for pattern in CHOSEN)]
    config.hook.pytest_deselected(items=[item for item in items if item not in chosen])
    items[:] = chosen
