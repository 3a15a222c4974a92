"""`minidxnn build` on folders: what it makes, what it makes again, and what it leaves alone."""

import json
import os
import re
import shutil
import subprocess
import time
from pathlib import Path

import numpy as np
import pytest
from building import DRAFT, build, contents, index, material, png, scene, those, write
from harness import CLI, error_of, psnr, run, run_json
from materials import clouds, save
from PIL import Image


@pytest.fixture
def art():
    material("art/walls/brick_", 1)
    material("art/walls/plaster_", 2)
    material("art/floor/", 3)


def stats(folder):
    return {file: (file.stat().st_ino, file.stat().st_mtime_ns) for file in Path(folder).rglob("*") if file.is_file()}


def test_a_tree_gives_a_texture_for_each_material_and_tile(art):
    for tile in (1001, 1002):
        write(f"art/hero_albedo.{tile}.png", png(tile))
    write("art/notes.txt", b"no image")
    write("art/.git/x_albedo.png", png(9))
    build("art")
    listed = index()
    assert list(listed) == ["floor", "hero.1001", "hero.1002", "walls/brick", "walls/plaster"]
    assert listed["hero.1002"]["tile"] == 1002
    brick = listed["walls/brick"]
    assert [(each["name"], each["meanings"][0]) for each in brick["maps"]] == [
        ("brick_albedo", "base-color-r"),
        ("brick_roughness", "roughness"),
    ]
    assert brick["bytes"] == Path("out", brick["file"]).stat().st_size
    run("decompress", "out/walls/brick.mdxn", "-o", "back")
    assert psnr(["art/walls/brick_albedo.png"], ["back/brick_albedo.png"]) > 35


def test_there_is_one_shader_for_each_profile(art):
    write("settings.json", {"overrides": [{"match": "floor", "decoder": "small"}]})
    build("art", "settings.json")
    shaders = json.loads(Path("out/index.json").read_text())["shaders"]
    assert set(shaders) == {entry["profile"] for entry in index().values()} and len(shaders) == 2
    assert {f"shaders/{name}" for name in os.listdir("out/shaders")} == set(shaders.values())
    assert those(build("art"), "removed") == [shaders["small"]]


def test_buffers_are_those_of_export_and_follow_their_textures(art):
    build("art", "--buffers")
    material("art/floor/", 9)
    assert those(build("art", "--buffers"), "written") == ["floor.texture", "index.json", "report.html"]
    run("export", "out/floor.mdxn", "-o", "exported")
    assert contents("out")[index()["floor"]["buffers"][0]] == contents("exported")["floor.texture"]
    assert len(those(build("art"), "removed")) == 3


def test_filtered_textures_get_their_latents_and_the_shader_that_export_shares():
    material("art/oak_", 1, size=16)
    build("art", "--decoder", "filtered", "--buffers")
    run(
        "export",
        "out/oak.mdxn",
        "-o",
        "own",
        "--name",
        "filtered_profile",
        "--language",
        "hlsl-plain",
        "--weights",
        "file",
    )
    built, exported = contents("out"), contents("own")
    assert len(index()["oak"]["buffers"]) == 5 and built["oak.parameters"] == exported["filtered_profile.parameters"]
    assert built["oak.latent1.dds"][128:] == exported["filtered_profile.latent1.dds"][128:]
    assert built["shaders/filtered.hlsl"].splitlines()[:-1] == exported["filtered_profile.hlsl"].splitlines()[:-1]
    assert {item["action"] for item in build("art", "--decoder", "filtered", "--buffers").values()} == {"unchanged"}


def test_a_second_build_touches_nothing_and_one_image_rebuilds_one_texture(art):
    build("art")
    before = stats("out")
    os.utime("art/floor/albedo.png")
    assert {item["action"] for item in build("art").values()} == {"unchanged"}
    write("art/walls/brick_roughness.png", png(7, "L"))
    items = build("art")
    assert those(items, "compressed") == ["walls/brick.mdxn"]
    assert items["walls/brick.mdxn"]["reason"] == "brick_roughness changed"
    touched = {file.name for file, old in before.items() if stats("out")[file] != old}
    assert touched == {"brick.mdxn", "index.json", "report.html", "journal"}


def test_an_edit_that_keeps_the_size_and_the_time_is_seen():
    def save(level):
        write("art/a_albedo.tga", bytes([0, 0, 2, *[0] * 9, 1, 0, 1, 0, 24, 0, level, 20, 30]))
        os.utime("art/a_albedo.tga", (1e9, 1e9))

    save(10)
    time.sleep(3.1)  # Only then is a file's digest remembered.
    build("art")
    assert b'"digest"' in Path("out/.minidxnn/journal").read_bytes()
    save(200)
    assert those(build("art"), "compressed") == ["a.mdxn"]


def test_a_dry_run_says_why_and_changes_nothing(art):
    assert len(those(build("art", "--dry-run"), "compressed")) == 3 and not Path("out").exists()
    build("art")
    shutil.rmtree("art/floor")
    material("art/roof_", 4)
    Path("out/walls/plaster.mdxn").unlink()
    write("settings.json", {"overrides": [{"match": "brick", "mips": False}]})
    before = stats("out")
    items = build("art", "settings.json", "--dry-run")
    assert {file: (item["action"], item["reason"]) for file, item in items.items()} == {
        "floor.mdxn": ("removed", "no input gives it any more"),
        "roof.mdxn": ("compressed", "it is new"),
        "walls/brick.mdxn": ("compressed", "mips changed"),
        "walls/plaster.mdxn": ("copied", "its file is missing or was changed"),
    }
    assert stats("out") == before
    assert items.items() <= build("art", "settings.json").items()


def test_a_material_that_appears_twice_is_compressed_once_whatever_it_is_called():
    for prefix in ("art/a/oak_", "art/b/oak_", "art/b/front_door_"):
        material(prefix, 1, size=48)
    items = build("art")
    assert (len(those(items, "compressed")), len(those(items, "copied"))) == (1, 2)
    copied = run_json("compare", "out/b/front_door.mdxn", *Path("art/b").glob("front*"))
    assert copied["psnr"] == run_json("compare", "out/a/oak.mdxn", "art/a")["psnr"]
    build(*Path("art/b").glob("front*"), output="alone")
    assert contents("alone")["front_door.mdxn"] == contents("out")["b/front_door.mdxn"]


def test_a_name_tells_a_build_what_it_tells_compress():
    save("art/terrain_splat.png", np.dstack([128 + 40 * clouds(16, seed, 0.5) for seed in range(3)]))
    build("art")
    assert index()["terrain_splat"]["maps"][0]["meanings"] == ["data"] * 3


def test_a_team_shares_a_cache_and_a_damaged_entry_is_made_again(art):
    build("art")
    build("art", "--cache", "team")  # What is up to date goes there too.
    shutil.copytree("art", "elsewhere/art")
    assert len(those(build("elsewhere/art", "--cache", "team", output="second"), "copied")) == 3
    entry = next(Path("team").glob("*/*"))
    entry.write_bytes(entry.read_bytes()[:-9] + b"123456789")
    assert len(those(build("art", "--cache", "team", output="third"), "compressed")) == 1
    assert contents("out") == contents("second") == contents("third")


def test_the_bytes_do_not_depend_on_jobs_threads_or_memory():
    for seed in range(3):
        material(f"art/m{seed}x_", seed, size=48)
    build("art", "--jobs", "3", "--threads", "3")
    result = run("build", "art", "-o", "tight", "--threads", "1", "--memory", "1MB", *DRAFT)
    assert result.stderr.count("compressed alone") == 3
    assert contents("out") == contents("tight")


def test_a_bad_material_is_named_and_the_rest_are_built(art):
    build("art")
    old = contents("out")["floor.mdxn"]
    write("art/floor/albedo.png", png(3)[:-30])
    material("art/roof_", 4)
    error = run("build", "art", "-o", "out", *DRAFT, status=1).stderr
    assert re.search(r"floor.mdxn failed: art/floor/albedo.png: .*truncated", error)
    assert list(index()) == ["roof", "walls/brick", "walls/plaster"] and contents("out")["floor.mdxn"] == old


def test_only_what_a_build_made_and_nobody_edited_is_removed(art):
    build("art")
    write("out/walls/mine.mdxn", contents("out")["floor.mdxn"])
    write("out/walls/brick.mdxn", b"edited")
    shutil.rmtree("art/walls")
    assert those(build("art"), "removed") == ["walls/plaster.mdxn"]
    assert sorted(os.listdir("out/walls")) == ["brick.mdxn", "mine.mdxn"]


def test_somebody_elses_file_is_replaced_only_by_force(art):
    for name in ("index.json", "floor.mdxn"):
        write(f"out/{name}", b"precious")
    assert those(build("art", status=1), "failed") == ["floor.mdxn", "index.json"]
    assert contents("out")["index.json"] == contents("out")["floor.mdxn"] == b"precious"
    build("art", "--force")
    assert "floor" in index()


def test_outputs_without_their_journal_are_still_known(art):
    build("art")
    before = contents("out")
    shutil.rmtree("out/.minidxnn")
    build("art")
    assert contents("out") == before


def test_an_output_inside_the_input_is_not_searched_and_nothing_empties_it(art):
    build("art", output="art/out")
    assert not those(build("art", output="art/out"), "compressed")
    Path("empty").mkdir()
    assert "no scene and no image" in error_of("build", "empty", "-o", "art/out")
    assert "no such file" in error_of("build", "missing", "-o", "art/out")
    assert "both an input and the output" in error_of("build", "art", "-o", "art")
    assert len(index("art/out")) == 3


def test_a_killed_build_loses_only_what_was_in_flight():
    for seed in range(8):
        material(f"art/m{seed}x_", seed, size=48)
    command = [CLI, "build", "art", "-o", "out", "--jobs", "1", *DRAFT]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True) as process:
        finished = process.stdout.readline().split()[1].rstrip(":")
        process.kill()
    write("out/.minidxnn-0123456789abcdef.tmp", b"half")
    with open("out/.minidxnn/journal", "ab") as journal:
        journal.write(b"0123 a torn line")
    there = {file.name for file in Path("out").glob("*.mdxn")}
    assert finished in there and there <= set(those(build("art"), "unchanged"))
    build("art", output="whole")
    assert contents("out") == contents("whole")


def test_two_builds_do_not_write_into_one_folder(art):
    fcntl = pytest.importorskip("fcntl", reason="the test locks the folder as POSIX does")
    build("art")
    with open("out/.minidxnn/lock") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        assert "another build is writing" in error_of("build", "art", "-o", "out")


def test_the_commands_of_the_manual_run(art):
    write("scenes/level.gltf", scene([png(1)]))
    docs = Path(__file__).resolve().parents[2] / "docs"
    text = (docs / "build.md").read_text("utf-8")
    write("settings.json", re.search(r"```jsonc\n(.*?)```", text, re.DOTALL)[1].encode())
    write("photos/sky.png", png(5))
    for command in re.findall(r"^minidxnn ([^#\n]*)", text, re.MULTILINE):
        run(*command.split())
    assert "photos/sky" in index("built") and Path("standard/level.gltf").exists()


def test_originals_among_the_outputs_of_another_build_are_built():
    material("project/chars/src/hero_", 1)
    build("project/chars/src", output="project/chars")
    run("decompress", "project/chars/hero.mdxn", "-o", "project/blocks", "--format", "dds")
    build("project")
    assert list(index()) == ["chars/src/hero"]


def maps_of(name):
    return {each["name"]: each["meanings"][0] for each in index()[name]["maps"]}


@pytest.mark.parametrize("name", ["Lamp_Emissive", "CarPaint_Metallic", "Wall_Color", "Eye Specular", "Fog_Alpha"])
@pytest.mark.parametrize("beside", [False, True], ids=["alone", "beside its first word"])
def test_a_material_whose_name_ends_in_a_map_word_stays_whole(name, beside):
    words = {"BaseColor": "base-color-r", "Roughness": "roughness", "Metallic": "metalness"}
    words |= {"Ambient_Occlusion": "occlusion", "Mask": "mask"}
    for seed, word in enumerate(words):
        write(f"art/{name}_{word}.png", png(seed, "RGB" if word == "BaseColor" else "L"))
    first = re.split("[_ ]", name)[0]
    if beside:
        write(f"art/{first}_BaseColor.png", png(9))
    build("art")
    assert list(index()) == [first] * beside + [name]
    assert maps_of(name) == {f"{name}_{word}": meaning for word, meaning in words.items()}


def test_a_name_keeps_its_brackets_and_its_plus():
    names = ["Sword", "Sword+", "Wall (wet)", "[Old] Door"]
    for seed, name in enumerate(names):
        material(f"art/{name}_", seed)
    material("art/Red+Rock+", 9)
    build("art")
    assert list(index()) == ["Red+Rock", *names]
    assert all(len(entry["maps"]) == 2 for entry in index().values())


def test_a_link_does_not_take_the_place_of_what_it_leads_to():
    material("art/v3/oak_", 1)
    material("elsewhere/ash_", 2)
    write("art/v3/level.gltf", scene([png(3)]))
    build("art")
    Path("art/latest").symlink_to("v3")
    Path("art/current.gltf").symlink_to("v3/level.gltf")
    Path("art/more").symlink_to("../art/../elsewhere")
    result = run("build", "art", "-o", "out", "--root", "elsewhere", *DRAFT)
    assert "latest: it is a link to" in result.stderr
    assert list(index()) == ["more/ash", "v3/level/m", "v3/oak"]


def test_names_that_differ_in_the_case_of_any_european_letter_do_not_share_a_file():
    names = ["Éclat", "éclat", "Łódź", "łÓDŹ", "Стена", "сТЕНА", "Ёж", "ёЖ", "Ωμ", "ωΜ"]
    materials = [{"name": name, "emissiveTexture": {"index": number}} for number, name in enumerate(names)]
    write("s.gltf", scene([png(seed) for seed in range(len(names))], materials))
    build("s.gltf")
    assert set(index()) == {f"s/{name}{'-2' * (number % 2)}" for number, name in enumerate(names)}


def test_a_material_stays_whole_if_a_scene_uses_only_some_of_its_maps():
    material("art/brick_", 1)
    write("art/sign_albedo.png", png(2))
    materials = [{"name": name, "emissiveTexture": {"index": number}} for number, name in enumerate("ab")]
    write("art/level.gltf", scene(["brick_albedo.png", "sign_albedo.png"], materials))
    build("art")
    assert list(index()) == ["brick", "level/a", "level/b"]
    assert list(maps_of("brick")) == ["brick_albedo", "brick_roughness"]


def test_a_checkout_of_the_outputs_is_brought_up_to_date_unless_a_buffer_was_edited():
    def save_art(seed):
        write("art/oak.png", png(seed))
        write("art/s.bin", bytes([seed]) * 36)
        write("art/s.gltf", scene(["oak.png"], buffers=[{"uri": "s.bin", "byteLength": 36}]))

    save_art(1)
    build("art", "--buffers")
    for copy in ("checkout", "edited"):
        for file, content in contents("out").items():
            write(f"{copy}/{file}", content)
    write("edited/s/buffer-0.bin", b"somebody's work")
    write("edited/s/m.texture", b"somebody's work")
    save_art(2)
    build("art", "--buffers")
    build("art", "--buffers", output="checkout")
    assert contents("checkout") == contents("out")

    assert those(build("art", "--buffers", output="edited", status=1), "failed") == ["s.gltf", "s/m.texture"]
    assert contents("edited")["s/buffer-0.bin"] == contents("edited")["s/m.texture"] == b"somebody's work"
    assert "buffers" not in index("edited")["s/m"]


MEANINGS = {"C": "base-color-r", "N": "normal-x", "R": "roughness", "M": "metalness", "P": "data"}


def write_map(name, kind, seed):
    if kind != "N":
        return write(f"art/{name}.png", png(seed, "L" if kind in "RM" else "RGB"))
    slopes = np.random.default_rng(seed).normal(0, 0.2, (8, 8, 3)) * [1, 1, 0] + [0, 0, 1]
    normals = slopes / np.linalg.norm(slopes, axis=-1, keepdims=True)
    Path("art").mkdir(exist_ok=True)
    Image.fromarray((127.5 * normals + 128).astype(np.uint8)).save(f"art/{name}.png")


@pytest.mark.parametrize(
    "materials",
    [
        {"Gun": {"BaseColor_sRGB": "C", "Normal_Raw": "N", "Roughness_Linear": "R"}},
        {"Gun": {"BaseColor_sRGB": "C", "Normal_Non-Color": "N", "Roughness_NonColor": "R", "Metallic_noncolor": "M"}},
        {"Gun": {"BaseColor_Utility - sRGB - Texture": "C", "Normal_Utility - Raw": "N", "Metallic_lin_rec709": "M"}},
        {"Aces_Utility": {"BaseColor_ACES - ACEScg": "C", "Roughness_ACEScg": "R"}},
        {"Lamp_Emissive": {"Color": "C", "Normal": "N", "Roughness": "R"}},
        {"Lamp_Base": {"Color": "C", "Normal": "N", "Roughness": "R"}},
        {"Lamp": {"Base_Color": "C", "Normal": "N"}, "Lamp_Base": {"Base_Color": "C", "Normal": "N"}},
        {"Car_Metallic": {"D": "C", "N": "N", "Roughness": "R"}},
        {name: {"BaseColor": "C", "Normal": "N", "Metallic_Roughness": "P"} for name in ("Gun", "Gun_Metallic")},
        {"Gun": {"base_color": "C", "base_metalness": "M", "normal": "N"}},
        {"T_rock": {"2K_B": "C", "2K_N": "N"}},
        {"wall": {"diff": "C", "ddna": "N"}},
    ],
    ids=lambda materials: " ".join(f"{name}_{word}" for name, maps in materials.items() for word in maps),
)
def test_names_as_tools_write_them_give_whole_materials(materials):
    for name, maps in materials.items():
        for seed, (word, kind) in enumerate(maps.items()):
            write_map(f"{name}_{word}", kind, seed + len(name))
    build("art")
    assert list(index()) == list(materials)
    for name, maps in materials.items():
        assert maps_of(name) == {f"{name}_{word}": MEANINGS[kind] for word, kind in maps.items()}


def test_an_excluded_scene_takes_its_images_with_it():
    material("art/brick_", 1)
    write("art/level.gltf", scene(["brick_albedo.png"]))
    write("settings.json", {"exclude": ["level"]})
    build("art", "settings.json")
    assert [list(maps_of(name)) for name in index()] == [["brick_roughness"]]
