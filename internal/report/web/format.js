// Numbers as text.

const threeDigits = new Intl.NumberFormat("en", { maximumSignificantDigits: 3 });
const short = new Intl.NumberFormat("en", { maximumSignificantDigits: 3, notation: "compact" });

/** @param {number | null | undefined} value */
export function number(value) {
  return value == null ? "-" : threeDigits.format(value);
}

/**
 * Writes 12,000 as 12K.
 * @param {number} value
 */
export function compact(value) {
  return short.format(value);
}

/** @param {number} share */
export function percent(share) {
  return `${(100 * share).toFixed(1)}%`;
}

/**
 * Keeps at least three digits, and the cents of an amount below 100, as the terminal does.
 * @param {string} currency
 * @param {number} amount
 */
export function money(currency, amount) {
  const forThreeDigits = Math.min(4, 2 - Math.floor(Math.log10(amount)));
  const decimals = amount >= 99.995 ? 0 : Math.max(2, forThreeDigits);
  const digits = amount.toLocaleString("en", { minimumFractionDigits: decimals, maximumFractionDigits: decimals });
  return `${currency} ${digits}`;
}

/**
 * Writes a figure with its interval, and marks a lower bound.
 * @param {Estimate} estimate
 */
export function estimated({ v, ci, bound }) {
  const interval = ci ? ` (95%: ${number(ci[0])} to ${number(ci[1])})` : "";
  return `${bound ? "at least " : ""}${number(v)}${interval}`;
}
