// The page of the public weka traces.

import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { it } from "node:test";

import { inEachBrowser } from "./browsers.js";
import * as check from "./checks.js";

const expected = JSON.parse(readFileSync(join(process.env.REPRISE_TRACES, "expected.json"), "utf8")).weka;

inEachBrowser((open) => {
  it("names its traces, and their hit rates add up to that of the corpus", async () => {
    const tab = await open("workload.html");
    check.assertHas(await tab.text("h1"), "weka");
    const rows = await tab.rows("traces");
    const sum = (of) => rows.reduce((total, row) => total + of(row), 0);
    const tokens = (row) => check.valueOf(row["Prompt tokens"]);
    const hits = (row) => (tokens(row) * check.valueOf(row["Ideal hit rate"])) / 100;
    assert.equal(rows.length, expected.traces);
    assert.equal(sum(tokens), expected.input_tokens);
    assert.ok(Math.abs(sum(hits) / expected.ideal_cached_tokens - 1) < 0.0005);
    await check.assertLooksWhole(tab, "workload");
  });

  it("carries the chosen trace in its link", async () => {
    const tab = await open("workload.html");
    const row = (await tab.rows("traces"))[5];
    await tab.page.select("#trace", row.Trace);
    await open(`workload.html${await tab.hash()}`);
    check.assertHas(await tab.text("#one-trace figcaption"), row.Trace, row["Ideal hit rate"]);
    assert.equal((await tab.charts("#one-trace"))[0].x.data.length, check.valueOf(row.Requests));
    await open("workload.html#trace=another");
    check.assertHas(await tab.text(".notice"), "another", "does not have");
  });
});
