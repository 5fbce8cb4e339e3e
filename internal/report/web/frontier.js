// The main chart of a sweep, which is throughput against speed, and AgentX's form of it.

import { figure } from "#web/chart.js";
import { el, onScreen, pageData, pairs, section, themeColour } from "#web/dom.js";
import { live } from "#web/live.js";
import { linearScale, logScale } from "#web/scale.js";
import { scatter } from "#web/scatter.js";
import { isShown, legendView, marksOf, pathOf, rateLabel, shownRuns, sourceOf } from "#web/series.js";
import { chosen, chosenText, switchesView } from "#web/switches.js";
import { tableView } from "#web/table.js";

/** @type {ReportData} */
const data = pageData;

/**
 * The names of a chart's figures, and of the frontier's line for them.
 * @typedef {{x: string, y: string, line: string}} Axes
 */

// In a chart with more points than this, only those on a frontier show their users.
const mostLabelled = 16;

const modes = data.cohorts.flatMap((cohort) => cohort.modes);

/** @param {Frontier} frontier */
function configsOf(frontier) {
  return frontier.configs.map((place) => data.configs[place]);
}

/**
 * A frontier would lead through points that are hidden. Each of its other configurations then has one of its own.
 * @param {Frontier} frontier
 */
function shownFrontiers(frontier) {
  const shown = configsOf(frontier).filter(isShown);
  return shown.length === frontier.configs.length ? [frontier] : shown.map((config) => config.frontier);
}

/**
 * @param {Frontier[]} frontiers
 * @param {Axes} axes
 * @param {boolean} onlyFrontier
 */
function plotOf(frontiers, axes, onlyFrontier = false) {
  const shown = frontiers.flatMap(shownFrontiers);
  const lines = shown.map((frontier) => frontier.lines[axes.line].map((place) => data.runs[place]));
  const onLines = lines.flat();
  const all = shownRuns(frontiers.flatMap(configsOf));
  const runs = onlyFrontier ? all.filter((run) => run.is_best || onLines.includes(run)) : all;
  return {
    marks: marksOf(runs, axes.x, axes.y, runs.length <= mostLabelled ? runs : onLines),
    paths: shown.map((frontier, i) => pathOf(configsOf(frontier)[0], marksOf(lines[i], axes.x, axes.y))),
    source: sourceOf(runs),
  };
}

/**
 * @param {string} label
 * @param {Mark[]} marks
 */
function rateScale(label, marks) {
  return linearScale(
    label,
    marks.map(({ y }) => y.ci?.[1] ?? y.v),
  );
}

/** The SLO's limit on the chosen speed, if it has one at the chosen percentile. */
function speedTarget() {
  if (!data.slo || chosenText("percentile") !== `p${Number((100 * data.slo.share).toFixed(1))}`) {
    return undefined;
  }
  return { interactivity: data.slo.speed, ttft: data.slo.ttft_s }[chosen("speed")] || undefined;
}

/** @param {Mark[]} marks */
function speedScale(marks) {
  const at = chosenText("percentile");
  const values = marks.map(({ x }) => x.v);
  const labels = { ttft: `Seconds to the first token, ${at}`, e2e: `Seconds for a whole reply, ${at}` };
  const speed = /** @type {"interactivity" | "ttft" | "e2e"} */ (chosen("speed"));
  const scale =
    speed === "interactivity" ? linearScale(`Tokens/s for each user, ${at}`, values) : logScale(labels[speed], values);
  const target = speedTarget();
  return target && target > scale.min && target < scale.max ? { ...scale, target } : scale;
}

function frontierCharts() {
  const speed = `${chosen("speed")} ${chosen("percentile")}`;
  const axes = { x: speed, y: chosen("tokens"), line: `${speed} ${chosen("tokens")}` };
  const onlyFrontier = chosen("points") === "frontier";
  const isCombined = chosen("frontier") === "combined";
  const whole = plotOf(isCombined ? data.cohorts.map((cohort) => cohort.all) : modes, axes, onlyFrontier);
  if (whole.marks.length === 0) {
    return el("p", { class: "card" }, "None of the runs that are shown has these figures.");
  }
  // Every panel has these scales, so that they can be compared by eye.
  const [x, y] = [speedScale(whole.marks), rateScale(rateLabel(), whole.marks)];
  if (chosen("frontier") === "separate") {
    const plots = modes.map((mode) => ({ title: mode.name, ...plotOf([mode], axes, onlyFrontier) }));
    const filled = plots.filter((plot) => plot.marks.length > 0);
    return pairs(
      filled.map(({ title, marks, paths, source }) => figure({ title, source, option: scatter(marks, paths, x, y) })),
    );
  }
  const paths = isCombined ? whole.paths.map((path) => ({ ...path, ink: themeColour("ink") })) : whole.paths;
  const title = `Higher is more work done, and further ${x.isLog ? "left" : "right"} is faster for each user`;
  return figure({ title, source: whole.source, isMain: true, option: scatter(whole.marks, paths, x, y) });
}

export function frontierView() {
  const names = ["speed", "percentile", "tokens", "frontier", "points"];
  const caption =
    "Each point is a run, a number is its users, and pale ones miss the SLO. A line, the Pareto frontier, joins " +
    "the runs that no other beats in both ways, and thin lines are 95% intervals. At p90, nine requests in ten are " +
    "that fast or faster.";
  return el(
    "section",
    { id: "frontier", class: "together" },
    section("Throughput against speed", caption, onScreen("Click a point for its run, or a name to hide it.")),
    live([""], () => [switchesView(...names), legendView("frontier"), frontierCharts()]),
  );
}

function scenarioChart() {
  const { marks, paths, source } = plotOf(modes, { x: "scenario speed", y: "scenario rate", line: "scenario" });
  const [speedLabel, totalLabel] = data.scenario_axes;
  const x = linearScale(
    speedLabel,
    marks.map((mark) => mark.x.v),
  );
  const option = scatter(marks, paths, x, rateScale(totalLabel, marks));
  return marks.length > 0 && figure({ title: "Total throughput against end-to-end speed", source, option });
}

/** @param {Table} table */
export function scenarioView(table) {
  const caption =
    "These are InferenceX's definitions: finished requests only, and a total that is mostly cached input.";
  const chart = live([""], () => [legendView("scenario"), scenarioChart()]);
  return [
    el("section", { class: "together" }, section("The AgentX frontier", caption), chart),
    tableView("agentx", table),
  ];
}
