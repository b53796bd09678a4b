import * as vscode from "vscode";
import { vsdiag, type Middleware } from "vscode-languageclient/node";
import { auditWorkspace } from "./audit";
import { Connection } from "./connection";
import { type Address, Evidence, linkToEvidence } from "./evidence";
import { FindingsTree, openFinding } from "./findingsTree";
import { HeatMap } from "./heatMap";
import { calibrate, chooseModel, offerCalibration } from "./models";
import { LANGUAGES } from "./protocol";
import { addToIndex, offerIndex, showIndex } from "./sources";
import { StatusItem } from "./statusItem";
import { showError } from "./text";

/** The server's commands whose results need showing, and our commands that show them. */
const VIEWS = new Map([
  ["memlens.explain", "memlens.showEvidence"],
  ["memlens.regenerate", "memlens.compare"],
  ["memlens.source", "memlens.compareWithSource"],
  ["memlens.sensitivity", "memlens.showUnderOtherNames"],
]);

const middleware: Middleware = {
  // Never pulling keeps the server pushing, so open and audited files share one collection.
  provideDiagnostics: () => ({ kind: vsdiag.DocumentDiagnosticReportKind.full, items: [] }),
  handleDiagnostics(uri, diagnostics, next) {
    for (const diagnostic of diagnostics) linkToEvidence(uri, diagnostic);
    next(uri, diagnostics);
  },
  provideHover: (document, position, token, next) =>
    vscode.workspace.getConfiguration("memlens").get("hover")
      ? next(document, position, token)
      : null,
  async executeCommand(command, [argument]: object[], next): Promise<unknown> {
    const view = VIEWS.get(command);
    if (view) return vscode.commands.executeCommand(view, argument);
    if (command !== "memlens.accept") return next(command, [argument]);
    const reason = await vscode.window.showInputBox({
      title: "Accept this finding",
      prompt: "The reason goes in .memlens-baseline.json, for your team to commit.",
      placeHolder: "Vendored, and listed in NOTICE",
      validateInput: (text) => (text.trim() ? null : "Give a reason."),
    });
    return reason && next(command, [{ ...argument, reason: reason.trim() }]);
  },
};

let active: Connection | undefined;

export function activate(context: vscode.ExtensionContext): void {
  const { subscriptions } = context;
  const log = vscode.window.createOutputChannel("memlens", { log: true });
  const fileEvents = vscode.workspace.createFileSystemWatcher("**/*", true);
  const connection = new Connection(context, log, { middleware, synchronize: { fileEvents } });
  const status = new StatusItem(subscriptions);
  const tree = new FindingsTree();
  const heatMap = new HeatMap(context, connection);
  const evidence = new Evidence(subscriptions, connection);
  const restart = () => connection.stop().then(() => connection.start());

  const commands: Record<string, (argument: never) => unknown> = {
    audit: () => auditWorkspace(connection),
    toggleHeatMap: () => heatMap.toggle(),
    showEvidence: (address?: Address) => evidence.show(address),
    showUnderOtherNames: (address?: Address) => evidence.showUnderOtherNames(address),
    compare: (address?: Address) => evidence.compare(address),
    compareWithSource: (address?: Address) => evidence.compareWithSource(address),
    addToIndex: () => addToIndex(connection),
    showIndex: () => showIndex(connection),
    chooseModel: () => chooseModel(connection),
    calibrate: (model?: string) => calibrate(connection, model),
    restart,
    showLog: log.show.bind(log),
    showMenu: () => status.showMenu(),
    openFinding,
  };
  subscriptions.push(
    log,
    fileEvents,
    tree.view,
    ...Object.entries(commands).map(([name, run]) =>
      vscode.commands.registerCommand(`memlens.${name}`, (argument: never) =>
        Promise.resolve(run(argument)).then(() => undefined, showError),
      ),
    ),
    connection.status.event((now) => {
      status.show(now);
      void vscode.commands.executeCommand("setContext", "memlens.state", now.state);
      void offerCalibration(context.globalState, now);
      void offerIndex(context.globalState, now);
    }),
    connection.findings.event(tree.show.bind(tree)),
    vscode.workspace.onDidGrantWorkspaceTrust(() => connection.sendSettings()),
    vscode.workspace.onDidChangeConfiguration(async (event) => {
      const restarting = ["memlens.serverPath", "memlens.secrets"];
      if (restarting.some((name) => event.affectsConfiguration(name))) await restart();
      else if (event.affectsConfiguration("memlens")) await connection.sendSettings();
    }),
  );
  void vscode.commands.executeCommand("setContext", "memlens.languages", LANGUAGES);
  active = connection;
  void connection.start(false);
}

export function deactivate(): Promise<void> | undefined {
  return active?.stop();
}
