"use strict";
// A driver's page: one van's next stops, and marking each of them.

const SETTLE_MILLISECONDS = 700; // a second tap this soon after the stop changed was meant for the stop before
const address = `/api/vans/${encodeURIComponent(document.body.dataset.van)}`;
let [van, stopShownAt] = [null, -Infinity];

function say(words, isProblem = false) {
  Object.assign(byId("said"), { textContent: words, hidden: false, className: isProblem ? "problem" : "" });
}

function show(latest) {
  if (van && latest.sequence < van.sequence) return; // an answer that was overtaken
  const [stop, ...later] = latest.stops;
  if (van?.stops.length && stop?.station !== van.stops[0].station) stopShownAt = performance.now();
  van = latest;
  write("load", `${van.load} of ${van.capacity} bikes`);
  write("duty", van.on_duty ? "Go off duty" : "Go on duty");
  write("idle", !van.on_duty ? "You are off duty." : van.is_planning ? "Finding your next stop…" : "No stop is worth the drive just now. This page will show the next one.");
  [byId("next").hidden, byId("idle").hidden, byId("later").hidden] = [!stop, Boolean(stop), !later.length];
  if (!stop) return;
  write("next-time", clockOf(stop.arrives));
  write("next-name", stop.name);
  write("next-move", moveInWords(stop.move));
  write("next-stock", stop.bikes == null ? "" : `It has ${counted(stop.bikes, "bike")}${stop.docks == null ? "" : ` and ${counted(stop.docks, "free dock")}`} now.`);
  byId("next-move").className = stop.move > 0 ? "leave" : "take";
  Object.assign(byId("directions"), { href: stop.directions ?? "", hidden: !stop.directions });
  byId("later-stops").replaceChildren(...later.map((one) => make("li", {},
    make("span", { className: "name" }, one.name, make("small", {}, moveInWords(one.move))), make("time", {}, clockOf(one.arrives)))));
}

// The van's `sequence` goes with each change, so that one sent twice counts once.
async function send(path, change, words) {
  try {
    show(await ask(path, change));
    say(words);
  } catch (error) {
    say(error.status ? error.message : "That did not reach the server. Try again.", true);
  }
}

function askNumber(question, value, most) {
  write("counter-question", question);
  Object.assign(byId("number"), { value, max: most });
  byId("counter").returnValue = "";
  byId("counter").showModal();
  return new Promise((resolve) => {
    byId("counter").onclose = () => resolve(byId("counter").returnValue ? byId("number").valueAsNumber : null);
  });
}

async function mark(outcome) {
  if (performance.now() - stopShownAt < SETTLE_MILLISECONDS) return;
  const [{ station, name, move: planned }, sequence] = [van.stops[0], van.sequence];
  let move = outcome === "skipped" ? 0 : planned;
  if (outcome === "changed") {
    const [verb, most] = planned > 0 ? ["leave", van.load] : ["take", van.capacity - van.load];
    const bikes = await askNumber(`How many bikes did you ${verb} at ${name}?`, Math.abs(planned), most);
    if (bikes == null) return;
    move = planned > 0 ? bikes : -bikes;
  }
  const words = outcome === "skipped" ? `Skipped ${name}.` : `${move > 0 ? "Left" : "Took"} ${counted(Math.abs(move), "bike")} at ${name}.`;
  await send(`${address}/stops`, { station, outcome, move, sequence }, words);
}

for (const outcome of ["done", "changed", "skipped"]) byId(outcome).addEventListener("click", () => mark(outcome));
byId("fewer").addEventListener("click", () => byId("number").stepDown());
byId("more").addEventListener("click", () => byId("number").stepUp());
byId("confirm").addEventListener("click", () => byId("number").value && byId("number").reportValidity() && byId("counter").close("saved"));
byId("cancel").addEventListener("click", () => byId("counter").close());
byId("duty").addEventListener("click", () => send(address, { on_duty: !van.on_duty }, van.on_duty ? "You will get no more stops." : "You are on duty."));
byId("recount").addEventListener("click", async () => {
  const load = await askNumber("How many bikes are on board?", van.load, van.capacity);
  if (load != null) await send(address, { load }, `The load is now ${counted(load, "bike")}.`);
});

watch(async () => show(await ask(address)));
