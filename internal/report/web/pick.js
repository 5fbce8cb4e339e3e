// The best at the reader's prices. The data says at which prices each pick holds, so nothing is ranked here.

import { pageData } from "#web/dom.js";
import { amountOf, priceOf } from "#web/price.js";

/** @type {Brief[]} */
const briefs = pageData.overview?.briefs ?? [pageData.brief ?? []].flat();
const choices = briefs.flatMap((brief) => brief.choice ?? []);

/** @param {Limit} limit */
function holds({ lower, upper }) {
  return amountOf(lower) <= amountOf(upper);
}

/**
 * There is none until every kind of GPU has a price.
 * @param {Choice} choice
 */
export function pickOf({ kinds, picks }) {
  return kinds.every(priceOf) ? picks.find((pick) => pick.limits.every(holds)) : undefined;
}

/** @param {Brief} brief */
export function pointsOf({ points, choice }) {
  const pick = choice && pickOf(choice);
  if (!pick) {
    return points;
  }
  const rivals = pick.challengers.filter(({ limit }) => holds(limit));
  if (rivals.length === 0) {
    return pick.points;
  }
  const named = rivals.filter((rival) => rival === rivals.find(({ hardware }) => hardware === rival.hardware));
  const rest = rivals.length > named.length ? [`and ${rivals.length - named.length} more`] : [];
  const names = [...named.map((rival) => rival.name), ...rest].join("; ");
  return pick.contested.map((point) => ({ ...point, text: point.text.replace("{challengers}", () => names) }));
}

/** @param {{link?: string, key?: string, is_best?: boolean}} item a run, a fleet, or the row of one */
export function isBest({ link, key = link, is_best: wasBest }) {
  for (const choice of choices) {
    const pick = pickOf(choice);
    if (pick && (key === pick.key || key === choice.key)) {
      return key === pick.key;
    }
  }
  return Boolean(wasBest);
}
