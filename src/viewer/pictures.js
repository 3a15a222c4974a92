// The page's pictures, as ImageBitmaps: from the PNGs that it holds, or decoded here from the texture itself.
//
// A part is a map's colour, or its alpha. A picture has 8 bits: floats are on the curve by which PSNR judges them.

const [ORIGINAL, DECODED, ERROR] = [0, 1, 2];
const UNCHANGED = { colorSpaceConversion: "none", premultiplyAlpha: "none" };

function bytesOf(base64) {
  const letters = atob(base64);
  const bytes = new Uint8Array(letters.length);
  for (let i = 0; i < bytes.length; ++i) bytes[i] = letters.charCodeAt(i);
  return bytes;
}

/** Lets the page draw and answer. A timer would do so only once a second in a hidden tab. */
function pause() {
  const { port1, port2 } = new MessageChannel();
  port2.postMessage(null);
  return new Promise((resume) => { port1.onmessage = resume; });
}

class Pictures {
  #data;
  #texture;
  #decodedMips = new Map();

  constructor(data) {
    this.#data = data;
    this.parts = data.maps.flatMap((map) => map.parts.map((part) => ({ ...part, map })));
  }

  /** What the page has of a mip: its size, and any PNGs. Of a very large mip it is the middle. */
  entry(part, mip) {
    return part.map.mips[mip][part.kind];
  }

  has(part, side) {
    return side === DECODED || Boolean(this.entry(part, 0).urls[ORIGINAL]);
  }

  /** `side` is one that the part has. */
  async get(part, mip, side) {
    const url = this.entry(part, mip).urls[side];
    if (url) return createImageBitmap(new Blob([bytesOf(url.slice(url.indexOf(",") + 1))]), UNCHANGED);
    if (side === ERROR) return this.#difference(part, mip);
    if (!this.#decodedMips.has(mip)) this.#decodedMips.set(mip, this.#decode(mip));
    return (await this.#decodedMips.get(mip))[this.parts.indexOf(part)];
  }

  /** Every part at once, since one network gives them all. */
  async #decode(mip) {
    this.#texture ??= loadDecoder(bytesOf(this.#data.decoder))
      .then((decoder) => decoder.open(bytesOf(this.#data.texture)));
    const texture = await this.#texture;
    const whole = this.#data.mips[mip];
    const [width, height] = [whole.width, whole.height].map((side) => Math.min(side, this.#data.largestShown));
    const [left, top] = [(whole.width - width) >> 1, (whole.height - height) >> 1];
    const outputs = this.parts.map(({ channels, curve }) => ({
      channels: [0, 1, 2].map((c) => channels[c] ?? channels[0]).concat(ONE),
      type: curve ? "float32" : "uint8",
    }));
    const images = this.parts.map(() => new ImageData(width, height));
    const rows = 8 * Math.ceil(16384 / width);
    for (let y = 0; y < height; y += rows) {
      const region = { x: left, y: top + y, width, height: Math.min(rows, height - y) };
      texture.decode(mip, outputs, region).forEach(({ data }, index) => {
        const { curve } = this.parts[index];
        const shown = curve ? data.map((value, i) => 255 * (i % 4 === 3 ? 1 : onCurve(curve, value))) : data;
        images[index].data.set(shown, 4 * width * y);
      });
      await pause();
    }
    return Promise.all(images.map((image) => createImageBitmap(image, UNCHANGED)));
  }

  async #difference(part, mip) {
    const { width, height } = this.entry(part, mip);
    const canvas = Object.assign(document.createElement("canvas"), { width, height });
    const context = canvas.getContext("2d");
    context.drawImage(await this.get(part, mip, ORIGINAL), 0, 0);
    context.globalCompositeOperation = "difference";
    context.drawImage(await this.get(part, mip, DECODED), 0, 0, width, height);
    context.globalCompositeOperation = "lighter";
    for (let gain = 1; gain < this.#data.errorGain; gain *= 2) context.drawImage(canvas, 0, 0);
    return createImageBitmap(canvas);
  }
}

function onCurve({ knee, black, peak }, value) {
  return ((knee > 0 ? Math.asinh(value / knee) : value) - black) / peak;
}
