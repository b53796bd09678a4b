// A function's explanation, as a Markdown preview, and the model's version or a copy's source, as a diff.
import * as vscode from "vscode";
import type { Connection } from "./connection";
import { type Page, pageAt, Pages, type Result, SCHEME } from "./pages";
import { plain } from "./text";

/** The server's commands whose results need showing, and our commands that show them. */
export const VIEWS = new Map([
  ["memlens.explain", "memlens.showEvidence"],
  ["memlens.regenerate", "memlens.compare"],
  ["memlens.source", "memlens.compareWithSource"],
  ["memlens.sensitivity", "memlens.showUnderOtherNames"],
]);
const LINKS = new Map([
  ["membership", "memlens.showEvidence"],
  ["verbatim", "memlens.compare"],
  ["functional", "memlens.compare"],
  ["copied", "memlens.compareWithSource"],
  ["similar", "memlens.compareWithSource"],
]);

/** The server takes a line, counted from 0, or a fingerprint. */
export type Address = { uri: string } & ({ line: number } | { fingerprint: string });

export class Evidence {
  private readonly pages: Pages;
  private readonly shared = vscode.window.createTextEditorDecorationType({
    backgroundColor: new vscode.ThemeColor("editor.findMatchHighlightBackground"),
    border: "1px solid",
    borderRadius: "2px",
  });

  constructor(
    subscriptions: vscode.Disposable[],
    private readonly connection: Connection,
  ) {
    this.pages = new Pages(subscriptions, connection, [...VIEWS.keys()]);
    subscriptions.push(
      vscode.workspace.onDidChangeTextDocument(({ document }) => {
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
    const found = await this.ask("memlens.source", address);
    if (found) await diff(found, ["text", "original"], `${found.result.title ?? ""} ↔ yours`);
    await this.markShared();
  }

  /** A rewrite's lines all differ from its source's, so a diff alone would show nothing. */
  private async markShared(): Promise<void> {
    for (const editor of vscode.window.visibleTextEditors) {
      if (editor.document.uri.scheme !== SCHEME) continue;
      const page = pageAt(editor.document.uri);
      if (page.part !== "original" && page.part !== "text") continue;
      const ranges = (await this.pages.resultOf(page))?.shared?.[page.part] ?? [];
      editor.setDecorations(
        this.shared,
        ranges.map(({ start, end }) => {
          return new vscode.Range(start.line, start.character, end.line, end.character);
        }),
      );
    }
  }

  private async preview(command: string, title: string, address: Address): Promise<void> {
    const found = await this.ask(command, address);
    if (!found) return;
    const uri = found.uriOf("markdown", `${found.result.name} ${title}.md`);
    await vscode.commands.executeCommand("markdown.showPreviewToSide", uri);
  }

  private async ask(command: string, given: Address, cancel?: vscode.CancellationToken) {
    const { languageId } = await vscode.workspace.openTextDocument(vscode.Uri.parse(given.uri));
    const result = await this.connection.execute<Result>({ command, arguments: [given] }, cancel);
    if (!result) return undefined;
    const address = { uri: given.uri, name: result.name, line: result.line };
    const uriOf = (part: Page["part"], name: string) =>
      this.pages.put({ command, address, part }, result, name);
    return { result, languageId, uriOf };
  }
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

function atCursor(): Address {
  const editor = vscode.window.activeTextEditor;
  if (!editor || editor.document.uri.scheme === SCHEME) {
    throw new Error("Put the cursor in a source file first.");
  }
  return { uri: editor.document.uri.toString(), line: editor.selection.active.line };
}

/** Points a diagnostic's link at its own function's evidence, in place of the general guide. */
export function linkToEvidence(uri: vscode.Uri, diagnostic: vscode.Diagnostic): void {
  if (typeof diagnostic.code !== "object") return;
  const path = LINKS.get(String(diagnostic.code.value));
  if (!path || /^(?!vscode-notebook).*\.ipynb$/i.test(uri.toString())) return;
  const address: Address = { uri: uri.toString(), line: diagnostic.range.start.line };
  const query = encodeURIComponent(JSON.stringify([address]));
  diagnostic.code.target = vscode.Uri.from({
    scheme: "command",
    path,
    query,
  });
}
