"""Manifests, as `minidxnn build` writes them and as people save them."""

import json
import re
from pathlib import Path

import pytest
from building import DRAFT, build, contents, index, material, png, scene, write
from harness import error_of, run

CLEAN = """{
  "defaults": {"seed": 3},
  "overrides": [{"match": "walls/*", "mips": false}, {"map": "*roughness", "meaning": "height"}],
  "materials": [{"name": "walls/new", "maps": ["art/nice/brick_albedo.png", "art/nice/brick_roughness.png"]}]
}
"""


@pytest.fixture(autouse=True)
def art(in_a_new_folder):
    material("art/nice/brick_", 1)


@pytest.mark.parametrize(
    "saved",
    [
        CLEAN.replace("\n", "\r\n").encode("utf-8-sig"),
        CLEAN.encode("utf-16"),
        CLEAN.replace("/", "\\").encode(),  # With \n and \b, which JSON would take for control characters.
        CLEAN.replace("/", "\\\\").encode(),
        ("# Ours\n" + CLEAN.replace(",\n", ', // "a" /* b\n').replace("{", "{ /* c\n */", 1)).encode(),
        CLEAN.replace("]", ",]").encode(),
        CLEAN.upper().replace("FALSE", "false").replace("WALLS/NEW", "walls/new").encode(),
    ],
    ids=["bom-crlf", "utf-16", "backslashes", "escaped", "comments", "last-commas", "upper-case"],
)
def test_every_way_of_saving_gives_the_same_files(saved):
    write("clean.json", CLEAN.encode())
    write("saved.json", saved)
    build("clean.json", output="clean")
    build("saved.json")
    assert contents("out") == contents("clean")
    entry = index()["walls/new"]
    assert entry["mips"] == 1 and entry["maps"][1]["meanings"] == ["height"]


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ('"seed": 3', '"sead": 3', 'in "defaults": a material has no setting "sead"'),
        ('"seed": 3', '"preset": "quick"', "one of draft, fast, balanced, best"),
        ('"seed": 3', '"seed": 3, "seed": 4', '"seed" is given twice'),
        ('"seed": 3', '"seed": 3, "Seed": 4', "given twice, in different spellings"),
        ('"height"', '"depth"', 'in "overrides", item 2: "depth" is not one of'),
        ('"seed"', "\u201cseed\u201d", "line 2 has a curly quote"),
        ("false", "False", "line 3"),
        ('"materials"', '"material"', '"material" is not one of inputs'),
        ("walls/new", "../new", "must be a path within the output folder"),
        ('{"seed": 3}', "[" * 100 + "]" * 100, "nested more deeply"),
    ],
)
def test_a_mistake_is_named(old, new, cause):
    write("bad.json", CLEAN.replace(old, new).encode())
    error = error_of("build", "bad.json", "-o", "out")
    assert "bad.json: " in error and cause in error and not Path("out").exists()


def test_a_name_that_fits_two_files_is_refused():
    write("art/nice/Brick_Albedo.png", png(5))
    if len(list(Path("art/nice").iterdir())) == 2:
        pytest.skip("this file system ignores case")
    write("bad.json", CLEAN.replace("brick_albedo", "BRICK_ALBEDO").encode())
    assert "could be" in error_of("build", "bad.json", "-o", "out")


def test_case_is_ignored_in_the_alphabets_of_europe():
    blocks = [(0xC0, 0x17F), (0x218, 0x21C), (0x1E00, 0x1E96), (0x1E9E, 0x1F00), (0x386, 0x3CF), (0x400, 0x530)]
    letters = [chr(code) for first, end in blocks for code in range(first, end)]
    # A dotless i has the capital of the dotted one only in some languages.
    pairs = [(each, each.swapcase()) for each in letters if len(each.swapcase()) == 1 and each != "\u0131"]
    names = [f"{place}{each}" for place, (each, _) in enumerate(pairs)]
    manifest = {
        "materials": [{"name": name, "maps": "art/nice/brick_albedo.png"} for name in [*names, "\u0101", "\u03b1"]],
        "exclude": [f"{place}{other}" for place, (_, other) in enumerate(pairs)] + ["\u0102", "\u0386"],
    }
    write("m.json", manifest)
    build("m.json")
    assert list(index()) == ["\u0101", "\u03b1"]


def test_two_names_that_differ_only_in_case_are_refused():
    write("m.json", {"scenes": [{"name": name, "file": "a.gltf"} for name in ("Ёж", "ёж")]})
    assert "is given twice" in error_of("build", "m.json", "-o", "out")


def test_settings_go_from_defaults_to_flags_to_overrides_to_the_material():
    maps = ["art/nice/brick_albedo.png"]
    manifest = {
        "defaults": {"decoder": "default", "mips": False},
        "overrides": [{"match": "over*", "decoder": "default"}, {"match": "typo", "seed": 1}],
        "exclude": ["wip"],
        "materials": [
            {"name": "plain", "maps": maps},
            {"name": "overridden", "maps": maps},
            {"name": "overruled", "maps": maps, "decoder": "small", "mips": None},
            {"name": "wip/later", "maps": ["missing.png"]},
        ],
    }
    write("m.json", manifest)
    assert 'override 2, for "typo", matches nothing' in run("build", "m.json", "-o", "out", "--dry-run").stderr
    build("m.json", "--decoder", "small")
    found = {name: (entry["profile"], entry["mips"]) for name, entry in index().items()}
    assert found == {"plain": ("small", 1), "overridden": ("default", 1), "overruled": ("small", 4)}


def test_the_inferred_manifest_builds_the_same_files_and_is_safe_once_edited():
    write("art/hero_albedo.1002.png", png(2))
    write("art/nice/brick_albedo_mip1.png", png(3, "RGB", 4))
    write("art/shared/wood.png", png(4))
    write("art/props/chair.gltf", scene(["../shared/wood.png"]))
    Path("lists").mkdir()
    command = ("build", "art", "--seed", "2", "--write-manifest", "lists/art.json")
    run(*command)
    build("art", "--seed", "2", output="direct")
    build("lists/art.json")
    assert contents("out") == contents("direct") and list(index()) == ["hero.1002", "nice/brick", "props/chair/m"]

    manifest = Path("lists/art.json")
    assert json.loads(manifest.read_text())["scenes"] == [{"name": "props/chair", "file": "../art/props/chair.gltf"}]
    manifest.write_text(manifest.read_text().replace('"seed": 2', '"seed": 5'))
    assert "has been changed" in error_of(*command)


@pytest.mark.parametrize("listed", [False, True], ids=["searched", "listed"])
def test_an_exclusion_takes_out_the_same_files_whether_they_are_listed_or_searched_for(listed):
    for seed, prefix in enumerate(["walls/brick_", "floor/", "Стены/oak_", "ёж_"]):
        material(f"project/{prefix}", seed)
    manifest = {"inputs": ["project"]}
    if listed:
        run("build", "project", "--write-manifest", "found.json")
        manifest = json.loads(Path("found.json").read_text("utf-8"))
    patterns = ["walls/*_roughness.png", "floor/roughness.png", "стен?", "Ёж_*.png", "project/walls", "*.psd"]
    write("settings.json", {**manifest, "exclude": patterns})
    result = run("build", "settings.json", "-o", "out", *DRAFT)
    kept = {name: [each["name"] for each in entry["maps"]] for name, entry in index().items()}
    assert kept == {"floor": ["albedo"], "walls/brick": ["brick_albedo"]}
    assert re.findall('exclusion "(.*)" matches nothing', result.stderr) == ["project/walls"]
