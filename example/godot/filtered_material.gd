# Makes a ShaderMaterial of a texture of the filtered profile, for Godot 3's GLES3 renderer.
extends Reference

const FRAGMENT = """
uniform sampler2D latent0;
uniform sampler2D latent1;
uniform sampler2D latent2;
uniform sampler2D latent3;

void fragment() {
	mat4 texel = sample_{name}(latent0, latent1, latent2, latent3, UV);
	ALBEDO = baseColor_{name}(texel);
	NORMALMAP = normal_{name}(texel) * 0.5 + 0.5;
	ROUGHNESS = roughness_{name}(texel);
	METALLIC = metalness_{name}(texel);
	AO = occlusion_{name}(texel);
	EMISSION = emissive_{name}(texel);
	{opacity}
}
"""
# Godot sorts and blends any material that sets ALPHA.
const BLENDED = "ALPHA = opacity_{name}(texel);"
const CUT_OUT = "if (opacity_{name}(texel) < cutoff_{name}()) { discard; }"


# Loads what `minidxnn export FILE -o FOLDER --name NAME --language glsl` wrote, given "FOLDER/NAME". Null if it cannot.
static func load_from(path: String, flags := Texture.FLAGS_DEFAULT | Texture.FLAG_ANISOTROPIC_FILTER) -> ShaderMaterial:
	var file := _open(path + ".glsl")
	if file == null:
		return null
	var source := file.get_as_text()
	if "uniform block_" in source:
		push_error("%s.glsl lacks its weights; export it without --weights file" % path)
		return null
	var fragment := FRAGMENT.format({"opacity": BLENDED if "Its opacity is for blending." in source else CUT_OUT})
	var material := ShaderMaterial.new()
	material.shader = Shader.new()
	material.shader.code = "shader_type spatial;\n" + source + fragment.format({"name": path.get_file()})
	for index in 4:
		var latents := _open("%s.latent%d.dds" % [path, index])
		if latents == null:
			return null
		material.set_shader_param("latent%d" % index, _texture_of(latents, flags))
	return material


static func _open(path: String) -> File:
	var file := File.new()
	if file.open(path, File.READ) == OK:
		return file
	push_error("%s cannot be read; write it with `minidxnn export --language glsl`" % path)
	return null


# Godot's own DDS loader misjudges the size of a mip whose sides are not multiples of 4.
static func _texture_of(dds: File, flags: int) -> Texture:
	dds.seek(12)
	var height := dds.get_32()
	var width := dds.get_32()
	dds.seek(28)
	var has_mips := dds.get_32() > 1
	dds.seek(128)
	var image := Image.new()
	image.create_from_data(width, height, has_mips, Image.FORMAT_DXT1, dds.get_buffer(dds.get_len() - 128))
	var texture := ImageTexture.new()
	texture.create_from_image(image, flags if has_mips else flags & ~Texture.FLAG_MIPMAPS)
	return texture
