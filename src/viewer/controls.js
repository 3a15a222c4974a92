// The page's text and controls. Names reach it through textContent and Option alone, so they stay text.

const $ = (selector) => document.querySelector(selector);
const data = JSON.parse($("#data").textContent);
const pictures = new Pictures(data);
const compared = data.maps.filter((map) => "psnr" in map.mips[0]);
const decibels = (psnr) => (psnr === null ? "exact" : psnr.toFixed(2));
const sizeText = (picture) => `${picture.width} × ${picture.height}`;
const views = { panes: new Panes(pictures, [...document.querySelectorAll("#panes canvas")]) };
let view = views.panes;
let frame = 0;
let waiting = 0;

function redraw() {
  frame ||= requestAnimationFrame(() => {
    frame = 0;
    view.draw();
    $("#zoom").value = `${Math.round(100 * view.magnification)}%`;
  });
}

function addRow(tag, texts) {
  const cells = texts.map((textContent) => Object.assign(document.createElement(tag), { textContent }));
  $("table").insertRow().append(...cells);
}

function describeTexture() {
  const top = data.mips[0];
  const facts = [sizeText(top), `${data.bytes.toLocaleString("en")} bytes`];
  facts.push(`${(8 * data.bytes / top.width / top.height).toFixed(3)} bits per texel`);
  if (compared.length > 0) facts.push(top.psnr === null ? "exact" : `PSNR ${decibels(top.psnr)} dB`);
  document.title = $("h1").textContent = data.title;
  $("#summary").textContent = facts.join(", ");
  pictures.parts.forEach(({ map, kind }, index) => {
    $("#map").add(new Option(map.name + (kind === "alpha" ? " (alpha)" : ""), index));
  });
  data.mips.forEach((mip, index) => $("#mip").add(new Option(`${index}: ${sizeText(mip)}`, index)));
  [1, 2, 4, 8].forEach((passes) => $("#gain").add(new Option(`× ${passes * data.errorGain}`, passes)));

  $("#figures").hidden = $("#split").hidden = $("#divider").hidden = compared.length === 0;
  if (compared.length === 0) return;
  addRow("th", ["Mip", "Size", "All", ...compared.map((map) => map.name)]);
  data.mips.forEach((mip, index) => {
    addRow("td", [index, sizeText(mip), decibels(mip.psnr), ...compared.map((map) => decibels(map.mips[index].psnr))]);
  });
}

function chooseView() {
  if ($("#view").value === "scene") {
    try {
      views.scene ??= new Scene(data, pictures, $("#scene"), redraw);
      views.scene.split = Number($("#split").value);
    } catch (error) {
      $("#problem").textContent = error.message;
      $("#view").value = "panes";
    }
  }
  view = views[$("#view").value];
  const flat = view === views.panes;
  $("#stage").hidden = flat;
  $("#panes").hidden = !flat;
  $("#gain-label").hidden = !flat || compared.length === 0;
  $("#help").textContent = view.help;
  // Only the scene can light the material or choose its own mip, and it starts by doing both if it can.
  for (const [select, cannot] of [[$("#map"), flat || !view.hasMaterial], [$("#mip"), flat]]) {
    select.options[0].hidden = select.options[0].disabled = cannot;
    select.selectedIndex = cannot ? Math.max(1, select.selectedIndex) : 0;
  }
  data.mips.forEach((_, mip) => { $("#mip").options[1 + mip].disabled = !flat && mip < view.firstMip; });
  return show();
}

async function show() {
  const part = pictures.parts[$("#map").value] ?? null;
  const mip = $("#mip").value === "auto" ? null : Number($("#mip").value);
  const [shown, whole] = view === views.panes ? [pictures.entry(part, mip), data.mips[mip]] : [view.size, data.mips[0]];
  const isLarge = Math.max(whole.width, whole.height) > data.largestShown;
  const isCut = view === views.panes || view.firstMip === 0;
  $("#cropped").textContent = isLarge ? `${isCut ? "This is the middle" : "Mips start at"} ${sizeText(shown)}.` : "";
  $(".shown")?.classList.remove("shown");
  const column = compared.indexOf(part?.map);
  if (column >= 0) $("table").rows[1 + (mip ?? 0)].cells[3 + column].classList.add("shown");

  const showBusy = (change) => {
    waiting += change;
    $("main").setAttribute("aria-busy", waiting > 0);
    $("#status").textContent = waiting > 0 ? "Decoding…" : "";
  };
  showBusy(+1);
  try {
    await view.show({ part, mip, gain: Number($("#gain").value) });
  } catch (error) {
    $("#problem").textContent = error.message;
  }
  showBusy(-1);
  redraw();
}

function listenTo(canvas) {
  const pointers = new Map();
  const apart = () => {
    const [first, second = first] = pointers.values();
    return Math.hypot(first.clientX - second.clientX, first.clientY - second.clientY);
  };
  canvas.addEventListener("wheel", (event) => {
    event.preventDefault();
    if (event.deltaY === 0) return;
    const fromMiddle = [event.offsetX - canvas.clientWidth / 2, event.offsetY - canvas.clientHeight / 2];
    view.zoom(event.deltaY < 0 ? 1.25 : 0.8, ...fromMiddle);
    redraw();
  }, { passive: false });
  canvas.onpointerdown = (event) => {
    canvas.setPointerCapture(event.pointerId);
    pointers.set(event.pointerId, event);
  };
  canvas.onpointerup = canvas.onpointercancel = (event) => pointers.delete(event.pointerId);
  canvas.onpointermove = (event) => {
    const last = pointers.get(event.pointerId);
    if (last === undefined) return;
    const before = apart();
    pointers.set(event.pointerId, event);
    if (pointers.size === 1) view.drag(event.clientX - last.clientX, event.clientY - last.clientY);
    if (pointers.size === 2 && before > 0) view.zoom(apart() / before); // A pinch.
    redraw();
  };
  canvas.onkeydown = (event) => {
    const step = { ArrowLeft: [-30, 0], ArrowRight: [30, 0], ArrowUp: [0, -30], ArrowDown: [0, 30] }[event.key];
    if (step === undefined) return;
    event.preventDefault();
    view.drag(...step);
    redraw();
  };
}

describeTexture();
$("#view").value = data.start;
$("#view").onchange = chooseView;
$("#map").onchange = $("#mip").onchange = $("#gain").onchange = show;
$("#split").oninput = () => {
  views.scene.split = Number($("#split").value);
  $("#divider").style.left = `${100 * views.scene.split}%`;
  redraw();
};
$("#in").onclick = () => { view.zoom(2); redraw(); };
$("#out").onclick = () => { view.zoom(0.5); redraw(); };
$("#fit").onclick = () => { view.fit(); redraw(); };
$("#scene").addEventListener("webglcontextlost", () => {
  $("#problem").textContent = "The GPU has dropped the scene; reload the page.";
});
window.onresize = redraw;
document.querySelectorAll("canvas").forEach(listenTo);
chooseView();
