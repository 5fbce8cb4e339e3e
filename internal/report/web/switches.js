// The switches of a sweep's charts. The first choice of each is its default.

import { el } from "#web/dom.js";
import * as link from "#web/link.js";

/** @type {Record<string, Record<string, string>>} */
const switches = {
  speed: { interactivity: "Reply speed", ttft: "First token", e2e: "Whole reply" },
  percentile: { p90: "p90", p50: "p50", p99: "p99", p999: "p99.9" },
  tokens: { output: "Output", input: "Input", total: "Total" },
  frontier: { overlaid: "Overlaid", combined: "Combined", separate: "Per offload" },
  points: { all: "All points", frontier: "Frontier only" },
  hits: { hit: "All hits", gpu: "GPU hits", offload: "Offload hits", ideal: "Ideal" },
};

/**
 * @param {string} name
 * @param {string} value
 */
export function isSwitchParameter(name, value) {
  return Object.hasOwn(switches, name) && Object.hasOwn(switches[name], value);
}

/** @param {string} name */
export function chosen(name) {
  const value = link.get(name) ?? "";
  return isSwitchParameter(name, value) ? value : Object.keys(switches[name])[0];
}

/** @param {string} name */
export function chosenText(name) {
  return switches[name][chosen(name)];
}

/** @param {string} name */
function switchView(name) {
  const buttons = Object.entries(switches[name]).map(([value, text]) => {
    const onclick = () => link.set(name, value);
    return el("button", { id: `${name}-${value}`, "aria-pressed": chosen(name) === value, onclick }, text);
  });
  return el("span", { class: "switch", role: "group", "aria-label": name }, buttons);
}

/** @param {string[]} names */
export function switchesView(...names) {
  return el("div", { class: "switches" }, names.map(switchView));
}
