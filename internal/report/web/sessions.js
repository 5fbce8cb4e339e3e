// The requests of a few users, on a time axis.

import { categories, figure, sourceMark, tooltipLines, xAxis, yAxis } from "#web/chart.js";
import { el, section, seriesColour } from "#web/dom.js";
import { number } from "#web/format.js";

/** @typedef {ReturnType<typeof requestsOf>[number]} Request */

/**
 * A request is drawn as its wait and its reply, or as one bar if it did not end well.
 * @type {{name: string, colour: number, has: (request: Request) => boolean, span: (request: Request) => number[]}[]}
 */
const kinds = [
  { name: "Reply", colour: 1, has: (r) => !r.isBad && !r.isSubagent, span: (r) => [r.firstToken, r.end] },
  { name: "Subagent's reply", colour: 2, has: (r) => !r.isBad && r.isSubagent, span: (r) => [r.firstToken, r.end] },
  { name: "Waiting for the first token", colour: 4, has: (r) => !r.isBad, span: (r) => [r.start, r.firstToken] },
  { name: "Failed or cancelled", colour: 6, has: (r) => r.isBad, span: (r) => [r.start, r.end] },
];

/** @param {Detail} detail */
function requestsOf({ bars, bar_traces: traces }) {
  const requests = bars.map(([user, stream, start, wait, length, hits, isBad], i) => ({
    user,
    lane: stream ? `${user} sub` : String(user),
    isSubagent: stream > 0,
    isBad: isBad > 0,
    start,
    firstToken: start + wait,
    end: start + length,
    about: [
      traces[i],
      `First token after ${number(wait)} s of ${number(length)} s`,
      hits >= 0 && `${number(100 * hits)}% cached`,
    ],
  }));
  return requests.toSorted((a, b) => a.user - b.user || Number(a.isSubagent) - Number(b.isSubagent));
}

/**
 * @param {typeof kinds[number]} kind
 * @param {Request[]} requests
 * @param {string[]} lanes
 */
function barSeries({ name, colour, span }, requests, lanes) {
  const fill = seriesColour(colour);
  /**
   * @param {unknown} _
   * @param {Drawing} drawing
   */
  const renderItem = (_, drawing) => {
    const [x, y] = drawing.coord([drawing.value(1), drawing.value(0)]);
    const [end] = drawing.coord([drawing.value(2), drawing.value(0)]);
    return { type: "rect", shape: { x, y: y - 6, width: Math.max(1, end - x), height: 12 }, style: { fill } };
  };
  return {
    name,
    type: "custom",
    clip: true,
    encode: { x: [1, 2], y: 0 },
    data: requests.map((request) => [lanes.indexOf(request.lane), ...span(request)]),
    tooltip: { formatter: (/** @type {ChartItem} */ item) => tooltipLines(...requests[item.dataIndex].about) },
    renderItem,
  };
}

/**
 * @param {Run} run
 * @param {Detail} detail
 */
export function sessionsView(run, detail) {
  const requests = requestsOf(detail);
  if (requests.length === 0) {
    return null;
  }
  const lanes = [...new Set(requests.map((request) => request.lane))];
  const present = kinds.filter((kind) => requests.some(kind.has));
  const chart = figure({
    title: "Requests on a time axis",
    source: sourceMark(run.source),
    height: 90 + 22 * lanes.length,
    legend: present.map(({ name, colour }) => ({ name, ink: seriesColour(colour) })),
    option: () => ({
      xAxis: xAxis("Seconds since the run began"),
      yAxis: yAxis("User", { ...categories(lanes), inverse: true, nameLocation: "start", nameGap: 10 }),
      tooltip: {},
      series: present.map((kind) => barSeries(kind, requests.filter(kind.has), lanes)),
    }),
  });
  const caption = `These are the first ${requests.length} requests of a few users. Between its requests, an agent thinks.`;
  return el("section", { class: "together" }, section("Sessions", caption), chart);
}
