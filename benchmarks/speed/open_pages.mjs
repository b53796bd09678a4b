// open_pages.mjs LOADS PAGE...: print each page's findings, and its best time to open in seconds.
// A page is open once it has loaded, run its script and drawn a frame.
import { execFileSync } from "node:child_process";
import { createRequire } from "node:module";
import { pathToFileURL } from "node:url";

const require = createRequire(new URL("../../clients/vscode/", import.meta.url));
const { chromium } = require("playwright-core");
const FIND = "command -v chromium || command -v chromium-browser || command -v google-chrome";
const QUIET = ["background-networking", "component-update", "sync", "quic"];
const DRAWN = `new Promise((done) =>
  requestAnimationFrame(() => requestAnimationFrame(() => done(performance.now() / 1000))))`;

const [loads, ...paths] = process.argv.slice(2);
const browser = await chromium.launch({
  executablePath: execFileSync("sh", ["-c", FIND], { encoding: "utf8" }).trim(),
  args: ["--no-first-run", ...QUIET.map((feature) => `--disable-${feature}`)],
});
const results = paths.map(() => ({ best: Infinity }));
// The pages take turns, so that a busy moment slows both.
for (let load = 0; load < Number(loads); load++) {
  for (const [number, path] of paths.entries()) {
    const page = await browser.newPage({ viewport: { width: 1280, height: 800 } });
    await page.goto(pathToFileURL(path).href);
    const best = Math.min(results[number].best, await page.evaluate(DRAWN));
    results[number] = { best, findings: await page.locator("details").count() };
    await page.close();
  }
}
await browser.close();
console.log(JSON.stringify(results));
