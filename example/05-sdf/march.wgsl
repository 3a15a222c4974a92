// Sphere-traces the field in the unit cube, and lights it by its gradient. It follows the exported knot.wgsl.

@group(0) @binding(0) var parameters: texture_2d<f32>;
@group(0) @binding(1) var picture: texture_storage_2d<rgba8unorm, write>;

// The distance along the ray to the surface, or a negative number if it misses.
fn trace(origin: vec3f, direction: vec3f) -> f32 {
  let toLow = -origin / direction;
  let toHigh = (1.0 - origin) / direction;
  let enters = min(toLow, toHigh);
  let leaves = max(toLow, toHigh);
  let end = min(leaves.x, min(leaves.y, leaves.z));
  var t = max(enters.x, max(enters.y, enters.z));
  for (var i = 0; i < 64 && t < end; i++) {
    let away = evaluate_knot(parameters, origin + t * direction);
    if (away < 0.001) { return t; }
    t += away;
  }
  return -1.0;
}

@compute @workgroup_size(8, 8)
fn main(@builtin(global_invocation_id) pixel: vec3u) {
  let screen = (vec2f(pixel.xy) + 0.5) / vec2f(textureDimensions(picture)) - 0.5;
  let forward = normalize(vec3f(0.0, 0.35, -1.0));
  let right = vec3f(1.0, 0.0, 0.0);
  let origin = 0.5 - 2.0 * forward;
  let direction = normalize(2.1 * forward + screen.x * right - screen.y * cross(right, forward));

  var color = vec3f(0.01, 0.012, 0.02);
  let t = trace(origin, direction);
  if (t >= 0.0) {
    var gradient: vec3f;
    _ = differentiate_knot(parameters, origin + t * direction, 1.0, &gradient);
    let normal = normalize(gradient);
    let light = normalize(vec3f(-0.5, 0.4, 0.8));
    let highlight = pow(max(dot(normal, normalize(light - direction)), 0.0), 40.0);
    color = vec3f(0.8, 0.35, 0.1) * (0.08 + max(dot(normal, light), 0.0)) + 0.4 * highlight;
  }
  textureStore(picture, pixel.xy, vec4f(pow(color, vec3f(1.0 / 2.2)), 1.0));
}
