// The side bar: the audit's findings, grouped and filtered.
import * as vscode from "vscode";
import type { Finding, Findings, Group, Status } from "./protocol";
import { counted, plain } from "./text";

const REMARKS = { none: "", running: "So far: ", cancelled: "Stopped early: ", done: "" };
const UNNAMED = "No source named";
const BY_DEFAULT = "Source and licence";
const GROUPINGS: Record<string, ((finding: Finding) => string) | undefined> = {
  [BY_DEFAULT]: (finding) =>
    finding.source ? `${sourceOf(finding)} · ${licenceOf(finding)}` : UNNAMED,
  Source: sourceOf,
  Licence: licenceOf,
  File: fileOf,
  Nothing: undefined,
};
const RESTARTED = "The index, the model or a setting has changed, so the audit runs again.";
const STATUSES = ["All", "Open", "Settled"];

interface Branch {
  item: vscode.TreeItem;
  children?: Node[];
}
type Node = Finding | Branch | (Branch & Group);

export class FindingsTree implements vscode.TreeDataProvider<Node> {
  private readonly changed = new vscode.EventEmitter<undefined>();
  readonly onDidChangeTreeData = this.changed.event;
  readonly view = vscode.window.createTreeView("memlens.findings", { treeDataProvider: this });
  private report: Findings | undefined;
  private status: Status | undefined;

  constructor(private readonly memory: vscode.Memento) {}

  show(report: Findings | undefined): void {
    this.report = report?.state === "none" ? undefined : report;
    this.draw();
    this.changed.fire(undefined);
  }

  showStatus(status: Status): void {
    this.status = status;
    this.draw();
  }

  group(): Promise<void> {
    return this.choose("grouping", "Group findings by", Object.keys(GROUPINGS));
  }

  filter(): Promise<void> {
    return this.choose("shown", "Show findings that are", STATUSES);
  }

  getChildren(parent?: Node): Node[] {
    if (parent) return ("item" in parent && parent.children) || [];
    if (!this.report) return [];
    const { findings, accepted, skipped, headline, workspace, coverage, limits } = this.report;
    const shown = this.memory.get<string>("shown", "All");
    const settled = this.grouped(accepted, "settled");
    const skips = skipped.map(({ path, reason }) =>
      leaf(vscode.workspace.asRelativePath(path), reason),
    );
    const about = [headline, workspace?.message, coverage?.message, limits].join(" ");
    const isClean = this.report.state === "done" && !findings.length;
    return [
      ...(shown === "Settled" ? settled : this.grouped(findings, "open")),
      ...(shown === "All" ? branch("settled", `${String(accepted.length)} settled`, settled) : []),
      ...branch("skipped", `${String(skipped.length)} skipped`, skips),
      // VS Code keeps an id's first state, so the open one has an id of its own.
      ...branch(`about ${String(isClean)}`, "What was examined", sentences(about), isClean),
    ];
  }

  getTreeItem(node: Node): vscode.TreeItem {
    return "item" in node ? node.item : findingItem(node);
  }

  private async choose(key: string, title: string, choices: string[]): Promise<void> {
    const picked = await vscode.window.showQuickPick(choices, { title });
    if (picked) await this.memory.update(key, picked);
    this.show(this.report);
  }

  private grouped(findings: Finding[], id: string): Node[] {
    const nameOf = GROUPINGS[this.memory.get("grouping", BY_DEFAULT)];
    if (!nameOf) return findings;
    const groups = new Map<string, Finding[]>(findings.map((finding) => [nameOf(finding), []]));
    for (const finding of findings) groups.get(nameOf(finding))?.push(finding);
    return [...groups].map(([name, own]) => groupOf(`${id} ${name}`, name, own));
  }

  private draw(): void {
    const { report, status } = this;
    const grouping = this.memory.get<string>("grouping", BY_DEFAULT);
    const shown = this.memory.get<string>("shown", "All");
    const view = [shown !== "All" && shown, GROUPINGS[grouping] && `by ${grouping}`];
    this.view.description = view.filter(Boolean).join(", ").toLowerCase();
    const value = report?.findings.length ?? 0;
    this.view.badge = { value, tooltip: counted(value, "open finding") };
    const failure = status?.state === "failed" && status.message;
    const news = [failure, status?.paused && "Paused.", report?.restarted && RESTARTED];
    const words = [...news, report && heading(report)].filter(Boolean).join(" ");
    this.view.message = words || undefined;
  }
}

function heading({ state, findings, accepted, changedFiles, expectedByChance }: Findings): string {
  const counts = `${String(findings.length)} open, ${String(accepted.length)} settled.`;
  const chance = expectedByChance.toFixed(expectedByChance < 1 ? 2 : 1);
  const flags = expectedByChance ? ` ${chance} flags expected by chance.` : "";
  const caution = state === "done" && !findings.length ? " This is no clearance." : "";
  const next = state === "done" ? "being examined" : "changed since";
  const changed = changedFiles ? ` ${counted(changedFiles, "file")} ${next}.` : "";
  return REMARKS[state] + counts + flags + caution + changed;
}

function branch(id: string, label: string, children: Node[], isOpen = false): Branch[] {
  const { Expanded, Collapsed } = vscode.TreeItemCollapsibleState;
  const item = { id, label: plain(label), collapsibleState: isOpen ? Expanded : Collapsed };
  return children.length ? [{ item, children }] : [];
}

/** A group has the actions that suit all of its findings, and can take back any one's decision. */
function groupOf(id: string, name: string, findings: Finding[]): Branch & Group {
  const words = findings.map(actionsOf);
  const shared = ["open", "origin"].filter((word) => words.every((own) => own.includes(word)));
  const isDecided = words.some((own) => own.includes("decided"));
  const gravest = findings.find(({ severity }) => severity === "warning") ?? findings[0];
  const label = `${name} (${String(findings.length)})`;
  const item = {
    id,
    label: plain(label),
    tooltip: label,
    iconPath: gravest && iconOf(gravest),
    contextValue: ["group", ...shared, ...(isDecided ? ["decided"] : [])].join(" "),
    collapsibleState: vscode.TreeItemCollapsibleState.Expanded,
  };
  return { item, children: findings, name, findings };
}

function leaf(label: string, description = ""): Branch {
  const tooltip = description || label;
  return { item: { label: plain(label), description: plain(description), tooltip } };
}

function sentences(text: string): Branch[] {
  return text
    .split(/(?<=\.) +/)
    .flatMap((sentence) => (sentence.trim() ? leaf(sentence.trim()) : []));
}

function fileOf(finding: Finding): string {
  return vscode.workspace.asRelativePath(vscode.Uri.parse(finding.file));
}

function sourceOf({ source }: Finding): string {
  const name = source?.name ?? source?.url;
  return name ? `${name} ${source?.version ?? ""}`.trim() : UNNAMED;
}

function licenceOf({ source }: Finding): string {
  return source ? (source.licence ?? "unknown") : UNNAMED;
}

function stateOf({ outOfDate, reason, decision, expired, code, brief }: Finding): string {
  if (outOfDate) return "out of date";
  if (reason !== null) return decision === "not_a_copy" ? `not a copy: ${reason}` : reason;
  const found = code === "declared" ? `declared: ${brief}` : brief;
  return expired ? `expired: ${found}` : found;
}

function tooltipOf(finding: Finding): string {
  if (finding.outOfDate) return "This file has changed since it was examined.";
  const parts = { by: finding.decided_by, on: finding.decided_on, until: finding.until };
  const signature = Object.entries(parts).flatMap(([word, value]) => (value ? [word, value] : []));
  return signature.length ? `${finding.message} Decided ${signature.join(" ")}.` : finding.message;
}

/** The words by which package.json chooses a row's actions. */
function actionsOf({ settledBy, entry, source, code }: Finding): string[] {
  const hasOrigin = source && ["copied", "declared", "similar"].includes(code);
  const words = [settledBy ? "" : "open", entry ? "decided" : "", hasOrigin ? "origin" : ""];
  return words.filter(Boolean);
}

function findingItem(finding: Finding): vscode.TreeItem {
  const { cell, range } = finding;
  const place = cell ? `, cell ${String(cell)}` : `:${String(range.start.line + 1)}`;
  return {
    label: plain(finding.name),
    description: plain(`${stateOf(finding)} · ${fileOf(finding)}${place}`),
    tooltip: tooltipOf(finding),
    iconPath: iconOf(finding),
    contextValue: ["finding", ...actionsOf(finding)].join(" "),
    command: { title: "Open", command: "memlens.openFinding", arguments: [finding] },
  };
}

function iconOf({ outOfDate, settledBy, severity }: Finding): vscode.ThemeIcon {
  if (outOfDate || settledBy) return new vscode.ThemeIcon(outOfDate ? "history" : "check");
  const [icon, colour] = severity === "warning" ? ["warning", "Warning"] : ["info", "Info"];
  return new vscode.ThemeIcon(icon, new vscode.ThemeColor(`problems${colour}Icon.foreground`));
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
