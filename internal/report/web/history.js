// The configurations that ran on several days.

import { categories, figure, sourceMark, tooltipLines, xAxis, yAxis } from "#web/chart.js";
import { grid, section, themeColour } from "#web/dom.js";
import { number } from "#web/format.js";
import { tableView } from "#web/table.js";

/** @param {Trend} trend */
function trendChart({ title, label, source, days }) {
  /** @param {ChartItem} item */
  const describe = (item) => {
    const { date, value, step } = days[Number([item.value].flat()[0])];
    const interval = value.ci ? ` (${number(value.ci[0])} to ${number(value.ci[1])})` : "";
    return tooltipLines(date, number(value.v) + interval, step && `Step: ${step}`);
  };
  const option = () => {
    const [ink, warn] = [themeColour("ink"), themeColour("warn")];
    const whiskers = days.map(({ value }, i) => ({
      type: "line",
      silent: true,
      symbol: "none",
      lineStyle: { color: ink, width: 1 },
      data: (value.ci ?? []).map((end) => [i, end]),
    }));
    const points = days.map(({ value, step }, i) => ({
      value: [i, value.v],
      symbol: step ? "diamond" : "circle",
      symbolSize: step ? 16 : 8,
      itemStyle: { color: step ? warn : ink },
    }));
    return {
      xAxis: xAxis("Day", categories(days.map((day) => day.date))),
      yAxis: yAxis(label),
      tooltip: { formatter: describe },
      series: [...whiskers, { type: "line", lineStyle: { color: ink }, data: points }],
    };
  };
  return figure({ title: label, caption: title, source: sourceMark(source), option });
}

/**
 * @param {Table} table
 * @param {Trend[]} trends
 */
export function historyView(table, trends) {
  const caption = "Thin lines are 95% intervals. A diamond is a figure that clearly differs from the day before.";
  return [section("History", caption), grid(...trends.map(trendChart)), tableView("history", table)];
}
