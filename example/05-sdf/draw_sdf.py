"""Draws the field that fit_sdf.py exported, with march.wgsl, as knot.png. Needs `pip install wgpu pillow`."""

import argparse
import re
from pathlib import Path

import wgpu
from PIL import Image


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--size", type=int, default=512, help="pixels along each side")
    options = parser.parse_args()
    field, size = (options.folder / "knot.wgsl").read_text(), options.size
    width, height = map(int, re.findall(r"(\d+) x (\d+)", field)[0])  # Its first lines give the texture's size.

    device = wgpu.gpu.request_adapter_sync().request_device_sync()
    parameters = device.create_texture(size=(width, height, 1), format="rgba32float", usage="TEXTURE_BINDING|COPY_DST")
    texels = (options.folder / "knot.parameters").read_bytes()
    device.queue.write_texture({"texture": parameters}, texels, {"bytes_per_row": 16 * width}, parameters.size)
    picture = device.create_texture(size=(size, size, 1), format="rgba8unorm", usage="STORAGE_BINDING|COPY_SRC")

    shader = device.create_shader_module(code=field + Path(__file__).with_name("march.wgsl").read_text())
    pipeline = device.create_compute_pipeline(layout="auto", compute={"module": shader, "entry_point": "main"})
    entries = [{"binding": index, "resource": each.create_view()} for index, each in enumerate([parameters, picture])]
    commands = device.create_command_encoder()
    compute = commands.begin_compute_pass()
    compute.set_pipeline(pipeline)
    compute.set_bind_group(0, device.create_bind_group(layout=pipeline.get_bind_group_layout(0), entries=entries))
    compute.dispatch_workgroups((size + 7) // 8, (size + 7) // 8)
    compute.end()
    device.queue.submit([commands.finish()])

    pixels = device.queue.read_texture({"texture": picture}, {"bytes_per_row": 4 * size}, picture.size)
    Image.frombytes("RGBA", (size, size), bytes(pixels)).convert("RGB").save(options.folder / "knot.png")
    print(f"wrote {options.folder / 'knot.png'}")


if __name__ == "__main__":
    main()
