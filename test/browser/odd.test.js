// The pages of runs that failed, that lack figures, that other tools made, or whose texts look like markup.

import assert from "node:assert/strict";
import { it } from "node:test";

import { inEachBrowser } from "./browsers.js";
import * as check from "./checks.js";

const odd = "</script><b id=x>bold";

inEachBrowser((open) => {
  it("shows outside text as text", async () => {
    for (const file of ["good/report.html", "good/report.html#view=all", "workload.html", "bad/report.html"]) {
      const tab = await open(file);
      check.assertHas(await tab.text(), odd);
      await check.assertNoJunk(tab);
      assert.equal(await tab.page.$("#x"), null);
    }
    const tab = await open(`good/report.html#${encodeURIComponent(odd)}`);
    check.assertHas(await tab.text(".notice"), odd);
    assert.equal(await tab.page.$("#x"), null);
  });

  it("lists every kind of error with its status and count", async () => {
    const tab = await open("bad/report.html");
    check.assertHas((await tab.cards()).Result, "Invalid");
    const errors = (await tab.rows("errors")).map((row) => `${row["HTTP status"]}: ${row["In the window"]}`);
    assert.deepEqual(errors.sort(), ["429: 1", "500: 2"]);
    await tab.click("#overview");
    check.assertHas(await tab.text(".notice"), "no answer");
    await check.assertNoJunk(tab);
  });

  it("names nothing that an imported run lacks", async () => {
    const tab = await open("mixed/report.html");
    const links = await tab.page.$$eval("#cells tbody", (rows) =>
      rows.filter((row) => row.innerText.includes("imported")).map((row) => row.querySelector("a").hash),
    );
    // InferenceX's results, which are named for their offload, have more figures, and may have no charts.
    const isThin = (link) => !link.includes("_offload");
    assert.ok(links.filter(isThin).length >= 2);
    check.assertHas(await tab.text(".banner"), "Partly IMPORTED");
    await check.assertLooksWhole(tab, "sweep");
    await check.assertPrintsWhole(tab, "sweep");
    for (const [i, link] of links.entries()) {
      await open(`mixed/report.html${link}`);
      check.assertHas(await tab.text(".banner"), "IMPORTED");
      assert.doesNotMatch(await tab.text(), /audit|gap|fingerprint|requests\.jsonl/i);
      if (isThin(link)) {
        assert.doesNotMatch(await tab.text(), /ideal|metrics|offload/i);
        await check.assertLooksWhole(tab, `imported${i}`);
      }
      assert.ok(!(await tab.texts("dd")).some((text) => ["", "-"].includes(text)));
      await check.assertNoJunk(tab);
    }
  });

  it("picks the GPUs that the reader's prices favour", async () => {
    // One user takes one b200 or two h200. At equal costs, the fewer GPUs win.
    for (const [price, kind, cost] of [
      [3, "b200", "5.00"],
      [2.5, "b200", "5.00"],
      [2, "h200", "4.00"],
    ]) {
      const cards = await (await open(`kinds/report.html#price.b200=5&price.h200=${price}`)).cards();
      check.assertHas(cards.Best, kind);
      check.assertHas(cards.Cost, `USD ${cost} a user-hour`);
    }
  });

  it("sets an invalid run apart from a good one, and does not stand by its figures", async () => {
    const red = async (file) => {
      const tab = await open(file);
      const border = await tab.page.$eval(".point", (card) => getComputedStyle(card).borderTopColor);
      const [r, g, b] = border.match(/\d+/g).map(Number);
      return { tab, isRed: r > 1.5 * Math.max(g, b) };
    };
    assert.equal((await red("good/report.html")).isRed, false);
    const { tab, isRed } = await red("bad/report.html");
    assert.ok(isRed);
    assert.doesNotMatch(await tab.text(), /figures stand/);
  });

  it("gives each finding's own figure once", async () => {
    for (const [file, title] of [
      ["good/report.html", "Only 3 requests completed"],
      ["bad/report.html", "3 of 3 requests failed"],
    ]) {
      const findings = await (await open(file)).text("#findings");
      assert.equal(findings.split(title).length, 2, findings);
    }
  });

  it("says how many requests were too long, when a server died, and which worker is full", async () => {
    check.assertHas(await (await open("skipping/report.html")).text(".brief"), "33.3% of requests");
    const dead = await open("dead/report.html");
    assert.match(await dead.text(".brief"), /stopped answering \S+ into the run, at \d\d:\d\d:\d\d UTC/);
    assert.doesNotMatch(await dead.text(), /Run longer/);
    const fleet = await open("fleet/report.html");
    const [, full] = await fleet.rows("workers");
    check.assertHas(await fleet.text("#findings"), "95%", full.Worker);
  });

  it("sorts what is not known last", async () => {
    const tab = await open("mixed/report.html");
    const hitRate = (row) => (row["Hit rate"] === "-" ? null : check.valueOf(row["Hit rate"]));
    const rates = (await tab.rows("cells")).map(hitRate);
    assert.ok(rates.includes(null) && rates.some((rate) => rate !== null));
    await check.assertSortsInPlace(tab, "cells", "Hit rate", hitRate);
  });
});
