// Getting a server, with the user's consent where that takes a download.
import { join } from "node:path";
import * as vscode from "vscode";
import { findInstaller, findServer, PrivateEnvironment, type Server } from "./install";
import type { Status } from "./protocol";

const DECLINED = "declinedInstall";
// On Linux, PyTorch brings the CUDA libraries with it.
const SIZE =
  process.platform === "linux" ? "up to 3 GB, 6 GB on disk" : "about 0.3 GB, 1 GB on disk";

/** Someone who has said no is asked again only when they ask for memlens themselves. */
export async function obtainServer(
  context: vscode.ExtensionContext,
  log: vscode.LogOutputChannel,
  show: (status: Status) => void,
  requested: boolean,
): Promise<Server | undefined> {
  const folder = join(context.globalStorageUri.fsPath, "environment");
  const own = new PrivateEnvironment(folder, context.asAbsolutePath("dist"));
  const setting = vscode.workspace.getConfiguration("memlens").get("serverPath", "");
  const found = findServer(setting, own);
  if (found) return found;

  show({ state: "failed", declined: true, message: "The server is not installed" });
  if (!requested && context.globalState.get(DECLINED)) return undefined;
  const installer = await findInstaller();
  const answer = await vscode.window.showInformationMessage(
    `Install the memlens server into a private environment with ${"uv" in installer ? "uv" : "pip"}? ` +
      `It downloads PyTorch (BSD licence), Transformers (Apache-2.0) and what they need: ${SIZE}. ` +
      "Running the default model takes about 4 GB of memory.",
    "Install",
    "Not now",
  );
  await context.globalState.update(DECLINED, answer === "Not now");
  if (answer !== "Install") return undefined;

  show({ state: "loading", message: "Installing the server" });
  const location = vscode.ProgressLocation.Notification;
  await vscode.window.withProgress(
    { location, title: "Installing memlens", cancellable: true },
    async (progress, token) => {
      const abort = new AbortController();
      token.onCancellationRequested(() => {
        abort.abort();
      });
      const line = (text: string) => {
        log.info(text);
        progress.report({ message: text.slice(0, 80) });
      };
      await own.install(installer, { line, signal: abort.signal }).catch((error: unknown) => {
        const cause = abort.signal.aborted ? "it was cancelled" : (error as Error).message;
        throw new Error(`The server was not installed: ${cause}`);
      });
    },
  );
  return findServer(setting, own);
}
