// The scene's GLSL. It is made from numbers alone, never from a name. The ball has radius 1, about the origin.

const GRID = { ball: [96, 48], plane: [1, 1] };

const VERTEX_SHADER = `#version 300 es
uniform int shape; // 0 for the plane, and 1 for the ball.
uniform ivec2 grid;
uniform vec2 planeSize;
uniform vec2 ballRepeats;
uniform vec3 eye;
uniform vec2 focal;
out vec3 position;
out vec3 surface;
out vec3 tangent;
out vec2 uv;

void main() {
  const ivec2 corners[6] = ivec2[](ivec2(0, 0), ivec2(0, 1), ivec2(1, 0), ivec2(1, 0), ivec2(0, 1), ivec2(1, 1));
  int cell = gl_VertexID / 6;
  vec2 place = vec2(ivec2(cell % grid.x, cell / grid.x) + corners[gl_VertexID % 6]) / vec2(grid);
  if (shape == 1) {
    vec2 angle = vec2(6.2831853 * (place.x - 0.5), 3.1415927 * place.y);
    position = surface = vec3(sin(angle.x) * sin(angle.y), cos(angle.y), cos(angle.x) * sin(angle.y));
    tangent = vec3(cos(angle.x), 0, -sin(angle.x));
    // The middle of the texture faces the eye at first. A seam there, under the slider, would look like an error.
    uv = (place - vec2(0.5, 0)) * ballRepeats + vec2(0.5, 0);
  } else {
    position = vec3((place.x - 0.5) * planeSize.x, -1, (place.y - 0.5) * planeSize.y);
    surface = vec3(0, 1, 0);
    tangent = vec3(1, 0, 0);
    uv = place;
  }
  vec3 back = normalize(eye);
  vec3 right = normalize(cross(vec3(0, 1, 0), back));
  vec3 seen = (position - eye + vec3(0, 0.2 * min(length(eye) - 1.0, 1.0), 0)) * mat3(right, cross(back, right), back);
  gl_Position = vec4(seen.xy * focal, -seen.z - 0.02, -seen.z);
}`;

/** `material` defines readMaterial(). */
const fragmentShader = (material) => `#version 300 es
precision highp float;
uniform highp int shape;
uniform vec3 eye;
uniform bool lit;
uniform float lod; // Below 0, the texture unit chooses.
uniform sampler2D shownPart;
uniform bool shownIsSrgb;
in vec3 position;
in vec3 surface;
in vec3 tangent;
in vec2 uv;
out vec4 pixel;

struct Material {
  vec3 color;
  float opacity;
  vec3 normal;
  float roughness;
  float metalness;
  float occlusion;
  vec3 emissive;
};

vec3 read(sampler2D part) { return (lod < 0.0 ? texture(part, uv) : textureLod(part, uv, lod)).rgb; }

vec3 toSrgb(vec3 color) {
  return mix(12.92 * color, 1.055 * pow(color, vec3(1.0 / 2.4)) - 0.055, step(0.0031308, color));
}

${material}

const vec3 kSun = normalize(vec3(-0.7, 0.55, 0.42));

// A sky over a dark floor, with a soft light opposite the sun. Roughness blurs them.
vec3 surroundings(vec3 direction, float roughness) {
  float blur = 0.04 + roughness * roughness;
  vec3 sky = mix(vec3(0.07, 0.065, 0.06), vec3(0.24, 0.27, 0.33), smoothstep(-blur, blur, direction.y));
  float lamp = dot(direction, normalize(vec3(0.85, 0.45, -0.1)));
  return sky + smoothstep(0.93 - blur, 0.93 + 0.3 * blur, lamp) * 0.12 / (0.04 + blur);
}

vec3 shade(Material material) {
  vec3 up = normalize(surface);
  vec3 along = normalize(tangent);
  vec3 n = normalize(mat3(along, cross(up, along), up) * material.normal);
  vec3 v = normalize(eye - position);
  vec3 h = normalize(v + kSun);
  float nv = clamp(dot(n, v), 0.01, 1.0);
  float nl = clamp(dot(n, kSun), 0.0, 1.0);
  float nh = clamp(dot(n, h), 0.0, 1.0);

  float sunlight = smoothstep(-0.15, 0.1, dot(up, kSun));
  float skylight = material.occlusion;
  if (shape == 0) { // The ball's shadow, and the share of the sky that it hides.
    float ahead = max(-dot(position, kSun), 0.0);
    sunlight = smoothstep(0.98 - 0.1 * ahead, 1.02 + 0.1 * ahead, length(position + ahead * kSun));
    skylight *= 1.0 - 0.9 / pow(length(position), 3.0);
  }

  // GGX, with Smith's visibility and Schlick's Fresnel term.
  float roughness = clamp(material.roughness, 0.06, 1.0);
  float a = roughness * roughness;
  float d = a / (nh * nh * (a * a - 1.0) + 1.0);
  float visibility = 0.5 / mix(2.0 * nl * nv, nl + nv, a);
  vec3 f0 = mix(vec3(0.04), min(material.color, 1.0), material.metalness);
  vec3 diffuse = material.color * (1.0 - material.metalness);
  vec3 fresnel = f0 + (1.0 - f0) * pow(1.0 - clamp(dot(v, h), 0.0, 1.0), 5.0);
  vec3 grazing = f0 + (max(vec3(1.0 - roughness), f0) - f0) * pow(1.0 - nv, 5.0);
  return (diffuse + d * d * visibility * fresnel) * nl * sunlight * vec3(1.2, 1.13, 1.02) +
         (diffuse * surroundings(n, 1.0) + grazing * surroundings(reflect(-v, n), roughness)) * skylight +
         material.emissive;
}

void main() {
  if (!lit) {
    vec3 value = read(shownPart);
    pixel = vec4(shownIsSrgb ? toSrgb(value) : value, 1);
    return;
  }
  Material material = readMaterial();
  if (material.opacity <= 0.0) discard;
  vec3 light = max(shade(material), 0.0);
  vec3 over = max(light - 0.7, 0.0); // Highlights roll off towards 1.
  pixel = vec4(toSrgb(min(light, 0.7) + over / (1.0 + over / 0.3)), min(material.opacity, 1.0));
}`;

/** The parts that the lit material reads, as samplers part0, part1 and so on, and the GLSL that reads them. */
function materialOf(allParts) {
  const parts = [];
  const number = (value) => `float(${Number(value).toExponential(8)})`;
  const partWith = (meaning) => allParts.find((part) => part.meanings.includes(meaning));
  const valueOf = (part) => {
    if (!parts.includes(part)) parts.push(part);
    return `value${parts.indexOf(part)}`;
  };
  const channel = (meaning) => {
    const part = partWith(meaning);
    return part && `${valueOf(part)}[${part.meanings.indexOf(meaning)}]`;
  };
  const color = (name) => {
    const [r, g, b] = ["r", "g", "b"].map((letter) => channel(`${name}_${letter}`));
    const grey = channel(`${name}_grey`);
    return r || g || b ? `vec3(${r ?? 0}, ${g ?? 0}, ${b ?? 0})` : grey && `vec3(${grey})`;
  };

  const base = color("base_color") ?? (partWith("color") ? valueOf(partWith("color")) : "vec3(0.5)");
  const cutoff = partWith("opacity")?.map.cutoff;
  const opacity = cutoff > 0 ? `step(${number(cutoff)}, ${channel("opacity")})` : channel("opacity") ?? "1.0";
  const roughness = channel("roughness") ?? `1.0 - ${channel("smoothness") ?? "0.4"}`;
  let tilt = "vec2(0)";
  const normals = partWith("normal_x")?.map;
  if (normals && partWith("normal_y")) {
    const stored = `vec2(${channel("normal_x")}, ${channel("normal_y")})`;
    tilt = `(${normals.signed ? stored : `2.0 * ${stored} - 1.0`}) * vec2(1, ${normals.directX ? -1 : 1})`;
  }
  const emissive = color("emissive") ?? "vec3(0)";
  const rest = [roughness, channel("metalness") ?? "0.0", channel("occlusion") ?? "1.0", emissive];

  const reads = parts.map(({ curve }, index) => {
    const onItsCurve = `${curve ? `${number(curve.black)} + ${number(curve.peak)} * ` : ""}read(part${index})`;
    return `vec3 value${index} = ${curve?.knee > 0 ? `${number(curve.knee)} * sinh(${onItsCurve})` : onItsCurve};`;
  });
  const source = `${parts.map((_, index) => `uniform sampler2D part${index};`).join("\n")}
Material readMaterial() {
  ${reads.join("\n  ")}
  vec2 tilt = ${tilt};
  return Material(${base}, ${opacity}, vec3(tilt, sqrt(max(1.0 - dot(tilt, tilt), 0.001))), ${rest.join(", ")});
}`;
  return { parts, source };
}
