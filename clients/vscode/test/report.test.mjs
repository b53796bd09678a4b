// The HTML report of a real audit, in Chromium.
import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { join } from "node:path";
import { after, before, describe, it } from "node:test";
import { pathToFileURL } from "node:url";
import { ENVIRONMENT, missing, newPage, PYTHON, python, ROOT, Workbench } from "./workbench.mjs";

const HOSTILE = "</pre></script><script>document.title=1</script><img src=x onerror=alert(1)>";
const ODD_FILE = '<img src=x>"{{7*7}}.js';

describe("the HTML report", { skip: !process.env.CI && missing }, () => {
  const project = new Workbench();
  const events = [];
  let page;
  const column = (number) =>
    page.locator(`#units tbody tr:visible td:nth-child(${number})`).allInnerTexts();

  before(async () => {
    const samples = JSON.parse(
      python(`
import json
from benchmarks.packages import underscore
from memlens.syntax.outline import read_outlines
from tests.samples import FRESH_PYTHON
known = {f.name: f.text + ";\\n" for f in read_outlines(underscore())[0].functions}
print(json.dumps(known | {"fresh": FRESH_PYTHON}))`),
    );
    const tail = `/* ${HOSTILE} \u001b[2J <|endoftext|> */ };\n`;
    project.write(ODD_FILE, samples["_.reduce"].replace(/\};\n$/, tail));
    project.write("app.js", `${samples["_.max"]}function tiny() {}\n`.replaceAll("\n", "\r\n"));
    project.write("ferry.py", samples.fresh);
    project.write("<b>blob.c", "\0");
    const command = ["-m", "memlens", "audit", "--format", "html", "--output", "report.html"];
    execFileSync(PYTHON, command, { cwd: project.folder, env: ENVIRONMENT, stdio: "pipe" });
    page = await newPage();
    page.on("request", (request) => events.push(request.url().split(":")[0]));
    for (const kind of ["dialog", "pageerror", "console"]) page.on(kind, () => events.push(kind));
    await page.goto(pathToFileURL(join(project.folder, "report.html")).href);
    await page.screenshot({ path: join(ROOT, "build/screenshots/report.png"), fullPage: true });
  });
  after(() => page?.close());

  it("has the summary, the plot and what it was made with", async () => {
    assert.match(await page.innerText("#summary"), /2 of 3 scored.*Workspace: inconclusive/s);
    assert.ok(await page.locator("#summary img").evaluate((image) => image.naturalWidth > 100));
    assert.match(await page.innerText("#models"), /shipped calibration.*pythia-410m@[0-9a-f]{40}/s);
    assert.match(await page.innerText("#skipped"), /<b>blob\.c: binary/);
  });

  it("shows a heat map beside the model's version, and the next steps", async () => {
    const finding = page.locator("details", { hasText: "_.max" });
    assert.ok((await finding.locator(".yours :is(.heat3, .heat4)").count()) > 3);
    const [yours, version] = await Promise.all(
      [".yours", ".version"].map((side) => finding.locator(side).boundingBox()),
    );
    assert.ok(version.x > yours.x + yours.width && Math.abs(version.y - yours.y) < 30);
    assert.match(await finding.locator("ol").innerText(), /Git.*explain app.js:1.*Search.*accept/s);
  });

  it("sorts and filters the table", async () => {
    await page.getByRole("button", { name: "Score" }).click();
    assert.deepEqual([(await column(1))[0], (await column(1))[3]], ["ferry_surcharge", "tiny"]);
    await page.getByRole("button", { name: "Score" }).click();
    assert.deepEqual((await column(1)).slice(2), ["ferry_surcharge", "tiny"]);
    await page.selectOption("#status", "flagged");
    await page.fill("#search", "APP.js");
    assert.deepEqual([await column(1), await page.innerText("#count")], [["_.max"], "1"]);
  });

  it("groups the findings, and fits a narrow window", async () => {
    await page.selectOption("#group", "file");
    assert.ok((await page.locator("#list h3").allInnerTexts()).includes("app.js (1)"));
    await page.selectOption("#shown", "open");
    assert.equal(await page.locator("#list details:visible").count(), 2);
    await page.setViewportSize({ width: 360, height: 800 });
    assert.equal(await page.evaluate("document.documentElement.scrollWidth"), 360);
    assert.ok(!(await page.innerText("body")).includes("\\r"));
    await page.screenshot({ path: join(ROOT, "build/screenshots/narrow.png"), fullPage: true });
  });

  it("keeps hostile text as text, and loads nothing", async () => {
    const text = await page.locator("details", { hasText: ODD_FILE }).innerText();
    assert.ok(text.includes(`${HOSTILE} \\x1b[2J <|endoftext|>`));
    assert.deepEqual(
      [await page.title(), await page.locator("img, script").count()],
      ["memlens audit", 2],
    );
    assert.deepEqual(
      events.filter((event) => event !== "data"),
      ["file"],
    );
  });
});
