// Accepting a finding and taking that back, each with a way to undo it.
import * as vscode from "vscode";
import type { Connection } from "./connection";
import type { Finding, Removal } from "./protocol";
import { counted, plain, showError } from "./text";

export async function accept(connection: Connection, address: { uri: string }): Promise<void> {
  const reason = await vscode.window.showInputBox({
    title: "Accept this finding",
    prompt: "The reason goes in .memlens-baseline.json, for your team to commit.",
    placeHolder: "Vendored, and listed in NOTICE",
    validateInput: (text) => (text.trim() ? null : "Give a reason."),
  });
  if (!reason) return;
  await vscode.workspace.openTextDocument(vscode.Uri.parse(address.uri));
  const entry = await run<object>(connection, "accept", { ...address, reason: reason.trim() });
  offerUndo("Accepted.", () => run(connection, "unaccept", { ...entry, uri: address.uri }));
}

export function acceptListed(connection: Connection, { uri, fingerprint, code }: Finding) {
  const address = { uri, fingerprint, code };
  return accept(connection, address);
}

export async function takeBack(connection: Connection, finding: Finding): Promise<void> {
  const { file: uri, fingerprint, code } = finding;
  const removal = await run<Removal>(connection, "unaccept", { uri, fingerprint, code });
  offerUndo(`${finding.name} is open again.`, () => run(connection, "restore", removal));
}

export async function prune(connection: Connection): Promise<void> {
  const removal = await run<Removal>(connection, "prune");
  if (!removal?.removed) {
    void vscode.window.showInformationMessage("There is nothing to prune.");
    return;
  }
  const message = `Removed ${counted(removal.removed, "acceptance")} whose code has gone.`;
  offerUndo(message, () => run(connection, "restore", removal));
}

function run<T>(connection: Connection, name: string, argument: object = {}) {
  return connection.execute<T>({ command: `memlens.${name}`, arguments: [argument] });
}

function offerUndo(message: string, undo: () => Promise<unknown>): void {
  void vscode.window.showInformationMessage(plain(message), "Undo").then((answer) => {
    if (answer) undo().catch(showError);
  });
}
