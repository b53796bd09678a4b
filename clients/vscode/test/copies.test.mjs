// From no index to a pasted copy beside its source and a review of it, with no model.
import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { chmodSync } from "node:fs";
import { join } from "node:path";
import { after, afterEach, before, describe, it } from "node:test";
import { startHub } from "./hub.mjs";
import { ENVIRONMENT, missing, python, ROOT, Workbench } from "./workbench.mjs";

const SQUIGGLE = ".editor-instance :is(.squiggly-warning, .squiggly-info)";
const MEMLENS = join(ROOT, ".venv/bin/memlens");
const ROW = ".customview-tree [role=treeitem]";
const HEADING = ".pane .message";
const TOAST = ".notification-toast";
const STATUS = ".statusbar-item[id*=memlens][id$=status]";

describe("a copy in VS Code", { skip: !process.env.CI && missing }, () => {
  let editor, page, renamed, hub;

  async function press(selector, text, button) {
    const found = await editor.see(selector, text);
    await found.hover();
    await found.getByRole("button", { name: button }).click();
  }

  before(async () => {
    assert.ok(!missing, missing);
    editor = new Workbench();
    renamed = python("from benchmarks.demo import renamed_function; print(renamed_function())");
    editor.write("app.js", "// Pasted below.\n");
    editor.configure({ "memlens.model": "none" });
    hub = await startHub();
    const [server, cache] = ["../server", "../hub"].map((name) => join(editor.folder, name));
    const variables = `HF_ENDPOINT=${hub.url} HF_HUB_CACHE=${cache} HF_HUB_OFFLINE=0 NO_PROXY=127.0.0.1`;
    editor.write(server, `#!/bin/sh\n${variables} exec "${MEMLENS}" "$@"\n`);
    chmodSync(server, 0o755);
    await editor.start({ "memlens.serverPath": server });
    page = editor.page;
  });
  afterEach((test) => page && editor.screenshot(test.name.replaceAll(/\W+/g, "-")));
  after(() => Promise.all([hub?.stop(), editor?.stop()]));

  it("says that there is no index, and makes one", async () => {
    await editor.open("app.js");
    const offer = await editor.see(".notification-toast", "has no index");
    await offer.getByRole("button", { name: "Add to the Index" }).click();
    await editor.pick("A package, repository or file");
    await editor.see(".quick-input-message", "A package URL");
    await page.keyboard.type(`${python("from benchmarks.demo import SOURCE; print(SOURCE)")}\n`);
    await editor.see(".single-terminal-tab .codicon-check, .terminal-tabs-entry .codicon-check");
    await editor.command("View: Toggle Panel Visibility");
    await editor.command("memlens: Show the Index");
    await editor.see(".quick-input-list .monaco-list-row", /underscore1\.3\.1 [\d,]+ lines/);
    await page.keyboard.press("Escape");
  });

  it("marks a pasted and renamed function", async () => {
    await editor.goTo(2, 1);
    await page.context().grantPermissions(["clipboard-read", "clipboard-write"]);
    await page.evaluate((text) => globalThis.navigator.clipboard.writeText(text), renamed);
    await page.keyboard.press("Control+v");
    await editor.see(SQUIGGLE);
    await editor.see(".codelens-decoration", "Copy: matches underscore 1.3.1 (MIT)");
  });

  it("shows its source and licence on hover", async () => {
    const text = await (await editor.hoverAt(4, 9, "Licence")).innerText();
    assert.match(text, /underscore\.js:\d+-\d+.*names changed.*Licence: MIT.*Jeremy Ashkenas/s);
  });

  it("opens it beside its source", async () => {
    await page.keyboard.press("Escape");
    await (await editor.see(".codelens-decoration a", "Copy: matches")).click();
    await editor.see(".tab.active", /underscore 1\.3\.1.* ↔ yours/);
    await editor.see(".monaco-diff-editor .editor.original", "iterator");
    await editor.see(".monaco-diff-editor .editor.modified", "measure");
  });

  it("lists it after an audit", async () => {
    await editor.command("memlens: Audit Workspace");
    await editor.see(".pane .message", "1 open");
    await editor.see(".customview-tree [role=treeitem]", "underscore, MIT");
  });

  it("marks it as not a copy from the side bar, and undoes that", async () => {
    const row = await editor.see(".customview-tree [role=treeitem]", "underscore, MIT");
    await row.click({ button: "right" });
    await (await editor.see(".monaco-menu .action-item", "Not a Copy")).hover();
    await page.keyboard.press("Enter");
    await editor.see(".quick-input-title", "Mark it as not a copy");
    await page.keyboard.type("An idiom\n");
    await editor.see(".pane .message", "0 open, 1 settled");
    const toast = await editor.see(".notification-toast", "Marked as not a copy");
    await toast.getByRole("button", { name: "Undo" }).click();
    await editor.see(".pane .message", "1 open");
  });

  it("audits again when a source is added", async () => {
    const code = "from tests.copies.test_jsx import SOURCE, studio";
    const [source, studio] = JSON.parse(
      python(`import json; ${code}; print(json.dumps([SOURCE["rack.jsx"], studio()]))`),
    );
    const cell = { cell_type: "code", source: [renamed], metadata: {}, outputs: [] };
    const metadata = { language_info: { name: "javascript" } };
    editor.write("notes.ipynb", JSON.stringify({ nbformat: 4, metadata, cells: [cell] }));
    editor.write("studio.jsx", studio);
    editor.write("../racks/rack.jsx", source);
    await editor.see(ROW, "underscore 1.3.1 · MIT (2)");
    execFileSync(MEMLENS, ["index", "add", join(editor.folder, "../racks")], { env: ENVIRONMENT });
    await editor.see(ROW, "racks · GPL-3.0-only (1)");
    await editor.see(HEADING, /^3 open/);
  });

  it("accepts a notebook's row, and a group at once", async () => {
    await press(ROW, "notes.ipynb, cell 1", "Accept");
    await editor.see(".quick-input-title", "Accept this finding");
    await page.keyboard.type("Credited\n");
    await press(TOAST, "So is the same code at app.js", "Undo");
    await press(ROW, "underscore 1.3.1 · MIT (2)", "Accept All");
    await editor.see(".quick-input-title", "Accept 2 findings of underscore 1.3.1 · MIT");
    await editor.screenshot("accepting-a-group");
    await page.keyboard.type("Credited\n");
    await editor.see(HEADING, /^1 open, 2 settled/);
    await editor.command("Notifications: Clear All Notifications");
    await (await editor.see(ROW, "2 settled")).click();
    await press(ROW, "underscore 1.3.1 · MIT (2)", "Take Back");
    await editor.see(HEADING, /^3 open/);
  });

  it("ignores a copy in JSX from one of its inner lines", async () => {
    await (await editor.see(ROW, "racks, GPL")).click();
    await editor.see(".tab.active", "studio.jsx");
    await editor.quickFixesAt(9, 20);
    await editor.see(".action-widget .focused", "Accept this copied finding");
    await editor.screenshot("fixes-in-jsx");
    for (let row = 0; row < 6; row++) await page.keyboard.press("ArrowDown");
    await editor.see(".action-widget .focused", "Ignore this copied finding");
    await page.keyboard.press("Enter");
    await editor.see(".view-line", /\{\/\*.memlens:.ignore\[copied\].\*\/\}/);
    await editor.goTo(5, 35);
    await page.keyboard.type("Bought ");
    await editor.see(HEADING, /^2 open, 1 settled/);
  });

  it("shows a declaration on hover", async () => {
    const body = "def tally(pots):\n    count = len(pots) * 3\n    return count\n";
    editor.write("tally.py", `# Copied from https://stackoverflow.com/a/1234567\n${body}`);
    await editor.open("tally.py");
    const text = await (await editor.hoverAt(3, 7, "Licence")).innerText();
    assert.match(text, /declared to come from.*Licence: CC-BY-SA/s);
  });

  it("says why there is no evidence, and which model is chosen", async () => {
    await page.keyboard.press("Escape");
    await editor.see(STATUS, "model off");
    await editor.command("memlens: Show Evidence for This Function");
    await editor.see(TOAST, "The model is off");
    editor.write("notes.txt", "Fire on Friday.\n");
    await editor.open("notes.txt");
    await editor.command("memlens: Show Evidence for This Function");
    await editor.see(TOAST, "notes.txt is not open as code");
    await editor.command("memlens: Choose Model");
    await editor.see(".quick-input-list .monaco-list-row:has(.codicon-check)", /none\s*current/);
  });

  it("retries a download, shows its progress, pauses it and cancels it", async () => {
    await page.keyboard.press("Escape");
    await editor.open("tally.py");
    await editor.command("Notifications: Clear All Notifications");
    hub.isDown = true;
    editor.configure({ "memlens.model": "loop/model", "memlens.reference": ["loop/other"] });
    await press(TOAST, "Download loop/model", /^Download$/);
    await editor.see(TOAST, "limiting requests");
    await editor.screenshot("failed-download");
    hub.isDown = false;
    await press(TOAST, "limiting requests", "Retry");
    await editor.see(TOAST, /Downloading loop\/model \(30 MB\), model 1 of 2: [1-4]\d%/);
    await editor.screenshot("downloading");
    await editor.command("memlens: Pause");
    await editor.see(TOAST, /Paused: \d+%/);
    await editor.command("memlens: Resume");
    await press(TOAST, "Downloading loop/model", "Cancel");
    await editor.see(`${STATUS} .codicon-circle-slash`);
    await hub.dropped();
  });
});
