// Takes a picture of a page, from its top to the end of one element.
// usage: node tools/picture.js PAGE SELECTOR PICTURE

import { launchers, wide } from "../test/browser/browsers.js";

const [file, selector, picture] = process.argv.slice(2);
const margin = 12;

const browser = await launchers.chromium();
try {
  const page = await browser.newPage();
  await page.setViewport(wide);
  await page.goto(`file://${file}`);
  const last = await (await page.waitForSelector(selector)).boundingBox();
  const height = Math.ceil(last.y + last.height) + margin;
  await page.screenshot({ path: picture, clip: { x: 0, y: 0, width: wide.width, height } });
} finally {
  await browser.close();
}
