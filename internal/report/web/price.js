// Costs at the prices that the reader types. The data has each amount as so many GPU-hours, and the money for tiers.

import { el, onScreen, pageData } from "#web/dom.js";
import { money } from "#web/format.js";
import * as link from "#web/link.js";
import { follow } from "#web/live.js";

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
 * Reads a price as people write it, with a point or a comma before its cents. In 1,250 the comma may be either that
 * or the mark of thousands, so that is no price.
 * @param {string} typed
 */
function readPrice(typed) {
  const text = typed.trim();
  if (/^(\d+|\d{1,3}(,\d{3})+(?=\.))?(\.\d*)?$/.test(text)) {
    return parsePrice(text.replaceAll(",", ""));
  }
  const hasDecimalComma = /^(\d*|\d{1,3}(\.\d{3})+),\d*$/.test(text) && !/^[1-9]\d{0,2},\d{3}$/.test(text);
  return hasDecimalComma ? parsePrice(text.replaceAll(".", "").replace(",", ".")) : undefined;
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
export function priceOf(hardware) {
  return givenPrice(hardware) ?? parsePrice(link.get(nameOf(hardware)));
}

const hasGivenPrices = Object.keys(prices.given).length > 0;

export function currency() {
  return (!hasGivenPrices && link.get("currency")) || prices.currency;
}

/**
 * It is 0 without a price.
 * @param {Charge} charge
 */
export function amountOf({ hardware, gpu_hours: gpuHours, tiers, among }) {
  const price = priceOf(hardware);
  return price && gpuHours ? (gpuHours * price + tiers) / among : 0;
}

/**
 * @param {Charge} charge
 * @returns {Field}
 */
export function priced(charge) {
  const value = amountOf(charge);
  return value ? { text: money(currency(), value), value } : { text: "-" };
}

/**
 * An input whose value is a parameter of the link.
 * @param {string} name
 * @param {Record<string, unknown>} attributes
 * @param {(text: string) => string | number | undefined} read gives nothing for a text that will not do
 */
function input(name, attributes, read) {
  const box = el("input", { name, autocomplete: "off", ...attributes });
  box.oninput = () => {
    const value = read(box.value);
    box.setAttribute("aria-invalid", String(box.value.trim() !== "" && !value));
    link.set(name, ...(value ? [String(value)] : []));
  };
  return follow(box, [name], () => {
    if (box !== document.activeElement) {
      box.value = link.get(name) ?? "";
      box.removeAttribute("aria-invalid");
    }
  });
}

/**
 * A price as it was given, or else a box for it. Paper has the typed price in the place of the box.
 * @param {string} hardware
 */
function priceView(hardware) {
  const price = priceOf(hardware);
  const name = el("b", null, hardware || "any GPU");
  if (givenPrice(hardware) || document.documentElement.classList.contains("printing")) {
    return el("span", null, name, " ", price ? money(currency(), price) : "has no price");
  }
  const box = input(nameOf(hardware), { inputmode: "decimal" }, readPrice);
  return el("label", null, name, box, el("span", { class: "invalid" }, "Write it like 2.50 or 1250."));
}

/**
 * The price of each kind of GPU that was given one, or that a brief lacks one for.
 * @param {Brief} brief
 */
export function pricesView({ points, choice }) {
  const wanted = points.flatMap((point) => point.pricing?.amounts.price.hardware ?? []);
  const kinds = [...new Set([...Object.keys(prices.given), ...(choice?.kinds ?? []), ...wanted])];
  // One given price stands on the card of the cost.
  if (kinds.length < 2 && wanted.length === 0) {
    return null;
  }
  const currencyBox = () => input("currency", { placeholder: prices.currency, maxlength: 12 }, (text) => text.trim());
  return el(
    "div",
    { class: kinds.some(priceOf) ? "prices" : "prices on-screen" },
    "Prices for a GPU-hour:",
    kinds.map(priceView),
    !hasGivenPrices && el("label", { class: "on-screen" }, "Currency", currencyBox()),
  );
}

/**
 * What the best on each other kind of GPU costs.
 * @param {Pricing} pricing
 */
function othersView({ gist, others }) {
  return [...new Set(others.map((other) => other.hardware))].map((kind) => {
    const least = Math.min(...others.filter((other) => other.hardware === kind).map(amountOf));
    const cost = gist.replace("{user}", () => money(currency(), least));
    return el("p", null, `On ${kind || "other GPUs"}, the best costs ${cost}.`);
  });
}

/**
 * The gist and text of a cost that lacked its price.
 * @param {Point} point
 * @param {Pricing} pricing
 */
export function typedCost(point, pricing) {
  const { gist, text, amounts } = pricing;
  const { hardware } = amounts.price;
  if (!priceOf(hardware)) {
    const lack = `${hardware ? `The ${hardware}` : "A GPU"} has no price.`;
    return [el("b", { class: "gist" }, point.gist), el("p", null, lack, onScreen("Type that of an hour below."))];
  }
  /** @param {string} template */
  const withAmounts = (template) => template.replace(/\{(\w+)\}/g, (_, name) => priced(amounts[name]).text);
  return [el("b", { class: "gist" }, withAmounts(gist)), el("p", null, withAmounts(text)), othersView(pricing)];
}
