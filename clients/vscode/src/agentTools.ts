// Offering `memlens mcp` to the editor's own agent.
import * as vscode from "vscode";
import type { Connection } from "./connection";
import { serverSettings } from "./settings";

interface Definition {
  cwd?: vscode.Uri;
}

/** The part of VS Code 1.101 that is used here. An older editor lacks it. */
interface WithMcp {
  McpStdioServerDefinition?: new (
    label: string,
    command: string,
    args: string[],
    env: Record<string, string>,
  ) => Definition;
  lm: {
    registerMcpServerDefinitionProvider(
      id: string,
      provider: {
        onDidChangeMcpServerDefinitions: vscode.Event<void>;
        provideMcpServerDefinitions(): Definition[];
      },
    ): vscode.Disposable;
  };
}

/** Each folder gets a server of its own, since one reads only inside its folder. */
export function offerAgentTools(subscriptions: vscode.Disposable[], connection: Connection): void {
  const editor = vscode as unknown as WithMcp;
  const Server = editor.McpStdioServerDefinition;
  if (!Server) return;

  const definitions = () => {
    const program = connection.installedProgram();
    const folders = vscode.workspace.workspaceFolders ?? [];
    if (!program || !vscode.workspace.isTrusted) return [];
    const { index } = serverSettings();
    const env = typeof index === "string" && index ? { MEMLENS_INDEX: index } : undefined;
    return folders.map(({ name, uri }) => {
      const label = folders.length > 1 ? `memlens (${name})` : "memlens";
      const server = new Server(label, program, ["mcp", uri.fsPath], env ?? {});
      server.cwd = uri;
      return server;
    });
  };

  const changed = new vscode.EventEmitter<void>();
  let offered = "";
  const follow = () => {
    const now = JSON.stringify(definitions());
    if (now !== offered) changed.fire();
    offered = now;
  };
  subscriptions.push(
    changed,
    editor.lm.registerMcpServerDefinitionProvider("memlens", {
      onDidChangeMcpServerDefinitions: changed.event,
      provideMcpServerDefinitions: definitions,
    }),
    connection.launched.event(follow),
    vscode.workspace.onDidChangeWorkspaceFolders(follow),
    vscode.workspace.onDidGrantWorkspaceTrust(follow),
    vscode.workspace.onDidChangeConfiguration((event) => {
      if (event.affectsConfiguration("memlens.index")) follow();
    }),
  );
}
