// The HTML reports, in Chromium: on screen, by keyboard, in a narrow window and on paper.
import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { mkdirSync } from "node:fs";
import { join } from "node:path";
import { after, before, beforeEach, describe, it } from "node:test";
import { pathToFileURL } from "node:url";
import { ENVIRONMENT, missing, newPage, PYTHON, python, ROOT, Workbench } from "./workbench.mjs";

const HOSTILE = "</pre></script><script>document.title=1</script><img src=x onerror=alert(1)>";
const ODD_FILE = '<img src=x>"{{7*7}}.js';
const WIDE = { width: 1280, height: 800 };
const NARROW = { width: 360, height: 800 };
const SHOTS = join(ROOT, "build/screenshots");
const skip = !process.env.CI && missing;

/** A page that records whatever it requests, shows or logs. */
async function watchedPage(events) {
  const page = await newPage(WIDE);
  page.on("request", (request) => events.push(request.url().split(":")[0]));
  for (const kind of ["dialog", "pageerror", "console"]) page.on(kind, () => events.push(kind));
  return page;
}

const shoot = (page, name) => page.screenshot({ path: join(SHOTS, name), fullPage: true });

/** Print with no backgrounds, as browsers do, and give the paper's text without its spaces. */
async function printed(page, name) {
  const path = join(SHOTS, name);
  await page.pdf({ path, format: "A4" });
  const pages = `pypdf.PdfReader(${JSON.stringify(path)}).pages`;
  const text = python(`import pypdf; print(*(page.extract_text() for page in ${pages}))`);
  return text.normalize("NFKC").replace(/\s/g, "");
}

function assertPrinted(paper, texts) {
  for (const text of texts) assert.ok(paper.includes(text.replace(/\s/g, "")), text);
}

async function assertFitsNarrowWindow(page, name) {
  await page.setViewportSize(NARROW);
  assert.equal(await page.evaluate("document.documentElement.scrollWidth"), NARROW.width);
  await shoot(page, name);
}

describe("the pages for someone who was sent them", { skip }, () => {
  const { folder } = new Workbench();
  const address = (name) => pathToFileURL(join(folder, name)).href;
  const events = [];
  let page, commit;
  const files = () =>
    page.locator("details:visible").evaluateAll((all) => all.map((one) => one.dataset.file));
  const choose = (name, value) => page.selectOption(`#filters [name=${name}]`, value);

  before(async () => {
    mkdirSync(folder);
    const options = { cwd: ROOT, env: ENVIRONMENT, encoding: "utf8" };
    commit = execFileSync(PYTHON, ["-m", "tests.pages.samples", folder], options).trim();
    page = await watchedPage(events);
  });
  beforeEach(async () => {
    await page.setViewportSize(WIDE);
    await page.goto("about:blank");
    await page.goto(address("audit.html"));
  });
  after(() => page?.close());

  it("leads with the verdict, the project, commit, date and policy, and the search", async () => {
    await shoot(page, "audit.png");
    assert.match(await page.innerText("main > :first-child"), /not allowed was found in 2 places/);
    const facts = await page.innerText("#facts");
    assert.match(facts, RegExp(`marina 3.0.0.*${commit}.*\\d{4}-\\d\\d-\\d\\d, .* UTC`, "s"));
    assert.match(facts, /own, MIT. Denied: AGPL-\*.*Searched 6 indexed sources.*No model/s);
    const { y, height } = await page.locator("#facts").boundingBox();
    assert.ok(y + height < WIDE.height);
  });

  it("has each source's licence, obligation and state, and no reviewer's reason", async () => {
    const rows = await page.locator("#sources tbody tr").allInnerTexts();
    const expected = [
      /^Stack Overflow.*CC-BY-SA.*Not allowed.*offer the source.*1 open warning.*declared/s,
      /^tides.*Tide Table Project.*GPL-3.0-only.*Not allowed.*1 open warning.*matched/s,
      /^hives.*Not allowed.*1 accepted/s,
      /^kiln 2.1.0.*MIT.*Allowed.*keep its copyright notice.*1 open note/s,
      /^dairy 1.0.*ISC.*1 accepted.*corrected by a reviewer/s,
      /^bells.*1 attributed/s,
      /^looms.*None, since.*1 not a copy/s,
    ];
    assert.equal(rows.length, expected.length);
    expected.forEach((pattern, number) => assert.match(rows[number], pattern));
    assert.doesNotMatch(rows.join(), /2029|wrote it first|older than/);
  });

  it("lists the strongest first, and filters, searches and groups them", async () => {
    const every = await files();
    assert.deepEqual(every.slice(0, 3), ["z_tides.py", "ferry.py", "a_kiln.js"]);
    await choose("licence", "MIT");
    assert.deepEqual(await files(), ["a_kiln.js", "bells.c"]);
    await choose("state", "attributed");
    assert.match(await page.innerText("#showing"), /1 of 7 findings \(state: attributed; licence/);
    await page.click("#clear");
    await choose("severity", "note");
    await choose("source", "kiln 2.1.0");
    assert.deepEqual(await files(), ["a_kiln.js"]);
    await page.click("#clear");
    await page.fill("#filters [name=search]", "STEDMAN tower"); // in a late finding's code
    assert.deepEqual(await files(), ["bells.c"]);
    await page.click("#clear");
    await choose("group", "licence");
    assert.ok((await page.locator("#list h3").allInnerTexts()).includes("MIT (2)"));
    await choose("group", "");
    assert.deepEqual(await files(), every);
  });

  it("keeps the controls and the list in step after Back and a reload", async () => {
    const state = async () => [await page.inputValue("#filters [name=state]"), await files()];
    await choose("state", "not_a_copy");
    await page.click("#sources a.attributed");
    assert.deepEqual(await state(), ["attributed", ["bells.c"]]);
    await page.goBack();
    assert.deepEqual(await state(), ["not_a_copy", ["looms.rs"]]);
    await page.goto(address("leaks.html"));
    await page.goBack();
    assert.deepEqual(await state(), ["not_a_copy", ["looms.rs"]]);
    await page.reload();
    assert.deepEqual(await state(), ["not_a_copy", ["looms.rs"]]);
  });

  it("works by keyboard alone", async () => {
    async function tabTo(selector) {
      for (let presses = 0; presses < 40; presses++) {
        await page.keyboard.press("Tab");
        if (await page.locator(`${selector}:focus-visible`).count()) return;
      }
      assert.fail(`Tab does not reach ${selector}`);
    }
    await tabTo("#tally .not_a_copy a");
    await page.keyboard.press("Enter");
    await tabTo("summary");
    await page.keyboard.press("Enter");
    const evidence = page.locator("details:visible .evidence");
    assert.match(await evidence.innerText(), /We wrote it first.*warp_length/s);
  });

  it("shows a corrected copy beside the lines that it matched", async () => {
    await page.click("[data-file='cheese.rb'] summary");
    const evidence = await page.locator("[data-file='cheese.rb'] .evidence").innerText();
    assert.match(evidence, /corrected to ISC.*cheese 2.1.0, cheese.rb\s+1\s+def .*?\s3\s+def /s);
  });

  it("says what it has cut", async () => {
    await page.click("#open");
    const cut = await page.innerText("[data-file='a_kiln.js'] .cut");
    assert.match(cut, /lines \d+-\d+ of the project and lines \d+-\d+ of the source. All those/);
    assert.match(await page.innerText("#findings > p"), /shortened in 1 long finding/);
  });

  it("prints all the evidence and reasons, and says if it is filtered", async () => {
    const paper = await printed(page, "audit.pdf");
    assert.equal(await page.locator("details[open]").count(), 1);
    await page.click("#open");
    assertPrinted(paper, await page.locator(".code td, .evidence dd").allInnerTexts());
    assertPrinted(paper, [commit, "Licensed by its author in 2029", "Page 1 of"]);
    await page.emulateMedia({ media: "print" });
    const look = (mark) => mark.ownerDocument.defaultView.getComputedStyle(mark).textDecorationLine;
    assert.equal(await page.locator(".code .renamed").first().evaluate(look), "underline");
    await page.emulateMedia({ media: null });
    await choose("state", "attributed");
    assertPrinted(await printed(page, "filtered.pdf"), ["Filtered: 1 of 7 findings"]);
  });

  it("keeps the source in view in a narrow window", async () => {
    await page.click("#open");
    await assertFitsNarrowWindow(page, "audit-narrow.png");
    const theirs = page.locator("#finding-1 .differs td:nth-child(4)").first();
    const { x, width } = await theirs.boundingBox();
    assert.match(await theirs.innerText(), /readings/);
    assert.ok(width > 200 && x + width <= NARROW.width);
  });

  it("has all its evidence where scripts do not run", async () => {
    const browser = page.context().browser();
    const plain = await browser.newPage({ javaScriptEnabled: false });
    await plain.goto(address("audit.html"));
    await plain.click("[data-file='bells.c'] summary");
    assert.match(await plain.innerText("[data-file='bells.c'] .code"), /stedman/);
    assert.ok(await plain.locator("#filters").isHidden());
    await plain.close();
  });

  it("leads a fine-tune's leaks with their verdict, and orders them", async () => {
    await page.goto(address("leaks.html"));
    await shoot(page, "leaks.png");
    const verdict = "gives back 2 whole secrets, part of 1 secret and 2 records word for word";
    assert.ok((await page.innerText("main > :first-child")).includes(verdict));
    const names = (id) => page.locator(`#${id} tbody th`).allInnerTexts();
    assert.deepEqual(await names("secrets"), ["token", "key", "password"]);
    const rows = [4, 3, 2, 1].map((row) => `train.jsonl, row ${row}`);
    assert.deepEqual(await names("records"), rows);
    assertPrinted(await printed(page, "leaks.pdf"), [verdict, "row 7, 8"]);
    await assertFitsNarrowWindow(page, "leaks-narrow.png");
  });

  it("loads nothing, and has no error", () => {
    assert.deepEqual([...new Set(events)], ["file"]);
  });
});

describe("the HTML report of a model's findings", { skip }, () => {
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
from tests.samples import FRESH_PYTHON, lengthy
known = {f.name: f.text + ";\\n" for f in read_outlines(underscore())[0].functions}
print(json.dumps(known | {"fresh": FRESH_PYTHON, "long": lengthy(0)}))`),
    );
    const tail = `/* ${HOSTILE} \u001b[2J <|endoftext|> */ };\n`;
    project.write(ODD_FILE, samples["_.reduce"].replace(/\};\n$/, tail));
    project.write("app.js", `${samples["_.max"]}function tiny() {}\n`.replaceAll("\n", "\r\n"));
    project.write("ferry.py", samples.fresh);
    project.write("harbour.py", samples.long);
    project.write("<b>blob.c", "\0");
    const command = ["-m", "memlens", "audit", "--format", "html", "--output", "report.html"];
    execFileSync(PYTHON, command, { cwd: project.folder, env: ENVIRONMENT, stdio: "pipe" });
    page = await watchedPage(events);
    await page.goto(pathToFileURL(join(project.folder, "report.html")).href);
    await shoot(page, "report.png");
  });
  after(() => page?.close());

  it("has the summary, the plot and what it was made with, in plain words", async () => {
    assert.match(await page.innerText("#verdict"), /2 of 4 scored/);
    assert.match(await page.innerText("#facts"), /shipped calibration.*Workspace: inconclusive/s);
    assert.ok(await page.locator("#scores img").evaluate((image) => image.naturalWidth > 100));
    assert.match(await page.innerText("#scores"), /p-value is the share of unseen code/);
    assert.match(await page.innerText("#models"), /pythia-410m@[0-9a-f]{40}/s);
    assert.match(await page.innerText("#skipped"), /<b>blob\.c: binary/);
    assert.match(await page.innerText("#facts"), /\. memlens index add --starter makes one/);
  });

  it("shows a heat map beside the model's version, and the next steps", async () => {
    const finding = page.locator("details", { hasText: "_.max" });
    assert.ok((await finding.locator(".yours :is(.heat3, .heat4)").count()) > 3);
    const [yours, version] = await Promise.all(
      [".yours", ".version"].map((side) => finding.locator(side).boundingBox()),
    );
    assert.ok(version.x > yours.x + yours.width && Math.abs(version.y - yours.y) < 30);
    assert.match(await finding.innerText(), /Git.*explain app.js:1.*Search.*accept/s);
  });

  it("sorts partial scores among the others, and those with none last", async () => {
    for (const sign of [1, -1]) {
      await page.getByRole("button", { name: "Score" }).click();
      const texts = await column(5);
      assert.ok(texts.some((text) => text.endsWith("(partial)")));
      assert.equal(texts.pop(), "");
      const scores = texts.map(parseFloat);
      assert.deepEqual(
        scores,
        scores.toSorted((a, b) => sign * (a - b)),
      );
    }
  });

  it("does not take what is not flagged for flagged", async () => {
    await page.selectOption("#unit-filters select", "flagged");
    assert.deepEqual(await column(4), ["flagged", "flagged"]);
    await page.fill("#unit-filters input", "APP.js");
    assert.deepEqual(await column(1), ["_.max"]);
    await page.selectOption("#unit-filters select", "");
    await page.fill("#unit-filters input", "flagged");
    assert.deepEqual(await column(4), ["flagged", "flagged"]);
    await page.fill("#unit-filters input", "");
  });

  it("leads from a score to its finding, even if a filter hides that", async () => {
    await page.fill("#filters input", "nothing has this");
    await page.getByRole("link", { name: "_.max" }).click();
    assert.match(await page.innerText("summary:focus"), /_\.max/);
  });

  it("prints its heat maps and its whole table, and fits a narrow window", async () => {
    assertPrinted(await printed(page, "report.pdf"), ["_.max = function", "harbour.py:1"]);
    await assertFitsNarrowWindow(page, "narrow.png");
    assert.ok(!(await page.innerText("body")).includes("\\r"));
  });

  it("keeps hostile text as text, and loads nothing", async () => {
    const text = await page.locator("details", { hasText: ODD_FILE }).innerText();
    assert.ok(text.includes(`${HOSTILE} \\x1b[2J <|endoftext|>`));
    assert.deepEqual(
      [await page.title(), await page.locator("img, script").count()],
      ["memlens audit of project", 2],
    );
    assert.deepEqual(
      events.filter((event) => event !== "data"),
      ["file"],
    );
  });
});
