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
import { type Finding, type Group, SCORED_LANGUAGES, type Terms } from "./protocol";
import { addToIndex, offerIndex, showIndex, warnOfWorkspaceServer } from "./sources";
import { change, indexServer } from "./settings";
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
    if (command === "memlens.accept" && active) return accept(active, argument as Terms);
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
    acceptGroup: (group: Group) => acceptListed(connection, group),
    acceptUntil: (row: Finding | Group) => acceptListed(connection, row, { ask: ["until"] }),
    acceptFile: (finding: Finding) => acceptListed(connection, finding, { all: "file" }),
    acceptSource: (finding: Finding) => acceptListed(connection, finding, { all: "source" }),
    notACopy: (row: Finding | Group) => acceptListed(connection, row, { notACopy: true }),
    correctFinding: (row: Finding | Group) =>
      acceptListed(connection, row, { ask: ["source", "licence"] }),
    takeBack: (row: Finding | Group) => takeBack(connection, row),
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
      vscode.commands.registerCommand(`memlens.${name}`, async (argument: never) => {
        try {
          await run(argument);
        } catch (error) {
          showError(error);
        }
      }),
    ),
    connection.status.event((now) => {
      status.show(now);
      tree.showStatus(now);
      void vscode.commands.executeCommand("setContext", "memlens.canPause", now.paused === false);
      void vscode.commands.executeCommand("setContext", "memlens.isPaused", now.paused === true);
      void offerCalibration(context.globalState, now);
      void offerIndex(context.globalState, now);
    }),
    connection.remedy.event((remedy) => {
      (remedy === "useCpu" ? change("device", "cpu") : chooseModel(connection)).catch(showError);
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
