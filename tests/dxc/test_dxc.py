"""The real DXC compiles and validates the shader library, and `minidxnn validate` finds no fault in the result."""

import re
import subprocess
from pathlib import Path

import pytest
from compilers import BUILD, EVERYTHING, ROOT, TARGETS, compiled, run_dxc, targets

SHADERS = ROOT / "tests" / "shader" / "hlsl"
ROWS = re.findall(r"^SHAPE\((.*)\)$", (SHADERS / "shapes.hlsli").read_text().replace(" ", ""), re.MULTILINE)


def shape_cases():
    """Training is slow to compile, so by default a few rows are trained, and each target sees a few wide ones."""
    trained = {"linalg": ("5,2,64,", "2,17,2,", "2,64,130,"), "retail": ("2,17,2,",), "spirv": ("6,6,6,",)}
    inferred = {"linalg": ("",), "retail": ("1,", "5,2,64,", "6,6,6,"), "spirv": ("1,", "2,17,2,")}
    for index, row in enumerate(ROWS):
        for number, target in enumerate(TARGETS):
            if EVERYTHING or row.startswith(trained[target]):
                yield row, target, "SEPARATE" if (index + number) % 2 else "FUSED"
            elif row.startswith(inferred[target]):
                yield row, target, "FORWARD"


@pytest.mark.parametrize(("row", "target", "call"), list(shape_cases()))
def test_each_shape_compiles(row, target, call):
    options = [f"-DSHAPE_ROW={row}", f"-D{call}", f"-DWITH_OPTIMAL_LAYOUTS={int(target == 'linalg')}"]
    listing = compiled(SHADERS / "network.hlsl", *TARGETS[target], *options)
    assert ("@dx.op.linAlgMatVecMul" in listing) == (target == "linalg")
    if target == "linalg" and "Optimal" in row and "160" not in row and call != "FORWARD":
        assert "@dx.op.linAlgMatrixOuterProduct" in listing
        assert "@dx.op.linAlgMatrixAccumulateToDescriptor" in listing
    assert len(listing) < 3_000_000, "the loops over a matrix's lines must stay rolled"


def wave_cases():
    sizes = [(32, 16, 4), (8, 8, 1), (64, 16, 2)]
    rows = [row for row in ROWS if row.split(",")[4] == "F16"]
    chosen = rows if EVERYTHING else [row for row in rows if row.startswith(("1,160,", "2,17,2,"))]
    return [(row, *sizes[index % 3]) for index, row in enumerate(chosen)]


@pytest.mark.parametrize(("row", "lanes", "tile", "waves"), wave_cases())
def test_the_wave_path_compiles(row, lanes, tile, waves):
    sizes = [
        f"-DMINIDXNN_WAVE_SIZE={lanes}",
        f"-DMINIDXNN_WAVE_TILE_SIZE={tile}",
        f"-DMINIDXNN_WAVES_PER_GROUP={waves}",
    ]
    listing = compiled(SHADERS / "network.hlsl", *TARGETS["linalg"], f"-DSHAPE_ROW={row}", "-DFUSED", *sizes)
    assert "@dx.op.linAlgMatrixMultiplyAccumulate" in listing
    assert "@dx.op.linAlgMatVecMul" not in listing


def cooperative_cases():
    paths = {
        "OpCooperativeVectorMatrixMul": ["-DMINIDXNN_USE_COOPERATIVE_VECTOR=1", "-DWITH_OPTIMAL_LAYOUTS=1"],
        "OpCooperativeMatrixMulAdd": ["-DMINIDXNN_WAVE_SIZE=32", "-DMINIDXNN_WAVES_PER_GROUP=4"],
        "OpCooperativeMatrixConvert": ["-DMINIDXNN_WAVE_SIZE=64", "-DMINIDXNN_USE_MATRIX_CONVERSIONS=1"],
    }
    rows = [row for row in ROWS if row.split(",")[4] == "F16" and (EVERYTHING or row.startswith("5,2,64,"))]
    cases = [pytest.param(row, *path, id=f"{row}-{path[0]}") for row in rows for path in paths.items()]
    arc = ["SIZE=32", "MATRIX_M=8", "MATRIX_N=8", "MATRIX_K=16", "FLOAT_SUMS_ONLY=1"]
    narrow = next(row for row in ROWS if row.startswith("2,17,2,"))
    macros = [f"-DMINIDXNN_WAVE_{macro}" for macro in arc]
    return [*cases, pytest.param(narrow, "OpCooperativeMatrixMulAdd", macros, id="Arc")]


@pytest.mark.parametrize(("row", "instruction", "macros"), cooperative_cases())
def test_cooperative_vectors_and_matrices_compile(row, instruction, macros):
    options = [*TARGETS["spirv"], "-fspv-target-env=vulkan1.3", "-Vd", f"-DSHAPE_ROW={row}", "-DFUSED", *macros]
    listing = compiled(SHADERS / "network.hlsl", *options)
    assert instruction in listing
    if "Vector" in instruction and "LeakyRelu" in row:
        assert listing.count("OpVectorExtractDynamic") < 64, "a rectifier must take the hidden vector whole"
    if not re.search(r"SPIRV-Tools v?20(2[5-9]|[3-9])", subprocess.getoutput("spirv-val --version")):
        pytest.skip("it compiled, but no spirv-val of 2025 or later is on the PATH")
    extensions = ["SPV_NV_cooperative_vector", "SPV_NV_cooperative_matrix2", "SPV_EXT_replicated_composites"]
    declared = "".join(f'OpExtension "{name}"\n' for name in extensions)
    Path("out.spvasm").write_text(re.sub(r"( *OpCapability .*\n)+", lambda lines: lines[0] + declared, listing))
    subprocess.run(["spirv-as", "--target-env", "vulkan1.3", "out.spvasm"], check=True)
    subprocess.run(["spirv-val", "--target-env", "vulkan1.3", "out.spv"], check=True)


@pytest.mark.parametrize("options", [TARGETS["linalg"], ["-T", "ps_6_10", "-E", "pixel"], ["-T", "lib_6_10"]], ids=str)
def test_the_compatible_interface_uses_linalg_in_each_stage(options):
    assert "@dx.op.linAlgMatVecMulAdd" in compiled(SHADERS / "interface.hlsl", *options)


@pytest.mark.parametrize(
    "options",
    [
        TARGETS["spirv"],
        ["-T", "ps_6_2", "-E", "pixel"],
        ["-T", "cs_6_10", "-DMINIDXNN_USE_SOFTWARE_LINALG_IMPL=1", "-DMINIDXNN_USE_WAVE_REDUCED_VECTOR_ACC=1"],
    ],
    ids=str,
)
def test_the_compatible_interface_compiles_without_linalg(options):
    listing = compiled(SHADERS / "interface.hlsl", "-DTEXTURE_LAYERS=2", "-DTEXTURE_WIDTH=8", *options)
    assert "dx.op.linAlg" not in listing


@pytest.mark.parametrize("target", targets("spirv"))
def test_encodings_losses_and_optimizers_compile_from_the_single_file(target):
    compiled(SHADERS / "components.hlsl", *TARGETS[target], include=BUILD / "single-file")


@pytest.mark.parametrize("target", targets("linalg"))
def test_exported_models_compile_side_by_side(target):
    compiled(SHADERS / "exported.hlsl", *TARGETS[target], "-I", BUILD / "tests" / "shader")


@pytest.mark.parametrize("target", ["retail", "spirv"])
def test_an_exported_composite_encoding_compiles(target):
    compiled(SHADERS / "exported_composite.hlsl", *TARGETS[target], "-I", BUILD / "tests" / "shader")


KERNEL_MACROS = {
    "NUM_LAYERS": 3,
    "HAS_BIAS": 1,
    "HIDDEN_LAYER_DIMENSIONS": 8,
    "INPUT_DIMENSION": 2,
    "OUTPUT_DIMENSION": 2,
    "ACTIVATION_HIDDEN_TYPE": "LeakyReluActivation",
    "ACTIVATION_LAST_TYPE": "SigmoidActivation",
    "NUM_THREADS_X": 32,
    "NUM_TASKS": 2000,
}


def kernel_cases():
    files = {"inference": "01_texture_inference.comp", "sgdStep": "optimizer.hlsl"}
    for index, name in enumerate(["training", "inference", "sgdStep", "adamStep", "lionStep"]):
        for bits in (16, 32) if EVERYTHING else (16 << index % 2,):
            for target in targets(list(TARGETS)[index % 3]):
                yield files.get(name, "02_texture_training.comp"), f"{name}F{bits}Kernel", target


@pytest.mark.parametrize(("file", "entry", "target"), list(kernel_cases()))
def test_the_examples_kernels_are_real_hlsl(file, entry, target):
    macros = {**KERNEL_MACROS, "WEIGHT_MATRIX_LAYOUT": 4 if target == "linalg" else 0}
    options = [f"-DMINIDXNN_{name}={value}" for name, value in macros.items()]
    listing = compiled(ROOT / "example" / "kernel" / file, *TARGETS[target], "-E", entry, *options)
    assert ("@dx.op.linAlgMatrixOuterProduct" in listing) == (target == "linalg" and "training" in entry)


def documented_shaders():
    for page in ("hlsl.md", "integration.md"):
        blocks = re.findall(r"```hlsl\n(.*?)```", (ROOT / "docs" / page).read_text(encoding="utf-8"), re.DOTALL)
        assert blocks, page
        for number, block in enumerate(blocks):
            for target in ["linalg"] if "// Shader Model 6.10" in block else targets(list(TARGETS)[-number % 3]):
                yield pytest.param(block, target, id=f"{page}-{number}-{target}")


@pytest.mark.parametrize(("source", "target"), list(documented_shaders()))
def test_each_shader_in_the_docs_compiles(source, target):
    compiled(source, *TARGETS[target], "-I", BUILD / "tests" / "shader" / "exported")


@pytest.mark.parametrize(
    ("descriptor", "call", "reason"),
    [
        ("1, 0, DATA_TYPE_FLOAT16, MATRIX_LAYOUT_MUL_OPTIMAL", "forward", "use a row- or column-major layout"),
        ("1, 0, DATA_TYPE_SINT8, MATRIX_LAYOUT_ROW_MAJOR", "forward", "must be F16 or F32"),
        ("1, 0, DATA_TYPE_FLOAT16, MATRIX_LAYOUT_ROW_MAJOR", "backward", "needs a training descriptor"),
    ],
)
def test_a_mistake_is_a_compile_error_with_its_reason(descriptor, call, reason):
    source = f"""
        #include <minidxnn/hlsl/mlp.hlsl>
        using namespace dx::linalg;
        [numthreads(1, 1, 1)] void main() {{
          mininn::InferenceLayerDataRef<{descriptor}> network;
          half2 a = 0, b = 0;
          mininn::{call}(a, b, network);
        }}"""
    result = run_dxc(source, *TARGETS["retail"])
    assert result.returncode != 0
    assert reason in result.stderr
