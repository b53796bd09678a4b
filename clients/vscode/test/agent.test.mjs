// The editor's own MCP client starts the server that the extension offers.
import assert from "node:assert/strict";
import { join } from "node:path";
import { after, before, describe, it } from "node:test";
import { missing, ROOT, Workbench } from "./workbench.mjs";

describe("the tools for VS Code's agent", { skip: !process.env.CI && missing }, () => {
  let editor;

  before(async () => {
    assert.ok(!missing, missing);
    editor = new Workbench();
    editor.write("app.js", "// Nothing yet.\n");
    editor.configure({ "memlens.model": "none" });
    const serverPath = join(ROOT, ".venv/bin/memlens");
    await editor.start({ "memlens.serverPath": serverPath }, { "chat.disableAIFeatures": false });
  });
  after(async () => {
    await editor?.screenshot("agent-tools");
    await editor?.stop();
  });

  it("are listed, and start", async () => {
    await editor.open("app.js");
    await editor.see(".notification-toast", "has no index");
    await editor.command("MCP: List Servers");
    await editor.pick("memlens");
    await editor.pick("Start Server");
    await editor.see(".part.panel .view-line", /Discovered\s4\stools/);
  });
});
