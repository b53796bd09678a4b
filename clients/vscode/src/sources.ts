// The index of sources: seeing what is in it, and adding to it.
import * as vscode from "vscode";
import type { Connection } from "./connection";
import { runInTerminal } from "./terminal";
import { listSources, type Status } from "./protocol";
import { workspaceNamesAServer } from "./settings";
import { plain } from "./text";

const TOLD = "toldOfNoIndex";

export async function offerIndex(memory: vscode.Memento, status: Status): Promise<void> {
  if (status.sources !== 0 || status.state !== "ready" || memory.get(TOLD)) return;
  await memory.update(TOLD, true);
  const answer = await vscode.window.showInformationMessage(
    "memlens has no index, so it cannot name the source or licence of a copy. " +
      '"memlens: Add to the Index" makes one.',
    "Add to the Index",
  );
  if (answer) await vscode.commands.executeCommand("memlens.addToIndex");
}

export function warnOfWorkspaceServer(): void {
  if (!workspaceNamesAServer()) return;
  void vscode.window.showWarningMessage(
    'memlens ignores "memlens.index" in this workspace\'s settings: a workspace cannot name a ' +
      "server. To use that index, put its URL in your user settings.",
  );
}

async function chooseFolder(): Promise<string[] | undefined> {
  const options = { canSelectFiles: false, canSelectFolders: true, openLabel: "Add" };
  const chosen = await vscode.window.showOpenDialog(options);
  return chosen && ["--", ...chosen.map((uri) => uri.fsPath)];
}

async function askForSource(): Promise<string[] | undefined> {
  const source = await vscode.window.showInputBox({
    title: "Add to the index",
    prompt: "A package URL, a git URL, or the path of a folder, an archive or training data.",
    placeHolder: "pkg:npm/underscore@1.13.6",
  });
  return source?.trim() ? ["--", source.trim()] : undefined;
}

/** Runs in a terminal, where it shows progress. The server notices the result by itself. */
export async function addToIndex(connection: Connection): Promise<void> {
  const client = await connection.start();
  if (!client || !connection.program) return;
  const project = vscode.workspace.workspaceFolders?.[0]?.uri.fsPath;
  const dependencies = {
    label: "This project's dependencies",
    detail: "Downloads the packages that its lock files and manifests name.",
    flags: () => ["--dependencies", project ?? ""],
  };
  const choices: { label: string; detail?: string; flags: () => unknown }[] = [
    {
      label: "Widely copied projects",
      detail: "About 330 projects in ten languages. Downloads about 460 MB.",
      flags: () => ["--starter"],
    },
    ...(project && vscode.workspace.isTrusted ? [dependencies] : []),
    { label: "A package, repository or file…", flags: askForSource },
    { label: "A folder…", flags: chooseFolder },
  ];
  const picked = await vscode.window.showQuickPick(choices, { title: "Add to the index" });
  const flags = (await picked?.flags()) as string[] | undefined;
  if (!flags) return;
  const { folder } = await client.sendRequest(listSources, {});
  await runInTerminal(connection.program, ["index", "add", "--index", folder, ...flags]);
}

export async function showIndex(connection: Connection): Promise<void> {
  const client = await connection.start();
  if (!client) return;
  const { folder, sources } = await client.sendRequest(listSources, {});
  const add = { label: "$(add) Add to the Index…", alwaysShow: true };
  const rows = sources.map(({ name, version, lines, location }) => ({
    label: plain(name),
    description: plain(`${version ?? ""} ${lines.toLocaleString("en")} lines`.trim()),
    detail: plain(location),
  }));
  rows.sort((a, b) => a.label.localeCompare(b.label));
  const title = plain(`The index in ${folder}`);
  if ((await vscode.window.showQuickPick([add, ...rows], { title })) === add) {
    await addToIndex(connection);
  }
}
