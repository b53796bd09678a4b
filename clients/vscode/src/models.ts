// Choosing a model, and calibrating one.
import * as vscode from "vscode";
import type { Connection } from "./connection";
import { listModels, type Model, type Status } from "./protocol";
import { change, serverSettings } from "./settings";
import { runInTerminal } from "./terminal";
import { plain } from "./text";

type Choice = vscode.QuickPickItem & { name: string | (() => Thenable<string | undefined>) };

export async function chooseModel(connection: Connection): Promise<void> {
  const models = await (await connection.start())?.sendRequest(listModels, {});
  if (!models) return;
  const current = connection.lastStatus?.choice;
  const named: Choice[] = [
    {
      label: "auto",
      detail: "The strongest calibrated model that suits this machine",
      name: "auto",
    },
    { label: "none", detail: "No model: look only for copies and declarations", name: "none" },
    ...models.map(choiceOf),
  ];
  if (current && !named.some(({ name }) => name === current)) {
    named.unshift({ label: plain(current), name: current });
  }
  const choices: Choice[] = [
    ...named.map((choice) => (choice.name === current ? markedAsCurrent(choice) : choice)),
    { label: "$(folder) A folder…", detail: "A fine-tune or a LoRA adapter", name: askForFolder },
    {
      label: "$(cloud) A Hub id…",
      name: () => vscode.window.showInputBox({ prompt: "owner/name" }),
    },
  ];
  const title = "A model reveals only what it was itself trained on";
  const picked = (await vscode.window.showQuickPick(choices, { title }))?.name;
  const name = typeof picked === "function" ? await picked() : picked;
  if (!name) return;
  if (name !== current) await change("reference", undefined);
  await change("model", name);
  await connection.sendSettings();
  await connection.execute({ command: "memlens.reload" });
}

function markedAsCurrent(choice: Choice): Choice {
  const description = ["current", choice.description].filter(Boolean).join(" · ");
  return { ...choice, label: `$(check) ${choice.label}`, description };
}

function choiceOf(model: Model): Choice {
  const size = model.totalDownloadGb && `${String(model.totalDownloadGb)} GB download`;
  const facts = [
    model.downloaded ? "downloaded" : size,
    model.totalMemory && `${model.totalMemory} of memory`,
    model.speed && `about ${model.speed.replace(" a ", " functions a ")} on two CPU cores`,
  ];
  const found = model.detection && `finds ${(100 * model.detection.overall).toFixed(0)}% of copies`;
  const state = model.calibration === "none" ? "needs calibration" : "calibrated";
  const about = [state, found, model.cutoff && `knows code up to ${model.cutoff}`, model.licence];
  return {
    label: plain(model.name),
    description: plain(about.filter(Boolean).join(" · ")),
    detail: plain(facts.filter(Boolean).join(" · ")),
    name: model.name,
  };
}

async function askForFolder(): Promise<string | undefined> {
  const options = { canSelectFolders: true, canSelectFiles: false, openLabel: "Use this model" };
  return (await vscode.window.showOpenDialog(options))?.[0]?.fsPath;
}

export async function offerCalibration(memory: vscode.Memento, status: Status): Promise<void> {
  const key = `offeredCalibration:${status.model ?? ""}`;
  if (status.state !== "uncalibrated" || memory.get(key)) return;
  await memory.update(key, true);
  await vscode.commands.executeCommand("memlens.calibrate", status.model);
}

/** Runs in a terminal, where it shows progress. The server notices the result by itself. */
export async function calibrate(connection: Connection, uncalibrated?: string): Promise<void> {
  await connection.start();
  if (!connection.program) return;
  const why = uncalibrated
    ? `${plain(uncalibrated)} can flag no score until it is calibrated. `
    : "";
  const answer = await vscode.window.showInformationMessage(
    `${why}Calibration fetches 30 public projects from GitHub and scores about 2,000 of their ` +
      "functions, which on a CPU takes from 20 minutes to hours.",
    "Calibrate",
    "Not now",
  );
  if (answer !== "Calibrate") return;
  const settings = serverSettings();
  const flags = ["model", "reference", "method", "device", "precision"].flatMap((name) =>
    [settings[name]].flat().flatMap((value) => (value ? [`--${name}`, value as string] : [])),
  );
  await runInTerminal(connection.program, ["calibrate", ...flags]);
}
