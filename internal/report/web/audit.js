// Where a run's prompt tokens came from, and how long the cache kept them.

import { categories, figure, sourceMark, tooltipLines, xAxis, yAxis } from "#web/chart.js";
import { pairs, section, seriesColour, themeColour } from "#web/dom.js";

/** @typedef {{name: string, percent: number, colour: number, note?: string}} Bar */

/**
 * @param {string} xName
 * @param {string} yName
 * @param {Bar[]} bars
 * @returns {FigureSpec["option"]}
 */
function percentBars(xName, yName, bars) {
  const isCrowded = bars.length > 7;
  const names = bars.map((bar) => bar.name);
  const percentAt = (/** @type {ChartItem} */ item) => `${bars[item.dataIndex].percent.toFixed(isCrowded ? 0 : 1)}%`;
  /** @param {ChartItem} item */
  const describe = (item) => tooltipLines(`${names[item.dataIndex]}: ${percentAt(item)}`, bars[item.dataIndex].note);
  const series = {
    type: "bar",
    barMaxWidth: 56,
    label: { show: true, position: "top", distance: 2, color: themeColour("ink"), formatter: percentAt },
    labelLayout: { hideOverlap: true },
    data: bars.map((bar) => ({ value: bar.percent, itemStyle: { color: seriesColour(bar.colour) } })),
  };
  return () => ({
    xAxis: xAxis(xName, categories(names, { fontSize: 10, interval: isCrowded ? "auto" : 0 })),
    yAxis: yAxis(yName, { min: 0, max: 100 }),
    tooltip: { formatter: describe },
    series: [series],
  });
}

/** @param {Audit} audit */
function causeBars(audit) {
  const isSplit = audit.gpu_hit_tokens !== null;
  /** @type {[name: string, tokens: number | null, colour: number][]} */
  const causes = [
    ["New", audit.new_tokens, 4],
    [isSplit ? "GPU hit" : "Hit", audit.gpu_hit_tokens ?? audit.hit_tokens, 1],
    ["Offload", audit.offload_hit_tokens, 2],
    ["Rounding", audit.rounding_tokens, 6],
    ["Lost", audit.lost_tokens, 0],
  ];
  return causes.flatMap(([name, tokens, colour]) =>
    tokens === null ? [] : { name, colour, percent: (100 * tokens) / audit.input_tokens },
  );
}

/** @param {Audit} audit */
function survivalBars(audit) {
  return audit.by_idle.map(({ from_s: from, to_s: to, lost_share: lost, requests }) => ({
    name: to === null ? `${from}+` : `${from}–${to}`,
    percent: 100 * (1 - lost),
    colour: 1,
    note: `${requests} requests`,
  }));
}

/**
 * @param {Run} run
 * @param {Audit} audit
 */
export function auditView(run, audit) {
  const source = sourceMark(run.source);
  const causes = figure({
    title: "Where prompt tokens came from",
    caption: "Rounding is what a cache misses since it works in whole blocks.",
    source,
    option: percentBars("Cause", "% of prompt tokens", causeBars(audit)),
  });
  const survival =
    audit.by_idle.length > 0 &&
    figure({
      title: "How long a context survives",
      caption: "A full bar means that the cache still had all of an agent's earlier prompt.",
      source,
      option: percentBars("Idle time before the request, seconds", "% still in the cache", survivalBars(audit)),
    });
  return [
    section("Cache audit", "Lost tokens had been sent before, yet were computed again."),
    pairs(causes, survival),
  ];
}
