import * as vscode from "vscode";
import type { Finding, Findings, Skipped } from "./protocol";
import { plain } from "./text";

const SKIPPED = "skipped";
const REMARKS = { none: "", running: "So far: ", cancelled: "Stopped early: ", done: "" };

type Node = Finding | Skipped | typeof SKIPPED;

export class FindingsTree implements vscode.TreeDataProvider<Node> {
  private readonly changed = new vscode.EventEmitter<undefined>();
  readonly onDidChangeTreeData = this.changed.event;
  readonly view = vscode.window.createTreeView("memlens.findings", { treeDataProvider: this });
  private report: Findings | undefined;

  show(report: Findings | undefined): void {
    this.report = report?.state === "none" ? undefined : report;
    this.view.message = this.report && heading(this.report);
    this.changed.fire(undefined);
  }

  getChildren(parent?: Node): Node[] {
    const { findings = [], skipped = [] } = this.report ?? {};
    if (parent === SKIPPED) return skipped;
    return skipped.length ? [...findings, SKIPPED] : findings;
  }

  getTreeItem(node: Node): vscode.TreeItem {
    if (node === SKIPPED) {
      const label = `${String(this.report?.skipped.length)} skipped`;
      return { id: SKIPPED, label, collapsibleState: vscode.TreeItemCollapsibleState.Collapsed };
    }
    if ("name" in node) return findingItem(node);
    const label = plain(vscode.workspace.asRelativePath(node.path));
    return { label, description: plain(node.reason), tooltip: node.reason };
  }
}

function heading(report: Findings): string {
  const { state, headline, changedFiles, findings, limits, workspace, coverage } = report;
  const files = changedFiles === 1 ? "1 file has" : `${String(changedFiles)} files have`;
  const changed = changedFiles ? ` ${files} changed since: audit again.` : "";
  const caution = state === "done" && !findings.length ? ` ${limits}` : "";
  const examined = state === "done" && coverage ? ` ${coverage.message}` : "";
  const whole = workspace ? ` ${workspace.message}` : "";
  return REMARKS[state] + headline + whole + examined + changed + caution;
}

function findingItem(finding: Finding): vscode.TreeItem {
  const file = vscode.workspace.asRelativePath(vscode.Uri.parse(finding.file));
  const place = finding.cell
    ? `, cell ${String(finding.cell)}`
    : `:${String(finding.range.start.line + 1)}`;
  const [icon, colour] =
    finding.severity === "warning"
      ? ["warning", "problemsWarningIcon.foreground"]
      : ["info", "problemsInfoIcon.foreground"];
  return {
    label: plain(finding.name),
    description: plain(`${finding.outOfDate ? "out of date" : finding.brief} · ${file}${place}`),
    tooltip: finding.outOfDate ? "This file has changed since the audit." : finding.message,
    iconPath: finding.outOfDate
      ? new vscode.ThemeIcon("history")
      : new vscode.ThemeIcon(icon, new vscode.ThemeColor(colour)),
    command: { title: "Open", command: "memlens.openFinding", arguments: [finding] },
  };
}

export async function openFinding({ file, cell, range: { start, end } }: Finding): Promise<void> {
  const uri = vscode.Uri.parse(file);
  if (cell) {
    const selections = [new vscode.NotebookRange(cell - 1, cell)];
    const notebook = await vscode.workspace.openNotebookDocument(uri);
    await vscode.window.showNotebookDocument(notebook, { selections });
  } else {
    const selection = new vscode.Range(start.line, start.character, end.line, end.character);
    await vscode.window.showTextDocument(uri, { selection });
  }
}
