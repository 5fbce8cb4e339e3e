// The pages of a sizing, with prices and without, against their size.json.

import assert from "node:assert/strict";
import { it } from "node:test";

import { inEachBrowser, phone, readJSON } from "./browsers.js";
import * as check from "./checks.js";

const { options, rivals, gpus_range: range, at_twice_activity: twice } = readJSON("size.json");
const [best] = options;

inEachBrowser((open) => {
  it("says what to buy as size.json does", async () => {
    const tab = await open("size.html");
    // A range that is wider than twofold takes the place of the number.
    const gpus = range.high > 2 * range.low ? `${range.low} to ${range.high}` : best.gpus;
    check.assertHas(await tab.text("h1"), best.model, `: ${gpus} ${best.hardware} GPUs`);
    check.assertHas((await tab.cards()).Buy, `${best.gpus} ${best.hardware} GPUs`);
    await check.assertOnFirstScreen(tab, "h1, .point");
    await check.assertMarked(tab, "predicted");
    check.assertFigure((await tab.cards()).Cost, /USD (\S+) for each agent/, best.cost_per_user_month);
    assert.ok(rivals.length > 0);
    check.assertHas((await tab.cards())["How sure"], ...rivals.map(({ gpus, hardware }) => `${gpus} ${hardware} GPUs`));
    assert.deepEqual(
      (await tab.rows("options")).map((row) => Number(row.GPUs)),
      options.map((option) => option.gpus),
    );
    await check.assertSortsInPlace(tab, "options", "TTFT p90", (row) => check.valueOf(row["TTFT p90"]));
  });

  it("has every price, each option's month, the whole cost of twice the load, and how to confirm", async () => {
    const tab = await open("size.html");
    const prices = { h200: 3, b200: 5 };
    const month = ({ gpus, hardware }) => gpus * prices[hardware] * 730;
    const rows = await tab.rows("options");
    assert.ok(rows.length > 1);
    rows.forEach((row, i) => check.assertNear(row["Cost per month"], month(options[i])));
    const text = await tab.text();
    check.assertFigure(text, /twice [^(.]* GPUs \(USD (\S+) a month\)/, month(twice));
    check.assertHas(text, "How to confirm it", "reprise sweep run confirm.yaml");
    await check.assertPrints(tab, "b200 USD 5.00", "h200 USD 3.00");
  });

  it("follows typed prices to the fleet that size picks with them", async () => {
    const tab = await open("unpriced/size.html");
    assert.notEqual(readJSON("unpriced", "size.json").options[0].hardware, "h200");
    await tab.fill("input[name='price.h200']", "3");
    for (const [price, folder] of [
      ["5", "."],
      ["50", "dear"],
    ]) {
      await tab.fill("input[name='price.b200']", price);
      const answer = readJSON(folder, "size.json");
      const [{ gpus, hardware, cost_per_user_month: cost, cost_per_month: month }] = answer.options;
      const cards = await tab.cards();
      check.assertHas(await tab.text("h1"), `${hardware} GPU`);
      check.assertHas(cards.Buy, `${gpus} ${hardware} GPUs`);
      check.assertFigure(cards.Cost, /USD (\S+) for each agent/, cost);
      assert.equal(cards["How sure"].includes("Other GPUs"), answer.rivals.length > 0);
      check.assertNear((await tab.texts("#options .best td"))[2], month);
      const [ringed] = (await tab.charts())[0].series.find((series) => series.id === "best").data;
      check.assertNear(String(ringed.value[1]), cost);
      assert.match(await tab.text(), new RegExp(`before you buy: \\d+ ${hardware} GPU`));
    }
    // That file is for the fleet with the fewest GPUs.
    assert.doesNotMatch(await tab.text(), /confirm\.yaml/);
    await check.assertPrints(tab, "b200 USD 50.00", "h200 USD 3.00");
    await check.assertLooksWhole(tab, "typed");
  });

  it("breaks no flag at the end of a line", async () => {
    const tab = await open("size.html");
    await tab.resize(phone);
    const lines = await tab.page.$$eval(".flag", (all) => all.map((flag) => flag.getClientRects().length));
    assert.deepEqual(new Set(lines), new Set([1]));
  });

  it("looks whole, on the screen and on paper", async () => {
    const tab = await open("size.html");
    await check.assertLooksWhole(tab, "size");
    await check.assertPrintsWhole(tab, "size");
  });
});
