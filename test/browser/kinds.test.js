// One sweep on two kinds of GPU, reported with all, some and none of their prices.

import assert from "node:assert/strict";
import { it } from "node:test";

import { inEachBrowser, phone, readJSON, wide } from "./browsers.js";
import * as check from "./checks.js";

const configurationsOf = (report) => readJSON(report, "answer.json").configurations;
const bestOf = (report) => configurationsOf(report).find((config) => config.best);

const pointsOf = (chart) => chart.series.find((series) => series.id === "points").data;
const linesOf = (chart) => chart.series.filter(({ type, data }) => type === "line" && data.length > 0);

/** The cards, the tables and the main chart have the best of a report that was made with these prices. */
async function assertPicksAs(tab, report) {
  const best = bestOf(report);
  const cards = await tab.cards();
  check.assertHas(cards.Best, best.name, "lowest cost");
  check.assertFigure(cards.Cost, /USD (\S+) for each user/, best.cost_per_user_hour);
  assert.deepEqual(await tab.texts("#answer .best a"), [best.name]);
  assert.deepEqual(await tab.texts("#cells .best td:nth-child(2)"), [best.name]);
  const [chart] = await tab.charts("#frontier");
  const ringed = chart.series.find((series) => series.id === "best").data;
  assert.equal(ringed.length, 1);
  check.assertNear(String(ringed[0].value[1]), best.output_per_gpu);
  const other = best.hardware === "b200" ? "h200" : "b200";
  const rivals = best.rivals.filter((name) => name.startsWith(other));
  assert.equal(cards["How sure"].includes(other), rivals.length > 0);
  assert.ok(rivals.length === 0 || rivals.some((name) => cards["How sure"].includes(name)));
}

/** The place on the screen of the point that has the most neighbours, and their number. */
function crowdedPoint(box) {
  box.scrollIntoView({ block: "center" });
  const chart = echarts.getInstanceByDom(box);
  const seriesIndex = chart.getOption().series.findIndex((series) => series.id === "points");
  const all = chart
    .getOption()
    .series[seriesIndex].data.map(({ value }) => chart.convertToPixel({ seriesIndex }, value));
  const { left, top } = box.getBoundingClientRect();
  const crowd = ([x, y]) => all.filter((other) => Math.hypot(other[0] - x, other[1] - y) < 10).length;
  return all.map((at) => ({ x: left + at[0], y: top + at[1], crowd: crowd(at) })).sort((a, b) => b.crowd - a.crowd)[0];
}

inEachBrowser((open) => {
  it("states each given price, and names a rival on the other GPUs", async () => {
    const tab = await open("even/report.html");
    assert.ok(bestOf("even").rivals.some((name) => !name.startsWith(bestOf("even").hardware)));
    await assertPicksAs(tab, "even");
    check.assertHas(await tab.text(".prices"), "b200 USD 5.00", "h200 USD 3.00");
    assert.equal(await tab.page.$(".prices input"), null);
    await check.assertOnFirstScreen(tab, ".point, .prices");
    await check.assertPrints(tab, "b200 USD 5.00", "h200 USD 3.00");
  });

  it("follows typed prices to the other GPUs, on paper too", async () => {
    const tab = await open("unpriced/report.html");
    assert.notEqual(bestOf("unpriced").hardware, bestOf("dear").hardware);
    assert.doesNotMatch((await tab.cards()).Best, /cost/);
    await tab.page.type("input[name='price.h200']", "2,50");
    await tab.fill("input[name='price.b200']", "50");
    await assertPicksAs(tab, "dear");
    assert.doesNotMatch(await tab.text(".brief"), /--gpu-hour-price/);
    await check.assertPrints(tab, "b200 USD 50.00", "h200 USD 2.50", bestOf("dear").name);
  });

  it("weighs the price of memory against typed prices", async () => {
    assert.notEqual(bestOf("memory-even").name, bestOf("memory-dear").name);
    await assertPicksAs(await open("memory/report.html#price.b200=5&price.h200=3"), "memory-even");
    await assertPicksAs(await open("memory/report.html#price.b200=500&price.h200=300"), "memory-dear");
  });

  it("has a box for the one price that is missing, which takes no doubtful number", async () => {
    const tab = await open("partly/report.html");
    assert.deepEqual(await tab.page.$$eval(".prices input", (all) => all.map((box) => box.name)), ["price.h200"]);
    for (const [typed, price] of [
      ["1,250", null],
      ["1,250.5", "1250.5"],
      ["1.250,5", "1250.5"],
      ["0,125", "0.125"],
      ["-3", null],
      ["3", "3"],
    ]) {
      await tab.fill(".prices input", typed);
      assert.equal(new URLSearchParams((await tab.hash()).slice(1)).get("price.h200"), price, typed);
      assert.equal((await tab.text(".prices")).includes("Write it like"), price === null, typed);
    }
    await assertPicksAs(tab, "even");
  });

  it("draws the frontier of the points that are shown", async () => {
    const tab = await open("even/report.html#frontier=combined");
    const line = async () => linesOf((await tab.charts("#frontier"))[0]).map(({ data }) => data);
    const assertUnbeaten = async (sign) => {
      const points = pointsOf((await tab.charts("#frontier"))[0]).map(({ value }) => value);
      const beats = (a, b) => sign * a[0] >= sign * b[0] && a[1] >= b[1] && String(a) !== String(b);
      const unbeaten = points.filter((point) => !points.some((other) => beats(other, point)));
      assert.deepEqual(await line(), [unbeaten.toSorted((a, b) => sign * (a[0] - b[0]))]);
    };
    await assertUnbeaten(1);
    const whole = await line();
    // The last configuration is on h200, and the first on b200, which has most of the frontier.
    for (const place of [7, 0, 1]) {
      await tab.click(`#legend-frontier-${place}`);
      await assertUnbeaten(1);
    }
    assert.notDeepEqual(await line(), whole);
    await tab.click("#speed-ttft");
    await assertUnbeaten(-1);
    const before = await line();
    await tab.click("#points-frontier");
    assert.deepEqual(await line(), before);
  });

  it("gives no colour to both kinds, and keeps a crowd's tooltip inside its chart", async () => {
    const tab = await open("even/report.html");
    const items = await tab.page.$$eval("#frontier .legend button", (all) =>
      all.map((item) => ({ name: item.innerText, ink: item.firstChild.style.color })),
    );
    const inksOf = (kind) => items.filter(({ name }) => name.includes(kind)).map(({ ink }) => ink);
    assert.deepEqual([inksOf("b200").length, inksOf("h200").length], [4, 4]);
    assert.ok(!inksOf("b200").some((ink) => inksOf("h200").includes(ink)));
    for (const size of [wide, phone]) {
      await tab.resize(size);
      const box = await tab.page.$("#frontier .chart");
      const { x, y, crowd } = await box.evaluate(crowdedPoint);
      assert.ok(crowd >= 8, `only ${crowd} points lie together`);
      await tab.page.mouse.move(x, y);
      const tooltip = await (await tab.page.waitForSelector(".tooltip")).boundingBox();
      await tab.settle();
      const { left, right } = await tab.page.$eval(".tooltip", (tip) => tip.getBoundingClientRect().toJSON());
      assert.ok(
        tooltip.height < 290 && left >= 0 && right <= size.width,
        `${tooltip.height} high, ${left} to ${right}`,
      );
    }
  });

  it("names each cell's server, under headings that stay", async () => {
    const tab = await open("even/report.html");
    const servers = new Set((await tab.rows("cells")).map((row) => row.Server));
    assert.deepEqual(servers, new Set(configurationsOf("even").map((config) => config.name)));
    const heading = await tab.page.$eval("#cells", (box) => {
      box.querySelector("tbody:last-child").scrollIntoView({ block: "end" });
      const cell = box.querySelector("th");
      const { left, top, height } = cell.getBoundingClientRect();
      const isOnTop = cell.contains(document.elementFromPoint(left + 5, top + height / 2));
      return { isOnTop, isLong: box.querySelector("table").offsetHeight > 2 * innerHeight };
    });
    assert.deepEqual(heading, { isOnTop: true, isLong: true });
  });
});
