// The first screen: the workload, and a card for each of a buyer's questions.

import { el, termsView } from "#web/dom.js";
import { typedCost } from "#web/price.js";

/** @param {Point} point */
function card(point) {
  const fixed = [el("b", { class: "gist" }, point.gist), el("p", null, point.text)];
  const answer = point.pricing ? typedCost(point, point.pricing) : fixed;
  return el("div", { class: "card point" }, el("h3", null, point.topic), answer);
}

/** @param {Brief} brief */
export function briefView(brief) {
  return el(
    "section",
    { class: "brief" },
    brief.name && el("h2", null, `The answer for: ${brief.name}`),
    el("p", null, brief.workload),
    el("div", { class: "points" }, brief.points.map(card)),
    termsView(brief.terms),
  );
}
