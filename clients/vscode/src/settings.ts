import * as vscode from "vscode";

const SERVER_SETTINGS = [
  ...["model", "reference", "method", "fpr", "device", "precision"],
  ...["regenerateOnSave", "execute", "judge", "judgeUrl"],
  ...["threads", "unloadAfter", "index", "secrets", "fullScores", "similar"],
];

/** Null for what the user has not set, so that a default here never hides memlens.toml. */
export function serverSettings(): Record<string, unknown> {
  const settings = vscode.workspace.getConfiguration("memlens");
  const given = SERVER_SETTINGS.map((name): [string, unknown] => {
    const { globalValue, workspaceValue } = settings.inspect(name) ?? {};
    const key = name.replace(/[A-Z]/g, (letter) => `_${letter.toLowerCase()}`);
    return [key, (workspaceValue ?? globalValue) === undefined ? null : settings.get(name)];
  });
  return { ...Object.fromEntries(given), trusted: vscode.workspace.isTrusted };
}

/** Changes a setting in the place where it takes effect. */
export async function change(name: string, value: unknown): Promise<void> {
  const settings = vscode.workspace.getConfiguration("memlens");
  const isGlobal = settings.inspect(name)?.workspaceValue === undefined;
  await settings.update(name, value, isGlobal);
}
