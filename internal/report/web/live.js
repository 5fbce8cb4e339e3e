// Parts of a view that follow the link. Only they are made again when a switch changes, so the rest keeps its
// scroll position and what was typed into it.

import { drawCharts } from "#web/chart.js";
import { el, fill } from "#web/dom.js";
import * as link from "#web/link.js";

/** @type {{element: Element, follows: (name: string) => boolean, update: () => void}[]} */
let parts = [];

/**
 * Calls update now, and whenever a parameter changes whose name begins with one of the given ones.
 * @template {Element} Kind
 * @param {Kind} element
 * @param {string[]} names
 * @param {() => void} update
 */
export function follow(element, names, update) {
  parts.push({ element, follows: (name) => names.some((start) => name.startsWith(start)), update });
  update();
  return element;
}

/**
 * @param {string[]} names
 * @param {() => Content} build
 */
export function live(names, build) {
  const element = el("div", null);
  return follow(element, names, () => fill(element, build()));
}

/**
 * A link that carries the switches as they are when it is followed.
 * @param {string} id lets Back give it the focus again
 * @param {Record<string, string[]>} changes
 * @param {string} text
 */
export function anchor(id, changes, text) {
  const element = el("a", { id }, text);
  return follow(element, [""], () => element.setAttribute("href", link.href(changes)));
}

/** Forgets the parts that have left the page. */
export function dropOldParts() {
  parts = parts.filter((part) => part.element.isConnected);
}

link.onChange((name) => {
  const focus = document.activeElement?.id ?? "";
  parts.filter((part) => part.follows(name)).forEach((part) => part.update());
  dropOldParts();
  drawCharts();
  if (focus) {
    document.getElementById(focus)?.focus({ preventScroll: true });
  }
});
