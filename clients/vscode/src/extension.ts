import * as vscode from "vscode";
import { vsdiag, type Middleware } from "vscode-languageclient/node";
import { accept, acceptListed, prune, takeBack } from "./acceptances";
import { offerAgentTools } from "./agentTools";
import { Audit } from "./audit";
import { Connection } from "./connection";
import { type Address, Evidence, linkToEvidence, VIEWS } from "./evidence";
import { FindingsTree, openFinding } from "./findingsTree";
import { HeatMap } from "./heatMap";
import { calibrate, chooseModel, offerCalibration } from "./models";
import { type Finding, SCORED_LANGUAGES } from "./protocol";
import { addToIndex, offerIndex, showIndex, warnOfWorkspaceServer } from "./sources";
import { indexServer } from "./settings";
import { StatusItem } from "./statusItem";
import { showError } from "./text";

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
    if (command === "memlens.accept" && active) return accept(active, argument as Address);
    return next(command, [argument]);
  },
};

let active: Connection | undefined;

export function activate(context: vscode.ExtensionContext): void {
  const { subscriptions } = context;
  const log = vscode.window.createOutputChannel("memlens", { log: true });
  const fileEvents = vscode.workspace.createFileSystemWatcher("**/*");
  const connection = new Connection(context, log, { middleware, synchronize: { fileEvents } });
  const status = new StatusItem(subscriptions);
  const tree = new FindingsTree(context.workspaceState);
  const audit = new Audit(context.workspaceState, connection);
  const heatMap = new HeatMap(context, connection);
  const evidence = new Evidence(subscriptions, connection);
  const restart = async () => {
    await connection.stop();
    await connection.start();
    audit.restore().catch(showError);
  };

  const commands: Record<string, (argument: never) => unknown> = {
    audit: () => audit.run(),
    closeAudit: () => audit.clear(),
    groupFindings: () => tree.group(),
    filterFindings: () => tree.filter(),
    acceptFinding: (finding: Finding) => acceptListed(connection, finding),
    acceptUntil: (finding: Finding) => acceptListed(connection, finding, { ask: ["until"] }),
    acceptFile: (finding: Finding) => acceptListed(connection, finding, { all: "file" }),
    acceptSource: (finding: Finding) => acceptListed(connection, finding, { all: "source" }),
    notACopy: (finding: Finding) => acceptListed(connection, finding, { notACopy: true }),
    correctFinding: (finding: Finding) =>
      acceptListed(connection, finding, { ask: ["source", "licence"] }),
    takeBack: (finding: Finding) => takeBack(connection, finding),
    pruneAccepted: () => prune(connection),
    hideHeatMap: () => heatMap.toggle(),
    toggleHeatMap: () => heatMap.toggle(),
    showEvidence: (address?: Address) => evidence.show(address),
    showUnderOtherNames: (address?: Address) => evidence.showUnderOtherNames(address),
    compare: (address?: Address) => evidence.compare(address),
    compareWithSource: (address?: Address) => evidence.compareWithSource(address),
    addToIndex: () => addToIndex(connection),
    showIndex: () => showIndex(connection),
    chooseModel: () => chooseModel(connection),
    installModel: async () => {
      if (await connection.installModel()) await restart();
    },
    calibrate: (model?: string) => calibrate(connection, model),
    restart,
    showLog: log.show.bind(log),
    showMenu: () => status.showMenu(),
    openFinding,
  };
  let server = indexServer();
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
      tree.showStatus(now);
      void vscode.commands.executeCommand("setContext", "memlens.state", now.state);
      void offerCalibration(context.globalState, now);
      void offerIndex(context.globalState, now);
    }),
    connection.findings.event(tree.show.bind(tree)),
    vscode.workspace.onDidGrantWorkspaceTrust(() => connection.sendSettings()),
    vscode.workspace.onDidChangeConfiguration(async (event) => {
      const restarting = ["memlens.serverPath", "memlens.secrets"];
      if (event.affectsConfiguration("memlens.index")) warnOfWorkspaceServer();
      const hasOtherServer = indexServer() !== server;
      server = indexServer();
      if (hasOtherServer || restarting.some((name) => event.affectsConfiguration(name))) {
        await restart();
      } else if (event.affectsConfiguration("memlens")) await connection.sendSettings();
    }),
  );
  void vscode.commands.executeCommand("setContext", "memlens.languages", SCORED_LANGUAGES);
  warnOfWorkspaceServer();
  offerAgentTools(subscriptions, connection);
  active = connection;
  connection
    .start(false)
    .then(() => audit.restore())
    .catch(showError);
}

export function deactivate(): Promise<void> | undefined {
  return active?.stop();
}
