// Deciding on findings and taking that back, each with a way to undo it.
import * as vscode from "vscode";
import type { Connection } from "./connection";
import type { Decided, Finding, Removal, Terms } from "./protocol";
import { counted, plain, showError } from "./text";

type Question = NonNullable<Terms["ask"]>[number];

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

export async function accept(connection: Connection, given: Terms & { uri: string }) {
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
    title: isCorrection ? "Why is that right?" : titleOf(given),
    prompt: "The reason goes in .memlens-baseline.json, for your team to commit.",
    placeHolder: given.notACopy ? "A common idiom" : "Vendored, and listed in NOTICE",
    validateInput: (text) => (text.trim() ? null : "Give a reason."),
  });
  if (!reason) return;
  await vscode.workspace.openTextDocument(vscode.Uri.parse(given.uri));
  const decision = { ...argument, ...answers, reason: reason.trim() };
  const result = await run<Decided>(connection, "accept", decision);
  if (!result) return;
  const verb = isCorrection ? "Corrected" : given.notACopy ? "Marked as not a copy" : "Accepted";
  const count = result.decided > 1 ? ` ${counted(result.decided, "finding")}` : "";
  const twins = result.twins.length ? ` So is the same code at ${result.twins.join(", ")}.` : "";
  offerUndo(`${verb}${count}.${twins}`, () => run(connection, "restore", result));
}

function titleOf({ notACopy, all }: Terms): string {
  if (notACopy) return "Mark it as not a copy";
  return all ? `Accept all of this ${all}'s findings` : "Accept this finding";
}

function isDate(text: string): boolean {
  return /^\d{4}-\d\d-\d\d$/.test(text) && !Number.isNaN(Date.parse(text));
}

export function acceptListed(connection: Connection, finding: Finding, terms: Terms = {}) {
  const { uri, fingerprint, code } = finding;
  const argument = { uri, fingerprint, code, ...terms };
  return accept(connection, argument);
}

export async function takeBack(connection: Connection, finding: Finding): Promise<void> {
  const { file: uri, fingerprint, code, entry } = finding;
  const removal = await run<Removal>(connection, "unaccept", { uri, fingerprint, code, entry });
  offerUndo(`${finding.name} is open again.`, () => run(connection, "restore", removal));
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
