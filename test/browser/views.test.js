// The pages of variants, a history, a profile, a day, a probe, InferenceX's results and very many traces.

import assert from "node:assert/strict";
import { it } from "node:test";

import { inEachBrowser, readJSON } from "./browsers.js";
import * as check from "./checks.js";

async function assertWhole(tab, view) {
  await check.assertLooksWhole(tab, view);
  await check.assertPrintsWhole(tab, view, ["a4"]);
}

const column = (rows, heading) => rows.map((row) => row[heading]);

inEachBrowser((open) => {
  it("names the variant that won, and gives each its own colour", async () => {
    const tab = await open("variants/report.html");
    const cards = await tab.cards();
    check.assertHas(cards.Best, "large", "16 users");
    check.assertHas(cards.Lead, "100%", "middle");
    check.assertHas(await tab.text("pre"), "--max-num-seqs 16");
    const carried = (await tab.rows("answer")).map((row) => `${row.Configuration}: ${row["Capacity, users"]}`);
    assert.deepEqual(carried.sort(), ["large, TP2: 16", "middle, TP2: 8", "small, TP2: 4"]);
    const inks = await tab.page.$$eval("#frontier .legend b", (all) => all.map((glyph) => glyph.style.color));
    assert.equal(new Set(inks).size, 3);
    await check.assertOnFirstScreen(tab, ".point");
    await check.assertMarked(tab, "predicted");
    await assertWhole(tab, "variants");
  });

  it("lists a race's candidates, and sorts them in a link", async () => {
    const tab = await open("variants-race/report.html");
    assert.equal((await tab.rows("race"))[0].Candidate, "large, TP2");
    await open("variants-race/report.html#sort.race=-Candidate");
    assert.deepEqual(column(await tab.rows("race"), "Candidate"), ["small, TP2", "middle, TP2", "large, TP2"]);
    assert.equal(await tab.text(".notice"), "");
  });

  it("draws a history with its step, and leads to an earlier day's run", async () => {
    const tab = await open("history/report.html");
    const dates = ["2026-03-01", "2026-03-02", "2026-03-03"];
    assert.deepEqual(column(await tab.rows("history"), "Day"), dates);
    const chart = (await tab.charts()).find(({ y }) => y.name.startsWith("TPOT"));
    assert.deepEqual(chart.x.data, dates);
    const days = chart.series.at(-1).data;
    assert.ok(days[1].value[1] >= 55 && days[2].value[1] < days[1].value[1]);
    const [{ history }] = readJSON("history", "answer.json").configurations;
    for (const [axis, figure] of [
      ["TPOT", "tpot_ms.p50"],
      ["TTFT", "ttft_ms.p50"],
    ]) {
      const { series } = (await tab.charts()).find(({ y }) => y.name.startsWith(axis));
      assert.deepEqual(
        series.at(-1).data.map((day) => day.symbol === "diamond"),
        history.map((day) => day.steps.some(({ name }) => name === figure)),
      );
    }
    await assertWhole(tab, "history");
    await tab.click("#history a");
    const tpot = (await tab.rows("latency")).find((row) => row[""] === "TPOT");
    check.assertNear(tpot.p50, days[0].value[1]);
  });

  it("plots each probe of a profile beside its fit", async () => {
    const tab = await open("profile/profile.html");
    await check.assertMarked(tab, "simulated");
    const [steps] = await tab.rows("errors");
    const [fitted, heldOut, fit] = (await tab.charts())[0].series.map(({ data }) => data);
    assert.ok(heldOut.length > 0);
    assert.deepEqual(
      [fitted.length + heldOut.length, fit.length, heldOut.length],
      [steps.Probes, steps.Probes, steps["Held out"]].map(check.valueOf),
    );
    check.assertNear(steps.Longest, Math.max(...[...fitted, ...heldOut].map(([, ms]) => ms)));
    await assertWhole(tab, "profile");
  });

  it("says when a day failed and what would have saved it", async () => {
    const tab = await open("day/report.html");
    const cards = await tab.cards();
    assert.match(cards.Failure, /\b5m\d\ds to /);
    check.assertHas(cards.Remedy, "More memory", "200 GiB");
    check.assertHas(cards.Best, "200 GiB", "USD 6.00 an hour");
    // Nine of a session's ten prompts extend the one before, which only the fleet that holds finds in its cache.
    const [, cached, fresh] = (await tab.text(".brief")).match(/([\d.]+) million cached, ([\d.]+) million new/);
    assert.ok(cached / fresh > 8, `${cached} and ${fresh}`);
    const [failed, saved] = readJSON("day", "answer.json").configurations;
    const course = Object.fromEntries((await tab.rows("day2")).map((row) => [row.From, row]));
    const good = (from, { name }) => check.valueOf(course[from][name]);
    assert.ok(good("2m00s", failed) === 100 && good("6m00s", failed) < 50 && good("6m00s", saved) >= 90);
    const marks = (await tab.charts("#frontier"))[0].series.find((series) => series.id === "points").data;
    const isPale = (offload) =>
      marks.find(({ name }) => name.includes(`load1_offload${offload}`)).itemStyle.opacity < 1;
    assert.deepEqual([isPale("off"), isPale("200")], [true, false]);
    await assertWhole(tab, "day");
    await tab.click("#day1 a");
    assert.deepEqual(
      column(await tab.rows("periods"), "Requests").map(check.valueOf),
      failed.day.run.periods.map((period) => period.requests),
    );
  });

  it("finds a probe's overload, in words and in hours on its chart", async () => {
    const tab = await open("probe/report.html");
    check.assertHas((await tab.cards()).Result, "10m00s", "2h30m to 2h40m");
    check.assertHas(await tab.text("#findings"), "From 2h30m to 2h40m, 30.0 requests", "20.0%", "90.0%");
    assert.deepEqual(column(await tab.rows("periods"), "Waiting").map(check.valueOf), [0, 0, 5, 0]);
    const queue = (await tab.charts()).find(({ name }) => name === "Queue");
    const peak = queue.series.find(({ name }) => name === "Waiting").data.filter(([, waiting]) => waiting === 30);
    check.assertHas(queue.x.name, "Hours");
    assert.ok(peak.length > 0 && peak.every(([hour]) => hour > 2.5 && hour < 2.67));
    assert.equal(await tab.page.$("#overview"), null);
    await assertWhole(tab, "probe");
  });

  it("holds a prediction against InferenceX's result", async () => {
    const tab = await open("inferencex/report.html");
    check.assertHas(await tab.text(".banner"), "IMPORTED", "PREDICTED");
    const [ours, theirs, error] = await tab.rows("beside1");
    // The stored file has 12 ms for a token, and 200 tokens/s on 4 GPUs.
    assert.deepEqual([theirs["TPOT mean"], theirs["Output tokens/s per GPU"]].map(check.valueOf), [12, 50]);
    const wanted = 100 * (check.valueOf(ours["TPOT mean"]) / 12 - 1);
    assert.ok(Math.abs(parseFloat(error["TPOT mean"]) - wanted) < 0.5, error["TPOT mean"]);
    await assertWhole(tab, "inferencex");
  });

  it("says why a late trace has no chart, and the command that it gives draws one", async () => {
    const tab = await open("traces/all.html#sort.traces=-Requests");
    await tab.click("#traces a");
    check.assertHas(await tab.text("#one-trace"), "first 2,000", "--trace 'last'");
    assert.deepEqual([await tab.charts("#one-trace"), await tab.text(".notice")], [[], ""]);
    await open("traces/last.html");
    assert.equal((await tab.charts("#one-trace"))[0].x.data.length, 3);
  });
});
