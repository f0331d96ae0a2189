"use strict";
// Keeps a page current: it asks for the health check each second, and refreshes when the version there changes.

const WATCH_MILLISECONDS = 1000;
const PATIENCE_MILLISECONDS = 10000;

// Times come with the city's offset, so their digits are the city's clock, whatever the device's.
const clockOf = (time) => time.slice(11, 16);

function lasting(minutes) {
  const rounded = Math.round(minutes);
  if (rounded < 100) return `${rounded} min`;
  return rounded < 2880 ? `${Math.floor(rounded / 60)} h ${rounded % 60} min` : `${Math.round(rounded / 1440)} days`;
}

async function ask(path, body) {
  const sending = body && { method: "POST", headers: { "Content-Type": "application/json" }, body: JSON.stringify(body) };
  const reply = await fetch(path, { ...sending, signal: AbortSignal.timeout(PATIENCE_MILLISECONDS) });
  const answer = await reply.json();
  if (!reply.ok) throw Object.assign(new Error(answer.detail), { status: reply.status });
  return answer;
}

// Writing the same text again would still make the browser lay the page out.
function write(id, text) {
  if (byId(id).textContent !== text) byId(id).textContent = text;
}

function showHealth(health, lost) {
  const seconds = health?.age_seconds;
  const age = seconds < 100 ? `${5 * Math.floor(seconds / 5)} s` : lasting(seconds / 60);
  const dated = health?.as_of ? `This is how things stood at ${clockOf(health.as_of)} on ${health.as_of.slice(0, 10)}.` : "";
  const problem = lost ? "The server does not answer." : health.problem;
  write("age", lost ? "Stale: no connection" : seconds == null ? "No status yet" : `${problem ? "Stale" : "Live"} · data ${age} old`);
  write("clock", lost ? "" : clockOf(health.now));
  write("stale", problem ? `${problem} ${dated}` : "");
  byId("stale").hidden = !problem;
  document.body.classList.toggle("is-stale", Boolean(problem));
}

function watch(refresh) {
  let health, version;
  async function look() {
    try {
      if (!document.hidden) {
        health = await ask("/api/health");
        if (health.version !== version) await refresh();
        if (health.version !== version) document.body.dataset.asOf = health.as_of;
        version = health.version;
        showHealth(health, false);
        document.body.dataset.ready ??= "true";
      }
    } catch {
      showHealth(health, true);
    }
    setTimeout(look, WATCH_MILLISECONDS);
  }
  look();
}
