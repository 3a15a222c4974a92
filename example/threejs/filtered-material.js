// A MeshStandardMaterial that reads a texture of the filtered profile. It needs WebGL 2 and S3TC.

import * as THREE from "three";

async function fetched(url) {
  const response = await fetch(url);
  if (!response.ok) throw new Error(`${url}: ${response.status} ${response.statusText}`);
  return response;
}

// three.js's DDSLoader misjudges the size of a mip whose sides are not multiples of 4.
async function loadLatents(url, wrap, anisotropy) {
  const file = await (await fetched(url)).arrayBuffer();
  const [height, width, , , levels] = new Uint32Array(file, 12, 5);
  const mipmaps = [];
  for (let level = 0, offset = 128; level < levels; level++) {
    const mip = { width: Math.max(width >> level, 1), height: Math.max(height >> level, 1) };
    const bytes = 8 * Math.ceil(mip.width / 4) * Math.ceil(mip.height / 4);
    mipmaps.push({ ...mip, data: new Uint8Array(file, offset, bytes) });
    offset += bytes;
  }
  const texture = new THREE.CompressedTexture(mipmaps, width, height, THREE.RGB_S3TC_DXT1_Format);
  texture.wrapS = texture.wrapT = wrap;
  texture.minFilter = levels > 1 ? THREE.LinearMipmapLinearFilter : THREE.LinearFilter;
  texture.anisotropy = anisotropy;
  texture.needsUpdate = true;
  return texture;
}

// Normals without tangents: the directions of u and v follow from how they change across the screen.
const BEND_NORMAL = `
vec3 bendNormal(vec3 normal, vec3 bend, vec3 position, vec2 uv) {
  vec3 a = cross(dFdy(position), normal), b = cross(normal, dFdx(position));
  vec3 right = a * dFdx(uv.x) + b * dFdy(uv.x), up = -(a * dFdx(uv.y) + b * dFdy(uv.y));
  float size = sqrt(max(max(dot(right, right), dot(up, up)), 1e-30)) * (gl_FrontFacing ? 1.0 : -1.0);
  return normalize((bend.x * right + bend.y * up) / size + bend.z * normal);
}`;

// What follows each of three.js's own shader chunks.
const additions = (name) => ({
  map_fragment: `
    mat4 texel = sample_${name}(latent0, latent1, latent2, latent3, latentUv);
    diffuseColor *= vec4(baseColor_${name}(texel), opacity_${name}(texel));`,
  roughnessmap_fragment: `roughnessFactor *= roughness_${name}(texel);`,
  metalnessmap_fragment: `metalnessFactor *= metalness_${name}(texel);`,
  normal_fragment_maps: `normal = bendNormal(normal, normal_${name}(texel), -vViewPosition, latentUv);`,
  emissivemap_fragment: `totalEmissiveRadiance += emissive_${name}(texel);`,
  aomap_fragment: `
    reflectedLight.indirectDiffuse *= occlusion_${name}(texel);
    if (opacity_${name}(texel) < cutoff_${name}()) discard;`,
});

let materialCount = 0;

/**
 * Loads what `minidxnn export FILE -o FOLDER --name NAME --language glsl` wrote, given "FOLDER/NAME".
 * `flipY` is for geometry whose v runs up the image, as three.js's own does. A glTF's runs down.
 */
export async function loadFilteredMaterial(path, { flipY = true, wrap = THREE.RepeatWrapping, anisotropy = 16 } = {}) {
  const [source, ...latents] = await Promise.all([
    fetched(`${path}.glsl`).then((response) => response.text()),
    ...[0, 1, 2, 3].map((index) => loadLatents(`${path}.latent${index}.dds`, wrap, anisotropy)),
  ]);
  if (source.includes("uniform block_")) throw new Error(`${path}.glsl lacks its weights; export it without --weights file`);
  const name = source.match(/ mat4 sample_(\w+)\(/)[1];

  const transparent = source.includes("Its opacity is for blending.");
  const material = new THREE.MeshStandardMaterial({ roughness: 1, metalness: 1, transparent });
  material.defines.FILTERED_MATERIAL = ++materialCount; // Or three.js would give them all the first one's program.
  material.addEventListener("dispose", () => latents.forEach((texture) => texture.dispose()));
  material.onBeforeCompile = (shader) => {
    latents.forEach((texture, index) => (shader.uniforms[`latent${index}`] = { value: texture }));
    shader.vertexShader = shader.vertexShader.replace(
      "void main() {",
      `varying vec2 latentUv;\n$&\nlatentUv = vec2(uv.x, ${flipY ? "1.0 - " : ""}uv.y);`,
    );
    shader.fragmentShader = shader.fragmentShader.replace(
      "void main() {",
      `${source}${BEND_NORMAL}\nuniform highp sampler2D latent0, latent1, latent2, latent3;\nvarying vec2 latentUv;\n$&`,
    );
    for (const [chunk, code] of Object.entries(additions(name))) {
      shader.fragmentShader = shader.fragmentShader.replace(`#include <${chunk}>`, `$&\n${code}`);
    }
  };
  return material;
}
