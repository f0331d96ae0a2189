"use strict";
// Small helpers. Users' text only ever enters a page as a text node.

const byId = (id) => document.getElementById(id);
const byName = new Intl.Collator(undefined, { numeric: true }).compare;
const whole = (value) => Math.round(value).toLocaleString("en");
const counted = (count, noun) => `${whole(count)} ${noun}${Math.round(count) === 1 ? "" : "s"}`;
// No forecast is certain, so a chance is never shown as 100%.
const chance = (share) => `${Math.min(Math.round(100 * share), 99)}%`;
// Letter case and accents do not matter in a search.
const folded = (text) => text.normalize("NFD").replace(/\p{M}/gu, "").toLowerCase();

function make(tag, properties = {}, ...children) {
  const { style, ...rest } = properties;
  const element = Object.assign(document.createElement(tag), rest);
  Object.assign(element.style, style);
  element.append(...children.filter((child) => child != null && child !== false));
  return element;
}

function moveInWords(move) {
  if (move === 0) return "No bikes to move";
  return `${move > 0 ? "Leave" : "Take"} ${counted(Math.abs(move), "bike")}`;
}
