// A function's explanation, as a Markdown preview, and the model's version or a copy's source, as a diff.
import * as vscode from "vscode";
import type { Connection } from "./connection";
import { type Comparison, type CopiedSource } from "./protocol";
import { plain } from "./text";

const SCHEME = "memlens-evidence";
const LINKS = new Map([
  ["membership", "memlens.showEvidence"],
  ["copied", "memlens.compareWithSource"],
]);

/** The server takes a line, counted from 0, or a fingerprint. */
export type Address = { uri: string } & ({ line: number } | { fingerprint: string });

export class Evidence {
  private readonly pages = new Map<string, string>();

  constructor(
    subscriptions: vscode.Disposable[],
    private readonly connection: Connection,
  ) {
    subscriptions.push(
      vscode.workspace.registerTextDocumentContentProvider(SCHEME, {
        provideTextDocumentContent: (uri) => this.pages.get(uri.query),
      }),
    );
  }

  show(address = atCursor()): Promise<void> {
    return this.preview("memlens.explain", "evidence", address);
  }

  showUnderOtherNames(address = atCursor()): Promise<void> {
    return this.preview("memlens.sensitivity", "under other names", address);
  }

  private async preview(command: string, title: string, address?: Address): Promise<void> {
    if (!address) return;
    await vscode.workspace.openTextDocument(vscode.Uri.parse(address.uri));
    const request = { command, arguments: [address] };
    const page = await this.connection.execute<{ name: string; markdown: string }>(request);
    if (!page) return;
    const uri = this.keep(`${page.name} ${title}.md`, page.markdown);
    await vscode.commands.executeCommand("markdown.showPreviewToSide", uri);
  }

  /** Has the model write the function now, and opens the two versions side by side. */
  async compare(address = atCursor()): Promise<void> {
    if (!address) return;
    const { languageId } = await vscode.workspace.openTextDocument(vscode.Uri.parse(address.uri));
    const request = { command: "memlens.regenerate", arguments: [address] };
    const location = vscode.ProgressLocation.Notification;
    const result = await vscode.window.withProgress(
      { location, title: "memlens: the model is writing", cancellable: true },
      (_, cancel) =>
        this.connection.execute<Comparison>(request, cancel).catch((error: unknown) => {
          if (!cancel.isCancellationRequested) throw error;
        }),
    );
    if (!result) return;
    const texts = [result.original, result.regenerated];
    await this.diff(result.name, texts, `yours ↔ ${result.model}`, languageId);
    void vscode.window.showInformationMessage(plain(result.summary));
  }

  async compareWithSource(address = atCursor()): Promise<void> {
    if (!address) return;
    const { languageId } = await vscode.workspace.openTextDocument(vscode.Uri.parse(address.uri));
    const request = { command: "memlens.source", arguments: [address] };
    const copy = await this.connection.execute<CopiedSource>(request);
    if (!copy) return;
    await this.diff(copy.name, [copy.text, copy.original], `${copy.title} ↔ yours`, languageId);
  }

  private async diff(name: string, texts: string[], title: string, languageId: string) {
    const sides = texts.map((text) => this.keep(name, text));
    for (const uri of sides) {
      const document = await vscode.workspace.openTextDocument(uri);
      await vscode.languages.setTextDocumentLanguage(document, languageId);
    }
    await vscode.commands.executeCommand("vscode.diff", ...sides, plain(`${name}: ${title}`));
  }

  private keep(name: string, text: string): vscode.Uri {
    const query = String(this.pages.size);
    this.pages.set(query, text);
    return vscode.Uri.from({ scheme: SCHEME, path: `/${name.replace(/[^\w. ]+/g, "")}`, query });
  }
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
