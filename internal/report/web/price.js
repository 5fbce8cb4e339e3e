// Costs at the prices that the reader types. The data has each amount at a price of 1.

import { el, pageData } from "#web/dom.js";
import { money } from "#web/format.js";
import * as link from "#web/link.js";
import { follow, live } from "#web/live.js";

/**
 * A workload's page has none.
 * @type {Prices}
 */
const prices = pageData.prices ?? { currency: "", given: {} };

/** The beginnings of the link's parameters that change a cost. */
export const priceNames = ["price", "currency"];

const [leastPrice, mostPrice] = [0.001, 1e9];

/** @param {string} hardware */
function nameOf(hardware) {
  return hardware ? `price.${hardware}` : "price";
}

/** @param {string | null} text */
function parsePrice(text) {
  const price = Number(text);
  return price >= leastPrice && price <= mostPrice ? price : undefined;
}

/**
 * @param {string} name
 * @param {string} value
 */
export function isPriceParameter(name, value) {
  return name === "currency" || (name.split(".")[0] === "price" && parsePrice(value) !== undefined);
}

/**
 * The price that the page was made with stands, since the ranking and the other costs rest on it.
 * @param {string} hardware
 * @returns {number | undefined}
 */
function givenPrice(hardware) {
  return Object.hasOwn(prices.given, hardware) ? prices.given[hardware] : prices.given[""];
}

/** @param {string} hardware */
function priceOf(hardware) {
  return givenPrice(hardware) ?? parsePrice(link.get(nameOf(hardware)));
}

const hasGivenPrices = Object.keys(prices.given).length > 0;

function currency() {
  return (!hasGivenPrices && link.get("currency")) || prices.currency;
}

/**
 * @param {UnitCost} cost
 * @returns {Field}
 */
export function priced({ hardware, amount }) {
  const price = priceOf(hardware);
  return price ? { text: money(currency(), amount * price), value: amount * price } : { text: "-" };
}

/**
 * An input whose value is a parameter of the link.
 * @param {string} label
 * @param {string} name
 * @param {Record<string, unknown>} attributes
 */
function input(label, name, attributes) {
  const box = el("input", { name, ...attributes });
  box.oninput = () => link.set(name, ...(box.value && box.validity.valid ? [box.value] : []));
  follow(box, [name], () => {
    if (box !== document.activeElement) {
      box.value = link.get(name) ?? "";
    }
  });
  return el("label", null, label, box);
}

/** @param {Pricing} pricing */
function priceInputs(pricing) {
  const kinds = [pricing.hardware, ...pricing.others.map((other) => other.cost.hardware)];
  const limits = { type: "number", min: leastPrice, max: mostPrice, step: "any", inputmode: "decimal" };
  const inputs = kinds
    .filter((hardware) => !givenPrice(hardware))
    .map((hardware) => input(`${hardware} GPU-hour`, nameOf(hardware), limits));
  const currencyInput = input("Currency", "currency", { placeholder: prices.currency, maxlength: 12 });
  return el("div", { class: "prices on-screen" }, inputs, !hasGivenPrices && currencyInput);
}

/**
 * Says so if the reader's prices favour another kind of GPU than the one that was picked without them.
 * @param {Pricing} pricing
 * @param {number} price
 */
function cheaperElsewhere(pricing, price) {
  const costs = pricing.others.map(({ name, cost }) => ({ name, value: Infinity, ...priced(cost) }));
  const cheapest = costs.toSorted((a, b) => a.value - b.value)[0];
  if (!cheapest || cheapest.value >= pricing.amounts.user * price) {
    return null;
  }
  return el(
    "p",
    { class: "warning" },
    `At these prices, ${cheapest.name} costs less: ${cheapest.text}. This page's pick goes by the number of GPUs; ` +
      "give the prices with --gpu-hour-price to pick by cost.",
  );
}

/**
 * The gist and text of a cost that lacks its price.
 * @param {Point} point
 * @param {Pricing} pricing
 */
export function typedCost(point, pricing) {
  const answer = () => {
    const price = priceOf(pricing.hardware);
    if (!price) {
      const text = "No price was given. Type that of one GPU for an hour.";
      return [el("b", { class: "gist" }, point.gist), el("p", null, text)];
    }
    /** @param {string} template */
    const withAmounts = (template) =>
      template.replace(/\{(\w+)\}/g, (_, name) => money(currency(), pricing.amounts[name] * price));
    return [
      el("b", { class: "gist" }, withAmounts(pricing.gist)),
      el("p", null, withAmounts(pricing.text)),
      cheaperElsewhere(pricing, price),
    ];
  };
  return [live(priceNames, answer), priceInputs(pricing)];
}
