// One run: its result, findings and latencies, and then its evidence. What the run does not have is left out.

import { auditView } from "#web/audit.js";
import { briefView } from "#web/brief.js";
import { figure, seriesTooltip, sourceMark, xAxis, yAxis } from "#web/chart.js";
import { banner, el, grid, section, seriesColour } from "#web/dom.js";
import { number } from "#web/format.js";
import { anchor } from "#web/live.js";
import { sessionsView } from "#web/sessions.js";
import { tableView } from "#web/table.js";
import { timelinesView } from "#web/timelines.js";

const latencyTitles = { ttft: "Time to the first token", tpot: "Time between tokens", e2e: "Time for a whole reply" };

/**
 * @param {Run} run
 * @param {Detail} detail
 */
function latencyCurves(run, detail) {
  const figures = Object.entries(latencyTitles).map(([name, title]) => {
    const curve = (detail.curves[name] ?? []).filter(([ms]) => ms > 0);
    const option = () => ({
      xAxis: xAxis("Milliseconds", { type: "log" }),
      yAxis: yAxis("% of requests within it", { max: 100 }),
      tooltip: seriesTooltip((ms) => `${number(Number(ms))} ms`),
      series: [{ name: "% of requests", type: "line", symbol: "none", data: curve, color: seriesColour(1) }],
    });
    return curve.length > 0 && figure({ title, source: sourceMark(run.source), option });
  });
  return grid(figures);
}

/** @param {RunAnswer["findings"]} findings */
function findingsView(findings) {
  const paragraphs = findings.map(({ severity, title, text }) =>
    el("p", null, el("b", { class: severity }, title), text.slice(title.length)),
  );
  return findings.length > 0 && [section("Findings"), el("div", { id: "findings", class: "card" }, paragraphs)];
}

/** @param {RunAnswer["facts"]} facts */
function factsView(facts) {
  const items = facts.map(([name, text]) => [el("dt", null, name), el("dd", null, text)]);
  return el("div", { id: "facts", class: "card" }, el("dl", null, items));
}

/** @param {Run} run */
function statusView({ status, error }) {
  return el("p", { class: "card alarm as-written" }, `This cell is ${status}${error ? `: ${error}` : "."}`);
}

/**
 * @param {Run} run
 * @param {RunAnswer} answer
 * @param {Detail} detail
 */
function evidenceView(run, answer, detail) {
  const workers = "Each replica or rank has a cache of its own. Pool use is the share of it that live requests held.";
  return [
    answer.periods && [
      section("Period by period", "Times count from the start of the recording."),
      tableView("periods", answer.periods, { isFixed: true }),
    ],
    answer.latency && [section("Latency"), tableView("latency", answer.latency, { isFixed: true })],
    answer.errors && [
      section("Requests that did not end well", "The figures count those that were sent in the measured window."),
      tableView("errors", answer.errors),
    ],
    answer.workers && [section("Workers", workers), tableView("workers", answer.workers)],
    section("The run"),
    factsView(answer.facts),
    Object.keys(detail.curves).length > 0 && [
      section("How the latencies are spread", "A cancelled request counts with its wait so far."),
      latencyCurves(run, detail),
    ],
    timelinesView(run, detail),
    run.audit && auditView(run, run.audit),
    sessionsView(run, detail),
  ];
}

/**
 * @param {Run} run
 * @param {boolean} hasOverview
 */
export function runView(run, hasOverview = true) {
  const { answer, detail } = run;
  document.title = answer ? `${answer.title}: ${run.name}` : run.name;
  const back = anchor("overview", { cell: [], view: ["all"] }, "← The answer and all runs");
  const head = [banner(run.note), hasOverview && el("p", { class: "back" }, back), el("h1", null, document.title)];
  if (!answer || !detail) {
    return [head, statusView(run)];
  }
  return [
    head,
    run.status === "failed" && statusView(run),
    briefView(answer.brief, run.status !== "done"),
    findingsView(answer.findings),
    evidenceView(run, answer, detail),
  ];
}
