// From no index to a pasted copy beside its source, with no model.
import assert from "node:assert/strict";
import { join } from "node:path";
import { after, afterEach, before, describe, it } from "node:test";
import { missing, python, ROOT, Workbench } from "./workbench.mjs";

const SQUIGGLE = ".editor-instance :is(.squiggly-warning, .squiggly-info)";

describe("a copy in VS Code", { skip: !process.env.CI && missing }, () => {
  let editor, page, renamed;

  before(async () => {
    assert.ok(!missing, missing);
    editor = new Workbench();
    renamed = python("from benchmarks.demo import renamed_function; print(renamed_function())");
    editor.write("app.js", "// Pasted below.\n");
    editor.configure({ "memlens.model": "none" });
    await editor.start({ "memlens.serverPath": join(ROOT, ".venv/bin/memlens") });
    page = editor.page;
  });
  afterEach((test) => page && editor.screenshot(test.name.replaceAll(/\W+/g, "-")));
  after(() => editor?.stop());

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
});
