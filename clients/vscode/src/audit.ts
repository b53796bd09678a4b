// Running the workspace's audit, and running it again in a window that had one.
import { randomUUID } from "node:crypto";
import * as vscode from "vscode";
import { WorkDoneProgress } from "vscode-languageclient/node";
import type { Connection } from "./connection";
import { showError } from "./text";

const WAS_AUDITED = "wasAudited";

export class Audit {
  private awaitsResume = false;

  constructor(
    private readonly memory: vscode.Memento,
    private readonly connection: Connection,
  ) {
    connection.findings.event((report) => {
      // With no report the server has stopped, which is no reason to forget.
      if (report?.state === "done") void memory.update(WAS_AUDITED, true);
    });
    connection.status.event(({ paused }) => {
      if (this.awaitsResume && paused === false) this.restore().catch(showError);
    });
  }

  async run(): Promise<void> {
    if (!(await this.connection.start())) return;
    this.awaitsResume = false;
    await vscode.commands.executeCommand("memlens.findings.focus");
    await this.showing(vscode.ProgressLocation.Notification);
  }

  /** The server's cache makes this quick. An audit would end a pause, so it waits for that. */
  async restore(): Promise<void> {
    this.awaitsResume = this.connection.isPaused;
    if (this.awaitsResume || !this.memory.get(WAS_AUDITED)) return;
    await this.showing({ viewId: "memlens.findings" });
  }

  async clear(): Promise<void> {
    await this.memory.update(WAS_AUDITED, false);
    await this.connection.execute({ command: "memlens.clearAudit" });
  }

  private async showing(location: vscode.ProgressOptions["location"]): Promise<void> {
    const client = this.connection.running;
    if (!client) return;
    const options = { location, title: "memlens audit", cancellable: true };
    await vscode.window.withProgress(options, async (progress, cancel) => {
      const workDoneToken = randomUUID();
      let shown = 0;
      let latest: string | undefined;
      const listener = client.onProgress(WorkDoneProgress.type, workDoneToken, (update) => {
        if (update.kind !== "report") return;
        const { message, percentage = shown } = update;
        progress.report({
          message: this.connection.isPaused ? "Paused" : message,
          increment: percentage - shown,
        });
        [shown, latest] = [percentage, message];
      });
      const pauses = this.connection.status.event(({ state }) => {
        progress.report({ message: state === "paused" ? "Paused" : latest });
      });
      try {
        await this.connection.execute({ command: "memlens.auditWorkspace", workDoneToken }, cancel);
      } catch (error) {
        if (!cancel.isCancellationRequested) throw error;
      } finally {
        listener.dispose();
        pauses.dispose();
      }
    });
  }
}
