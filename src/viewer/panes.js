// One mip of one part, flat: original, decoded and error side by side, moving together.

class Panes {
  help = "Scroll to zoom, and drag to move.";
  #pictures;
  #canvases;
  #images = [];
  #size = { width: 1, height: 1 };
  #gain = 1;
  #latest = 0;
  #view; // At zoom 1 the picture fits, and (u, v) lies in the middle of each pane.

  constructor(pictures, canvases) {
    this.#pictures = pictures;
    this.#canvases = canvases;
    this.fit();
  }

  async show({ part, mip, gain }) {
    const turn = ++this.#latest;
    const get = (side) => (this.#pictures.has(part, side) ? this.#pictures.get(part, mip, side) : null);
    const images = await Promise.all([ORIGINAL, DECODED, ERROR].map(get));
    if (turn !== this.#latest) return;
    [this.#images, this.#size, this.#gain] = [images, this.#pictures.entry(part, mip), gain];
    this.#canvases.forEach((canvas, side) => { canvas.parentElement.hidden = images[side] === null; });
  }

  draw() {
    const scale = this.#pixelsPerTexel() * devicePixelRatio;
    this.#images.forEach((image, side) => {
      if (image === null) return;
      const canvas = this.#canvases[side];
      canvas.width = canvas.clientWidth * devicePixelRatio;
      canvas.height = canvas.clientHeight * devicePixelRatio;
      const context = canvas.getContext("2d");
      const [width, height] = [this.#size.width * scale, this.#size.height * scale];
      const place = [canvas.width / 2 - this.#view.u * width, canvas.height / 2 - this.#view.v * height, width, height];
      context.imageSmoothingEnabled = width < image.width;
      context.imageSmoothingQuality = "high";
      for (let pass = 0; pass < (side === ERROR ? this.#gain : 1); ++pass) {
        context.drawImage(image, ...place);
        context.globalCompositeOperation = "lighter";
      }
    });
  }

  get magnification() {
    return this.#pixelsPerTexel();
  }

  fit() {
    this.#view = { zoom: 1, u: 0.5, v: 0.5 };
  }

  drag(pixelsRight, pixelsDown) {
    const within = (value) => Math.min(1, Math.max(0, value));
    this.#view.u = within(this.#view.u - pixelsRight / this.#pixelsPerTexel() / this.#size.width);
    this.#view.v = within(this.#view.v - pixelsDown / this.#pixelsPerTexel() / this.#size.height);
  }

  /** Keeps still the point that lies (x, y) pixels from the middle. */
  zoom(factor, x = 0, y = 0) {
    this.drag(-x, -y);
    this.#view.zoom = Math.min(256, Math.max(1, this.#view.zoom * factor));
    this.drag(x, y);
  }

  #pixelsPerTexel() {
    const { clientWidth, clientHeight } = this.#canvases[DECODED];
    return this.#view.zoom * Math.min(clientWidth / this.#size.width, clientHeight / this.#size.height);
  }
}
