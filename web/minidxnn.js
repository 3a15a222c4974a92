// minidxnn's texture decoder for browsers and Node.js. docs/engines.md is its manual.
//
//   const decoder = await loadDecoder();
//   const texture = decoder.open(await (await fetch("bricks.mdxn")).arrayBuffer());
//   const [color] = texture.decodeBlocks(0, [texture.maps[0].blocks]);
//   texture.close();

/** In place of a channel's number, these give a constant. */
export const ZERO = -2;
export const ONE = -3;

// In the order of the enums of decoder.h.
const ROLES = ["color", "normal", "data"];
const NORMALS = [null, "opengl", "directx"];
const SAMPLE_ARRAYS = { uint8: Uint8Array, uint16: Uint16Array, float32: Float32Array, float16: Uint16Array };
const SAMPLE_TYPES = Object.keys(SAMPLE_ARRAYS);
const BLOCK_FORMATS = [null, "bc1", "bc4", "bc5", "bc6h", "bc7"];
const MOST_OUTPUTS = 64;
const OUTPUT_WORDS = 9;

/**
 * `source` is minidxnn.wasm as a URL, a Response, its bytes or a WebAssembly.Module. By default it is the file beside
 * this one.
 */
export async function loadDecoder(source = new URL("minidxnn.wasm", import.meta.url)) {
  if (typeof source === "string" || source instanceof URL) {
    const inNode = source.protocol === "file:" && globalThis.process?.versions?.node;
    const files = "node:fs/promises"; // As a literal, it would stop a bundler for browsers.
    const read = inNode ? (await import(/* webpackIgnore: true */ /* @vite-ignore */ files)).readFile : fetch;
    source = await read(source);
  }
  if (source instanceof Response) {
    if (!source.ok) throw new Error(`${source.url} cannot be loaded: HTTP status ${source.status}`);
    source = await source.arrayBuffer();
  }
  const module = source instanceof WebAssembly.Module ? source : await WebAssembly.compile(source);
  // The C library's text formatting links calls for files, which the decoder never makes.
  const absent = new Proxy({}, { get: (_, name) => () => { throw new Error(`the decoder called ${name}`); } });
  const { exports } = await WebAssembly.instantiate(module, { wasi_snapshot_preview1: absent });
  exports._initialize();
  return new Decoder(new Heap(exports));
}

/** The module's memory, whose buffer is replaced whenever it grows. */
class Heap {
  constructor(calls) {
    this.calls = calls;
  }

  bytes(address, size) {
    return new Uint8Array(this.calls.memory.buffer, address >>> 0, size);
  }

  text(address) {
    const rest = this.bytes(address);
    return new TextDecoder("utf-8", { ignoreBOM: true }).decode(rest.subarray(0, rest.indexOf(0)));
  }

  allocate(size) {
    const address = size < 2 ** 31 ? this.calls.malloc(Math.max(size, 1)) : 0;
    if (address === 0) throw new RangeError(`there is no room for ${size} bytes; decode a smaller region at a time`);
    return address;
  }

  /** Copies an ArrayBuffer or any view of one. Returns its address and size. */
  copyIn(source) {
    const isView = ArrayBuffer.isView(source);
    if (!isView && source?.byteLength === undefined) throw new TypeError("a file is an ArrayBuffer or a typed array");
    const bytes = isView ? new Uint8Array(source.buffer, source.byteOffset, source.byteLength) : new Uint8Array(source);
    const address = this.allocate(bytes.length);
    this.bytes(address, bytes.length).set(bytes);
    return [address, bytes.length];
  }

  lastError() {
    return new Error(this.text(this.calls.web_error()));
  }
}

function whole(what, value, lowest = 0) {
  if (Number.isInteger(value) && value >= lowest && value < 2 ** 31) return value;
  throw new RangeError(`${what} is ${value}, but must be a whole number from ${lowest}`);
}

function numberOf(what, name, names) {
  if (name && names.includes(name)) return names.indexOf(name);
  throw new RangeError(`${what} is ${name}, but must be one of ${names.filter(Boolean).join(", ")}`);
}

class Decoder {
  #heap;

  constructor(heap) {
    this.#heap = heap;
  }

  /** Copies the bytes of a .mdxn file. With `firstMip`, as many as `bytesNeeded` says are enough. */
  open(bytes, { firstMip = 0 } = {}) {
    whole("the first mip", firstMip);
    const [address, size] = this.#heap.copyIn(bytes);
    const handle = this.#heap.calls.web_open(address, size, firstMip);
    if (handle !== 0) return new Texture(this.#heap, address, handle);
    this.#heap.calls.free(address);
    throw this.#heap.lastError();
  }

  /** How much of a file `open` needs, given its start. If that is more than was given, fetch it and ask again. */
  bytesNeeded(bytes, { firstMip = 0 } = {}) {
    whole("the first mip", firstMip);
    const [address, size] = this.#heap.copyIn(bytes);
    const needed = this.#heap.calls.web_bytes_needed(address, size, firstMip);
    this.#heap.calls.free(address);
    if (needed < 0) throw this.#heap.lastError();
    return needed;
  }
}

class Texture {
  #heap;
  #file;
  #handle;
  #meanings;

  constructor(heap, file, handle) {
    [this.#heap, this.#file, this.#handle] = [heap, file, handle];
    const info = JSON.parse(heap.text(heap.calls.web_describe(handle)));
    const { width, height, mips, firstMip } = info;
    Object.assign(this, { width, height, mips, firstMip, wraps: info.wraps !== 0 });
    this.profile = heap.text(info.profile);
    this.instructions = heap.text(info.instructions);
    this.#meanings = info.meanings.map((address) => heap.text(address));
    this.maps = info.maps.map((map) => ({
      name: heap.text(map.name),
      role: ROLES[map.role],
      type: SAMPLE_TYPES[map.type],
      channels: Array.from({ length: map.count }, (_, index) => map.first + index),
      meanings: this.#meanings.slice(map.first, map.first + map.count),
      normals: NORMALS[map.normals],
      cutoff: map.cutoff,
      srgb: map.srgb !== 0,
      blocks:
        map.format === 0
          ? null
          : { format: BLOCK_FORMATS[map.format], channels: map.blockChannels, cutoff: map.blockCutoff },
    }));
  }

  /** The first channel with this meaning, or -1. */
  find(meaning) {
    return this.#meanings.indexOf(meaning);
  }

  size(mip = 0) {
    const side = (texels) => Math.max(1, texels >> Math.min(whole("the mip", mip), 31));
    return { width: side(this.width), height: side(this.height) };
  }

  /** Each output is `{channels, type}`, as a map is. Returns `{width, height, data}` for each. */
  decode(mip = 0, outputs = this.maps, region = this.size(mip)) {
    const area = this.#checked(region);
    const requests = outputs.map(({ channels, type = "uint8" }) => {
      const kind = numberOf("the type", type, SAMPLE_TYPES);
      const Samples = SAMPLE_ARRAYS[type];
      return { channels, kind, Samples, size: area.width * area.height * channels.length * Samples.BYTES_PER_ELEMENT };
    });
    return this.#run(false, mip, area, requests).map((data) => ({ width: area.width, height: area.height, data }));
  }

  /**
   * Each output is `{format, channels, cutoff}`, as a map's `blocks` is. The region is in texels, and its sides lie on
   * multiples of 4 or on the mip's edge. Returns `{width, height, data}` for each.
   */
  decodeBlocks(mip, outputs, region = this.size(mip)) {
    const { x, y, width, height } = this.#checked(region);
    const edge = this.size(mip);
    const fits = (start, length, end) =>
      start % 4 === 0 && start + length <= end && (length % 4 === 0 || start + length === end);
    if (!fits(x, width, edge.width) || !fits(y, height, edge.height)) {
      throw new RangeError(`the region must be whole blocks of 4 x 4 within the mip's ${edge.width} x ${edge.height}`);
    }
    const area = { x: x / 4, y: y / 4, width: Math.ceil(width / 4), height: Math.ceil(height / 4) };
    const requests = outputs.map((output) => {
      const kind = numberOf("the format", output?.format, BLOCK_FORMATS);
      const size = area.width * area.height * this.#heap.calls.mdxn_block_bytes(kind);
      return { channels: output.channels, cutoff: output.cutoff, kind, Samples: Uint8Array, size };
    });
    return this.#run(true, mip, area, requests).map((data) => ({ width, height, data }));
  }

  /** Frees its memory. */
  close() {
    this.#heap.calls.mdxn_close(this.#handle);
    this.#heap.calls.free(this.#file);
    this.#handle = this.#file = 0;
  }

  #checked({ x = 0, y = 0, width, height }) {
    if (this.#handle === 0) throw new Error("the texture is closed");
    const area = { x, y, width, height };
    for (const [name, value] of Object.entries(area)) whole(`the region's ${name}`, value);
    return area;
  }

  #run(blocks, mip, { x, y, width, height }, requests) {
    if (requests.length > MOST_OUTPUTS) throw new RangeError(`a call takes at most ${MOST_OUTPUTS} outputs`);
    const heap = this.#heap;
    const held = [heap.allocate(4 * OUTPUT_WORDS * requests.length)];
    try {
      requests.forEach(({ channels, cutoff = 0, kind, size }, index) => {
        if (!(channels.length >= 1 && channels.length <= 4)) throw new RangeError("an output has from 1 to 4 channels");
        const four = [ZERO, ZERO, ZERO, ONE].map((missing, c) => whole("a channel", channels[c] ?? missing, ONE));
        held.push(heap.allocate(size));
        const start = (held[0] >>> 0) + 4 * OUTPUT_WORDS * index;
        new Int32Array(heap.calls.memory.buffer, start).set([held.at(-1), size, kind, channels.length, ...four]);
        new Float32Array(heap.calls.memory.buffer, start)[OUTPUT_WORDS - 1] = cutoff;
      });
      const place = [whole("the mip", mip), x, y, width, height];
      if (heap.calls.web_decode(this.#handle, blocks, ...place, held[0], requests.length) !== 0) throw heap.lastError();
      return requests.map(({ Samples, size }, index) => new Samples(heap.bytes(held[1 + index], size).slice().buffer));
    } finally {
      held.forEach((address) => heap.calls.free(address));
    }
  }
}
