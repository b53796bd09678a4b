// Getting a server, with the user's consent where that takes a download.
import { join } from "node:path";
import * as vscode from "vscode";
import {
  type Edition,
  editionsFor,
  findInstaller,
  findServer,
  type Installer,
  PrivateEnvironment,
  type Server,
} from "./install";
import type { Status } from "./protocol";
import { plain } from "./text";

const DECLINED = "declinedInstall";
const NOT_NOW = "Not now";
// On Linux, PyTorch brings the CUDA libraries with it.
const MODEL_SIZE =
  process.platform === "linux" ? "up to 3 GB, 6 GB on disk" : "about 0.3 GB, 1 GB on disk";
const OFFERS: Record<Edition, { button: string; cost: string }> = {
  model: {
    button: "With the Model",
    cost:
      "With the model, it shows what a model has memorized. That downloads PyTorch (BSD licence), " +
      `Transformers (Apache-2.0) and what they need: ${MODEL_SIZE}. ` +
      "Running the default model takes about 4 GB of memory.",
  },
  base: {
    button: "Copies Only",
    cost: "For copies only, it takes 0.3 GB on disk, and you can add the model later.",
  },
};

/** Finds the server, and installs it or adds the model to it. */
export class Setup {
  private readonly environment: PrivateEnvironment;

  constructor(
    private readonly context: vscode.ExtensionContext,
    private readonly log: vscode.LogOutputChannel,
    private readonly show: (status: Status) => void,
  ) {
    const folder = join(context.globalStorageUri.fsPath, "environment");
    this.environment = new PrivateEnvironment(folder, context.asAbsolutePath("dist"));
  }

  /** Someone who has said no is asked again only when they ask for memlens themselves. */
  async obtainServer(requested: boolean): Promise<Server | undefined> {
    const found = this.findServer();
    if (found) return found;

    this.show({ state: "failed", declined: true, message: "The server is not installed" });
    if (!requested && this.context.globalState.get(DECLINED)) return undefined;
    const installer = await findInstaller();
    const tool = "uv" in installer ? "uv" : "pip";
    const question = `Install the memlens server into a private environment with ${tool}?`;
    const answer = await ask(question, await editionsFor(this.environment));
    await this.context.globalState.update(DECLINED, answer === NOT_NOW);
    if (!answer || answer === NOT_NOW) return undefined;
    await this.install(installer, answer);
    return this.findServer();
  }

  /** Asks whether to add the model, or says why there is nothing here to add it to. */
  async wantsModel(): Promise<boolean> {
    const server = this.findServer();
    if (server && server.program !== this.environment.program("memlens")) {
      const advice = "If it lacks the model, `memlens doctor` prints the command that adds it.";
      const origin = plain(`The server is ${server.program}, from ${server.origin}.`);
      void vscode.window.showInformationMessage(`${origin} ${advice}`);
      return false;
    }
    if (server && (await this.environment.hasModel())) {
      void vscode.window.showInformationMessage("The server can run models already.");
      return false;
    }
    return (await ask("Install the memlens server with the model?", ["model"])) === "model";
  }

  async install(installer: Installer, edition: Edition): Promise<void> {
    this.show({ state: "loading", message: "Installing the server" });
    const location = vscode.ProgressLocation.Notification;
    await vscode.window.withProgress(
      { location, title: "Installing memlens", cancellable: true },
      async (progress, token) => {
        const abort = new AbortController();
        token.onCancellationRequested(() => {
          abort.abort();
        });
        const line = (text: string) => {
          this.log.info(text);
          progress.report({ message: text.slice(0, 80) });
        };
        const watch = { line, signal: abort.signal };
        await this.environment.install(installer, edition, watch).catch((error: unknown) => {
          const cause = abort.signal.aborted ? "it was cancelled" : (error as Error).message;
          throw new Error(`The server was not installed: ${cause}`);
        });
      },
    );
  }

  findServer(): Server | undefined {
    const setting = vscode.workspace.getConfiguration("memlens").get("serverPath", "");
    return findServer(setting, this.environment);
  }
}

/** Undefined where the notification was closed without an answer. */
async function ask(
  question: string,
  editions: Edition[],
): Promise<Edition | typeof NOT_NOW | undefined> {
  const text = [question, ...editions.map((edition) => OFFERS[edition].cost)].join(" ");
  const buttons = editions.map((edition) => OFFERS[edition].button);
  const answer = await vscode.window.showInformationMessage(text, ...buttons, NOT_NOW);
  if (answer === NOT_NOW) return NOT_NOW;
  return editions.find((edition) => OFFERS[edition].button === answer);
}
