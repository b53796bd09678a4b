import { homedir } from "node:os";
import * as vscode from "vscode";

/** Runs a command of memlens as a task. No shell reads its arguments. */
export async function runInTerminal(program: string, words: [string, ...string[]]): Promise<void> {
  const project = vscode.workspace.isTrusted ? vscode.workspace.workspaceFolders?.[0] : undefined;
  const cwd = project?.uri.fsPath ?? homedir();
  const execution = new vscode.ProcessExecution(program, words, { cwd });
  const scope = vscode.TaskScope.Workspace;
  await vscode.tasks.executeTask(
    new vscode.Task({ type: "process" }, scope, words[0], "memlens", execution),
  );
}
