"use strict";
// The report: its charts, the chosen station, and printing.

const data = JSON.parse(byId("data").textContent);
const map = data.figures.map && new StationMap(byId("plot-map"), choose);
const stationChart = data.figures.station && new Chart(byId("plot-station"));

function choose(id) {
  const { label, facts, departures, departures_p10: low, departures_p90: high, arrivals } = data.stations[id];
  byId("choose").value = id;
  byId("station-name").textContent = label;
  byId("station-facts").replaceChildren(...facts.map((words) => make("p", {}, words)));
  map?.choose(id);
  if (!stationChart) return;
  byId("plot-station").hidden = !departures;
  if (!departures) return;
  const series = [departures, [...high, ...low.toReversed()], arrivals];
  stationChart.show({ ...data.figures.station, data: data.figures.station.data.map((trace, position) => ({ ...trace, y: series[position] })) });
}

// Charts cannot be drawn while the browser prints, so the page takes the paper's width just before.
function setPrinting(isPrinting) {
  document.body.classList.toggle("printing", isPrinting);
  for (const route of document.querySelectorAll("details")) {
    if (isPrinting) route.dataset.wasOpen = route.open;
    route.open = isPrinting || route.dataset.wasOpen === "true";
  }
  for (const chart of Chart.all) chart.fit();
}

async function start() {
  const parts = [...document.querySelectorAll("section[id]")];
  document.querySelector("nav").append(...parts.map((part) => make("a", { href: `#${part.id}` }, part.firstElementChild.textContent)));
  if (byId("choose")) {
    const options = Object.entries(data.stations).map(([value, { label }]) => make("option", { value }, label));
    byId("choose").append(...options.sort((one, other) => byName(one.text, other.text)));
    byId("choose").addEventListener("change", (event) => choose(event.target.value));
    choose(data.first);
  }
  await map?.show(data.figures.map);
  document.querySelectorAll(".table").forEach(enliven);
  for (const [name, figure] of Object.entries(data.figures)) {
    if (name === "map" || name === "station") continue;
    await new Promise((resolve) => setTimeout(resolve)); // let the reader scroll meanwhile
    await new Chart(byId(`plot-${name}`)).show(figure);
  }
  document.body.dataset.ready = "true";
}

addEventListener("beforeprint", () => setPrinting(true));
addEventListener("afterprint", () => setPrinting(false));
addEventListener("load", () => setTimeout(start));
