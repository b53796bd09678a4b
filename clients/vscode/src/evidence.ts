// A function's explanation, shown as a Markdown preview beside the code.
import * as vscode from "vscode";
import type { Connection } from "./connection";

const SCHEME = "memlens-evidence";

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

  async show(address = atCursor()): Promise<void> {
    if (!address) return;
    await vscode.workspace.openTextDocument(vscode.Uri.parse(address.uri));
    const request = { command: "memlens.explain", arguments: [address] };
    const page = await this.connection.execute<{ name: string; markdown: string }>(request);
    if (!page) return;
    const query = String(this.pages.size);
    this.pages.set(query, page.markdown);
    const path = `/${page.name.replace(/[^\w.]+/g, "")} evidence.md`;
    const uri = vscode.Uri.from({ scheme: SCHEME, path, query });
    await vscode.commands.executeCommand("markdown.showPreviewToSide", uri);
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
    /^(?!vscode-notebook).*\.ipynb$/i.test(uri.toString())
  ) {
    return;
  }
  const address: Address = { uri: uri.toString(), line: diagnostic.range.start.line };
  const query = encodeURIComponent(JSON.stringify([address]));
  diagnostic.code.target = vscode.Uri.from({
    scheme: "command",
    path: "memlens.showEvidence",
    query,
  });
}
