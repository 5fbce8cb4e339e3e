// The ends and ticks of axes. We choose them ourselves, so that charts which are compared can share them.

import { themeColour } from "#web/dom.js";
import { compact } from "#web/format.js";

/**
 * A scale from 0 to a round number above all values.
 * @param {string} label
 * @param {number[]} values
 * @returns {Scale}
 */
export function linearScale(label, values) {
  const top = 1.04 * Math.max(0, ...values) || 1;
  const power = 10 ** Math.floor(Math.log10(top / 6));
  const step = power * ([1, 2, 2.5, 5].find((factor) => top / (factor * power) <= 6) ?? 10);
  const steps = Math.ceil(top / step);
  const ticks = Array.from({ length: steps + 1 }, (_, i) => i * step);
  return { label, min: 0, max: steps * step, isLog: false, ticks };
}

/**
 * @param {string} label
 * @returns {Scale}
 */
export function percentScale(label) {
  return { label, min: 0, max: 100, isLog: false, ticks: [0, 20, 40, 60, 80, 100] };
}

/**
 * A logarithmic scale with some room at both ends.
 * @param {string} label
 * @param {number[]} values
 * @returns {Scale}
 */
export function logScale(label, values) {
  const [min, max] = [Math.min(...values) / 1.3, Math.max(...values) * 1.3];
  const factors = max / min < 8 ? [1, 1.5, 2, 3, 4, 5, 7] : [1, 2, 5];
  const ticks = [];
  for (let power = Math.floor(Math.log10(min)); 10 ** power <= max; power++) {
    ticks.push(...factors.map((factor) => factor * 10 ** power));
  }
  return { label, min, max, isLog: true, ticks: ticks.filter((tick) => tick >= min && tick <= max) };
}

/**
 * How far along a scale a value lies, from 0 to 1.
 * @param {Scale} scale
 * @param {number} value
 */
export function shareOf({ min, max, isLog }, value) {
  return isLog ? Math.log(value / min) / Math.log(max / min) : (value - min) / (max - min);
}

/**
 * The settings that give an axis this scale.
 * @param {Scale} scale
 */
export function axisSettings({ min, max, isLog, ticks }) {
  return {
    type: isLog ? "log" : "value",
    min,
    max,
    axisTick: { customValues: ticks },
    axisLabel: { customValues: ticks, color: themeColour("soft"), hideOverlap: true, formatter: compact },
  };
}
