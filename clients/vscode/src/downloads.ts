// A download's progress as a notification. The language client would hide it in the status bar.
import * as vscode from "vscode";
import type * as lsp from "vscode-languageclient/node";
import { plain } from "./text";

const TITLE = "memlens download";

type Update = lsp.WorkDoneProgressBegin | lsp.WorkDoneProgressReport | lsp.WorkDoneProgressEnd;

export class Downloads {
  private readonly shown = new Map<lsp.ProgressToken, (update: Update) => void>();

  /** Shows an update if it is a download's, and says whether the language client may skip it. */
  takes(token: lsp.ProgressToken, update: Update, cancel: () => void): boolean {
    if (update.kind === "begin" && update.title === TITLE) this.begin(token, cancel);
    this.shown.get(token)?.(update);
    return this.shown.has(token);
  }

  /** For a server that has stopped. */
  endAll(): void {
    for (const show of this.shown.values()) show({ kind: "end" });
  }

  private begin(token: lsp.ProgressToken, cancel: () => void): void {
    const location = vscode.ProgressLocation.Notification;
    const options = { location, title: "memlens", cancellable: true };
    void vscode.window.withProgress(options, (progress, cancelled) => {
      cancelled.onCancellationRequested(cancel);
      let done = 0;
      return new Promise<void>((finish) => {
        this.shown.set(token, (update) => {
          if (update.kind === "end") {
            this.shown.delete(token);
            finish();
            return;
          }
          const increment = Math.max((update.percentage ?? 0) - done, 0);
          done += increment;
          progress.report({ message: plain(update.message ?? "Starting a download"), increment });
        });
      });
    });
  }
}
