// Loads a glTF that `minidxnn build` wrote. Its textures are decoded by the WebAssembly decoder, with all their mips.

import * as THREE from "three";
import { GLTFLoader } from "three/addons/loaders/GLTFLoader.js";
import { ONE } from "minidxnn";

const EXTENSION = "MINIDXNN_texture";

async function fetchBytes(url) {
  const response = await fetch(url);
  if (!response.ok) throw new Error(`${url}: ${response.status} ${response.statusText}`);
  return new Uint8Array(await response.arrayBuffer());
}

// Makes each texture of the extension an ordinary one, whose image is FILE.mdxn#MAP.
function withoutExtension(text) {
  const json = JSON.parse(new TextDecoder().decode(text));
  for (const texture of json.textures ?? []) texture.source = texture.extensions?.[EXTENSION]?.source ?? texture.source;
  for (const image of json.images ?? []) {
    if (image.extensions?.[EXTENSION]) image.uri += `#${encodeURIComponent(image.extensions[EXTENSION].map)}`;
  }
  for (const list of ["extensionsUsed", "extensionsRequired"]) json[list] = json[list]?.filter((each) => each !== EXTENSION);
  return new TextEncoder().encode(JSON.stringify(json));
}

// The same for a whole file. A .glb has a header of five words, the JSON padded to a word, and then its buffer.
function ordinaryGltf(file) {
  if (new TextDecoder().decode(file.subarray(0, 4)) !== "glTF") return withoutExtension(file);
  const end = 20 + new Uint32Array(file.buffer, 0, 5)[3];
  const json = withoutExtension(file.subarray(20, end));
  const padded = 4 * Math.ceil(json.length / 4);
  const result = new Uint8Array(20 + padded + file.length - end).fill(0x20);
  result.set(file.subarray(0, 20));
  result.set(json, 20);
  result.set(file.subarray(end), 20 + padded);
  new Uint32Array(result.buffer, 8, 2).set([result.length, padded]);
  return result;
}

// One network gives every map, so they are decoded together. The result maps a name to its mips.
function decodeMaps(decoder, bytes) {
  const texture = decoder.open(bytes);
  try {
    const outputs = texture.maps.map(({ channels: [a, b, c, d] }) => ({
      channels: c === undefined ? [a, a, a, b ?? ONE] : [a, b, c, d ?? ONE],
      type: "uint8",
    }));
    const mips = Array.from({ length: texture.mips }, (_, mip) => texture.decode(mip, outputs));
    const asImage = ({ data, width, height }) => new ImageData(new Uint8ClampedArray(data), width, height);
    return new Map(texture.maps.map((map, index) => [map.name, mips.map((images) => asImage(images[index]))]));
  } finally {
    texture.close();
  }
}

/** Gives what GLTFLoader does. `decoder` comes from minidxnn.js's loadDecoder. */
export async function loadGltf(url, decoder) {
  const files = new Map();
  async function loadTexture(imageUrl) {
    const [file, map] = imageUrl.split("#");
    if (!files.has(file)) files.set(file, fetchBytes(file).then((bytes) => decodeMaps(decoder, bytes)));
    const mips = (await files.get(file)).get(decodeURIComponent(map));
    if (!mips) throw new Error(`${file} has no map named ${map}`);
    const texture = new THREE.Texture(mips[0]);
    if (mips.length > 1) texture.mipmaps = mips;
    texture.anisotropy = 16;
    texture.needsUpdate = true;
    return texture;
  }

  const manager = new THREE.LoadingManager();
  manager.addHandler(/\.mdxn#/, { load: (imageUrl, done, _, fail) => loadTexture(imageUrl).then(done, fail) });
  const file = ordinaryGltf(await fetchBytes(url));
  const folder = THREE.LoaderUtils.extractUrlBase(url);
  return new Promise((done, fail) => new GLTFLoader(manager).parse(file.buffer, folder, done, fail));
}
