// What happens to a sweep's servers as the users grow, and whether all cells served like prompts.

import { categories, figure, tooltipLines, xAxis, yAxis } from "#web/chart.js";
import { el, pageData, pairs, section } from "#web/dom.js";
import { number } from "#web/format.js";
import { live } from "#web/live.js";
import { linearScale, logScale, percentScale } from "#web/scale.js";
import { scatter } from "#web/scatter.js";
import {
  hrefOf,
  inkOf,
  isShown,
  isUsable,
  legendView,
  marksOf,
  pathOf,
  rateLabel,
  shownRuns,
  sourceOf,
} from "#web/series.js";
import { chosen, chosenText, switchesView } from "#web/switches.js";

/** @type {ReportData} */
const data = pageData;

/** @typedef {{name: string, scale: Scale}} Axis */

/**
 * It is left out if no run has both figures.
 * @param {string} title
 * @param {Axis} x
 * @param {Axis} y
 */
function panel(title, x, y) {
  const runs = shownRuns();
  const marks = marksOf(runs, x.name, y.name);
  const paths = data.configs
    .filter((config) => x.name === "users" && isShown(config))
    .map((config) => pathOf(config, marksOf(shownRuns([config]).filter(isUsable), x.name, y.name)));
  return marks.length > 0 && figure({ title, source: sourceOf(runs), option: scatter(marks, paths, x.scale, y.scale) });
}

/** @returns {Axis} */
function usersAxis() {
  const counts = [...new Set(shownRuns().flatMap((run) => run.figures?.users?.v ?? []))];
  const scale = logScale("Users", counts.length > 0 ? counts : [1]);
  return { name: "users", scale: counts.length <= 8 ? { ...scale, ticks: counts } : scale };
}

function loadCharts() {
  const users = usersAxis();
  const rates = shownRuns().flatMap((run) => run.figures?.[chosen("tokens")] ?? []);
  const tops = rates.map(({ v, ci }) => ci?.[1] ?? v);
  const rate = { name: chosen("tokens"), scale: linearScale(rateLabel(), tops) };
  const hits = { name: chosen("hits"), scale: percentScale(`${chosenText("hits")}, % of prompt tokens`) };
  const target = data.slo ? 100 * data.slo.share : undefined;
  const good = { name: "good", scale: { ...percentScale("% of requests that are good"), target } };
  return pairs(
    panel("Good requests against users", users, good),
    panel("Hit rate against users", users, hits),
    panel("Throughput against users", users, rate),
    panel("Hit rate against throughput", rate, hits),
  );
}

export function loadView() {
  const caption =
    "When the users' prompts no longer fit in the cache, the hit rate falls, and throughput with it. The hit rate " +
    "is the share of prompt tokens found in the cache, and the ideal is that of a cache that never forgets. " +
    "A good request is as fast as the SLO asks.";
  return el(
    "section",
    { id: "cliff", class: "together" },
    section("The cache cliff", caption),
    live([""], () => [switchesView("hits"), legendView("cliff"), loadCharts()]),
  );
}

function promptChart() {
  const cells = shownRuns().flatMap((run) => (run.detail?.prompts.length ? { run, prompts: run.detail.prompts } : []));
  const boxes = cells.map(({ run, prompts }) => ({
    href: hrefOf(run),
    value: prompts.slice(0, 5),
    itemStyle: { color: "transparent", borderColor: inkOf(run), borderWidth: 1.5 },
  }));
  const means = cells.map(({ run, prompts }) => ({
    href: hrefOf(run),
    value: prompts[5],
    itemStyle: { color: inkOf(run) },
  }));
  /** @param {ChartItem} item */
  const describe = (item) => {
    const { run, prompts } = cells[item.dataIndex];
    return tooltipLines(run.name, `median ${number(prompts[2])}, mean ${number(prompts[5])} tokens`);
  };
  return figure({
    title: "Prompt length in each cell",
    caption: "A box has the least, the quartiles and the most; the dot is the mean.",
    source: sourceOf(cells.map((cell) => cell.run)),
    option: () => ({
      xAxis: xAxis("Users of the cell", categories(cells.map(({ run }) => String(run.users || "open")))),
      yAxis: yAxis("Prompt, tokens"),
      tooltip: { formatter: describe },
      series: [
        { type: "boxplot", boxWidth: [2, 30], data: boxes },
        { type: "scatter", symbolSize: 6, data: means },
      ],
    }),
  });
}

export function consistencyView() {
  if (data.runs.filter((run) => run.detail?.prompts.length).length < 2) {
    return null;
  }
  const caption =
    "A cell is one configuration with one number of users. Cells can be compared only if they served like prompts, " +
    "and few users or an overloaded server see less of the traces.";
  return el(
    "section",
    { class: "together" },
    section("Workload consistency", caption),
    live([""], () => [legendView("prompts"), promptChart()]),
  );
}
