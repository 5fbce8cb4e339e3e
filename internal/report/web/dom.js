// Building blocks of every view. Text from the data enters the page only through text nodes.

/**
 * Makes an element. An attribute whose value is a function is an event handler, and an undefined one is left out.
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {Record<string, unknown> | null} attributes
 * @param {Content[]} children
 * @returns {HTMLElementTagNameMap[Tag]}
 */
export function el(tag, attributes, ...children) {
  const element = document.createElement(tag);
  for (const [name, value] of Object.entries(attributes ?? {})) {
    if (typeof value === "function") {
      Object.assign(element, { [name]: value });
    } else if (value !== undefined) {
      element.setAttribute(name, String(value));
    }
  }
  fill(element, children);
  return element;
}

/**
 * Replaces what an element holds.
 * @param {Element} element
 * @param {Content} content
 */
export function fill(element, content) {
  element.replaceChildren();
  append(element, content);
}

/**
 * @param {Element} element
 * @param {Content} content
 */
function append(element, content) {
  if (Array.isArray(content)) {
    content.forEach((part) => append(element, part));
  } else if (content instanceof Node) {
    element.append(content);
  } else if (content) {
    element.append(...nodesOf(String(content), element));
  }
}

/**
 * @param {string} text
 * @param {Element} parent
 */
function nodesOf(text, parent) {
  if (parent.matches("pre")) {
    return withFlags(text);
  }
  return parent.matches("p, li") && !parent.matches(".as-written") ? withCode(text) : [text];
}

/**
 * Sets as code what a sentence has between backticks.
 * @param {string} sentence
 */
function withCode(sentence) {
  return sentence
    .split(/`([^`]+)`/)
    .flatMap((part, i) => (i % 2 ? el("code", null, withFlags(part)) : withFlags(part)));
}

/**
 * Keeps each flag on one line, since a browser would break it at its hyphens.
 * @param {string} text
 */
function withFlags(text) {
  return text.split(/(--[a-z][a-z-]{0,30})/).map((part, i) => (i % 2 ? el("span", { class: "flag" }, part) : part));
}

/** The data that the page carries. */
export const pageData = JSON.parse(document.getElementById("data")?.textContent ?? "");

/**
 * Reads a colour of the theme in force.
 * @param {string} name
 */
export function themeColour(name) {
  return getComputedStyle(document.documentElement).getPropertyValue(`--${name}`).trim();
}

/** @param {number} place */
export function seriesColour(place) {
  return themeColour(`series-${place % 7}`);
}

/** @param {string | false} text */
export function banner(text) {
  return text && el("div", { class: "banner" }, text);
}

/** @param {Content[]} content */
export function notice(...content) {
  return el("div", { class: "notice", role: "status" }, content);
}

/**
 * A heading, with a sentence on how to read what follows.
 * @param {string} title
 * @param {Content[]} caption
 */
export function section(title, ...caption) {
  return el("header", null, el("h2", null, title), caption.length > 0 && el("p", { class: "soft" }, caption));
}

/**
 * A hint on what to click, which paper leaves out.
 * @param {string} text
 */
export function onScreen(text) {
  return el("span", { class: "on-screen" }, " ", text);
}

/** @param {Content[]} figures */
export function grid(...figures) {
  return el("div", { class: "grid" }, figures);
}

/**
 * A grid of two wide figures a row.
 * @param {Content[]} figures
 */
export function pairs(...figures) {
  return el("div", { class: "grid pairs" }, figures);
}

/** @param {Term[]} terms */
export function termsView(terms) {
  const sentences = terms.map((term) => [el("dfn", null, term.word), ` ${term.meaning} `]);
  return terms.length > 0 && el("p", { class: "terms" }, sentences);
}
