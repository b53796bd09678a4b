import * as vscode from "vscode";

const SERVER_SETTINGS = [
  ...["model", "reference", "method", "fpr", "device", "precision"],
  ...["regenerateOnSave", "execute", "judge", "judgeUrl"],
  ...["threads", "unloadAfter", "index", "secrets", "fullScores", "restoreNames", "similar"],
];

/** Null for what the user has not set, so that a default here never hides memlens.toml. */
export function serverSettings(): Record<string, unknown> {
  const settings = vscode.workspace.getConfiguration("memlens");
  const given = SERVER_SETTINGS.map((name): [string, unknown] => {
    const { globalValue, workspaceValue } = settings.inspect(name) ?? {};
    const key = name.replace(/[A-Z]/g, (letter) => `_${letter.toLowerCase()}`);
    return [key, (workspaceValue ?? globalValue) === undefined ? null : settings.get(name)];
  });
  const usersIndex = settings.inspect("index")?.globalValue ?? null;
  return {
    ...Object.fromEntries(given),
    ...(workspaceNamesAServer() ? { index: usersIndex } : {}),
    trusted: vscode.workspace.isTrusted,
  };
}

/** Wider than the server's own test, so that no spelling passes here and is a URL there. */
function isUrl(index: unknown): boolean {
  return typeof index === "string" && /:\/\/|^\W*http\S?:/iu.test(index);
}

/** Such a server would be sent the user's token, so the setting is left out. */
export function workspaceNamesAServer(): boolean {
  return isUrl(vscode.workspace.getConfiguration("memlens").inspect("index")?.workspaceValue);
}

/** The served index in the user's own settings. The server takes one only as it starts. */
export function indexServer(): unknown {
  const { index } = serverSettings();
  return isUrl(index) ? index : undefined;
}

/** Changes a setting in the place where it takes effect. */
export async function change(name: string, value: unknown): Promise<void> {
  const settings = vscode.workspace.getConfiguration("memlens");
  const isGlobal = settings.inspect(name)?.workspaceValue === undefined;
  await settings.update(name, value, isGlobal);
}
