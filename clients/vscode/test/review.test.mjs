// A reviewer settles three copies and one flag. The side bar and the gate agree at each step.
import assert from "node:assert/strict";
import { spawnSync } from "node:child_process";
import { readFileSync, renameSync } from "node:fs";
import { join } from "node:path";
import { after, afterEach, before, describe, it } from "node:test";
import { DATA, ENVIRONMENT, missing, python, ROOT, Workbench } from "./workbench.mjs";

const MEMLENS = join(ROOT, ".venv/bin/memlens");
const ROW = ".customview-tree [role=treeitem]";
const HEADING = ".pane .message";

describe("a review in VS Code", { skip: !process.env.CI && missing }, () => {
  let editor, page;
  const preview = () => page.frameLocator("iframe.webview").frameLocator("#active-frame");

  /** Waits for the side bar to list these as open, and holds the command line against it. */
  async function expectOpen(names, settled) {
    await editor.see(HEADING, new RegExp(`^${names.length} open, ${settled} settled[^:]*chance.$`));
    for (const name of names) await editor.see(`${ROW}[aria-level="1"]`, name);
    const command = ["audit", "--fail-on", "note", "--format", "json"];
    const { status, stdout } = spawnSync(MEMLENS, command, {
      cwd: editor.folder,
      env: ENVIRONMENT,
    });
    const open = JSON.parse(stdout).findings.filter((finding) => finding.status === "open");
    assert.deepEqual([status, open.map(({ name }) => name).sort()], [1, names.toSorted()]);
  }

  async function press(row, action) {
    const item = await editor.see(ROW, row);
    await item.hover();
    await item.getByRole("button", { name: action }).click();
  }

  before(async () => {
    assert.ok(!missing, missing);
    editor = new Workbench();
    const samples = JSON.parse(
      python(`
import json
from pathlib import Path
from benchmarks.packages import underscore
from memlens.syntax.outline import read_outlines
from tests.copies.samples import GPL_HEADER, KILN, MIT, SAMPLES, TIDES, indexed
indexed(
    Path(${JSON.stringify(DATA)}),
    kiln={"kiln.js": KILN, "LICENSE": MIT},
    tides={"tides.py": GPL_HEADER + TIDES},
    cheese={"cheese.rb": SAMPLES["cheese.rb"]},
)
known = {f.name: f.text + ";\\n" for f in read_outlines(underscore())[0].functions}
print(json.dumps(SAMPLES | known))`),
    );
    for (const name of ["kiln.js", "tides.py", "cheese.rb"]) {
      editor.write(`old/${name}`, samples[name]);
    }
    editor.write("app.js", samples["_.max"]);
    await editor.start({ "memlens.serverPath": MEMLENS });
    page = editor.page;
  });
  afterEach((test) => page && editor.screenshot(test.name.replaceAll(/\W+/g, "-")));
  after(() => editor?.stop());

  it("audits, and groups by licence", async () => {
    await editor.command("memlens: Audit Workspace");
    await editor.see(ROW, "tides · GPL-3.0-only (1)");
    await editor.command("memlens: Group Findings");
    await editor.pick(/^Licence/);
    for (const name of ["MIT", "GPL-3.0-only", "unknown", "No source named"]) {
      await editor.see(ROW, `${name} (1)`);
    }
    await editor.screenshot("grouped");
    await editor.command("memlens: Group Findings");
    await editor.pick("Nothing");
    await expectOpen(["kilnCurve", "slack_water", "turning_days", "_.max"], 0);
  });

  it("attributes the copy under MIT", async () => {
    await (await editor.see(ROW, "kilnCurve")).click();
    await editor.see(".tab.active", "kiln.js");
    await editor.quickFixesAt(1, 5);
    await editor.see(".action-widget .focused", "Attribute to kiln (MIT)");
    await page.keyboard.press("Enter");
    await editor.see(".view-line", "SnippetEnd");
    await page.keyboard.press("Control+s");
    await editor.gone(".tab.dirty");
    assert.match(readFileSync(join(editor.folder, "old/kiln.js"), "utf8"), /Harbour Project/);
    await expectOpen(["slack_water", "turning_days", "_.max"], 1);
  });

  it("accepts the copy under the GPL, and takes that back", async () => {
    await press("slack_water", "Accept");
    await editor.see(".quick-input-title", "Accept this finding");
    await page.keyboard.type("Bought\n");
    await expectOpen(["turning_days", "_.max"], 2);
    await (await editor.see(ROW, "2 settled")).click();
    await press(/slack_waterBought/, "Take Back");
    await editor.see(HEADING, "3 open");
    const toast = await editor.see(".notification-toast", "slack_water is open again");
    await toast.getByRole("button", { name: "Undo" }).click();
    await press(/slack_waterBought/, "Take Back");
    await expectOpen(["slack_water", "turning_days", "_.max"], 1);
  });

  it("follows a renamed folder", async () => {
    await editor.command("View: Close All Editors");
    renameSync(join(editor.folder, "old"), join(editor.folder, "new"));
    await editor.see(ROW, /slack_water.*new\/tides\.py/);
    await expectOpen(["slack_water", "turning_days", "_.max"], 1);
  });

  it("has the audit and an evidence page again after a reload", async () => {
    await (await editor.see(ROW, "_.max")).click();
    await editor.see(".tab.active", "app.js");
    await editor.command("memlens: Show Evidence for This Function");
    await preview().getByText("What to do").waitFor();
    await Promise.all([page.waitForEvent("load"), editor.command("Developer: Reload Window")]);
    await expectOpen(["slack_water", "turning_days", "_.max"], 1);
    await preview().getByText("What to do").waitFor();
  });

  it("makes the page again after an edit", async () => {
    const fresh = python("from tests.samples import FRESH_JAVASCRIPT as text; print(text)");
    editor.write("app.js", fresh.replace(/function \w+/, "_.max = function"));
    await preview().getByText("Not flagged: about").waitFor();
    assert.equal(await preview().getByText("What to do").count(), 0);
  });

  it("stays paused through a reload, and the page follows a resume", async () => {
    await editor.command("memlens: Pause");
    await editor.see(HEADING, "Paused.");
    await Promise.all([page.waitForEvent("load"), editor.command("Developer: Reload Window")]);
    await preview().getByText("Paused. Resume memlens").waitFor();
    await editor.see(HEADING, /^Paused\.$/);
    await editor.screenshot("paused-after-a-reload");
    await editor.command("memlens: Resume");
    await preview().getByText("Not flagged: about").waitFor();
    await editor.see(HEADING, /^3 open, 1 settled/); // the new text is a copy of kiln's
  });

  it("has the page follow the error rate and the model", async () => {
    editor.configure({ "memlens.fpr": 0.999 });
    await preview().getByText("What to do").waitFor();
    editor.configure({ "memlens.fpr": undefined, "memlens.model": "none" });
    await preview().getByText("The model is off").waitFor();
    await editor.see(HEADING, /^3 open, 1 settled\.$/);
  });

  it("shows a bad setting, and offers the CPU for a device that is not there", async () => {
    editor.configure({ "memlens.fpr": 7 });
    await editor.see(HEADING, "`fpr` must be");
    const device = process.platform === "linux" ? "mps" : "cuda";
    editor.configure({ "memlens.fpr": undefined, "memlens.model": "", "memlens.device": device });
    const toast = await editor.see(".notification-toast", 'the setting memlens.device = "cpu"');
    await editor.screenshot("no-such-device");
    await toast.getByRole("button", { name: "Use the CPU" }).click();
    await preview().getByText("Not flagged: about").waitFor();
  });
});
