// One user's first session, from an empty machine to an accepted finding, on the real model.
import assert from "node:assert/strict";
import { readdirSync, readFileSync, rmSync, statSync } from "node:fs";
import { join } from "node:path";
import { after, afterEach, before, describe, it } from "node:test";
import { keepModelsLoaded, missing, python, ROOT, USER_DATA, Workbench } from "./workbench.mjs";

const SQUIGGLE = ".squiggly-warning, .squiggly-info";
const HEAT = ".view-overlays [class*=TextEditorDecorationType]";
const STATUS = ".statusbar-item[id*=memlens][id$=status]";
const FINDING = ".customview-tree [role=treeitem]";

describe("in VS Code", { skip: !process.env.CI && missing }, () => {
  let editor, page, samples;

  before(async () => {
    assert.ok(!missing, missing);
    editor = new Workbench();
    samples = JSON.parse(
      python(`
import json
from benchmarks.demo import renamed_function
from benchmarks.packages import underscore
from memlens.models.resolve import resolve_models
from memlens.syntax.outline import read_outlines
from tests.samples import FRESH_JAVASCRIPT
for name in ("pythia-410m", "pythia-70m"):
    resolve_models(name, ["pythia-160m", "smollm2-135m"], lambda rows: None, lambda *progress: None)
known = {f.name: f.text + ";\\n" for f in read_outlines(underscore())[0].functions}
print(json.dumps(known | {"fresh": FRESH_JAVASCRIPT, "renamed": renamed_function(wholly=True)}))`),
    );
    editor.write("app.js", `${samples["_.max"]}\n${samples.fresh}`);
    editor.write("vendor/closed.js", samples["_.reduce"]);
    editor.write("vendor/blob.js", "\0");
    const cell = { cell_type: "code", source: [samples["_.map"]], metadata: {}, outputs: [] };
    const metadata = { language_info: { name: "javascript" } };
    const cells = [{ cell_type: "markdown", source: ["# Notes"], metadata: {} }, cell];
    editor.write(
      "notes.ipynb",
      JSON.stringify({ nbformat: 4, nbformat_minor: 2, metadata, cells }),
    );

    editor.configure({ "workbench.colorTheme": "Light Modern" });
    await editor.start({ "memlens.execute": true });
    page = editor.page;
  });
  afterEach((test) => page && editor.screenshot(test.name.replaceAll(/\W+/g, "-")));
  after(() => editor?.stop());

  it("installs the server when allowed to", async () => {
    await editor.open("app.js");
    const offer = await editor.see(".notification-toast", "Install the memlens server");
    assert.match(await offer.innerText(), /licence.*GB.*memory/s);
    await offer.getByRole("button", { name: "With the Model" }).waitFor();
    await offer.getByRole("button", { name: "Copies Only" }).click();
    // The borrowed dependencies give either install the model.
    await editor.see(STATUS, "pythia-410m · CPU");
    await keepModelsLoaded();
  });

  it("adds the model to that install", async () => {
    const storage = join(USER_DATA, "User/globalStorage");
    const extension = readdirSync(storage).find((name) => name.includes("memlens"));
    const installed = () => statSync(join(storage, extension, "environment/installed-wheel"));
    const first = installed();
    await editor.command("memlens: Install Model Support");
    const offer = await editor.see(".notification-toast", "server with the model?");
    await offer.getByRole("button", { name: "With the Model" }).click();
    await editor.see(STATUS, "memlens · loading");
    await editor.see(STATUS, "pythia-410m · CPU");
    assert.ok(installed().mtimeMs > first.mtimeMs);
  });

  it("marks the memorized function and no other", async () => {
    await editor.see(SQUIGGLE);
    await editor.see(".codelens-decoration", /May be memorized: about 1 in/);
    assert.equal(await page.locator(SQUIGGLE).count(), 1);
  });

  it("shows a token on hover", async () => {
    const text = await (await editor.hoverAt(1, 26)).innerText();
    assert.match(text, /" iterator".*pythia-410m \(target\).*pythia-160m \(reference\).*Weight 1/s);
  });

  it("links the diagnostic to its evidence", async () => {
    await page.keyboard.press("Escape");
    const { x, y } = await editor.placeOf(SQUIGGLE);
    await page.mouse.move(x + 25, y + 8, { steps: 4 });
    await (await editor.see(".monaco-hover a", "membership")).click();
    await editor.see(".tab", "_.max evidence");
    const preview = page.frameLocator("iframe.webview").frameLocator("#active-frame");
    await preview.getByText("The strongest evidence").waitFor();
    await editor.screenshot("evidence");
    await editor.command("View: Close All Editors");
  });

  it("shows the score under other names from a code action", async () => {
    await editor.open("app.js");
    await editor.quickFixesAt(1, 5);
    await editor.see(".action-widget", "under other names");
    for (let row = 0; row < 5; row++) await page.keyboard.press("ArrowDown");
    await editor.see(".action-widget .focused", "under other names");
    await page.keyboard.press("Enter");
    await editor.see(".tab", "_.max under other names");
    const preview = page.frameLocator("iframe.webview").frameLocator("#active-frame");
    await preview.getByText("newly changed").waitFor();
    await editor.screenshot("other-names");
    await editor.command("View: Close All Editors");
  });

  it("toggles the heat map", async () => {
    await editor.open("app.js");
    await editor.command("memlens: Toggle Heat Map");
    await editor.see(HEAT);
    await editor.see(".statusbar-item", "Heat map");
    assert.ok((await page.locator(HEAT).count()) > 40);
    for (const theme of ["Dark Modern", "Default High Contrast", "Light Modern"]) {
      editor.configure({ "workbench.colorTheme": theme });
      const kind = { D: "vs-dark", L: "vs" }[theme[0]];
      await editor.see(`.monaco-workbench.${theme.includes("Contrast") ? "hc-black" : kind}`);
      await editor.screenshot(theme);
    }
    await editor.command("memlens: Toggle Heat Map");
    await editor.gone(HEAT);
  });

  it("pauses and resumes", async () => {
    await editor.command("memlens: Pause");
    await editor.see(STATUS, "pythia-410m · paused");
    await (await editor.see(STATUS)).click();
    await editor.pick("Resume");
    await editor.see(STATUS, "pythia-410m · CPU");
  });

  it("audits the workspace into the tree and Problems", async () => {
    await editor.command("memlens: Audit Workspace");
    await editor.see(".pane .message", /^3 open, 0 settled. 0.04 flags expected by chance/);
    await editor.see(FINDING, /_\.reduce1 in [\d,]+ · vendor\/closed\.js:1/);
    await (await editor.see(FINDING, "What was examined")).click();
    await editor.see(FINDING, "Workspace: inconclusive");
    await editor.see(FINDING, "1 skipped");
    await editor.command("View: Focus Problems");
    await editor.see(".markers-panel", "closed.js");
    editor.write("vendor/closed.js", "// on another branch\n");
    await editor.gone(FINDING, "_.reduce");
    await editor.gone(".markers-panel [role=treeitem]", "closed.js");
  });

  it("accepts a finding with the quick fix", async () => {
    await (await editor.see(FINDING, "_.max")).click();
    await editor.see(".editor-instance .monaco-editor.focused");
    await editor.quickFixesAt(1, 5);
    await editor.see(".action-widget .focused", "Accept this membership finding");
    await page.keyboard.press("Enter");
    await editor.see(".quick-input-title", "Accept this finding");
    await page.keyboard.type("Listed in NOTICE\n");
    await editor.gone(SQUIGGLE);
    await editor.gone(FINDING, "_.max");
    const { accepted } = JSON.parse(readFileSync(join(editor.folder, ".memlens-baseline.json")));
    assert.deepEqual([accepted[0].name, accepted[0].reason], ["_.max", "Listed in NOTICE"]);
  });

  it("marks a notebook's cell", async () => {
    await page.mouse.move(0, 0);
    await (await editor.see(FINDING, "notes.ipynb, cell 2")).click();
    await editor.see(`.notebook-editor :is(${SQUIGGLE})`);
  });

  it("sees through new names, with no index", async () => {
    editor.write("pasted.js", samples.renamed);
    await editor.open("pasted.js");
    await editor.see(SQUIGGLE);
    const hover = await editor.hoverAt(1, 19, "would call");
    assert.match(await hover.innerText(), /under other names.*would call items obj/s);
    await editor.screenshot("restored-names");
    await editor.command("View: Close Editor");
    rmSync(join(editor.folder, "pasted.js"));
  });

  it("applies a setting at once, and a model from the picker", async () => {
    await editor.open("app.js");
    editor.configure({ "memlens.fpr": 0.999 });
    await editor.see(`.editor-instance :is(${SQUIGGLE})`);
    editor.configure({ "memlens.method": "sersem" });
    await editor.command("View: Focus Problems");
    await editor.see(".markers-panel [role=treeitem]", "by sersem");
    editor.configure({ "memlens.method": "default" });
    editor.configure({ "memlens.model": "pythia-70m", "memlens.reference": ["pythia-160m"] });
    await editor.see(STATUS, "pythia-70m · uncalibrated");
    await editor.see(".notification-toast", "can flag no score until it is calibrated");
    await editor.command("memlens: Choose Model");
    await editor.see(".quick-input-list", "needs calibration");
    await editor.screenshot("picker");
    await editor.pick(/^pythia-410mcalibrated/);
    await editor.see(STATUS, "pythia-410m · CPU");
  });

  it("finds reworded logic on save, and compares it with the model's unless paused", async () => {
    const code =
      "from tests import planted as p; print(json.dumps([str(p.adapter()), p.REWRITES['python']]))";
    const [adapter, rewrite] = JSON.parse(python(`import json; ${code}`));
    editor.write("rules.py", rewrite.replace("417", "41"));
    editor.configure({
      "memlens.model": adapter,
      "memlens.reference": [],
      "memlens.regenerateOnSave": "always",
    });
    await editor.open("rules.py");
    await editor.see(STATUS, "planted · uncalibrated");
    const line = rewrite.split("\n").findIndex((text) => text.includes("417"));
    await editor.goTo(line + 1, rewrite.split("\n")[line].indexOf("417") + 3);
    await page.keyboard.type("7");
    await page.keyboard.press("Control+s");
    await editor.see(".editor-instance .squiggly-warning");
    await editor.see(".codelens-decoration", /in other words \(confirmed\)/);
    await editor.quickFixesAt(1, 8);
    await editor.see(".action-widget", "Have the model write this function");
    await page.keyboard.press("ArrowUp");
    await editor.see(".action-widget .focused", "Have the model write this function");
    await page.keyboard.press("Enter");
    await editor.see(".tab.active", "yours ↔ planted");
    await editor.see(".monaco-diff-editor .editor.modified", "levy");
    await editor.see(".monaco-diff-editor .editor.modified", /wrote.it.back/);

    await editor.command("memlens: Pause");
    editor.write("rules.py", rewrite.replace("417", "418"));
    await editor.see(".monaco-diff-editor .editor.modified", /Paused/);
    editor.write("rules.py", rewrite);
    await editor.command("memlens: Resume");
    await editor.see(".monaco-diff-editor .editor.modified", /wrote.it.back/);
  });

  it("shows evidence on our own code, as the README does", async () => {
    editor.settings = {};
    editor.configure({ "workbench.colorTheme": "Dark Modern" });
    editor.write("lines.py", readFileSync(join(ROOT, "server/memlens/source/lines.py")));
    await editor.command("Notifications: Clear All Notifications");
    await editor.command("View: Toggle Panel Visibility");
    await editor.open("lines.py");
    await editor.command("memlens: Toggle Heat Map");
    await editor.see(HEAT);
    await page.locator(".statusbar-item[id*=memlens] .codicon-flame").waitFor();
    await editor.command("View: Toggle Primary Side Bar Visibility");
    await page.setViewportSize({ width: 1100, height: 520 });
    assert.match(await (await editor.hoverAt(39, 55)).innerText(), /Not flagged/);
  });
});
