// Finding and running other programs.
import { spawn } from "node:child_process";
import { accessSync, constants, statSync } from "node:fs";
import { homedir } from "node:os";
import { delimiter, isAbsolute, join } from "node:path";

export const EXE = process.platform === "win32" ? ".exe" : "";

export function isProgram(path: string): boolean {
  try {
    accessSync(path, constants.X_OK);
    return statSync(path).isFile();
  } catch {
    return false;
  }
}

/** Relative entries are passed over: they would let a workspace supply the program. */
export function onPath(name: string): string | undefined {
  return (process.env.PATH ?? "")
    .split(delimiter)
    .filter((folder) => isAbsolute(folder))
    .map((folder) => join(folder, name + EXE))
    .find(isProgram);
}

export interface Watch {
  line?: (text: string) => void;
  signal?: AbortSignal;
}

/** Rejects with the program's last line of output. */
export function run(program: string, args: string[], watch: Watch = {}): Promise<void> {
  return new Promise((resolve, reject) => {
    const child = spawn(program, args, { cwd: homedir(), signal: watch.signal, windowsHide: true });
    let last = "";
    for (const stream of [child.stdout, child.stderr]) {
      stream.setEncoding("utf8").on("data", (chunk: string) => {
        for (const line of chunk.split(/[\r\n]+/).filter((text) => text.trim())) {
          last = line.trim();
          watch.line?.(last);
        }
      });
    }
    child.on("error", reject).on("close", (status) => {
      if (status === 0) resolve();
      else reject(new Error(last || `${program} ended with status ${String(status)}`));
    });
  });
}
