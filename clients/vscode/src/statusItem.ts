import * as vscode from "vscode";
import { LANGUAGES, type Status } from "./protocol";
import { plain } from "./text";

const ICONS: Record<Status["state"], string> = {
  idle: "flame",
  loading: "loading~spin",
  ready: "flame",
  busy: "sync~spin",
  uncalibrated: "warning",
  paused: "debug-pause",
  failed: "error",
};

export class StatusItem {
  private readonly item = vscode.window.createStatusBarItem(
    "status",
    vscode.StatusBarAlignment.Right,
  );
  private status: Status = { state: "idle", message: "Not started" };

  constructor(subscriptions: vscode.Disposable[]) {
    this.item.name = "memlens";
    this.item.command = "memlens.showMenu";
    subscriptions.push(this.item, vscode.window.onDidChangeActiveTextEditor(this.draw.bind(this)));
  }

  show(status: Status): void {
    this.status = status;
    this.draw();
  }

  async showMenu(): Promise<void> {
    const restart = this.status.declined ? "Set Up memlens" : "Restart Server";
    const work = [
      { label: "$(search) Audit Workspace", command: "memlens.audit" },
      { label: "$(flame) Toggle Heat Map", command: "memlens.toggleHeatMap" },
      this.status.paused
        ? { label: "$(debug-start) Resume", command: "memlens.resume" }
        : { label: "$(debug-pause) Pause", command: "memlens.pause" },
    ];
    const upkeep = [
      { label: `$(debug-restart) ${restart}`, command: "memlens.restart" },
      { label: "$(library) Show the Index", command: "memlens.showIndex" },
      { label: "$(chip) Choose Model", command: "memlens.chooseModel" },
      { label: "$(cloud-download) Install Model Support", command: "memlens.installModel" },
      { label: "$(law) Calibrate Model", command: "memlens.calibrate" },
      { label: "$(output) Show Log", command: "memlens.showLog" },
    ];
    const isRunning = this.status.paused !== undefined;
    const hasFailed = this.status.state === "failed";
    const items = hasFailed ? [...upkeep, ...(isRunning ? work : [])] : [...work, ...upkeep];
    const picked = await vscode.window.showQuickPick(items, { placeHolder: this.status.message });
    if (picked) await vscode.commands.executeCommand(picked.command);
  }

  private draw(): void {
    const { state, model, device, message, declined, choice } = this.status;
    const hardware = choice === "none" ? "model off" : device?.split(" ")[0]?.toUpperCase();
    const hasNews = ["loading", "uncalibrated", "paused", "failed"].includes(state);
    const words = plain(
      [model ?? "memlens", hasNews ? state : hardware].filter(Boolean).join(" · "),
    );
    this.item.text = declined ? "$(circle-slash) memlens" : `$(${ICONS[state]}) ${words}`;
    this.item.tooltip = `memlens: ${message}${device ? ` (${device})` : ""}`;
    const isAlarm = state === "failed" && !declined;
    this.item.backgroundColor = isAlarm
      ? new vscode.ThemeColor("statusBarItem.errorBackground")
      : undefined;
    const language = vscode.window.activeTextEditor?.document.languageId ?? "";
    if (LANGUAGES.includes(language) || state === "loading") this.item.show();
    else this.item.hide();
  }
}
