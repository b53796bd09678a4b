// Read-only documents that show the server's answers, and follow the code and the settings.
import { posix } from "node:path";
import * as vscode from "vscode";
import type { Connection } from "./connection";
import type { Comparison, CopiedSource, Named } from "./protocol";
import { plain } from "./text";

export const SCHEME = "memlens-evidence";
const REST_MS = 1000; // after a change, before its pages are made again

export type Result = Named & Partial<Comparison & CopiedSource & { markdown: string }>;

/** A page's URI holds all that it takes to make the page again, after an edit or a reload. */
export interface Page {
  command: string;
  address: Named & { uri: string };
  part: "markdown" | "original" | "text" | "regenerated";
}

interface Answer {
  source: string;
  result: Promise<Result | undefined>;
  isStale: boolean;
}

export class Pages {
  private readonly changed = new vscode.EventEmitter<vscode.Uri>();
  private readonly answers = new Map<string, Answer>();
  private timer: NodeJS.Timeout | undefined;
  private moment: string | undefined;

  constructor(
    subscriptions: vscode.Disposable[],
    private readonly connection: Connection,
    private readonly commands: string[],
  ) {
    subscriptions.push(
      vscode.workspace.registerTextDocumentContentProvider(SCHEME, {
        onDidChange: this.changed.event,
        provideTextDocumentContent: (uri) =>
          this.content(pageAt(uri)).catch((error: unknown) => plain((error as Error).message)),
      }),
      vscode.workspace.onDidChangeTextDocument(({ document, contentChanges }) => {
        if (contentChanges.length) this.outdate(document.uri.toString());
      }),
      connection.status.event(({ revision, paused, state }) => {
        const moment = JSON.stringify([revision, paused, state === "failed"]);
        // What a page shows still holds when a pause begins.
        if (moment !== this.moment && paused === false) this.outdate();
        this.moment = moment;
      }),
    );
  }

  /** Keeps an answer, and gives the URI of one part of it. */
  put(page: Page, result: Result, name: string): vscode.Uri {
    const answer = { source: page.address.uri, result: Promise.resolve(result), isStale: false };
    this.answers.set(keyOf(page), answer);
    const query = Buffer.from(JSON.stringify(page)).toString("base64url");
    const path = `/${name.replace(/[^\w. ]+/g, "")}`;
    const uri = vscode.Uri.from({ scheme: SCHEME, path, query });
    this.changed.fire(uri); // it may be open, with an older answer
    return uri;
  }

  async resultOf(page: Page): Promise<Result | undefined> {
    return this.answers.get(keyOf(page))?.result.catch(() => undefined);
  }

  private async content(page: Page): Promise<string> {
    if (!this.commands.includes(page.command)) {
      throw new Error("This page is out of date. Open it again.");
    }
    let answer = this.answers.get(keyOf(page));
    if (!answer || answer.isStale) {
      // One at a time, so that no work is done twice and no older answer comes last.
      const result = this.resultOf(page).then(() => this.askAgain(page));
      this.answers.set(
        keyOf(page),
        (answer = { source: page.address.uri, result, isStale: false }),
      );
    }
    const result = await answer.result;
    const text = result?.[page.part] ?? "The memlens server is not running.";
    if (page.part !== "regenerated" || !result?.summary) return text;
    const verdict = result.summary.match(/\S.{0,58}(?=\s|$)|\S+/g) ?? [];
    return [...verdict.map((line) => `${result.comment ?? ""} ${line}`), text].join("\n");
  }

  /** After a reload, the models take a while to come back. */
  private async askAgain({ command, address }: Page) {
    await this.connection.start(false);
    await vscode.workspace.openTextDocument(vscode.Uri.parse(address.uri));
    const request = { command, arguments: [{ ...address, wait: true }] };
    return this.connection.running && this.connection.execute<Result>(request);
  }

  /** With no source, every page is outdated. */
  private outdate(source?: string): void {
    const outdated = [...this.answers.values()].filter((own) => !source || own.source === source);
    if (!outdated.length) return;
    for (const answer of outdated) answer.isStale = true;
    clearTimeout(this.timer);
    this.timer = setTimeout(this.redo.bind(this), REST_MS);
  }

  /** VS Code keeps a document for minutes after its tab has closed, so it is the tabs that count. */
  private redo(): void {
    const tabs = vscode.window.tabGroups.all.flatMap((group) => group.tabs);
    const previews = tabs.filter(isPreview).map(({ label }) => label);
    const inEditors = new Set(tabs.flatMap(urisOf).map(String));
    const held = vscode.workspace.textDocuments.filter(({ uri }) => uri.scheme === SCHEME);
    const stale = held.filter(({ uri }) => this.answers.get(keyOf(pageAt(uri)))?.isStale);
    for (const { uri } of stale) {
      const isPreviewed = previews.some((label) => label.includes(posix.basename(uri.path)));
      if (isPreviewed || inEditors.has(uri.toString())) this.changed.fire(uri);
    }
    // It also lets go of a preview's document after some minutes, and then tells it of no change.
    const isHeld = (label: string) =>
      held.some(({ uri }) => label.includes(posix.basename(uri.path)));
    if (!previews.every(isHeld)) void vscode.commands.executeCommand("markdown.preview.refresh");
  }
}

export function pageAt(uri: vscode.Uri): Page {
  return JSON.parse(Buffer.from(uri.query, "base64url").toString()) as Page;
}

function keyOf({ command, address }: Page): string {
  return JSON.stringify([command, address]);
}

function isPreview({ input, label }: vscode.Tab): boolean {
  const isMarkdown = input instanceof vscode.TabInputWebview && input.viewType.includes("markdown");
  return isMarkdown && / (evidence|under other names)\.md/.test(label);
}

function urisOf({ input }: vscode.Tab): vscode.Uri[] {
  if (input instanceof vscode.TabInputTextDiff) return [input.original, input.modified];
  return input instanceof vscode.TabInputText ? [input.uri] : [];
}
