// The answer, the frontiers and the table of cells.
"use strict";
const markers = [["circle", "●", "○"], ["rect", "■", "□"], ["triangle", "▲", "△"], ["diamond", "◆", "◇"]];
const cross = "path://M0 1L1 0L5 4L9 0L10 1L6 5L10 9L9 10L5 6L1 10L0 9L4 5Z";
const modelled = (config) => config.source === "simulated" || config.source === "predicted";
const dashes = (config) => ({ simulated: "dashed", predicted: "dotted" })[config.source] || "solid";
const usable = (run) => run.status === "done";
const figureOf = (run, name) => (name === "users" ? run.users && { v: run.users } : run.figures?.[name]);
const rateName = (kind) => `${kind[0].toUpperCase()}${kind.slice(1)} tokens/s${data.per_gpu ? " per GPU" : ""}`;
const openRun = (event) => { if (event.data?.run != null) location.hash = `run-${event.data.run}`; };

function configLegend() {
  const items = data.configs.map((c) => [markers[c.marker % 4][modelled(c) ? 2 : 1], colour(c.colour), c.name]);
  if (data.runs.some((run) => run.figures && !usable(run))) items.push(["✕", css("--soft"), "invalid, partial or failed"]);
  return legend(items);
}

function describe(label, e) {
  return `${label}: ${e.bound ? "≥ " : ""}${number(e.v)}${e.ci ? ` (95%: ${number(e.ci[0])} to ${number(e.ci[1])})` : ""}`;
}

// scatter draws runs with their intervals, and paths through some of them.
function scatter(title, ids, paths, x, y, { labelled = [] } = {}) {
  const placed = (list) => list.map((id) => ({ id, run: data.runs[id], x: figureOf(data.runs[id], x.key), y: figureOf(data.runs[id], y.key) })).filter((p) => p.x && p.y);
  const points = placed(ids);
  if (!points.length) return figure(title, "No run has these figures.");
  const config = (p) => data.configs[p.run.config];
  const whiskers = points.filter((p) => usable(p.run)).flatMap((p) => [
    p.x.ci && p.x.ci[0] > 0 && [[p.x.ci[0], p.y.v], [p.x.ci[1], p.y.v]], p.y.ci && [[p.x.v, p.y.ci[0]], [p.x.v, p.y.ci[1]]],
  ].filter(Boolean).map((ends) => ({ value: ends.flat(), ink: colour(config(p).colour) })));
  const xs = points.map((p) => p.x.v);
  const ticks = [...new Set(xs)].sort((a, b) => a - b);
  const xAxis = axis(x.label, x.log && { type: "log", min: Math.min(...xs) / 1.4, max: Math.max(...xs) * 1.4 });
  if (x.log) {
    const round = [];
    for (let power = 1e-4; power < 1e7; power *= 10) round.push(power, 2 * power, 5 * power);
    const values = x.key === "users" ? ticks : round.filter((v) => v >= xAxis.min && v <= xAxis.max);
    Object.assign(xAxis, { axisTick: { customValues: values }, splitLine: { show: false } });
    xAxis.axisLabel.customValues = values.length > 1 ? values : ticks;
  }
  // A label stands above and right of its point, and is left out if another point is about there.
  const top = Math.max(...points.map((p) => p.y.ci?.[1] ?? p.y.v));
  const across = (v) => (x.log ? Math.log(v) / Math.log(xAxis.max / xAxis.min) : v / Math.max(...xs));
  const covers = (p, q) => Math.abs(across(q.x.v) - across(p.x.v) - 0.05) < 0.09 && Math.abs((q.y.v - p.y.v) / top - 0.08) < 0.065;
  const hasLabel = (p) => labelled.includes(p.id) && p.run.users > 0 && !points.some((q) => covers(p, q));
  return figure(title, null, {
    xAxis, yAxis: axis(y.label, { min: 0, max: y.max }),
    tooltip: { formatter: ({ data: { point: p } }) => lines([p.run.name, `${config(p).name} (${p.run.source}${usable(p.run) ? "" : `, ${p.run.status}`})`, describe(x.label, p.x), describe(y.label, p.y)]) },
    series: [
      { type: "custom", silent: true, clip: true, data: whiskers, encode: { x: [0, 2], y: [1, 3] }, renderItem: (item, api) => {
        const [[x1, y1], [x2, y2]] = [0, 2].map((i) => api.coord([api.value(i), api.value(i + 1)]));
        return { type: "line", shape: { x1, y1, x2, y2 }, style: { stroke: whiskers[item.dataIndex].ink, opacity: 0.35 } };
      } },
      ...paths.map((path) => ({ type: "line", silent: true, symbol: "none", data: placed(path.ids).map((p) => [p.x.v, p.y.v]), lineStyle: { color: path.ink, type: path.dashes, width: 2 } })),
      { type: "scatter", z: 5, symbolSize: 11, labelLayout: { hideOverlap: true }, data: points.map((p) => {
        const ink = usable(p.run) ? colour(config(p).colour) : css("--soft");
        return {
          value: [p.x.v, p.y.v], run: p.id, point: p, symbol: usable(p.run) ? markers[config(p).marker % 4][0] : cross,
          itemStyle: { opacity: 1, color: modelled(config(p)) && usable(p.run) ? css("--card") : ink, borderColor: ink, borderWidth: usable(p.run) ? 2 : 0 },
          label: { show: hasLabel(p), position: [12, -13], textBorderColor: css("--card"), textBorderWidth: 3, color: css("--ink"), fontSize: 11, formatter: () => String(p.run.users) },
        };
      }) },
    ],
  }, { onclick: openRun });
}

function frontiers() {
  const switches = el("div", { class: "switches" },
    toggle("percentile", { p90: "p90", p50: "p50", p99: "p99", p999: "p99.9" }),
    toggle("tokens", { output: "Output", input: "Input", total: "Total" }),
    toggle("frontier", { overlaid: "Overlaid", combined: "Combined", separate: "Per offload" }),
    toggle("points", { all: "All points", frontier: "Frontier only" }));
  const at = `at ${state.percentile.replace("999", "99.9")}`;
  const row = (groups, title) => grid([
    ["interactivity", "Interactivity", `Tokens/s per user ${at}`], ["ttft", "Time to first token", `TTFT ${at}, seconds`], ["e2e", "End-to-end latency", `Latency ${at}, seconds`],
  ].map(([key, name, label]) => {
    const paths = groups.map((group) => {
      const first = data.configs[group.configs[0]];
      return { ids: group.lines[`${key} ${state.percentile} ${state.tokens}`], dashes: dashes(first), ink: state.frontier === "combined" ? css("--ink") : colour(first.colour) };
    });
    const on = paths.flatMap((path) => path.ids);
    const ids = state.points === "all" ? groups.flatMap((group) => group.configs.flatMap((c) => data.configs[c].runs)) : on;
    return scatter(title ? `${name}: ${title}` : name, ids, paths, { key: `${key} ${state.percentile}`, label, log: key !== "interactivity" }, { key: state.tokens, label: rateName(state.tokens) }, { labelled: on });
  }));
  const modes = data.cohorts.flatMap((cohort) => cohort.modes);
  const rows = { overlaid: () => row(modes), combined: () => row(data.cohorts.map((cohort) => cohort.all)), separate: () => modes.map((mode) => row([mode], mode.name)) };
  return [section("Pareto frontiers", "A line joins the runs that no other beats in both speed and throughput; numbers are users. Thin lines are 95% intervals. Click a point for its run."), switches, configLegend(), rows[state.frontier]()];
}

function agentX() {
  if (!data.scenario.length) return null;
  const [, , rateLabel, speedLabel] = data.scenario[0];
  const paths = data.cohorts.flatMap((cohort) => cohort.modes).map((mode) => {
    const first = data.configs[mode.configs[0]];
    return { ids: mode.lines.scenario, dashes: dashes(first), ink: colour(first.colour) };
  });
  const all = data.runs.map((_, id) => id);
  const chart = scatter("Total throughput against end-to-end interactivity", all, paths,
    { key: "scenario speed", label: speedLabel }, { key: "scenario rate", label: rateLabel },
    { labelled: paths.flatMap((path) => path.ids) });
  const note = "These are InferenceX's definitions: finished requests only, and a total that is mostly cached input.";
  return [section("The AgentX frontier", note), configLegend(), chart, plainTable(data.scenario)];
}

function againstUsers() {
  const switches = el("div", { class: "switches" }, toggle("hits", { hit: "All hits", gpu: "GPU hits", offload: "Offload hits", ideal: "Ideal" }));
  const all = data.runs.map((_, id) => id);
  const paths = data.configs.map((c) => ({ ids: c.runs.filter((id) => usable(data.runs[id])), ink: colour(c.colour), dashes: dashes(c) }));
  const users = { key: "users", label: "Users", log: true };
  const rate = { key: state.tokens, label: rateName(state.tokens) };
  const hits = { key: state.hits, label: "% of prompt tokens", max: 100 };
  return [section("The cache cliff", "When the users' contexts no longer fit, the hit rate falls, and throughput with it."), switches, configLegend(),
    grid(scatter("Throughput against users", all, paths, users, rate), scatter("Hit rate against users", all, paths, users, hits), scatter("Hit rate against throughput", all, [], rate, hits))];
}

function consistency() {
  const runs = data.runs.map((run, id) => ({ run, id })).filter(({ run }) => run.detail?.prompts.length);
  if (runs.length < 2) return null;
  const ink = ({ run }) => (usable(run) ? colour(data.configs[run.config].colour) : css("--soft"));
  return [section("Workload consistency", "Cells can be compared only if they served like prompts. Few users, or an overloaded server, see less of the corpus."), configLegend(),
    figure("Prompt length in each cell", "Least, quartiles and most; the dot is the mean.", {
      xAxis: axis("Users of the cell", { type: "category", data: runs.map(({ run }) => String(run.users || "open")), splitLine: { show: false } }), yAxis: axis("Prompt, tokens"),
      tooltip: { formatter: (p) => lines([runs[p.dataIndex].run.name, `median ${number(runs[p.dataIndex].run.detail.prompts[2])}, mean ${number(runs[p.dataIndex].run.detail.prompts[5])} tokens`]) },
      series: [
        { type: "boxplot", boxWidth: [2, 30], data: runs.map((r) => ({ run: r.id, value: r.run.detail.prompts.slice(0, 5), itemStyle: { color: "transparent", borderColor: ink(r), borderWidth: 1.5 } })) },
        { type: "scatter", symbolSize: 6, data: runs.map((r) => ({ run: r.id, value: r.run.detail.prompts[5], itemStyle: { color: ink(r) } })) },
      ],
    }, { onclick: openRun })];
}

// sortKey reads a cell's number in its base unit; text sorts after numbers.
function sortKey(text) {
  const match = /^(?:>=)?([\d,.]+)( ms| s|%)?$/.exec(text);
  return match ? match[1].replaceAll(",", "") * (match[2] === " s" ? 1000 : 1) : Infinity;
}

function cellTable() {
  const [head, ...body] = data.cells;
  const rows = body.map((cells, id) => ({ cells, id }));
  if (state.sort) {
    const { column, sign } = state.sort;
    rows.sort((a, b) => sign * (sortKey(a.cells[column]) - sortKey(b.cells[column]) || a.cells[column].localeCompare(b.cells[column], "en", { numeric: true })));
  }
  const sort = (column) => () => { state.sort = { column, sign: state.sort?.column === column ? -state.sort.sign : 1 }; redraw(); };
  const order = (column) => (state.sort?.column !== column ? "none" : state.sort.sign > 0 ? "ascending" : "descending");
  return [section("Cells", "Click a heading to sort, or a name for its run."), el("div", { class: "card scroll" }, el("table", { class: "notes", id: "cells" },
    el("tr", null, head.map((text, i) => el("th", { "aria-sort": order(i) }, el("button", { id: `sort-${i}`, onclick: sort(i) }, text)))),
    rows.map(({ cells, id }) => el("tr", { class: usable(data.runs[id]) ? "" : "unusable" }, cells.map((text, i) => el("td", null, i ? text : el("a", { href: `#run-${id}` }, text)))))))];
}

function plainTable([head, ...body]) {
  return el("div", { class: "card scroll" }, el("table", null, el("tr", null, head.map((text) => el("th", null, text))), body.map((row) => el("tr", null, row.map((text) => el("td", null, text))))));
}

function answer() {
  return [el("div", { class: "card lead" }, data.words.map((text) => el("p", null, text))), plainTable(data.answer),
    data.errors.length > 0 && [section("Predictions against runs", "The same cells and workload, predicted and run."), plainTable(data.errors)]];
}

function sweepView() {
  return [data.notes.map(banner), el("h1", null, "How many agents can it carry?"), answer(), data.runs.some((run) => run.figures) && [frontiers(), agentX(), againstUsers(), consistency()], cellTable()];
}

start(() => {
  const id = /^#run-(\d+)$/.exec(location.hash)?.[1] ?? (data.runs.length === 1 && location.hash !== "#all" ? 0 : -1);
  return [data.runs[id] ? runView(data.runs[id]) : sweepView(), el("footer", null, `reprise ${data.version}`)];
});
