// What all views share. Text from the data enters the page only through text nodes.
"use strict";
const data = JSON.parse(document.getElementById("data").textContent);
const darkMode = matchMedia("(prefers-color-scheme: dark)");
const css = (name) => getComputedStyle(document.documentElement).getPropertyValue(name).trim();

// Okabe and Ito's colours, which colour-blind readers can tell apart.
function colour(i) {
  const [blue, sky, grey] = darkMode.matches ? ["#56b4e9", "#f0e442", "#bbbbbb"] : ["#0072b2", "#56b4e9", "#555555"];
  return ["#d55e00", blue, "#009e73", "#cc79a7", "#e69f00", sky, grey][i % 7];
}

function el(tag, props, ...children) {
  const node = document.createElement(tag);
  for (const [name, value] of Object.entries(props || {})) {
    if (typeof value === "function") node[name] = value;
    else node.setAttribute(name, value);
  }
  node.append(...children.flat(Infinity).filter((child) => child || child === 0));
  return node;
}

const full = new Intl.NumberFormat("en", { maximumSignificantDigits: 3 });
const compact = new Intl.NumberFormat("en", { maximumSignificantDigits: 3, notation: "compact" });
const number = (v) => (v == null ? "-" : full.format(v));
const lines = (list) => el("div", { style: "max-width:300px;white-space:normal" }, list.map((text) => text && el("div", null, text)));
const legend = (items) => el("div", { class: "legend" }, items.map(([mark, ink, name]) => el("span", null, el("b", { style: `color:${ink}` }, mark), " ", name)));
const tile = (value, caption) => el("div", { class: "card" }, el("b", null, value), el("span", { class: "soft" }, caption));
const banner = (text) => text && el("div", { class: "banner" }, text);
const section = (title, caption) => [el("h2", null, title), el("p", { class: "soft" }, caption)];
const grid = (...figures) => el("div", { class: "grid" }, figures);

function axis(name, more) {
  return {
    type: "value", name, nameLocation: "middle", nameGap: 28, nameTextStyle: { color: css("--soft") },
    axisLabel: { color: css("--soft"), hideOverlap: true, formatter: (v) => (isNaN(v) || v === "" ? v : compact.format(v)) },
    axisLine: { lineStyle: { color: css("--line") } }, splitLine: { lineStyle: { color: css("--line") } }, ...more,
  };
}

let charts = [];
let pending = [];

// figure draws once it is in the page. Without an option, it shows only its caption.
function figure(title, caption, option, { key, onclick, height } = {}) {
  const box = option && el("div", { class: "chart", role: "img", "aria-label": title, style: height ? `height:${height}px` : "" });
  if (option) {
    pending.push(() => {
      const chart = echarts.init(box, null, { renderer: "svg" });
      const tooltip = { confine: true, backgroundColor: css("--card"), borderColor: css("--line"), textStyle: { color: css("--ink") }, ...option.tooltip };
      const yAxis = { ...option.yAxis, nameGap: option.yAxis.type === "category" ? 10 : 42 };
      chart.setOption({ animation: false, grid: { left: 58, right: 20, top: 22, bottom: 46 }, ...option, yAxis, tooltip });
      if (onclick) chart.on("click", onclick);
      charts.push(chart);
    });
  }
  return el("figure", null, el("figcaption", null, el("h3", null, title), caption && el("p", null, caption)), option && key && legend(key), box);
}

// plainTooltip lists the values under the pointer.
const plainTooltip = (unit) => ({
  trigger: "axis",
  formatter: (items) => lines([`${number(+items[0].axisValue)} ${unit}`, ...items.map((p) => `${p.seriesName}: ${number([p.value].flat().at(-1))}`)]),
});

const state = {};

function toggle(name, choices) {
  state[name] ??= Object.keys(choices)[0];
  return el("span", { class: "switch", role: "group", "aria-label": name }, Object.entries(choices).map(([value, text]) =>
    el("button", { id: `${name}-${value}`, "aria-pressed": state[name] === value, onclick: () => { state[name] = value; redraw(); } }, text)));
}

let view;

function redraw() {
  const [scroll, focus] = [scrollY, document.activeElement.id];
  charts.forEach((chart) => chart.dispose());
  [charts, pending] = [[], []];
  document.querySelector("main").replaceChildren(el("div", null, view()));
  pending.forEach((draw) => draw());
  scrollTo(0, scroll);
  document.getElementById(focus)?.focus({ preventScroll: true });
}

function start(build) {
  view = build;
  addEventListener("hashchange", () => { redraw(); scrollTo(0, 0); });
  addEventListener("resize", () => charts.forEach((chart) => chart.resize()));
  darkMode.addEventListener("change", redraw);
  redraw();
}
