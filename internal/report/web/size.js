// The page of a sizing: what to buy, and every option by its cost and speed.

import { start } from "#web/app.js";
import { briefView } from "#web/brief.js";
import { figure, legendItem } from "#web/chart.js";
import { banner, el, notice, onScreen, pageData, section, seriesColour } from "#web/dom.js";
import * as link from "#web/link.js";
import { live } from "#web/live.js";
import { isBest, pickOf } from "#web/pick.js";
import { amountOf, currency, isPriceParameter, priceNames, priceOf } from "#web/price.js";
import { linearScale, logScale } from "#web/scale.js";
import { scatter } from "#web/scatter.js";
import { isSortParameter, tableView } from "#web/table.js";

/** @type {SizeData} */
const data = pageData;

const hardwareKinds = [...new Set(data.options.map((option) => option.fleet.hardware))].sort();

/** @param {string} hardware */
function inkOf(hardware) {
  return seriesColour(1 + hardwareKinds.indexOf(hardware));
}

function isPriced() {
  return hardwareKinds.every(priceOf);
}

/** @returns {Mark[]} */
function shownMarks() {
  return data.options.flatMap((option) => {
    const { key: name, fleet, gpus } = option;
    if (fleet.speed_p50 === null || link.getAll("hide").includes(fleet.hardware)) {
      return [];
    }
    return {
      x: { v: fleet.speed_p50 },
      y: { v: isPriced() ? amountOf(option.cost) : gpus },
      name,
      about: `replicas: ${fleet.replicas}; GPUs: ${gpus}; ${fleet.source}`,
      ink: inkOf(fleet.hardware),
      symbol: fleet.offload === "off" ? "circle" : "diamond",
      isBest: isBest(option),
    };
  });
}

function legendView() {
  const hidden = link.getAll("hide");
  const items = hardwareKinds.map((name) =>
    legendItem({ name, ink: inkOf(name), id: `legend-${name}` }, !hidden.includes(name), (willShow) => {
      link.set("hide", ...hidden.filter((other) => other !== name), ...(willShow ? [] : [name]));
    }),
  );
  return el("div", { class: "legend" }, items, el("span", { class: "soft" }, "● without offload  ◆ with it"));
}

function optionsChart() {
  const marks = shownMarks();
  if (marks.length === 0) {
    return el("p", { class: "card" }, "Every option is hidden.");
  }
  const speeds = marks.map((mark) => mark.x.v);
  const costs = marks.map((mark) => mark.y.v);
  const x = linearScale("Tokens/s for each user, median", speeds);
  const y = logScale(isPriced() ? `${currency()} ${data.cost_label}` : "GPUs", costs);
  const title = "Lower is cheaper, and further right is faster for each user";
  return figure({ title, source: "PREDICTED", isMain: true, option: scatter(marks, [], x, y) });
}

/** @param {Table} table */
function optionsView(table) {
  const chart = () => [
    section(
      `${isPriced() ? "Cost" : "GPUs"} against speed`,
      "Each point is a fleet that meets the SLO.",
      onScreen("Click a name to hide it."),
    ),
    legendView(),
    optionsChart(),
  ];
  return [
    el("section", { class: "together" }, live(["hide", ...priceNames], chart)),
    section("Every option", "A replica is one server of the fleet, and a node is one machine."),
    tableView("options", table),
  ];
}

/**
 * @param {string} title
 * @param {string[]} texts
 */
function list(title, texts) {
  const items = texts.map((text) => el("li", null, text));
  return items.length > 0 && [section(title), el("ul", null, items)];
}

/**
 * A part of the page that is about the best fleet, which the reader's prices may change.
 * @param {(purchase: Purchase) => Content} build
 */
function ofPurchase(build) {
  return live(priceNames, () => {
    const pick = data.brief?.choice && pickOf(data.brief.choice);
    const purchase = (pick && data.purchases.findLast(({ key }) => key === pick.key)) || data.purchases[0];
    document.title = purchase.title;
    return build(purchase);
  });
}

start({
  knows: (name, value) =>
    (name === "hide" && hardwareKinds.includes(value)) ||
    isPriceParameter(name, value) ||
    isSortParameter({ options: data.table, models: data.models }, name, value),
  view: () => [
    banner(data.note),
    ofPurchase(({ title }) => el("h1", null, title)),
    data.caveats.map((text) => notice(text)),
    data.brief && briefView(data.brief),
    ofPurchase(({ confirm }) => list("How to confirm it", confirm)),
    data.models && [section("Each model", "All get the same requests."), tableView("models", data.models)],
    data.table && optionsView(data.table),
    list("What fell out", data.reasons),
    ofPurchase(({ assumptions }) => list("What this rests on", assumptions)),
  ],
});
