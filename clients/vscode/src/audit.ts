import { randomUUID } from "node:crypto";
import * as vscode from "vscode";
import { WorkDoneProgress } from "vscode-languageclient/node";
import type { Connection } from "./connection";

export async function auditWorkspace(connection: Connection): Promise<void> {
  const client = await connection.start();
  if (!client) return;
  await vscode.commands.executeCommand("memlens.findings.focus");
  const location = vscode.ProgressLocation.Notification;
  await vscode.window.withProgress(
    { location, title: "memlens audit", cancellable: true },
    async (progress, cancel) => {
      const workDoneToken = randomUUID();
      let shown = 0;
      const listener = client.onProgress(WorkDoneProgress.type, workDoneToken, (update) => {
        if (update.kind !== "report") return;
        const { message, percentage = shown } = update;
        progress.report({ message, increment: percentage - shown });
        shown = percentage;
      });
      try {
        await connection.execute({ command: "memlens.auditWorkspace", workDoneToken }, cancel);
      } catch (error) {
        if (!cancel.isCancellationRequested) throw error;
      } finally {
        listener.dispose();
      }
    },
  );
}
