// The language client, from finding the server to stopping it.
import { homedir } from "node:os";
import * as vscode from "vscode";
import * as lsp from "vscode-languageclient/node";
import { Downloads } from "./downloads";
import { findInstaller } from "./install";
import * as protocol from "./protocol";
import { serverSettings } from "./settings";
import { Setup } from "./setup";
import { showError } from "./text";

const DECLINED = "declinedDownload";
const PAUSED = "paused";
const SCHEMES = ["file", "untitled", "vscode-notebook-cell"];

class Client extends lsp.LanguageClient {
  protected override fillInitializeParams(params: lsp.InitializeParams): void {
    super.fillInitializeParams(params);
    params.capabilities.experimental = { memlens: true };
  }
}

function documentSelector(): lsp.DocumentSelector {
  const code = SCHEMES.flatMap((scheme) =>
    protocol.LANGUAGES.map((language) => ({ scheme, language })),
  );
  const configuration = [
    ...protocol.CONFIGURATION.map((language) => ({ scheme: "file", language })),
    { scheme: "file", pattern: "**/{.env,.env.*,*.env,*.toml,*.pem}" },
  ];
  return serverSettings().secrets ? [...code, ...configuration] : code;
}

export class Connection {
  readonly status = new vscode.EventEmitter<protocol.Status>();
  readonly findings = new vscode.EventEmitter<protocol.Findings | undefined>();
  readonly scored = new vscode.EventEmitter<string>();
  readonly launched = new vscode.EventEmitter<void>();
  readonly remedy = new vscode.EventEmitter<protocol.Remedy>();
  program: string | undefined;
  lastStatus: protocol.Status | undefined;
  private readonly downloads = new Downloads();
  private readonly setup: Setup;
  private client: Client | undefined;
  private starting: Promise<void> | undefined;

  constructor(
    private readonly context: vscode.ExtensionContext,
    private readonly log: vscode.LogOutputChannel,
    private readonly options: lsp.LanguageClientOptions,
  ) {
    this.setup = new Setup(context, log, this.status.fire.bind(this.status));
    this.status.event((status) => (this.lastStatus = status));
  }

  get running(): lsp.LanguageClient | undefined {
    return this.client?.isRunning() ? this.client : undefined;
  }

  /** A pause outlasts the server and the window. */
  get isPaused(): boolean {
    return this.context.workspaceState.get(PAUSED, false);
  }

  /** The server's program, if there is one that needs no install. */
  installedProgram(): string | undefined {
    try {
      return this.setup.findServer()?.program;
    } catch {
      return undefined; // starting it says what is wrong with the setting
    }
  }

  /** `requested` is false for the start that comes with opening a file. */
  async start(requested = true): Promise<lsp.LanguageClient | undefined> {
    if (!this.running) {
      this.starting ??= this.launch(requested)
        .catch((error: unknown) => {
          this.status.fire({ state: "failed", message: (error as Error).message });
          showError(error);
        })
        .finally(() => (this.starting = undefined));
      await this.starting;
    }
    return this.running;
  }

  async stop(): Promise<void> {
    if (this.client) await this.starting;
    const client = this.running;
    this.client = undefined;
    await client?.dispose();
  }

  /** Adds the model to the private environment, and says whether it did. That stops the server. */
  async installModel(): Promise<boolean> {
    if (!(await this.setup.wantsModel())) return false;
    const installer = await findInstaller();
    await this.stop();
    await this.setup.install(installer, "model").catch((error: unknown) => {
      this.status.fire({ state: "failed", message: (error as Error).message });
      throw error;
    });
    return true;
  }

  async sendSettings(): Promise<void> {
    const settings = { memlens: serverSettings() };
    await this.running?.sendNotification(lsp.DidChangeConfigurationNotification.type, { settings });
  }

  async execute<T>(params: lsp.ExecuteCommandParams, cancel?: vscode.CancellationToken) {
    const client = await this.start();
    return (await client?.sendRequest(lsp.ExecuteCommandRequest.type, params, cancel)) as
      T | undefined;
  }

  private async launch(requested: boolean): Promise<void> {
    const show = this.status.fire.bind(this.status);
    const server = await this.setup.obtainServer(requested);
    if (!server) return;
    this.log.info(`Using ${server.program}, from ${server.origin}`);
    this.program = server.program;
    this.launched.fire();
    show({ state: "loading", message: "Starting the server" });
    const { globalState, workspaceState } = this.context;
    const launcher = { command: server.program, args: ["serve"], options: { cwd: homedir() } };
    const client: Client = (this.client = new Client("memlens", "memlens", launcher, {
      ...this.options,
      middleware: {
        ...this.options.middleware,
        handleWorkDoneProgress: (token, update, next) => {
          const cancel = () =>
            void client.sendNotification(lsp.WorkDoneProgressCancelNotification.type, { token });
          if (!this.downloads.takes(token, update, cancel)) next(token, update);
        },
      },
      outputChannel: this.log,
      documentSelector: documentSelector(),
      initializationOptions: () => ({
        ...serverSettings(),
        askToDownload: requested || !globalState.get(DECLINED),
        paused: this.isPaused,
      }),
    }));
    client.onNotification(protocol.statusChanged, (status) => {
      if (status.declined || status.model) void globalState.update(DECLINED, status.declined);
      if (status.paused !== this.isPaused) void workspaceState.update(PAUSED, status.paused);
      show(status);
    });
    client.onNotification(protocol.remedyChosen, ({ remedy }) => {
      this.remedy.fire(remedy);
    });
    client.onNotification(protocol.findingsChanged, this.findings.fire.bind(this.findings));
    client.onNotification(protocol.documentScored, ({ uri }) => {
      this.scored.fire(uri);
    });
    client.onDidChangeState(({ newState }) => {
      if (newState !== lsp.State.Stopped) return;
      this.downloads.endAll();
      this.findings.fire(undefined);
      show({ state: "failed", message: "The server has stopped" });
    });
    await client.start();
  }
}
