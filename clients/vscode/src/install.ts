// Where the server is, and the private environment that holds it when it is nowhere else.
import { createHash } from "node:crypto";
import { existsSync, mkdirSync, readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { homedir } from "node:os";
import { isAbsolute, join } from "node:path";
import { EXE, isProgram, onPath, run, type Watch } from "./programs";

const PYTHONS = ["python3", "python", "python3.13", "python3.12", "python3.11", "python3.14", "py"];
const IS_SUITABLE = "import sys, ensurepip; sys.exit(sys.version_info < (3, 11))";
const HAS_TORCH = "import importlib.util, sys; sys.exit(not importlib.util.find_spec('torch'))";
const NO_PYTHON =
  "memlens needs Python 3.11 or later with its venv module, or uv, and found neither on PATH. " +
  "Install one of them (on Debian and Ubuntu, python3-venv), then run “memlens: Restart Server”.";

export interface Server {
  program: string;
  origin: string;
}

export type Installer = { uv: string } | { python: string };

/** The base install, which finds copies, or that with the extra that runs models. */
export type Edition = "base" | "model";

export class PrivateEnvironment {
  private readonly wheel: string;
  private readonly receipt: string;

  constructor(
    readonly folder: string,
    wheels: string,
  ) {
    this.wheel = join(wheels, readdirSync(wheels).find((name) => name.endsWith(".whl")) ?? "");
    this.receipt = join(folder, "installed-wheel");
  }

  program(name: string): string {
    return join(this.folder, EXE ? "Scripts" : "bin", name + EXE);
  }

  /** False also after an interrupted install, and after the extension brings a new wheel. */
  get isCurrent(): boolean {
    const isWhole = existsSync(this.receipt) && isProgram(this.program("python"));
    return isWhole && readFileSync(this.receipt, "utf8") === this.wheelDigest();
  }

  /** Asks the environment itself, since the extra can also be added from a terminal. */
  hasModel(): Promise<boolean> {
    return run(this.program("python"), ["-I", "-c", HAS_TORCH]).then(
      () => true,
      () => false,
    );
  }

  async install(installer: Installer, edition: Edition, watch: Watch): Promise<void> {
    const requirement = edition === "model" ? `${this.wheel}[model]` : this.wheel;
    const python = this.program("python");
    const isUpgrade = existsSync(this.receipt) && isProgram(python);
    rmSync(isUpgrade ? this.receipt : this.folder, { recursive: true, force: true });
    mkdirSync(this.folder, { recursive: true });
    if ("uv" in installer) {
      if (!isUpgrade) await run(installer.uv, ["venv", "--python", ">=3.11", this.folder], watch);
      const install = ["pip", "install", "--python", python, "--reinstall-package", "memlens"];
      await run(installer.uv, [...install, requirement], watch);
    } else {
      await run(installer.python, ["-I", "-m", "venv", this.folder], watch);
      const pip = ["-I", "-m", "pip", "--disable-pip-version-check"];
      // pip takes a wheel of the same version for the one that it has.
      if (isUpgrade) await run(python, [...pip, "uninstall", "--yes", "memlens"], watch);
      await run(python, [...pip, "install", requirement], watch);
    }
    writeFileSync(this.receipt, this.wheelDigest());
  }

  private wheelDigest(): string {
    return createHash("sha256").update(readFileSync(this.wheel)).digest("hex");
  }
}

export function findServer(setting: string, environment: PrivateEnvironment): Server | undefined {
  if (setting) {
    const program = setting.replace(/^~(?=[/\\])/, homedir());
    if (!isAbsolute(program) || !isProgram(program)) {
      throw new Error(`memlens.serverPath must be a program's full path, and ${setting} is not.`);
    }
    return { program, origin: "the memlens.serverPath setting" };
  }
  const program = onPath("memlens");
  if (program) return { program, origin: "PATH" };
  if (!environment.isCurrent) return undefined;
  return { program: environment.program("memlens"), origin: "the private environment" };
}

/** Someone who has the model is offered nothing less, so that no update takes it away. */
export async function editionsFor(environment: PrivateEnvironment): Promise<Edition[]> {
  return (await environment.hasModel()) ? ["model"] : ["model", "base"];
}

export async function findInstaller(): Promise<Installer> {
  const uv = onPath("uv");
  if (uv) return { uv };
  for (const python of PYTHONS.flatMap((name) => onPath(name) ?? [])) {
    try {
      await run(python, ["-I", "-c", IS_SUITABLE]);
      return { python };
    } catch {
      continue;
    }
  }
  throw new Error(NO_PYTHON);
}
