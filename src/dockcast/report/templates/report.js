"use strict";
const data = JSON.parse(document.getElementById("data").textContent);
const stations = new Map(data.stations.map((station) => [station.station, station]));
const element = (id) => document.getElementById(id);
const figures = Object.fromEntries(Object.entries(data.figures).map(([name, text]) => [name, JSON.parse(text)]));

function draw(name) {
  const { data: traces, layout } = figures[name];
  const buttons = name === "map" ? { modeBarButtons: [["zoomIn2d", "zoomOut2d", "autoScale2d"]], displayModeBar: true } : { displayModeBar: false };
  return Plotly.react(`plot-${name}`, traces, { ...layout, datarevision: Math.random() }, { responsive: true, displaylogo: false, ...buttons });
}

function facts(station) {
  if (!station.departures) return ["Closed or never used, so it has no forecast."];
  const total = (values) => Math.round(values.reduce((sum, value) => sum + value)).toLocaleString("en");
  const lines = [`Expect ${total(station.departures)} departures and ${total(station.arrivals)} arrivals.`];
  if (station.target == null) return [...lines, "No target, as its number of docks is unknown."];
  const range = station.low < station.high ? ` From ${station.low} to ${station.high} is nearly as good.` : "";
  lines.push(`Target: ${station.target} ${station.target === 1 ? "bike" : "bikes"} in ${station.capacity} docks.${range}`);
  if (station.move != null) {
    const advice = station.move > 0 ? `Bring ${station.move}.` : station.move < 0 ? `Take ${-station.move} away.` : "Leave it as it is.";
    lines.push(`It has ${station.bikes} now. ${advice}`);
  }
  return lines;
}

function choose(id) {
  const station = stations.get(id);
  element("choose").value = id;
  element("station-name").textContent = station.name;
  element("station-facts").replaceChildren(...facts(station).map((textContent) => Object.assign(document.createElement("p"), { textContent })));
  const [departures, range, arrivals] = figures.station.data;
  departures.y = station.departures ?? [];
  arrivals.y = station.arrivals ?? [];
  range.y = station.departures ? [...station.departures_p90, ...[...station.departures_p10].reverse()] : [];
  draw("station");
  if (element("plot-map")?.data) Plotly.restyle("plot-map", { x: [[station.longitude]], y: [[station.latitude]] }, figures.map.data.length - 1);
  else if (figures.map) Object.assign(figures.map.data.at(-1), { x: [station.longitude], y: [station.latitude] });
}

function sortBy(header) {
  const body = header.closest("table").tBodies[0];
  const sign = header.ariaSort === "descending" || (!header.ariaSort && !header.classList.contains("number")) ? 1 : -1;
  const { compare } = new Intl.Collator("en", { numeric: true });
  const value = (cell) => Number(cell.dataset.value ?? -1e18);
  const order = header.classList.contains("number") ? (a, b) => value(a) - value(b) : (a, b) => compare(a.textContent, b.textContent);
  for (const other of header.parentElement.cells) other.removeAttribute("aria-sort");
  header.ariaSort = sign > 0 ? "ascending" : "descending";
  body.append(...[...body.rows].sort((a, b) => sign * order(a.cells[header.cellIndex], b.cells[header.cellIndex])));
}

// Paper is narrower than the screen, and charts cannot be redrawn while printing, so they are drawn at its width first.
function fitCharts(width) {
  document.body.style.width = width;
  for (const plot of document.querySelectorAll(".plot.js-plotly-plot")) {
    Plotly.relayout(plot, width ? { width: Math.min(plot.clientWidth, parseInt(width)) } : { width: null, autosize: true });
  }
}

async function start() {
  if (figures.map && innerWidth < 760) {
    Object.assign(figures.map.layout, { height: 380, dragmode: false });
    Object.assign(figures.map.layout.legend, { y: 0, yanchor: "top" });
    for (const { customdata, marker } of figures.map.data) if (customdata) marker.size = marker.size.map((size) => 0.7 * size);
  }
  if (figures.station) {
    choose(data.first);
    element("choose").addEventListener("change", (event) => choose(event.target.value));
  }
  if (figures.map) {
    const map = await draw("map");
    if (figures.station) map.on("plotly_click", (event) => choose(event.points[0].customdata));
  }
  for (const name of Object.keys(figures).filter((name) => name !== "map" && name !== "station")) {
    await new Promise((resolve) => setTimeout(resolve));
    await draw(name);
  }
  document.body.dataset.ready = "true";
}

for (const header of document.querySelectorAll("th")) header.addEventListener("click", () => sortBy(header));
addEventListener("beforeprint", () => fitCharts("720px"));
addEventListener("afterprint", () => fitCharts(""));
addEventListener("load", () => setTimeout(start));
