// One run: its verdict, latencies, timelines, cache audit and sessions.
"use strict";

function latencies(run) {
  return grid([["ttft", "Time to first token", "TTFT, ms"], ["tpot", "Time per output token", "TPOT, ms"], ["e2e", "End-to-end latency", "Latency, ms"]].map(([key, title, label]) => {
    const curve = (run.detail.curves[key] || []).filter(([ms]) => ms > 0);
    return figure(title, !curve.length && "No request has this figure.", curve.length && {
      xAxis: axis(label, { type: "log" }), yAxis: axis("% of requests within it", { max: 100 }), tooltip: plainTooltip("ms"),
      series: [{ name: "% of requests", type: "line", symbol: "none", data: curve, color: colour(1) }],
    } || null);
  }));
}

// timeline draws fields, each as [key, name, colour, factor]. Shading marks the measured window.
function timeline(run, title, unit, fields, { stacked, summed, max } = {}) {
  const t = run.detail.timeline;
  const present = fields.filter(([key]) => t[key]);
  if (!present.length) return null;
  const window = run.window.open_s != null && { silent: true, itemStyle: { color: css("--soft"), opacity: 0.08 }, data: [[{ xAxis: run.window.open_s }, { xAxis: run.window.close_s ?? t.t.at(-1) }]] };
  const step = 2 * t.t[0];
  return figure(title, null, {
    xAxis: axis("Seconds since the run began", { max: Math.ceil(t.t.at(-1) + step / 2) }), yAxis: axis(unit, { max }), tooltip: plainTooltip("s"),
    series: present.map(([key, name, ink, factor = 1], n) => {
      let sum = 0;
      const values = t[key].map((v, i) => [t.t[i], summed ? (sum += v * step * factor) : v == null ? null : v * factor]);
      return { name, type: "line", showSymbol: t.t.length < 4 || values.filter(([, v]) => v != null).length === 1, connectNulls: true, data: values, color: colour(ink), lineStyle: { width: stacked ? 0 : 1.8 }, markArea: n === 0 && window || undefined, ...(stacked && { stack: "all", areaStyle: { opacity: 0.85 } }) };
    }),
  }, { key: present.map(([, name, ink]) => ["■", colour(ink), name]) });
}

function timelines(run) {
  const traffic = [["offload_store_bytes", "GPU to host", 4, 1e-9], ["offload_load_bytes", "Host to GPU", 2, 1e-9]];
  const server = [
    timeline(run, "KV usage", "% of the tier", [["kv_usage", "GPU, held by live requests", 1, 100], ["host_usage", "Host", 2, 100]], { max: 100 }),
    timeline(run, "Queue", "Requests", [["running", "Running", 1], ["waiting", "Waiting", 0]]),
    timeline(run, "Prompt tokens by source", "Tokens/s", [["prompt_tokens_gpu", "GPU hit", 1], ["prompt_tokens_offload", "Offload hit", 2], ["prompt_tokens_computed", "Computed", 0]], { stacked: true }),
    timeline(run, "Output", "Tokens/s", [["generated_tokens", "Generated", 1]]),
    timeline(run, "Offload traffic", "GB/s", traffic),
    timeline(run, "Offload traffic so far", "GB", traffic, { summed: true }),
    timeline(run, "Preemptions so far", "Preemptions", [["preemptions", "Preempted", 0]], { summed: true }),
    timeline(run, "Power", "Watts", [["gpu_power_w", "The server's GPUs", 4]]),
  ].filter(Boolean);
  return [section("Over time", server.length ? "The shaded part is the measured window." : "The server's metrics were not read, so only the client's view is here."),
    grid(timeline(run, "Time to first token", "TTFT, seconds", [["ttft_p50", "p50", 1], ["ttft_p90", "p90", 0]]), server)];
}

function audit(a) {
  if (!a) return section("Cache audit", "There is none: it needs the server's count of cached tokens, in a run that was not imported.");
  const hits = a.gpu_hit_tokens == null ? [["Hit", a.hit_tokens, 1]] : [["GPU hit", a.gpu_hit_tokens, 1], ["Offload hit", a.offload_hit_tokens, 2]];
  const causes = [["New", a.new_tokens, 4], ...hits, ["Rounding", a.rounding_tokens, 6], ["Lost", a.lost_tokens, 0]].filter(([, n]) => n != null);
  const bars = (xName, yName, items) => ({
    xAxis: axis(xName, { type: "category", nameGap: 33, data: items.map(([name]) => name), axisLabel: { color: css("--soft"), fontSize: 11, lineHeight: 12, interval: items.length > 7 ? "auto" : 0 }, splitLine: { show: false } }),
    yAxis: axis(yName, { max: 100 }), tooltip: { formatter: (p) => lines([`${p.name}: ${number(p.value)}%`, items[p.dataIndex][3]]) },
    series: [{ type: "bar", barMaxWidth: 56, label: { show: true, position: "top", color: css("--ink"), formatter: (p) => `${p.value.toFixed(items.length > 7 ? 0 : 1)}%` }, labelLayout: { hideOverlap: true },
      data: items.map(([, value, ink]) => ({ value, itemStyle: { color: colour(ink) } })) }],
  });
  const idle = a.by_idle.map((b) => [b.to_s == null ? `${b.from_s}+` : `${b.from_s}–${b.to_s}`, 100 * b.lost_share, 0, `${b.requests} requests`]);
  return [section("Cache audit", "Lost tokens had been sent before, yet were computed again."), grid(
    figure("Where prompt tokens came from", null, bars("Cause", "% of prompt tokens", causes.map(([name, n, ink]) => [name.replace(" ", "\n"), (100 * n) / a.input_tokens, ink]))),
    figure("How long a context survives", !idle.length && "This needs the server's cached tokens for each request.", idle.length ? bars("Idle time before the request, seconds", "% of reusable tokens lost", idle) : null))];
}

function sessions({ bars, bar_traces: traces }) {
  if (!bars.length) return null;
  const laneOf = ([user, stream]) => `${user}${stream ? " sub" : ""}`;
  const lanes = [...new Set(bars.toSorted((a, b) => a[0] - b[0] || a[1] - b[1]).map(laneOf))];
  return [section("Sessions", `The first ${bars.length} requests of a few users. Each bar is a request, and between them the agent thinks.`), figure("Requests on a time axis", null, {
    grid: { left: 64, right: 20, top: 28, bottom: 46 }, xAxis: axis("Seconds since the run began"),
    yAxis: axis("User", { type: "category", data: lanes, inverse: true, nameLocation: "start", splitLine: { show: false } }),
    tooltip: { formatter: ({ dataIndex: i }) => lines([traces[i], `TTFT ${number(bars[i][3])} s of ${number(bars[i][4])} s`, bars[i][5] >= 0 && `${number(100 * bars[i][5])}% cached`, bars[i][6] && "failed or cancelled"]) },
    series: [{ type: "custom", clip: true, encode: { x: [1, 2], y: 0 }, data: bars.map((b) => [lanes.indexOf(laneOf(b)), b[2], b[2] + b[4]]), renderItem: (item, api) => {
      const [, stream, start, wait, length, , bad] = bars[item.dataIndex];
      const part = (from, to, ink) => {
        const [[x, y], [end]] = [from, to].map((t) => api.coord([t, api.value(0)]));
        return { type: "rect", shape: { x, y: y - 6, width: Math.max(1, end - x), height: 12 }, style: { fill: colour(ink) } };
      };
      return { type: "group", children: [part(start + wait, start + length, bad ? 6 : stream ? 2 : 1), part(start, start + wait, bad ? 6 : 4)] };
    } }],
  }, { height: 90 + 22 * lanes.length, key: [["■", colour(4), "Waiting for the first token"], ["■", colour(1), "Reply"], ["■", colour(2), "Subagent's reply"], ["■", colour(6), "Failed or cancelled"]] })];
}

function workers(rows) {
  if (!rows?.length) return null;
  return [section("Workers", "Each replica or data-parallel rank has a cache of its own. Pool use is the share that live requests held."), plainTable(rows)];
}

function runView(run) {
  const head = [banner(run.note), el("a", { href: "#all" }, "← The answer and all runs"), el("h1", null, run.name)];
  const status = run.status !== "done" && el("p", { class: "invalid", style: "white-space:pre-wrap" }, `This run is ${run.status}. ${run.error}`);
  if (!run.figures) return [head, el("div", { class: "card" }, status)];
  const value = (name, unit = "") => (run.figures[name] ? `${run.figures[name].bound ? "≥ " : ""}${number(run.figures[name].v)}${unit}` : "-");
  return [head,
    el("div", { class: "card lead" }, el("p", null, run.verdict), status, run.findings.map((f) => el("p", null, el("b", { class: f.severity }, `${f.code.replaceAll("_", " ")}: `), f.message))),
    el("div", { class: "tiles" }, tile(value("output"), rateName("output")), tile(value("ttft p90", " s"), "TTFT at p90"), tile(value("interactivity p90"), "Tokens/s per user at p90"), tile(value("hit", "%"), `Hit rate, of an ideal ${value("ideal", "%")}`)),
    el("div", { class: "card" }, el("dl", null, run.facts.map(([name, text]) => [el("dt", null, name), el("dd", null, text)]))),
    workers(run.workers), section("Latency", "A cancelled request counts with its wait so far."), latencies(run), timelines(run), audit(run.audit), sessions(run.detail)];
}
