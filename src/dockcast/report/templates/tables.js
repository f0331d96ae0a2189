"use strict";
// The report's tables: sorting, searching, filtering and saving as CSV.

const ROWS_ON_PAPER = 20;

// Text that a spreadsheet would run gets a quote in front, as in dockcast's other CSV files.
function csvField(cell) {
  const text = cell.dataset.value ?? cell.textContent.replace(/^('*[=+\-@\t\r])/, "'$1");
  return /[",\r\n]/.test(text) ? `"${text.replaceAll('"', '""')}"` : text;
}

function enliven(box) {
  const { tHead, tBodies: [body] } = box.querySelector("table");
  const [search, filter] = [box.querySelector("input"), box.querySelector("select")];
  const shownRows = () => [...body.rows].filter((row) => !row.hidden);

  function narrow() {
    const words = folded(search?.value.trim() ?? "");
    for (const row of body.rows) {
      const isOfKind = !filter?.value || row.dataset.kind.split("|").includes(filter.value);
      row.hidden = !isOfKind || ![...row.cells].some((cell) => !cell.dataset.value && folded(cell.textContent).includes(words));
    }
    const shown = shownRows();
    const printed = "whole" in box.dataset ? shown.length : Math.min(shown.length, ROWS_ON_PAPER);
    shown.forEach((row, position) => row.classList.toggle("beyond-paper", position >= printed));
    box.querySelector(".on-paper").textContent = printed < body.rows.length ? `${printed} of ${counted(body.rows.length, "row")}. The page on screen has them all.` : "";
    if (search) box.querySelector(".tally").textContent = `${shown.length < body.rows.length ? `${whole(shown.length)} of ` : ""}${counted(body.rows.length, "row")}`;
  }

  function sortBy(header) {
    const isNumeric = header.classList.contains("number");
    const sign = header.ariaSort === "descending" || (!header.ariaSort && !isNumeric) ? 1 : -1;
    const value = (cell) => Number(cell.dataset.value ?? sign * Infinity); // blanks go last either way
    const order = isNumeric ? (one, other) => value(one) - value(other) || 0 : (one, other) => byName(one.textContent, other.textContent);
    for (const other of tHead.rows[0].cells) other.removeAttribute("aria-sort");
    header.ariaSort = sign > 0 ? "ascending" : "descending";
    body.append(...[...body.rows].sort((one, other) => sign * order(one.cells[header.cellIndex], other.cells[header.cellIndex])));
    narrow();
  }

  function save() {
    const lines = [tHead.rows[0], ...shownRows()].map((row) => `${[...row.cells].map(csvField).join(",")}\r\n`);
    const href = URL.createObjectURL(new Blob(["\ufeff", ...lines], { type: "text/csv" })); // the mark tells Excel that it is UTF-8
    make("a", { href, download: `${box.id}.csv` }).click();
  }

  for (const header of tHead.rows[0].cells) header.addEventListener("click", () => sortBy(header));
  search?.addEventListener("input", narrow);
  filter?.addEventListener("change", narrow);
  box.querySelector(".save")?.addEventListener("click", save);
  narrow();
}
