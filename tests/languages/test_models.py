"""Exported models, against the float64 reference."""

import re
import subprocess
from pathlib import Path

import numpy as np
import pytest
from harness import CLI, error_of, run, run_json

TOO_LARGE_FOR_THE_SOURCE = ["wide", "hashed", "tiling", "latents", "clamped", "staggered"]
CASES = [
    *((name, "auto") for name in ["linear", "siren", "line", "dense", "formulas", *TOO_LARGE_FOR_THE_SOURCE]),
    *((f"activation{i}", "auto") for i in range(14)),
    *(("skip", weights) for weights in ["auto", "file"]),
    *((name, "file") for name in ["linear", "siren"]),
]


@pytest.fixture(scope="module")
def models(tmp_path_factory):
    folder = tmp_path_factory.mktemp("models")
    subprocess.run([Path(CLI).with_name("write-test-models"), folder], check=True)
    return folder


def call(runner, name, inputs, outputs, has_file):
    """The statement that evaluates x into y."""
    wgsl = runner.language == "wgsl"
    vector = {"glsl": "vec{}", "wgsl": "vec{}f", "hlsl-plain": "float{}"}[runner.language].format(inputs)
    given = "x" if inputs > 4 else "x[0]" if inputs == 1 else f"{vector}({', '.join(f'x[{i}]' for i in range(inputs))})"
    start = f"evaluate_{name}({'table, ' if has_file else ''}{given}"
    if outputs > 4:
        return f"{start}, {'&' if wgsl else ''}y);"
    return f"y[0] = {start});" if outputs == 1 else "".join(f"y[{i}] = {start})[{i}];" for i in range(outputs))


@pytest.mark.parametrize(("name", "weights"), CASES)
def test_a_model_agrees_with_the_reference(runner, models, name, weights):
    run("export", models / f"{name}.mdxn", "-o", ".", "--language", runner.language, "--weights", weights)
    source = Path(f"{name}.{runner.extension}").read_text()
    assert not re.search(r"#|template|half|f16|16_t|enable", source)
    inputs, expected = (
        np.fromfile(models / f"{name}.{kind}", np.float32).reshape(64, -1) for kind in ("inputs", "outputs")
    )

    textures = {}
    if size := re.search(r"texture of (\d+) x (\d+)", source):
        textures["table"] = np.fromfile(f"{name}.parameters", np.float32).reshape(int(size[2]), int(size[1]), 4)
    assert (
        bool(textures) == Path(f"{name}.parameters").exists() == (weights == "file" or name in TOO_LARGE_FOR_THE_SOURCE)
    )

    body = call(runner, name, inputs.shape[1], expected.shape[1], bool(textures))
    actual = runner.run(source, body, inputs, expected.shape[1], textures)
    assert expected.std() > 0.01
    np.testing.assert_allclose(actual, expected, rtol=1e-4, atol=1e-4)


def declare(runner, name, count, values=()):
    """The statement that makes a variable of so many floats."""
    kinds = {"glsl": "vec{}", "wgsl": "vec{}f", "hlsl-plain": "float{}"}
    if runner.language == "wgsl":
        kind = "f32" if count == 1 else f"vec{count}f" if count <= 4 else f"array<f32, {count}>"
        start = f"var {name}: {kind};"
    else:
        kind = kinds[runner.language].format(count) if 1 < count <= 4 else "float"
        start = f"{kind} {name}{f'[{count}]' if count > 4 else ''};"
    return start + "".join(f"{elements(name, count)[i]} = {value};" for i, value in enumerate(values))


def elements(name, count):
    return [name] if count == 1 else [f"{name}[{i}]" for i in range(count)]


@pytest.mark.parametrize(
    ("name", "weights"),
    [("skip", "file"), *((name, "auto") for name in ["skip", "linear", "line", "hashed", "formulas", "activation11"])],
)
def test_the_input_gradient_agrees_with_the_reference(runner, models, name, weights):
    run("export", models / f"{name}.mdxn", "-o", ".", "--language", runner.language, "--weights", weights, "--gradient")
    source = Path(f"{name}.{runner.extension}").read_text()
    # The first two samples lie on edges, where a slope jumps.
    inputs, outputs, gradients = (
        np.fromfile(models / f"{name}.{kind}", np.float32).reshape(64, -1)[2:]
        for kind in ("inputs", "outputs", "gradients")
    )
    textures = {}
    if size := re.search(r"texture of (\d+) x (\d+)", source):
        textures["table"] = np.fromfile(f"{name}.parameters", np.float32).reshape(int(size[2]), int(size[1]), 4)

    n, m = inputs.shape[1], outputs.shape[1]
    out = "&" if runner.language == "wgsl" else ""
    start = f"differentiate_{name}({'table, ' if textures else ''}point, factors, {out}slopes"
    body = (
        declare(runner, "point", n, [f"x[{i}]" for i in range(n)])
        + declare(runner, "factors", m, [1 / (i + 1) for i in range(m)])
        + declare(runner, "slopes", n)
        + declare(runner, "values", m)
        + (f"{start}, {out}values);" if m > 4 else f"values = {start});")
        + "".join(f"y[{i}] = {each};" for i, each in enumerate(elements("values", m) + elements("slopes", n)))
    )
    assert gradients.std() > 0.01
    actual = runner.run(source, body, inputs, m + n, textures)
    np.testing.assert_allclose(actual, np.hstack([outputs, gradients]), rtol=1e-4, atol=1e-4)


def test_info_counts_a_skip_connection(models):
    info = run_json("info", models / "skip.mdxn")
    assert (info["skip_layer"], info["multiply_adds"]) == (2, 6 * 7 + 7 * 9 + (9 + 6) * 6 + 6)


@pytest.mark.parametrize("name", ["_hidden", "a__b", "a b", "1st"])
def test_a_name_that_a_language_reserves_is_refused(models, name):
    assert f'"{name}"' in error_of("export", models / "line.mdxn", "-o", "out", "--language", "glsl", "--name", name)
    assert not Path("out").exists()


def test_options_of_the_other_exports_are_refused(models):
    for options in (
        ("--language", "glsl", "--type", "fp16"),
        ("--weights", "file"),
        ("--language", "wgsl", "--format", "bin"),
    ):
        assert options[-2] in run("export", models / "line.mdxn", "-o", "out", *options, status=2).stderr
