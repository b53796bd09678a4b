// Deciding on findings and taking that back, each with a way to undo it.
import * as vscode from "vscode";
import type { Connection } from "./connection";
import type { Decided, Finding, Group, Removal, Terms } from "./protocol";
import { counted, plain, showError } from "./text";

type Question = NonNullable<Terms["ask"]>[number];

const NAMED_TWINS = 5;
const QUESTIONS: Record<Question, vscode.InputBoxOptions> = {
  until: {
    title: "Accept it until",
    prompt: "The last day on which the decision holds. The finding is then open again.",
    placeHolder: "2030-12-31",
    validateInput: (text) => (isDate(text.trim()) ? null : "Give a date like 2030-12-31."),
  },
  source: {
    title: "Correct its origin",
    prompt: "A package URL or a URL. Leave it empty to keep the origin.",
    placeHolder: "pkg:npm/name@1.0.0",
    validateInput: (text) =>
      /^(pkg:\S+|https?:\/\/\S+|)$/.test(text.trim()) ? null : "Start with pkg: or https://.",
  },
  licence: {
    title: "Correct its licence",
    prompt:
      "An SPDX expression, which your policy then judges. Leave it empty to keep the licence.",
    placeHolder: "MIT",
  },
};

/** `given` has an address, or else `findings`, which are the rows of `group`. */
export async function accept(connection: Connection, given: Terms, group?: Group) {
  const { ask = [], ...argument } = given;
  const answers: Partial<Record<Question, string>> = {};
  for (const question of ask) {
    const answer = await vscode.window.showInputBox(QUESTIONS[question]);
    if (answer === undefined) return;
    if (answer.trim()) answers[question] = answer.trim();
  }
  if (ask.length && !Object.keys(answers).length) return;
  const isCorrection = Boolean(answers.source ?? answers.licence);
  const reason = await vscode.window.showInputBox({
    title: isCorrection ? "Why is that right?" : titleOf(given, group),
    prompt: "The reason goes in .memlens-baseline.json, for your team to commit.",
    placeHolder: given.notACopy ? "A common idiom" : "Vendored, and listed in NOTICE",
    validateInput: (text) => (text.trim() ? null : "Give a reason."),
  });
  if (!reason) return;
  const decision = { ...argument, ...answers, reason: reason.trim() };
  const result = await run<Decided>(connection, "accept", decision);
  if (!result) return;
  const verb = isCorrection ? "Corrected" : given.notACopy ? "Marked as not a copy" : "Accepted";
  offerUndo(outcomeOf(result, verb, group), () => run(connection, "restore", result));
}

function titleOf({ notACopy, all }: Terms, group?: Group): string {
  if (group) {
    const subject = `${counted(group.findings.length, "finding")} of ${plain(group.name)}`;
    return notACopy ? `Mark ${subject} as not a copy` : `Accept ${subject}`;
  }
  if (notACopy) return "Mark it as not a copy";
  return all ? `Accept all of this ${all}'s findings` : "Accept this finding";
}

function outcomeOf({ decided, twins }: Decided, verb: string, group?: Group): string {
  const count = group || decided > 1 ? `: ${counted(decided, "finding")}` : "";
  const left = (group?.findings.length ?? 0) - decided;
  const missed = left > 0 ? ` Left out: ${String(left)} in changed or unsaved files.` : "";
  const more = twins.length > NAMED_TWINS ? ` and ${String(twins.length - NAMED_TWINS)} more` : "";
  const places = twins.slice(0, NAMED_TWINS).join(", ") + more;
  return `${verb}${count}.${places && ` So is the same code at ${places}.`}${missed}`;
}

function isDate(text: string): boolean {
  return /^\d{4}-\d\d-\d\d$/.test(text) && !Number.isNaN(Date.parse(text));
}

/** The server knows a listed file, so it need not be opened. */
export function acceptListed(connection: Connection, row: Finding | Group, terms: Terms = {}) {
  if (!("findings" in row)) return accept(connection, { ...addressOf(row), ...terms });
  const argument = { findings: row.findings.map(addressOf), ...terms };
  return accept(connection, argument, row);
}

export async function takeBack(connection: Connection, row: Finding | Group): Promise<void> {
  const listed = "findings" in row ? row.findings.filter(({ entry }) => entry) : [row];
  const findings = listed.map((finding) => ({ ...addressOf(finding), entry: finding.entry }));
  const removal = await run<Removal>(connection, "unaccept", { findings });
  const subject = listed.length > 1 ? `${counted(listed.length, "finding")} are` : `${row.name} is`;
  offerUndo(`${subject} open again.`, () => run(connection, "restore", removal));
}

function addressOf({ file, fingerprint, code }: Finding) {
  return { uri: file, fingerprint, code };
}

export async function prune(connection: Connection): Promise<void> {
  const removal = await run<Removal>(connection, "prune");
  if (!removal?.removed) {
    void vscode.window.showInformationMessage("There is nothing to prune.");
    return;
  }
  const message = `Removed ${counted(removal.removed, "acceptance")} whose code has gone.`;
  offerUndo(message, () => run(connection, "restore", removal));
}

function run<T>(connection: Connection, name: string, argument: object = {}) {
  return connection.execute<T>({ command: `memlens.${name}`, arguments: [argument] });
}

function offerUndo(message: string, undo: () => Promise<unknown>): void {
  void vscode.window.showInformationMessage(plain(message), "Undo").then((answer) => {
    if (answer) undo().catch(showError);
  });
}
