// The load that traces hold, or that a run served.
"use strict";

function histogram(h) {
  return figure(h.title, h.caption, {
    xAxis: axis(`From so many ${h.unit}`, { type: "category", data: h.bins.map(([from]) => String(from)), splitLine: { show: false } }), yAxis: axis(`Number of ${h.counted}`),
    tooltip: plainTooltip(`${h.unit} or more`), series: [{ name: h.counted, type: "bar", barCategoryGap: "8%", barMaxWidth: 60, color: colour(1), data: h.bins.map(([, n]) => n) }],
  });
}

function cloud(title, xName, yName, points) {
  return figure(title, null, {
    xAxis: axis(xName, { type: "log" }), yAxis: axis(yName, { type: "log" }), tooltip: { show: false },
    series: [{ type: "scatter", silent: true, symbolSize: 4, itemStyle: { color: colour(1), opacity: 0.4 }, data: points.filter(([x, y]) => x > 0 && y > 0) }],
  });
}

function growth() {
  const curves = [["Mean", 0], ["Median", 1], ["p95", 2]];
  return figure("Context by turn", null, {
    xAxis: axis("Turn of the main agent", { min: 1, minInterval: 1 }), yAxis: axis("Prompt, tokens"), tooltip: plainTooltip("turns in"),
    series: curves.map(([name, ink], i) => ({ name, type: "line", showSymbol: data.growth.length < 3, color: colour(ink), data: data.growth.map((row) => [row[0], row[i + 1]]) })),
  }, { key: curves.map(([name, ink]) => ["■", colour(ink), name]) });
}

function oneTrace() {
  const chosen = data.sessions[state.trace ?? 0];
  if (!chosen) return null;
  const pick = el("select", { id: "trace", "aria-label": "Trace", onchange: (event) => { state.trace = +event.target.value; redraw(); } },
    data.sessions.map((s, i) => el("option", { value: i, ...(s === chosen && { selected: "" }) }, `${s.id} (${s.turns.length} requests)`)));
  const parts = [["Reused", 1, (t) => (t[2] ? 0 : t[0])], ["Reused by a subagent", 2, (t) => (t[2] ? t[0] : 0)], ["New", 0, (t) => t[1]]];
  return [section("One trace", "A bar for each request: the prefix that an earlier request had, and what is new."), el("div", { class: "switches" }, pick), figure(chosen.id, null, {
    xAxis: axis("Request", { type: "category", data: chosen.turns.map((_, i) => String(i + 1)), splitLine: { show: false } }), yAxis: axis("Prompt, tokens"), tooltip: plainTooltip("requests in"),
    series: parts.map(([name, ink, of]) => ({ name, type: "bar", stack: "prompt", barCategoryGap: "10%", barMaxWidth: 60, color: colour(ink), data: chosen.turns.map(of) })),
  }, { height: 340, key: parts.map(([name, ink]) => ["■", colour(ink), name]) })];
}

start(() => {
  const t = data.totals;
  return [banner(data.note), banner(data.estimated && "Real text is counted at 4 bytes a token, an estimate."), el("h1", null, "The workload"),
    el("div", { class: "tiles" }, tile(t.traces.toLocaleString("en"), "Sessions"), tile(t.requests.toLocaleString("en"), `Requests, with ${t.subagents} subagents`),
      tile(compact.format(t.input_tokens), "Prompt tokens"), tile(t.ideal_hit_rate == null ? "-" : `${number(100 * t.ideal_hit_rate)}%`, "Ideal hit rate")),
    oneTrace(), section("Distributions", "Each bar reaches from its number to the next."),
    grid(data.histograms.map(histogram), growth(), cloud("Prompt against reply", "Prompt, tokens", "Reply, tokens", data.prompt_reply), cloud("Turns against peak context", "Turns", "Peak context, tokens", data.turns_peak))];
});
