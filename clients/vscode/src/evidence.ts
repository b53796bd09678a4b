// A function's explanation, as a Markdown preview, and the model's version or a copy's source, as a diff.
import * as vscode from "vscode";
import type { Connection } from "./connection";
import type { Comparison, CopiedSource, Named } from "./protocol";
import { plain } from "./text";

const SCHEME = "memlens-evidence";
const REST_MS = 1000; // after an edit, before its pages are made again
/** The server's commands whose results need showing, and our commands that show them. */
export const VIEWS = new Map([
  ["memlens.explain", "memlens.showEvidence"],
  ["memlens.regenerate", "memlens.compare"],
  ["memlens.source", "memlens.compareWithSource"],
  ["memlens.sensitivity", "memlens.showUnderOtherNames"],
]);
const LINKS = new Map([
  ["membership", "memlens.showEvidence"],
  ["copied", "memlens.compareWithSource"],
]);

/** The server takes a line, counted from 0, or a fingerprint. */
export type Address = { uri: string } & ({ line: number } | { fingerprint: string });

type Result = Named & Partial<Comparison & CopiedSource & { markdown: string }>;

/** A page's URI holds all that it takes to make the page again, after an edit or a reload. */
interface Page {
  command: string;
  address: Named & { uri: string };
  part: "markdown" | "original" | "text" | "regenerated";
}

export class Evidence {
  private readonly changed = new vscode.EventEmitter<vscode.Uri>();
  private readonly answers = new Map<string, Promise<Result | undefined>>();
  private readonly timers = new Map<string, NodeJS.Timeout>();
  private readonly shared = vscode.window.createTextEditorDecorationType({
    backgroundColor: new vscode.ThemeColor("editor.findMatchHighlightBackground"),
    border: "1px solid",
    borderRadius: "2px",
  });

  constructor(
    subscriptions: vscode.Disposable[],
    private readonly connection: Connection,
  ) {
    subscriptions.push(
      vscode.workspace.registerTextDocumentContentProvider(SCHEME, {
        onDidChange: this.changed.event,
        provideTextDocumentContent: (uri) =>
          this.content(uri).catch((error: unknown) => plain((error as Error).message)),
      }),
      vscode.workspace.onDidChangeTextDocument(({ document }) => {
        this.redoSoon(document.uri.toString());
        if (document.uri.scheme === SCHEME) void this.markShared();
      }),
      this.shared,
      vscode.window.onDidChangeVisibleTextEditors(() => void this.markShared()),
    );
  }

  show(address = atCursor()): Promise<void> {
    return this.preview("memlens.explain", "evidence", address);
  }

  showUnderOtherNames(address = atCursor()): Promise<void> {
    return this.preview("memlens.sensitivity", "under other names", address);
  }

  /** Has the model write the function now, and opens the two versions side by side. */
  async compare(address = atCursor()): Promise<void> {
    if (!address) return;
    const location = vscode.ProgressLocation.Notification;
    const found = await vscode.window.withProgress(
      { location, title: "memlens: the model is writing", cancellable: true },
      (_, cancel) =>
        this.ask("memlens.regenerate", address, cancel).catch((error: unknown) => {
          if (!cancel.isCancellationRequested) throw error;
        }),
    );
    if (!found) return;
    await diff(found, ["original", "regenerated"], `yours ↔ ${found.result.model ?? ""}`);
  }

  async compareWithSource(address = atCursor()): Promise<void> {
    const found = address && (await this.ask("memlens.source", address));
    if (found) await diff(found, ["text", "original"], `${found.result.title ?? ""} ↔ yours`);
    await this.markShared();
  }

  /** A rewrite's lines all differ from its source's, so a diff alone would show nothing. */
  private async markShared(): Promise<void> {
    for (const editor of vscode.window.visibleTextEditors) {
      if (editor.document.uri.scheme !== SCHEME) continue;
      const { command, address, part } = pageAt(editor.document.uri);
      if (part !== "original" && part !== "text") continue;
      const answer = this.answers.get(JSON.stringify([command, address]));
      const ranges = (await answer?.catch(() => undefined))?.shared?.[part] ?? [];
      editor.setDecorations(
        this.shared,
        ranges.map(({ start, end }) => {
          return new vscode.Range(start.line, start.character, end.line, end.character);
        }),
      );
    }
  }

  private async preview(command: string, title: string, address?: Address): Promise<void> {
    const found = address && (await this.ask(command, address));
    if (!found) return;
    const uri = found.uriOf("markdown", `${found.result.name} ${title}.md`);
    this.changed.fire(uri); // it may be open, with an older answer
    await vscode.commands.executeCommand("markdown.showPreviewToSide", uri);
  }

  private async ask(command: string, given: Address, cancel?: vscode.CancellationToken) {
    const { languageId } = await vscode.workspace.openTextDocument(vscode.Uri.parse(given.uri));
    const result = await this.connection.execute<Result>({ command, arguments: [given] }, cancel);
    if (!result) return undefined;
    const address = { uri: given.uri, name: result.name, line: result.line };
    this.answers.set(JSON.stringify([command, address]), Promise.resolve(result));
    const uriOf = (part: Page["part"], name: string) => {
      const query = Buffer.from(JSON.stringify({ command, address, part })).toString("base64url");
      return vscode.Uri.from({ scheme: SCHEME, path: `/${name.replace(/[^\w. ]+/g, "")}`, query });
    };
    return { result, languageId, uriOf };
  }

  private async content(uri: vscode.Uri): Promise<string> {
    const { command, address, part } = pageAt(uri);
    if (!VIEWS.has(command)) throw new Error("This page is out of date. Open it again.");
    const key = JSON.stringify([command, address]);
    const answer = this.answers.get(key) ?? this.askAgain(command, address);
    this.answers.set(key, answer);
    const result = await answer.catch((error: unknown) => {
      this.answers.delete(key);
      throw error;
    });
    const text = result?.[part] ?? "The memlens server is not running.";
    if (part !== "regenerated" || !result?.summary) return text;
    const verdict = result.summary.match(/\S.{0,58}(?=\s|$)|\S+/g) ?? [];
    return [...verdict.map((line) => `${result.comment ?? ""} ${line}`), text].join("\n");
  }

  /** After a reload, the models take a while to come back. */
  private async askAgain(command: string, address: Page["address"]) {
    await this.connection.start(false);
    await vscode.workspace.openTextDocument(vscode.Uri.parse(address.uri));
    const request = { command, arguments: [{ ...address, wait: true }] };
    return this.connection.running && this.connection.execute<Result>(request);
  }

  private redoSoon(source: string): void {
    if (source.startsWith(SCHEME)) return;
    clearTimeout(this.timers.get(source));
    const redo = () => {
      for (const key of this.answers.keys()) {
        if (key.includes(JSON.stringify(source))) this.answers.delete(key);
      }
      for (const { uri } of vscode.workspace.textDocuments) {
        if (uri.scheme === SCHEME && pageAt(uri).address.uri === source) this.changed.fire(uri);
      }
    };
    this.timers.set(source, setTimeout(redo, REST_MS));
  }
}

function pageAt(uri: vscode.Uri): Page {
  return JSON.parse(Buffer.from(uri.query, "base64url").toString()) as Page;
}

async function diff(
  found: {
    result: Result;
    languageId: string;
    uriOf: (part: Page["part"], name: string) => vscode.Uri;
  },
  parts: Page["part"][],
  title: string,
): Promise<void> {
  const { result, languageId, uriOf } = found;
  const sides = parts.map((part) => uriOf(part, result.name));
  const known = result.language ? await vscode.languages.getLanguages() : [];
  const sourceId = known.find((id) => id === result.language) ?? languageId;
  for (const uri of sides) {
    const document = await vscode.workspace.openTextDocument(uri);
    const id = pageAt(uri).part === "text" ? sourceId : languageId;
    await vscode.languages.setTextDocumentLanguage(document, id);
  }
  await vscode.commands.executeCommand("vscode.diff", ...sides, plain(`${result.name}: ${title}`));
}

function atCursor(): Address | undefined {
  const editor = vscode.window.activeTextEditor;
  return editor && { uri: editor.document.uri.toString(), line: editor.selection.active.line };
}

/** Points a diagnostic's link at its own function's evidence, in place of the general guide. */
export function linkToEvidence(uri: vscode.Uri, diagnostic: vscode.Diagnostic): void {
  if (
    typeof diagnostic.code !== "object" ||
    diagnostic.code.value === "secret" ||
    /^(?!vscode-notebook).*\.ipynb$/i.test(uri.toString())
  ) {
    return;
  }
  const path = LINKS.get(String(diagnostic.code.value)) ?? "memlens.compare";
  const address: Address = { uri: uri.toString(), line: diagnostic.range.start.line };
  const query = encodeURIComponent(JSON.stringify([address]));
  diagnostic.code.target = vscode.Uri.from({
    scheme: "command",
    path,
    query,
  });
}
