extends Spatial

const FilteredMaterial = preload("res://filtered_material.gd")


func _ready():
	var material = FilteredMaterial.load_from("res://assets/material")
	$Ball.material_override = material
	$Floor.material_override = material
