"use strict";
// The dispatcher's page.

const MOST_FOUND = 8;
const STOPS_SHOWN = 3;
const map = new StationMap(byId("map"), choose);
const stationChart = new Chart(byId("station-chart"));
let [minutesAhead, chosen, stations] = [0, null, null];

function stationRow(station, name, detail, aside) {
  return make("li", {}, make("button", { onclick: () => choose(station) },
    make("span", { className: "name" }, name, detail && make("small", {}, detail)), aside));
}

// Fill a list, and say so if it is empty or cut short.
function fill(id, rows, total, whenEmpty) {
  const rest = total > rows.length ? `and ${whole(total - rows.length)} more` : !total && whenEmpty;
  byId(id).replaceChildren(...rows, ...(rest ? [make("li", { className: "note rest" }, rest)] : []));
}

function showFigures({ counts, at_risk_count, service }) {
  const tile = (figure, words, tone = "") => make("p", { className: tone }, make("strong", {}, figure), words);
  const idle = counts.out_of_service + counts.unknown;
  byId("figures").replaceChildren(
    tile(whole(counts.empty), "empty now", counts.empty ? "empty" : ""),
    tile(whole(counts.full), "full now", counts.full ? "full" : ""),
    tile(at_risk_count == null ? "–" : whole(at_risk_count), "about to fail"),
    tile(whole(idle), `of ${whole(counts.stations)} closed or silent`),
    tile(service?.served_share == null ? "–" : `${(100 * service.served_share).toFixed(1)}%`, "of today with a bike and a dock"),
    service?.penalty == null
      ? tile(service ? whole((service.minutes_empty + service.minutes_full) / 60) : "–", "station-hours empty or full today")
      : tile(whole(service.penalty), `${service.currency} in penalties today`),
  );
}

function showRisks({ at_risk, at_risk_count }) {
  write("risk-count", "within 2 hours, if no van comes");
  const rows = at_risk.map((risk) => stationRow(risk.station, risk.name,
    `${risk.fails_as === "empty" ? counted(risk.bikes, "bike") : counted(risk.docks, "free dock")} left${risk.van ? ` · van ${risk.van} is coming` : ""}`,
    make("span", { className: `tag ${risk.fails_as}` }, `${risk.fails_as} by ${clockOf(risk.fails_at)}`)));
  fill("risks", rows, at_risk_count, at_risk_count == null ? "The forecast is being prepared." : "No working station is likely to run empty or full.");
}

function showOutages({ outages, outage_count, rule }) {
  write("outage-count", rule ? `nearest a penalty first (${rule} rule)` : "the longest first");
  const rows = outages.map((outage) => {
    const left = outage.minutes_to_penalty;
    const words = left == null ? lasting(outage.minutes) : left > 0 ? `penalty in ${lasting(left)}` : "in penalty";
    return stationRow(outage.station, outage.name, `${outage.state}${left == null ? "" : ` for ${lasting(outage.minutes)}`}${outage.van ? ` · van ${outage.van} is coming` : ""}`,
      make("span", { className: `tag ${left === 0 ? "late" : left != null && left <= 20 ? "soon" : ""}` }, words));
  });
  fill("outages", rows, outage_count, "None is running.");
}

function showVans({ vans }) {
  write("van-count", vans.length ? `${vans.filter((van) => van.on_duty).length} of ${vans.length} on duty` : "");
  const rows = vans.map((van) => {
    const stops = van.stops.slice(0, STOPS_SHOWN).map((stop) => stationRow(stop.station, stop.name,
      `${moveInWords(stop.move)} · saves ${stop.trips_saved.toFixed(1)} trips`, make("time", {}, clockOf(stop.arrives))));
    const more = van.stops.length - stops.length;
    const rest = !van.on_duty ? "Off duty." : !stops.length ? (van.is_planning ? "Planning…" : "No stop is worth the drive just now.") : more > 0 && `and ${counted(more, "more stop")}`;
    return make("li", { className: "van" },
      make("h3", {}, make("span", { className: "swatch", style: { background: van.colour } }),
        make("a", { href: `/van/${encodeURIComponent(van.van)}`, title: "The driver's page" }, `Van ${van.van}`),
        make("small", {}, `${van.load} of ${van.capacity} bikes`)),
      make("ol", { className: "list" }, ...stops, rest && make("li", { className: "note rest" }, rest)));
  });
  fill("vans", rows, rows.length, "There are no vans. The server's --vans option adds some.");
}

function showNotices({ notices }) {
  byId("notices").hidden = !notices.length;
  byId("notices").firstElementChild.textContent = `${counted(notices.length, "note")} on the data`;
  byId("notices").lastElementChild.replaceChildren(...notices.map((notice) => make("li", { className: "note" }, notice.message)));
}

function stationFacts(station) {
  if (station.bikes == null) return ["The feed does not report it."];
  const stock = `${counted(station.bikes, "bike")}${station.docks == null ? "" : ` and ${counted(station.docks, "free dock")}`}`;
  const lines = [`${{ "out-of-service": "Out of service. ", unknown: "Silent. It last had " }[station.state] ?? ""}${stock}.`];
  if (station.p_empty != null) lines.push(`In an hour, if no van comes: ${chance(station.p_empty)} empty, ${chance(station.p_full)} full.`);
  if (station.van) lines.push(`Van ${station.van} is coming.`);
  return lines;
}

async function showStation() {
  const id = chosen;
  const [station, figure] = id == null ? [] : await Promise.all(["/api/stations/", "/figures/station/"].map((path) => ask(path + encodeURIComponent(id))));
  if (id !== chosen) return;
  byId("station").hidden = !station;
  if (!station) return;
  write("station-name", station.name);
  byId("station-facts").replaceChildren(...stationFacts(station).map((words) => make("p", {}, words)));
  await stationChart.show(figure);
}

async function choose(id) {
  chosen = id;
  map.choose(id);
  await showStation();
  if (id != null) byId("station").scrollIntoView({ block: "nearest" });
}

async function showMap() {
  const minutes = minutesAhead;
  const figure = await ask(`/figures/map?minutes=${minutes}`);
  if (minutes !== minutesAhead) return;
  byId("whereabouts").hidden = !figure;
  if (figure) await map.show(figure);
}

async function find() {
  stations ??= (await ask("/api/stations")).stations;
  const words = folded(byId("find").value.trim());
  const found = stations.filter(({ name, station }) => folded(name).includes(words) || folded(station) === words);
  const rows = found.sort((one, other) => byName(one.name, other.name)).slice(0, MOST_FOUND).map(({ station, name }) => stationRow(station, name));
  fill("found", rows, found.length, "No station has that in its name.");
  byId("found").hidden = !words;
}

byId("find").addEventListener("input", find);
byId("find").addEventListener("keydown", (event) => event.key === "Enter" && byId("found").querySelector("button")?.click());
byId("found").addEventListener("click", () => ([byId("find").value, byId("found").hidden] = ["", true]));
byId("close").addEventListener("click", () => choose(null));
byId("streets").addEventListener("click", ({ target }) => {
  target.ariaPressed = target.ariaPressed !== "true";
  map.showStreets(target.ariaPressed === "true" ? { address: document.body.dataset.tiles, credit: document.body.dataset.credit } : null);
});
for (const button of byId("horizons").children) {
  button.addEventListener("click", () => {
    for (const other of byId("horizons").children) other.ariaPressed = other === button;
    minutesAhead = Number(button.value);
    showMap();
  });
}

watch(async () => {
  stations = null;
  const [summary, vans] = await Promise.all([ask("/api/summary"), ask("/api/vans")]);
  for (const show of [showFigures, showRisks, showOutages, showNotices]) show(summary);
  showVans(vans);
  await Promise.all([showMap(), showStation().catch(() => choose(null))]);
});
