"""minidxnn.js and its WebAssembly, in a browser."""

import re
import shutil
from pathlib import Path

import numpy as np
import pytest
from browser import serve
from harness import FROZEN, run, samples, waves
from plain_texture import plain_map, write_plain_texture

DOCS = Path(__file__).resolve().parents[2] / "docs"


@pytest.fixture
def script(browser, web_folder):
    """Runs the body of an async function, in which `open(name)` gives a file of this folder as a texture."""
    for name in ("minidxnn.js", "minidxnn.wasm"):
        shutil.copy(web_folder / name, name)
    Path("index.html").write_text("<!doctype html><canvas></canvas>")
    with serve(Path.cwd()) as url:
        browser.open(url)
        yield lambda body: browser.evaluate(f"""(async () => {{
            const {{ loadDecoder, ZERO, ONE }} = await import("./minidxnn.js");
            const library = await loadDecoder();
            const fetched = async (name) => new Uint8Array(await (await fetch(name)).arrayBuffer());
            const open = async (name) => library.open(await fetched(name));
            const refusal = (call) => {{ try {{ call(); }} catch (error) {{ return error.message; }} }};
            {{ {body} }}
        }})()""")


def write_bricks(width=70, height=45):
    values = np.asarray(waves("RGBA", width, height))
    color = plain_map(values[..., :3], "color", "base_color_r base_color_g base_color_b")
    write_plain_texture(
        "bricks.mdxn", {"basecolor": color, "roughness": plain_map(values[..., 3], "data", "roughness")}
    )


def test_texels_and_blocks_are_those_of_the_command(script):
    write_bricks()
    run("decompress", "bricks.mdxn", "-o", "out", "--all-mips")
    run("decompress", "bricks.mdxn", "-o", "out", "--format", "dds")
    result = script("""
        const texture = await open("bricks.mdxn");
        const lists = (images) => images.map(({ data }) => [...data]);
        const region = { x: 9, y: 2, width: 5, height: 3 };
        const blocks = texture.maps.map((map) => map.blocks);
        return {
            texture, roughness: texture.find("roughness"), absent: texture.find("metalness"),
            whole: lists(texture.decode()), second: lists(texture.decode(1)),
            mixed: lists(texture.decode(0, [{ channels: [3, ONE, 0], type: "float32" }], region)),
            blocks: lists(texture.decodeBlocks(0, blocks)),
            corner: lists(texture.decodeBlocks(0, blocks, { x: 68, y: 44, width: 2, height: 1 })),
        };""")
    texture = result["texture"]
    assert (texture["width"], texture["height"], texture["mips"], texture["instructions"]) == (70, 45, 7, "wasm-simd")
    described = [(each["name"], each["srgb"], each["channels"], each["blocks"]["format"]) for each in texture["maps"]]
    assert described == [("basecolor", True, [0, 1, 2], "bc7"), ("roughness", False, [3], "bc4")]
    assert (result["roughness"], result["absent"]) == (3, -1)
    for index, (name, header) in enumerate((("basecolor", 148), ("roughness", 128))):
        assert result["whole"][index] == samples(f"out/{name}.png").ravel().tolist()
        assert result["second"][index] == samples(f"out/{name}_mip1.png").ravel().tolist()
        assert Path(f"out/{name}.dds").read_bytes()[header:].startswith(bytes(result["blocks"][index]))
        assert bytes(result["blocks"][index]).endswith(bytes(result["corner"][index]))
    color, roughness = samples("out/basecolor.png"), samples("out/roughness.png")
    mixed = np.dstack([roughness, 255 + 0 * roughness, color[..., 0]])[2:5, 9:14] / 255
    assert result["mixed"][0] == pytest.approx(mixed.ravel(), abs=1e-6)


def test_a_map_s_blocks_keep_its_cut_out_in_bc1(script):
    meanings = "base_color_r base_color_g base_color_b opacity"
    write_plain_texture(
        "in.mdxn", {"leaves": plain_map(np.asarray(waves("RGBA", 24, 16)), "color", meanings, cutoff=0.5)}
    )
    run("decompress", "in.mdxn", "-o", "out", "--format", "dds", "--blocks", "leaves=bc1")
    cut, uncut = script("""
        const texture = await open("in.mdxn");
        const output = { ...texture.maps[0].blocks, format: "bc1" };
        return texture.decodeBlocks(0, [output, { ...output, cutoff: 0 }]).map(({ data }) => [...data]);""")
    assert cut != uncut
    assert Path("out/leaves.dds").read_bytes()[148:].startswith(bytes(cut))


@pytest.mark.parametrize(("name", "levels"), [("buffer-1.mdxn", 0), ("v1-trained.mdxn", 1)])
def test_a_network_gives_the_texels_of_the_command(script, name, levels):
    shutil.copy(FROZEN / name, name)
    written = run("decompress", name, "-o", "out").stdout.split()
    first = script(f'return [...(await open("{name}")).decode()[0].data];')
    assert np.abs(first - samples(written[0]).ravel()).max() <= levels


def test_the_start_of_a_file_serves_its_small_mips_and_mistakes_are_named(script):
    shutil.copy(FROZEN / "buffer-1.mdxn", "bricks.mdxn")
    result = script("""
        const file = await fetched("bricks.mdxn");
        let size = 0;
        for (let needed; (needed = library.bytesNeeded(file.subarray(0, size), { firstMip: 2 })) > size;) size = needed;
        const [whole, start] = [library.open(file.buffer), library.open(file.subarray(0, size), { firstMip: 2 })];
        const same = whole.decode(2)[0].data.join() === start.decode(2)[0].data.join();
        start.close();
        start.close();
        return { short: size < file.length, same, refusals: [
            refusal(() => library.open(file.subarray(0, file.length - 1))),
            refusal(() => library.open("bricks.mdxn")),
            refusal(() => start.decode(2)),
            refusal(() => whole.decode(7)),
            refusal(() => whole.decode(0.5)),
            refusal(() => whole.decode(0, [{ channels: [whole.find("height")] }])),
            refusal(() => whole.decode(0, [{ channels: [0], type: "int8" }])),
            refusal(() => whole.decode(0, whole.maps, { width: 71, height: 1 })),
            refusal(() => whole.decode(0, whole.maps, { width: 1e9, height: 1e9 })),
            refusal(() => whole.decodeBlocks(0, [null])),
            refusal(() => whole.decodeBlocks(0, [whole.maps[0].blocks], { x: 2, width: 4, height: 4 })),
        ] };""")
    assert result["short"] and result["same"]
    causes = ["truncated", "ArrayBuffer", "closed", "the mip is 7", "whole number", "lacks", "int8", "leaves a mip"]
    for cause, message in zip([*causes, "no room", "bc7", "whole blocks"], result["refusals"], strict=True):
        assert cause in message


def test_a_bundler_finds_no_module_of_node_to_resolve(web_folder):
    code = re.sub(r"/\*.*?\*/", "", (web_folder / "minidxnn.js").read_text("utf-8"), flags=re.DOTALL)
    assert not re.search(r"""\b(import|from|require)[\s(]*["'`]node:""", code)


def test_the_manual_fills_a_webgl_texture(script):
    write_bricks(64, 32)
    code = re.search(
        r"## The decoder in JavaScript.*?```js\n(.*?)```", (DOCS / "engines.md").read_text("utf-8"), re.DOTALL
    )[1]
    error = script(f"""
        const gl = document.querySelector("canvas").getContext("webgl2");
        {re.sub(r"^import .*", "", code)}
        return [gl.getError(), gl.getParameter(gl.TEXTURE_BINDING_2D) !== null];""")
    assert error == [0, True]
