"""Runs an exported shader on a real implementation of its language: Mesa, wgpu, or Slang on Vulkan.

Each `run` evaluates `body` once for each row of `inputs`, and returns a row of `count` results for each. The body reads
the floats `x[i]` and writes `y[i]`. `textures` maps a name to an array of rows, columns and four floats, or to the mips
of a BC1 texture, for which there is a trilinear, clamping sampler called `trilinear`. `uniforms` is a name and bytes.
"""

import gles
import numpy as np
import pytest


def whole_blocks(size):
    return -(-size // 4) * 4


class Glsl:
    language, extension = "glsl", "glsl"

    def __init__(self):
        try:
            self.gl = gles.Gles()
        except OSError as error:
            pytest.skip(f"Mesa is not installed: {error}")

    def run(self, source, body, inputs, count, textures, uniforms=None):
        rows, width = inputs.shape
        names = {
            name: self.gl.mipped(gles.BC1, each) if isinstance(each, list) else self.gl.floats(each)
            for name, each in {**textures, "given": inputs[..., None].repeat(4, -1)}.items()
        }
        if uniforms:
            self.gl.uniforms(uniforms[1])
        program = self.gl.program(f"""{source}
            precision highp float;
            uniform highp sampler2D {", ".join(names)};
            out vec4 color;
            void main() {{
              float x[{width}], y[{count}];
              for (int i = 0; i < {width}; i++) x[i] = texelFetch(given, ivec2(i, gl_FragCoord.y), 0).x;
              {body}
              color = vec4(y[int(gl_FragCoord.x)]);
            }}""")
        return self.gl.draw(program, names, count, rows)[..., 0]


class Wgsl:
    language, extension = "wgsl", "wgsl"

    def __init__(self):
        self.wgpu = pytest.importorskip("wgpu", reason="wgpu is not installed")
        adapters = [each for each in self.wgpu.gpu.enumerate_adapters_sync() if each.info["backend_type"] != "OpenGL"]
        if not adapters:
            pytest.skip("wgpu finds no Vulkan driver")
        self.device = adapters[0].request_device_sync(required_features=["texture-compression-bc"])

    def texture(self, contents):
        compressed = isinstance(contents, list)
        levels = contents if compressed else [(contents.shape[1], contents.shape[0], contents.tobytes())]
        texture = self.device.create_texture(
            size=(*levels[0][:2], 1),
            mip_level_count=len(levels),
            format="bc1-rgba-unorm" if compressed else "rgba32float",
            usage="TEXTURE_BINDING|COPY_DST",
        )
        for level, (width, height, data) in enumerate(levels):
            size = (whole_blocks(width), whole_blocks(height), 1) if compressed else (width, height, 1)
            layout = {"bytes_per_row": size[0] * (2 if compressed else 16)}
            self.device.queue.write_texture({"texture": texture, "mip_level": level}, data, layout, size)
        return texture.create_view()

    def run(self, source, body, inputs, count, textures, uniforms=None):
        rows, width = inputs.shape
        results = self.device.create_buffer(size=4 * rows * count, usage="STORAGE|COPY_SRC")
        given = self.device.create_buffer_with_data(data=inputs.tobytes(), usage="STORAGE")
        bound = {
            f"<storage> given: array<array<f32, {width}>>": {"buffer": given},
            f"<storage, read_write> results: array<array<f32, {count}>>": {"buffer": results},
            **{f" {name}: texture_2d<f32>": self.texture(each) for name, each in textures.items()},
        }
        if "trilinear" in body:
            filters = dict.fromkeys(["mag_filter", "min_filter", "mipmap_filter"], "linear")
            bound[" trilinear: sampler"] = self.device.create_sampler(**filters)
        declarations = "".join(f"@group(0) @binding({i}) var{each};\n" for i, each in enumerate(bound))
        module = self.device.create_shader_module(
            code=f"""{source}{declarations}
            @compute @workgroup_size(1) fn main(@builtin(global_invocation_id) id: vec3u) {{
              let x = given[id.x];
              var y: array<f32, {count}>;
              {body}
              results[id.x] = y;
            }}"""
        )
        pipeline = self.device.create_compute_pipeline(layout="auto", compute={"module": module})
        groups = [bound.values()]
        if uniforms:
            groups.append([{"buffer": self.device.create_buffer_with_data(data=uniforms[1], usage="UNIFORM")}])
        commands = self.device.create_command_encoder()
        work = commands.begin_compute_pass()
        work.set_pipeline(pipeline)
        for index, resources in enumerate(groups):
            entries = [{"binding": i, "resource": each} for i, each in enumerate(resources)]
            layout = pipeline.get_bind_group_layout(index)
            work.set_bind_group(index, self.device.create_bind_group(layout=layout, entries=entries))
        work.dispatch_workgroups(rows)
        work.end()
        self.device.queue.submit([commands.finish()])
        return np.frombuffer(self.device.queue.read_buffer(results), np.float32).reshape(rows, count)


class Hlsl:
    language, extension = "hlsl-plain", "hlsl"

    def __init__(self):
        self.slang = pytest.importorskip("slangpy", reason="Slang is not installed")
        if not self.slang.Device.enumerate_adapters(self.slang.DeviceType.vulkan):
            pytest.skip("Slang finds no Vulkan driver")
        self.device = self.slang.Device(self.slang.DeviceType.vulkan)
        self.modules = 0

    def texture(self, contents):
        formats, usage = self.slang.Format, self.slang.TextureUsage.shader_resource
        if not isinstance(contents, list):
            height, width, _ = contents.shape
            return self.device.create_texture(
                format=formats.rgba32_float, width=width, height=height, usage=usage, data=contents.copy()
            )
        width, height, _ = contents[0]
        texture = self.device.create_texture(
            format=formats.bc1_unorm, width=width, height=height, mip_count=len(contents), usage=usage
        )
        for level, (_, _, data) in enumerate(contents):
            texture.copy_from_numpy(np.frombuffer(data, np.uint8).copy(), mip=level)
        return texture

    def run(self, source, body, inputs, count, textures, uniforms=None):
        rows, width = inputs.shape
        self.modules += 1
        module = self.device.load_module_from_source(
            f"test{self.modules}",
            f"""{source}{"".join(f"Texture2D<float4> {name};" for name in textures)}
            SamplerState trilinear;
            StructuredBuffer<float> given;
            RWStructuredBuffer<float> results;
            [shader("compute")] [numthreads(1, 1, 1)] void run(uint3 id : SV_DispatchThreadID) {{
              float x[{width}], y[{count}];
              for (int i = 0; i < {width}; i++) x[i] = given[id.x * {width} + i];
              {body}
              for (int j = 0; j < {count}; j++) results[id.x * {count} + j] = y[j];
            }}""",
        )
        usage, clamp = self.slang.BufferUsage, self.slang.TextureAddressingMode.clamp_to_edge
        bound = {name: self.texture(each) for name, each in textures.items()}
        bound["trilinear"] = self.device.create_sampler(address_u=clamp, address_v=clamp)
        bound["given"] = self.device.create_buffer(usage=usage.shader_resource, data=inputs.copy())
        bound["results"] = self.device.create_buffer(usage=usage.unordered_access, size=4 * rows * count)
        if uniforms:
            bound[f"block_{uniforms[0]}"] = {
                uniforms[0]: np.frombuffer(uniforms[1], np.float32).reshape(-1, 4).tolist()
            }
        kernel = self.device.create_compute_kernel(self.device.link_program([module], [module.entry_point("run")]))
        kernel.dispatch([rows, 1, 1], vars=bound)
        return bound["results"].to_numpy().view(np.float32).reshape(rows, count)


RUNNERS = {runner.language: runner for runner in (Glsl, Wgsl, Hlsl)}
