// The material on a ball and a plane, in WebGL 2. The original shows to the left of the slider.

class Scene {
  help = "Drag to orbit, and scroll to zoom.";
  split = 0.5;
  #gl;
  #data;
  #pictures;
  #program;
  #material;
  #textures = new Map(); // For each part, its original and its decoded.
  #choice = { part: null, mip: null };
  #camera;
  #redraw;

  /** Throws if there is no WebGL 2. `redraw` is called as mips arrive. */
  constructor(data, pictures, canvas, redraw) {
    const gl = canvas.getContext("webgl2", { alpha: false });
    if (gl === null) throw new Error("This browser has no WebGL 2, so the ball and the plane cannot be shown.");
    [this.#gl, this.#data, this.#pictures, this.#redraw] = [gl, data, pictures, redraw];
    this.#material = materialOf(pictures.parts);
    this.#program = gl.createProgram();
    const fragment = fragmentShader(this.#material.source);
    for (const [kind, source] of [[gl.VERTEX_SHADER, VERTEX_SHADER], [gl.FRAGMENT_SHADER, fragment]]) {
      const shader = gl.createShader(kind);
      gl.shaderSource(shader, source);
      gl.compileShader(shader);
      if (!gl.getShaderParameter(shader, gl.COMPILE_STATUS)) throw new Error(gl.getShaderInfoLog(shader));
      gl.attachShader(this.#program, shader);
    }
    gl.linkProgram(this.#program);
    if (!gl.getProgramParameter(this.#program, gl.LINK_STATUS)) throw new Error(gl.getProgramInfoLog(this.#program));
    gl.useProgram(this.#program);

    // The largest mip that the page holds whole and the GPU takes; or else the middle of the last.
    const largest = Math.min(data.largestShown, gl.getParameter(gl.MAX_TEXTURE_SIZE));
    const first = data.mips.findIndex(({ width, height }) => Math.max(width, height) <= largest);
    this.firstMip = first < 0 ? data.mips.length - 1 : first;
    const { width, height } = data.mips[this.firstMip];
    this.size = { width: Math.min(width, largest), height: Math.min(height, largest) };
    this.fit();
  }

  /** `part` is null for the lit material, and `mip` for the texture unit's choice. */
  async show(choice) {
    this.#choice = choice;
    const parts = choice.part ? [choice.part] : this.#material.parts;
    await Promise.all(parts.flatMap((part) => this.#texturesOf(part).map(({ loaded }) => loaded)));
  }

  draw() {
    const gl = this.#gl;
    const { canvas } = gl;
    const width = Math.round(canvas.clientWidth * devicePixelRatio);
    const height = Math.round(canvas.clientHeight * devicePixelRatio);
    if (canvas.width !== width || canvas.height !== height) Object.assign(canvas, { width, height });
    gl.viewport(0, 0, width, height);
    gl.disable(gl.SCISSOR_TEST);
    gl.clearColor(0.145, 0.157, 0.176, 1);
    gl.clear(gl.COLOR_BUFFER_BIT | gl.DEPTH_BUFFER_BIT);
    const { part, mip } = this.#choice;
    const parts = part ? [part] : this.#material.parts;
    if (!parts.every((each) => this.#texturesOf(each).every(({ baseMip }) => baseMip !== null))) return;

    const set = (type, name, ...values) => gl[`uniform${type}`](gl.getUniformLocation(this.#program, name), ...values);
    const { turn, rise, altitude } = this.#camera;
    const direction = [Math.sin(turn) * Math.cos(rise), Math.sin(rise), Math.cos(turn) * Math.cos(rise)];
    set("3f", "eye", ...direction.map((value) => value * (1 + altitude)));
    set("2f", "focal", ...[width, height].map((side) => 3 * Math.min(width, height) / side));
    const aspect = Math.sqrt(Math.min(16, Math.max(1 / 16, this.size.width / this.size.height)));
    set("2f", "planeSize", 4.4 * aspect, 4.4 / aspect);
    set("2f", "ballRepeats", Math.max(1, Math.round(2 / aspect ** 2)), Math.max(1, Math.round(aspect ** 2 / 2)));
    set("1i", "lit", part === null);
    set("1i", "shownIsSrgb", Boolean(part?.srgb));
    set("1i", "shownPart", 0);
    this.#material.parts.forEach((_, unit) => set("1i", `part${unit}`, part ? 0 : unit));
    gl.enable(gl.DEPTH_TEST);
    gl.enable(gl.SCISSOR_TEST);
    gl.enable(gl.BLEND);
    gl.blendFunc(gl.SRC_ALPHA, gl.ONE_MINUS_SRC_ALPHA);
    gl.enable(gl.CULL_FACE);

    const edge = Math.round(this.split * width);
    for (const side of [ORIGINAL, DECODED]) {
      gl.scissor(...(side === ORIGINAL ? [0, 0, edge] : [edge, 0, width - edge]), height);
      let baseMip = this.firstMip;
      parts.forEach((each, unit) => {
        const texture = this.#texturesOf(each)[side];
        gl.activeTexture(gl.TEXTURE0 + unit);
        gl.bindTexture(gl.TEXTURE_2D, texture.handle);
        baseMip = Math.max(baseMip, texture.baseMip);
      });
      set("1f", "lod", mip === null ? -1 : Math.max(0, mip - baseMip));
      ["plane", "ball"].forEach((shape, index) => {
        set("1i", "shape", index);
        set("2i", "grid", ...GRID[shape]);
        gl.drawArrays(gl.TRIANGLES, 0, 6 * GRID[shape][0] * GRID[shape][1]);
      });
    }
  }

  /** If not, as for a lone height or plain data, lighting would show nothing of the texture. */
  get hasMaterial() {
    return this.#material.parts.length > 0;
  }

  get magnification() {
    return Scene.#ALTITUDE / this.#camera.altitude;
  }

  fit() {
    this.#camera = { turn: 0, rise: 0.42, altitude: Scene.#ALTITUDE };
  }

  drag(pixelsRight, pixelsDown) {
    const radians = 0.008 * Math.min(1, this.#camera.altitude / 2);
    this.#camera.turn -= pixelsRight * radians;
    this.#camera.rise = Math.min(1.55, Math.max(-0.05, this.#camera.rise + pixelsDown * radians));
  }

  zoom(factor) {
    this.#camera.altitude = Math.min(100, Math.max(0.08, this.#camera.altitude / factor));
  }

  static #ALTITUDE = 3.8; // Of the eye above the ball.

  /** Where there is no original, the decoded stands in. */
  #texturesOf(part) {
    if (!this.#textures.has(part)) {
      const decoded = this.#startTexture(part, DECODED);
      const original = this.#pictures.has(part, ORIGINAL) ? this.#startTexture(part, ORIGINAL) : decoded;
      this.#textures.set(part, [original, decoded]);
    }
    return this.#textures.get(part);
  }

  #startTexture(part, side) {
    const texture = { handle: this.#gl.createTexture(), baseMip: null };
    texture.loaded = this.#fill(texture, part, side);
    return texture;
  }

  /** The smallest mips come first, so there is soon something to see. */
  async #fill(texture, part, side) {
    const gl = this.#gl;
    const mips = this.#data.mips.length;
    // A texture without mips would only shimmer.
    const levels = mips === 1 ? 32 - Math.clz32(Math.max(this.size.width, this.size.height)) : mips - this.firstMip;
    gl.bindTexture(gl.TEXTURE_2D, texture.handle);
    gl.texStorage2D(gl.TEXTURE_2D, levels, part.srgb ? gl.SRGB8_ALPHA8 : gl.RGBA8, this.size.width, this.size.height);
    gl.texParameteri(gl.TEXTURE_2D, gl.TEXTURE_MIN_FILTER, gl.LINEAR_MIPMAP_LINEAR);
    const anisotropy = gl.getExtension("EXT_texture_filter_anisotropic");
    if (anisotropy) gl.texParameterf(gl.TEXTURE_2D, anisotropy.TEXTURE_MAX_ANISOTROPY_EXT, 8);
    for (let mip = mips - 1; mip >= this.firstMip; --mip) {
      const level = mip - this.firstMip;
      const resizeWidth = Math.max(1, this.size.width >> level);
      const resizeHeight = Math.max(1, this.size.height >> level);
      let image = await this.#pictures.get(part, mip, side);
      if (image.width !== resizeWidth || image.height !== resizeHeight) { // The map is smaller than its texture.
        image = await createImageBitmap(image, { ...UNCHANGED, resizeWidth, resizeHeight });
      }
      gl.bindTexture(gl.TEXTURE_2D, texture.handle);
      gl.texSubImage2D(gl.TEXTURE_2D, level, 0, 0, gl.RGBA, gl.UNSIGNED_BYTE, image);
      gl.texParameteri(gl.TEXTURE_2D, gl.TEXTURE_BASE_LEVEL, level);
      if (mips === 1) gl.generateMipmap(gl.TEXTURE_2D);
      texture.baseMip = mip;
      if (resizeWidth * resizeHeight >= 1 << 18) this.#redraw();
    }
  }
}
