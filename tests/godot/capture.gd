# Draws the sample's scene, and then the same with Godot's own material and the original maps.
extends SceneTree


func _initialize():
	var scene = load("res://main.tscn").instance()
	root.add_child(scene)
	yield(_save("filtered.png"), "completed")

	var plain := SpatialMaterial.new()
	plain.albedo_texture = _texture("basecolor")
	plain.flags_transparent = OS.get_environment("ALPHA") == "blend"
	plain.params_use_alpha_scissor = not plain.flags_transparent
	plain.params_alpha_scissor_threshold = 0.5
	plain.normal_enabled = true
	plain.normal_texture = _texture("normal")
	plain.roughness_texture = _texture("roughness")
	scene.get_node("Ball").material_override = plain
	scene.get_node("Floor").material_override = plain
	yield(_save("plain.png"), "completed")
	quit()


func _texture(name: String) -> Texture:
	var file := File.new()
	file.open("res://maps/%s.png" % name, File.READ)
	var image := Image.new()
	image.load_png_from_buffer(file.get_buffer(file.get_len()))
	var texture := ImageTexture.new()
	texture.create_from_image(image, Texture.FLAGS_DEFAULT | Texture.FLAG_ANISOTROPIC_FILTER)
	return texture


func _save(name: String):
	for _frame in 2:
		yield(VisualServer, "frame_post_draw")
	var image := root.get_texture().get_data()
	image.flip_y()
	image.convert(Image.FORMAT_RGB8)
	image.save_png("res://" + name)
