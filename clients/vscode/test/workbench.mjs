// Real VS Code: code-server on loopback, with the packaged extension, in headless Chromium.
// Suites take turns in one code-server. Each has its own window, project, index and user settings.
import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import {
  existsSync,
  mkdirSync,
  mkdtempSync,
  realpathSync,
  rmSync,
  symlinkSync,
  writeFileSync,
} from "node:fs";
import { tmpdir } from "node:os";
import { delimiter, dirname, join, resolve } from "node:path";
import { after } from "node:test";
import { chromium } from "playwright-core";

export const ROOT = resolve(import.meta.dirname, "../../..");
export const PYTHON = join(ROOT, ".venv/bin/python");
const EDITORS = join(ROOT, ".tools/editors");
const CODE_SERVER = join(EDITORS, "share/code-server/out/node/entry.js");
const BROWSER = ["chromium", "chromium-browser", "google-chrome"]
  .flatMap((name) => process.env.PATH.split(delimiter).map((folder) => join(folder, name)))
  .find(existsSync);
const QUIET_EDITOR = ["--disable-telemetry", "--disable-update-check", "--disable-proxy"];
const QUIET_BROWSER = ["background-networking", "component-update", "sync", "quic"];
const SETTINGS = {
  "workbench.startupEditor": "none",
  "workbench.secondarySideBar.defaultVisibility": "hidden",
  "workbench.welcomePage.walkthroughs.openOnInstall": false,
  "chat.disableAIFeatures": true,
  "editor.minimap.enabled": false,
  "files.autoSave": "off",
  "git.enabled": false,
  "javascript.validate.enable": false,
  "typescript.disableAutomaticTypeAcquisition": true,
};

export const missing =
  (!existsSync(CODE_SERVER) && "code-server is not installed") ||
  (!BROWSER && "Chromium is not on PATH");

const HOME = realpathSync(mkdtempSync(join(tmpdir(), "memlens-")));
export const DATA = join(HOME, "data");
export const USER_DATA = join(HOME, "user");
/** For every process of memlens, so that they all share one cache and one model host. */
export const ENVIRONMENT = {
  ...process.env,
  MEMLENS_CACHE_DIR: join(HOME, "cache"),
  MEMLENS_CONFIG_DIR: join(HOME, "config"),
  MEMLENS_DATA_DIR: DATA,
  MEMLENS_RUNTIME_DIR: HOME,
  // The wheel that the extension installs borrows its dependencies.
  PIP_NO_DEPS: "1",
  PYTHONPATH: python("import sysconfig; print(sysconfig.get_path('purelib'))"),
};
const KEEP_LOADED = `
import sys
from memlens.analysis.profiles import open_models
from memlens.config.settings import Settings
from memlens.inference.client import LocalHost
open_models(Settings(), host := LocalHost(), lambda rows: None).load()
print(flush=True)
sys.stdin.read()`;

let browser, codeServer, address, modelKeeper;

after(async () => {
  await (await browser)?.close();
  modelKeeper?.kill();
  if (codeServer?.exitCode === null) {
    process.kill(-codeServer.pid, "SIGKILL");
    await once(codeServer, "exit");
  }
  rmSync(HOME, { recursive: true, force: true, maxRetries: 5 });
});

export function python(code) {
  return execFileSync(PYTHON, ["-c", code], { cwd: ROOT, encoding: "utf8" }).trim();
}

export async function newPage(viewport = { width: 1280, height: 800 }) {
  const args = ["--no-first-run", ...QUIET_BROWSER.map((feature) => `--disable-${feature}`)];
  browser ??= chromium.launch({ executablePath: BROWSER, args });
  return (await browser).newPage({ viewport });
}

/** The host ends with its last client. This one stays, so that no later test loads the models. */
export async function keepModelsLoaded() {
  const options = { env: ENVIRONMENT, stdio: ["pipe", "pipe", "inherit"] };
  modelKeeper = spawn(PYTHON, ["-c", KEEP_LOADED], options);
  await once(modelKeeper.stdout, "readable");
}

/** Resolves to its address. Its PATH has a Python and no memlens. */
function startCodeServer() {
  const programs = join(HOME, "bin");
  mkdirSync(programs);
  symlinkSync(PYTHON, join(programs, "python3"));
  const env = { ...ENVIRONMENT, EXTENSIONS_GALLERY: "{}", PATH: `${programs}:/usr/bin:/bin` };
  const node = join(EDITORS, "bin/node");
  const base = [CODE_SERVER, "--config", join(HOME, "code-server.yaml")];
  base.push("--user-data-dir", USER_DATA, "--extensions-dir", join(HOME, "extensions"));
  execFileSync(node, [...base, "--install-extension", join(ROOT, "dist/memlens.vsix")], { env });
  base.push("--bind-addr", "127.0.0.1:0", "--auth", "none", ...QUIET_EDITOR);
  base.push("--disable-workspace-trust");
  codeServer = spawn(node, base, { env, detached: true, stdio: ["ignore", "pipe", "inherit"] });
  return new Promise((found, failed) => {
    codeServer.on("exit", () => failed(new Error("code-server stopped")));
    codeServer.stdout.on("data", (chunk) => {
      const match = /http:\/\/127\.0\.0\.1:\d+/.exec(chunk);
      if (match) found(match[0]);
    });
  });
}

/** A project, and a window on it. */
export class Workbench {
  folder = join(mkdtempSync(join(HOME, "suite-")), "project");

  write(path, text) {
    const file = resolve(this.folder, path);
    mkdirSync(dirname(file), { recursive: true });
    writeFileSync(file, text);
  }

  configure(settings) {
    this.settings = { ...this.settings, ...settings };
    this.write(".vscode/settings.json", JSON.stringify(this.settings));
  }

  async start(userSettings, editorSettings = {}) {
    const settings = { ...SETTINGS, ...editorSettings };
    this.write(join(USER_DATA, "User/settings.json"), JSON.stringify(settings));
    this.write(join(USER_DATA, "Machine/settings.json"), JSON.stringify(userSettings));
    address ??= startCodeServer();
    this.page = await newPage();
    this.page.setDefaultTimeout(Number(process.env.MEMLENS_TEST_PATIENCE ?? 180) * 1000);
    await this.page.route(
      (url) => url.hostname !== "127.0.0.1",
      (route) => route.abort(),
    );
    await this.page.goto(`${await address}/?folder=${this.folder}`);
    await this.see(".explorer-folders-view [role=treeitem]");
  }

  async stop() {
    // A window that is left ends its extensions. One that just vanishes is awaited for hours.
    this.page?.on("dialog", (dialog) => dialog.accept());
    await this.page?.goto("about:blank");
    await this.page?.close();
    rmSync(DATA, { recursive: true, force: true, maxRetries: 5 });
  }

  /** Waits for something to show, and returns it. */
  async see(selector, hasText) {
    const found = this.page.locator(selector, { hasText }).filter({ visible: true }).first();
    await found.waitFor();
    return found;
  }

  async gone(selector, hasText) {
    await this.page.locator(selector, { hasText }).first().waitFor({ state: "detached" });
  }

  /** Where something is drawn. VS Code redraws its marks, so find and measure in one step. */
  async placeOf(selector) {
    const measure = (own) =>
      globalThis.document.querySelector(own)?.getBoundingClientRect().toJSON();
    for (;;) {
      await this.see(selector);
      const place = await this.page.evaluate(measure, selector);
      if (place) return place;
    }
  }

  async open(name) {
    await this.page.mouse.move(0, 0);
    if (!(await this.page.locator(".explorer-folders-view").isVisible())) {
      await this.command("File: Focus on Files Explorer");
    }
    await (await this.see(".explorer-folders-view [role=treeitem]", name)).click();
    await this.see(".tab.active", name);
  }

  async pick(label) {
    await (await this.see(".quick-input-list .monaco-list-row", label)).click();
  }

  /** An editor that is still opening takes the focus, which closes the palette. So try again. */
  async palette(text, label) {
    const briefly = { timeout: 5000 };
    const row = this.page.locator(".quick-input-list .monaco-list-row", { hasText: label });
    for (let tries = 1; ; tries++) {
      try {
        await this.page.keyboard.press("F1");
        await this.page.locator(".quick-input-box input:visible").fill(text, briefly);
        return await row.filter({ visible: true }).first().click(briefly);
      } catch (error) {
        if (tries === 12) throw error;
        await this.page.keyboard.press("Escape");
      }
    }
  }

  command(title) {
    return this.palette(`>${title}`, title);
  }

  async goTo(line, column) {
    await this.palette(`:${line}:${column}`, new RegExp(`line ${line}\\b`, "i"));
    await this.see(".statusbar-item", `Ln ${line}, Col ${column}`);
  }

  /** VS Code drops a request for fixes if diagnostics change before every provider has answered. */
  async quickFixesAt(line, column) {
    const menu = this.page.locator(".action-widget:visible");
    for (let tries = 1; ; tries++) {
      await this.goTo(line, column);
      await this.page.keyboard.press("Control+.");
      await this.see(".action-widget, .monaco-editor-overlaymessage");
      if (await menu.count()) return;
      if (tries === 3) throw new Error("No quick fix is offered");
      await this.page.keyboard.press("Escape");
      await this.gone(".monaco-editor-overlaymessage");
    }
  }

  async hoverAt(line, column, hasText = "probability of the token") {
    await this.page.keyboard.press("Escape");
    await this.page.locator(".monaco-hover:visible").waitFor({ state: "detached" });
    await this.goTo(line, column);
    const hover = this.page.locator(".monaco-hover", { hasText });
    // The light bulb and word highlights that follow a move dismiss a hover that came first.
    for (let tries = 0; tries < 20 && !(await hover.isVisible()); tries++) {
      await this.command("Show or Focus Hover");
      await hover.waitFor({ timeout: 1500 }).catch(() => undefined);
    }
    return hover;
  }

  async screenshot(name) {
    await this.page.screenshot({ path: join(ROOT, "build/screenshots", `${name}.png`) });
  }
}
