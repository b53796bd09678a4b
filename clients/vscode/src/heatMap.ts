// Decorations, since semantic tokens would displace those of the language's own server.
import * as vscode from "vscode";
import type { Connection } from "./connection";
import { heatMap, SCORED_LANGUAGES } from "./protocol";

const IS_ON = "heatMap";

export class HeatMap {
  private readonly levels = [0, 1, 2, 3, 4].map((level) =>
    vscode.window.createTextEditorDecorationType({
      backgroundColor: new vscode.ThemeColor(`memlens.heat${String(level)}`),
      borderRadius: "2px",
      rangeBehavior: vscode.DecorationRangeBehavior.ClosedClosed,
      // High-contrast themes define this colour, so there the level shows in a line's width too.
      borderColor: new vscode.ThemeColor("contrastActiveBorder"),
      borderStyle: "solid",
      borderWidth: `0 0 ${String(Math.ceil(level / 2))}px 0`,
    }),
  );

  private readonly sign = Object.assign(
    vscode.window.createStatusBarItem("heat", vscode.StatusBarAlignment.Right),
    { name: "memlens heat map", text: "$(eye) Heat map", command: "memlens.hideHeatMap" },
  );

  constructor(
    private readonly context: vscode.ExtensionContext,
    private readonly connection: Connection,
  ) {
    this.showState();
    context.subscriptions.push(
      ...this.levels,
      this.sign,
      vscode.window.onDidChangeVisibleTextEditors(() => void this.draw()),
      connection.scored.event((uri) => void this.draw(uri)),
    );
  }

  async toggle(): Promise<void> {
    await this.context.workspaceState.update(IS_ON, !this.isOn);
    this.showState();
    if (this.isOn) await this.connection.start();
    await this.draw();
  }

  private get isOn(): boolean {
    return this.context.workspaceState.get(IS_ON, false);
  }

  private showState(): void {
    void vscode.commands.executeCommand("setContext", "memlens.heatMap", this.isOn);
    if (this.isOn) this.sign.show();
    else this.sign.hide();
  }

  private async draw(only?: string): Promise<void> {
    for (const editor of vscode.window.visibleTextEditors) {
      const uri = editor.document.uri.toString();
      if (!SCORED_LANGUAGES.includes(editor.document.languageId)) continue;
      if (only && only !== uri) continue;
      const client = this.isOn ? this.connection.running : undefined;
      const map = await client?.sendRequest(heatMap, { textDocument: { uri } }).catch(() => null);
      if (map && map.version !== editor.document.version) continue; // a newer one is on its way
      const tokens = map && this.isOn ? map.tokens : [];
      this.levels.forEach((decoration, level) => {
        const ranges = tokens
          .filter((token) => token.level === level)
          .map(({ range: { start, end } }) => {
            return new vscode.Range(start.line, start.character, end.line, end.character);
          });
        editor.setDecorations(decoration, ranges);
      });
    }
  }
}
