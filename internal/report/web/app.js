// Draws a view, and again for another link, for another theme and for paper.

import { drawCharts } from "#web/chart.js";
import { fill, notice } from "#web/dom.js";
import * as link from "#web/link.js";
import { dropOldParts } from "#web/live.js";

/**
 * @typedef {object} App
 * @property {() => Content} view
 * @property {(name: string, value: string) => boolean} knows tells a link's parameter that means something here
 */

/** @typedef {{top: number, focus: string, tables: [id: string, left: number, top: number][]}} Place */

// Following a link takes the focus from it before the view hears of that.
let lastFocus = "";

/** @returns {Place} */
function currentPlace() {
  const tables = [...document.querySelectorAll(".scroll")];
  return { top: scrollY, focus: lastFocus, tables: tables.map((box) => [box.id, box.scrollLeft, box.scrollTop]) };
}

/** @param {Place} place */
function returnTo(place) {
  place.tables.forEach(([id, left, top]) => document.getElementById(id)?.scrollTo(left, top));
  lastFocus = place.focus;
  if (place.focus) {
    document.getElementById(place.focus)?.focus({ preventScroll: true });
  }
  scrollTo(0, place.top);
}

/** @param {App} app */
function unknownParts(app) {
  const unknown = [...link.parameters()].filter(([name, value]) => !app.knows(name, value));
  const texts = unknown.map(([name, value]) => (value ? `“${name}=${value}”` : `“${name}”`));
  return texts.length > 0 && notice(`This link asks for ${texts.join(", ")}, which this page does not have.`);
}

/** @param {App} app */
function draw(app) {
  const main = /** @type {HTMLElement} */ (document.querySelector("main"));
  const view = app.view();
  fill(main, [unknownParts(app), view]);
  dropOldParts();
  drawCharts();
}

/**
 * Remembers the reader's place in each step of the history. The browser cannot, as it would restore the place
 * before the view is there.
 * @param {App} app
 */
function followHistory(app) {
  /** @type {Map<number, Place>} */
  const places = new Map();
  const currentStep = () => {
    if (!history.state) {
      history.replaceState({ step: Math.random() }, "");
    }
    return history.state.step;
  };
  let step = currentStep();
  addEventListener("popstate", () => {
    places.set(step, currentPlace());
    step = currentStep();
    draw(app);
    returnTo(places.get(step) ?? { top: 0, focus: "", tables: [] });
  });
  addEventListener("focusin", () => (lastFocus = document.activeElement?.id ?? ""));
  // Across a reload, the browser does it well.
  addEventListener("pageshow", () => (history.scrollRestoration = "manual"));
  addEventListener("pagehide", () => (history.scrollRestoration = "auto"));
}

/** @param {App} app */
function followPrinting(app) {
  let place = currentPlace();
  addEventListener("beforeprint", () => {
    if (!document.documentElement.classList.contains("printing")) {
      place = currentPlace();
      document.documentElement.classList.add("printing");
      draw(app);
    }
  });
  addEventListener("afterprint", () => {
    document.documentElement.classList.remove("printing");
    draw(app);
    returnTo(place);
  });
}

/** @param {App} app */
export function start(app) {
  followHistory(app);
  followPrinting(app);
  addEventListener("resize", drawCharts);
  matchMedia("(prefers-color-scheme: dark)").addEventListener("change", () => {
    const place = currentPlace();
    draw(app);
    returnTo(place);
  });
  draw(app);
}
