"use strict";
// The map of stations: a figure from `web/map.py`, with a key, zooming, touch gestures and optional streets.

const METRES_A_DEGREE = 111200;
const REACH_PIXELS = 24; // how near a click must come to a station
const CLICK_PIXELS = 6; // a longer move is a drag
const TILE_PIXELS = 256;
const DEEPEST_TILES = 19;
const CLOSED_SYMBOL = "x-thin";
const KEY_SIGNS = { circle: "●", diamond: "◆", "triangle-up": "▲", "triangle-down": "▼", [CLOSED_SYMBOL]: "✕" };

class StationMap extends Chart {
  // `onChoose` gets the id of a station that is clicked.
  constructor(frame, onChoose) {
    super(frame.appendChild(make("div", { className: "plot" })));
    Object.assign(this, { frame, onChoose, view: null, chosen: null, streets: null, shown: new Map() });
    const button = (text, ariaLabel, onclick) => make("button", { ariaLabel, title: ariaLabel, onclick }, text);
    this.box.append(
      make("div", { className: "zoom on-screen" },
        button("+", "Zoom in", () => this.zoom(2)),
        button("−", "Zoom out", () => this.zoom(1 / 2)),
        button("All", "Show every open station", () => this.look(null))),
      (this.scale = make("div", { className: "scale" })),
      (this.credit = make("div", { className: "credit" })),
    );
    this.key = frame.appendChild(make("div", { className: "key" }));
    this.listen();
  }

  show(figure) {
    this.figure = figure;
    this.stretch = figure.layout.yaxis.scaleratio;
    this.stations = figure.data.flatMap((trace) =>
      (trace.customdata ?? []).map((id, row) => ({ id, x: trace.x[row], y: trace.y[row], trace })));
    const listed = figure.data.filter((trace) => trace.showlegend !== false && trace.x.length);
    this.key.replaceChildren(...listed.map((trace) => this.keyEntry(trace)));
    return this.draw();
  }

  isShown(trace) {
    return this.shown.get(trace.name) ?? trace.visible !== "legendonly";
  }

  keyEntry(trace) {
    const sign = trace.marker ? KEY_SIGNS[trace.marker.symbol] : trace.line.dash && trace.line.dash !== "solid" ? "╍" : "━";
    const entry = make("button", { ariaPressed: this.isShown(trace), title: "Show or hide" },
      make("i", { style: { color: (trace.marker ?? trace.line).color } }, sign), trace.name);
    entry.onclick = () => {
      entry.ariaPressed = !this.isShown(trace);
      this.shown.set(trace.name, !this.isShown(trace));
      this.draw();
    };
    return entry;
  }

  // A view is its centre, and the degrees of longitude in a pixel. Without one, the map shows every open station.
  wholeView() {
    const open = this.stations.filter(({ trace }) => trace.marker.symbol !== CLOSED_SYMBOL);
    const span = (axis) => {
      const values = (open.length ? open : this.stations).map((station) => station[axis]);
      return [Math.min(...values), Math.max(...values)];
    };
    const [[west, east], [south, north]] = [span("x"), span("y")];
    const pixel = Math.max((east - west) / (this.width - 50), ((north - south) * this.stretch) / (this.height - 50), 2e-5);
    return { x: (west + east) / 2, y: (south + north) / 2, pixel };
  }

  current() {
    return this.view ?? this.wholeView();
  }

  look(view) {
    this.view = view;
    this.frame.classList.toggle("zoomed", view !== null && view.pixel < this.wholeView().pixel);
    return this.draw();
  }

  // Scale the map about its top left corner, and then shift it by some pixels.
  transform(factor, right, down) {
    const { x, y, pixel } = this.current();
    const [across, along] = [this.width / 2, this.height / 2];
    return this.look({
      x: x + ((across - right) / factor - across) * pixel,
      y: y - (((along - down) / factor - along) * pixel) / this.stretch,
      pixel: Math.min(Math.max(pixel / factor, 2e-6), 4 * this.wholeView().pixel),
    });
  }

  zoom(factor, across = this.width / 2, down = this.height / 2) {
    return this.transform(factor, across * (1 - factor), down * (1 - factor));
  }

  pixelsOf({ x, y }, view = this.current()) {
    return [this.width / 2 + (x - view.x) / view.pixel, this.height / 2 - ((y - view.y) * this.stretch) / view.pixel];
  }

  // Ring a station, and bring it into view if need be.
  choose(id) {
    this.chosen = id;
    if (!this.figure) return;
    const station = this.stations.find((one) => one.id === id);
    const [across, down] = station ? this.pixelsOf(station) : [0, 0];
    if (across < 0 || down < 0 || across > this.width || down > this.height) this.view = { ...this.current(), x: station.x, y: station.y };
    this.draw();
  }

  // Clicking again where stations overlap goes through them in turn.
  clicked(across, down) {
    const view = this.current();
    const near = this.stations
      .filter((station) => this.isShown(station.trace))
      .map((station) => {
        const [x, y] = this.pixelsOf(station, view);
        return { id: station.id, pixels: Math.hypot(x - across, y - down) };
      })
      .filter((station) => station.pixels <= REACH_PIXELS)
      .sort((one, other) => one.pixels - other.pixels);
    const overlapping = near.filter((station) => station.pixels <= near[0].pixels + 3).map((station) => station.id);
    if (near.length) this.onChoose(overlapping[(overlapping.indexOf(this.chosen) + 1) % overlapping.length]);
  }

  // While fingers or the mouse move, only the picture is shifted. It is drawn again when they lift.
  listen() {
    const pointers = new Map();
    let shift, travelled;
    const place = (event) => {
      const { left, top } = this.box.getBoundingClientRect();
      return [event.clientX - left, event.clientY - top];
    };
    const grip = () => {
      const [one, other = one] = pointers.values();
      return { x: (one[0] + other[0]) / 2, y: (one[1] + other[1]) / 2, span: Math.hypot(one[0] - other[0], one[1] - other[1]) || 1 };
    };
    this.box.addEventListener("pointerdown", (event) => {
      if (event.button || event.target.closest("button") || !this.figure) return;
      if (!pointers.size) [shift, travelled] = [{ factor: 1, right: 0, down: 0 }, 0];
      pointers.set(event.pointerId, place(event));
    });
    addEventListener("pointermove", (event) => {
      if (!pointers.has(event.pointerId)) return;
      const before = grip();
      pointers.set(event.pointerId, place(event));
      const after = grip();
      const factor = after.span / before.span;
      travelled += Math.hypot(after.x - before.x, after.y - before.y) + Math.abs(after.span - before.span);
      shift = { factor: shift.factor * factor, right: after.x + (shift.right - before.x) * factor, down: after.y + (shift.down - before.y) * factor };
      this.canvas.style.transform = `translate(${shift.right}px, ${shift.down}px) scale(${shift.factor})`;
    });
    const lift = (event) => {
      if (!pointers.delete(event.pointerId) || pointers.size) return;
      this.canvas.style.transform = "";
      if (event.type === "pointercancel") return; // the browser took the gesture, to scroll the page
      if (travelled < CLICK_PIXELS) this.clicked(...place(event));
      else this.transform(shift.factor, shift.right, shift.down);
    };
    addEventListener("pointerup", lift);
    addEventListener("pointercancel", lift);
    this.box.addEventListener("wheel", (event) => {
      const pageScrolls = document.documentElement.scrollHeight > innerHeight;
      if (pageScrolls && !event.ctrlKey) return;
      event.preventDefault();
      if (event.timeStamp - (this.lastWheel ?? 0) < 120) return;
      this.lastWheel = event.timeStamp;
      this.zoom(event.deltaY < 0 ? 1.4 : 1 / 1.4, ...place(event));
    }, { passive: false });
  }

  // `streets` has the tiles' `address`, with {z}, {x} and {y}, and their `credit`. Null turns them off.
  showStreets(streets) {
    this.streets = streets;
    this.credit.textContent = streets?.credit ?? "";
    if (this.figure) this.draw();
  }

  // The Web Mercator tiles that cover a view.
  tiles([west, east], [south, north], pixel) {
    const z = Math.max(Math.min(Math.round(Math.log2(360 / (pixel * TILE_PIXELS))), DEEPEST_TILES), 0);
    const count = 2 ** z;
    const column = (longitude) => Math.floor(((longitude + 180) / 360) * count);
    const row = (latitude) => Math.floor(((1 - Math.asinh(Math.tan((latitude * Math.PI) / 180)) / Math.PI) / 2) * count);
    const top = (y) => (Math.atan(Math.sinh(Math.PI * (1 - (2 * y) / count))) * 180) / Math.PI;
    const images = [];
    for (let x = column(west); x <= column(east); x++) {
      for (let y = row(north); y <= row(south); y++) {
        const source = this.streets.address.replace(/{([xyz])}/g, (_, name) => ({ x, y, z })[name]);
        const where = { x: (x / count) * 360 - 180, y: top(y), sizex: 360 / count, sizey: top(y) - top(y + 1) };
        images.push({ source, ...where, xref: "x", yref: "y", sizing: "stretch", layer: "below" });
      }
    }
    return images;
  }

  drawScale(pixel) {
    const metresAPixel = (pixel / this.stretch) * METRES_A_DEGREE;
    const metres = [10, 20, 50, 100, 200, 500, 1e3, 2e3, 5e3, 1e4, 2e4, 5e4].findLast((step) => step / metresAPixel <= 120) ?? 10;
    this.scale.textContent = metres < 1000 ? `${metres} m` : `${metres / 1000} km`;
    this.scale.style.width = `${metres / metresAPixel}px`;
  }

  layout() {
    const { x, y, pixel } = this.current();
    const [across, along] = [(pixel * this.width) / 2, (pixel * this.height) / 2 / this.stretch];
    const [longitudes, latitudes] = [[x - across, x + across], [y - along, y + along]];
    this.drawScale(pixel);
    return {
      ...this.figure.layout,
      margin: { l: 0, r: 0, t: 0, b: 0 },
      showlegend: false,
      dragmode: false,
      xaxis: { visible: false, fixedrange: true, range: longitudes },
      yaxis: { visible: false, fixedrange: true, range: latitudes },
      images: this.streets ? this.tiles(longitudes, latitudes, pixel) : [],
    };
  }

  traces() {
    const chosen = this.stations.filter((station) => station.id === this.chosen);
    const ring = { ...this.figure.data.at(-1), x: chosen.map(({ x }) => x), y: chosen.map(({ y }) => y) };
    // Marks grow as the map is zoomed, and shrink on a small screen.
    const growth = Math.min((this.wholeView().pixel / this.current().pixel) ** 0.3, 1.8) * (this.width < 500 ? 0.75 : 1);
    const sized = ({ size, ...marker }) => ({ ...marker, size: size.map?.((one) => one * growth) ?? size * growth });
    const layers = this.figure.data.slice(0, -1).map((trace) => ({
      ...trace, visible: this.isShown(trace), ...(trace.customdata && { marker: sized(trace.marker) }),
    }));
    return [...layers, ring];
  }
}
