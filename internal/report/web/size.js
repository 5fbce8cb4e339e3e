// A sizing: what to buy, and every option by its cost and speed.
"use strict";

const cost = (option) => (data.priced ? option.cost_per_user_month : option.gpus);
const costName = data.priced ? `${data.currency} for each user and month` : "GPUs";

function describePoint({ name, option }) {
  return lines([
    name,
    `${option.replicas} replicas, ${option.gpus} GPUs`,
    `${costName}: ${number(cost(option))}`,
    `${number(option.speed_p50)} tokens/s, predicted`,
  ]);
}

function costAgainstSpeed() {
  const kinds = [...new Set(data.points.map((point) => point.option.hardware))].sort();
  const mark = (point) => ({
    value: [point.option.speed_p50, cost(point.option)],
    point,
    symbol: point.option.offload === "off" ? "circle" : "diamond",
  });
  const series = kinds.map((kind, i) => ({
    type: "scatter",
    symbolSize: 13,
    color: colour(i + 1),
    data: data.points.filter((point) => point.option.hardware === kind).map(mark),
  }));
  series.push({
    type: "scatter",
    z: 9,
    symbolSize: 26,
    itemStyle: { color: "transparent", borderColor: css("--ink"), borderWidth: 2 },
    label: { show: true, formatter: "Best", position: "bottom", color: css("--ink"), fontWeight: "bold" },
    data: [{ ...mark(data.points[0]), symbol: "circle" }],
  });
  const key = [
    ...kinds.map((kind, i) => ["■", colour(i + 1), kind]),
    ["●", css("--soft"), "no offload"],
    ["◆", css("--soft"), "KV cache offloaded to host memory"],
  ];
  const costs = data.points.map((point) => cost(point.option));
  const option = {
    xAxis: axis("Tokens/s that a user gets (median, predicted)", { scale: true, boundaryGap: ["5%", "5%"] }),
    yAxis: axis(costName, { type: "log", logBase: 2, min: Math.min(...costs) / 1.3, max: Math.max(...costs) * 1.15 }),
    tooltip: { trigger: "item", formatter: (item) => describePoint(item.data.point) },
    series,
  };
  const caption = "Each point is a fleet that meets the SLO. Lower is cheaper, and further right is faster.";
  return figure("Cost against speed", caption, option, { key, height: 420 });
}

function optionsTable() {
  const [heading, ...rows] = data.table;
  const row = (tag, cells) => el("tr", null, cells.map((text) => el(tag, null, text)));
  const table = el("table", null, el("thead", null, row("th", heading)), el("tbody", null, rows.map((cells) => row("td", cells))));
  const caption = "A replica is one server. TP is the GPUs that it spans, and DP the parts into which they split its cache. " +
    "TTFT p90 is the time within which nine requests in ten get their first token.";
  return [section("Every option, the best first", caption), el("div", { class: "card scroll" }, table)];
}

function list(title, items) {
  return items.length > 0 && [el("h2", null, title), el("ul", null, items.map((text) => el("li", null, text)))];
}

start(() => {
  document.title = data.title;
  const hasOptions = data.points.length > 0;
  return [
    banner(data.note),
    el("h1", null, data.title),
    el("div", { class: "card lead" }, data.answer.map((text) => el("p", null, text))),
    hasOptions && costAgainstSpeed(),
    hasOptions && optionsTable(),
    list("What fell out", data.reasons),
    list("What this rests on", data.assumptions),
  ];
});
