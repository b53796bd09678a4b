import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { mkdirSync, mkdtempSync, readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { createRequire } from "node:module";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { after, beforeEach, it } from "node:test";
import { buildSync } from "esbuild";

const PYTHON = join(import.meta.dirname, "../../../.venv/bin/python");
const scratch = mkdtempSync(join(tmpdir(), "memlens-"));
const outfile = join(scratch, "install.cjs");
buildSync({ entryPoints: ["src/install.ts"], outfile, bundle: true, platform: "node" });
const { editionsFor, findInstaller, findServer, PrivateEnvironment } = createRequire(
  import.meta.url,
)(outfile);

let home, own;

function program(path, script = "") {
  mkdirSync(dirname(join(home, path)), { recursive: true });
  writeFileSync(join(home, path), `#!/bin/sh\n${script}\n`, { mode: 0o755 });
  return join(home, path);
}

/** Records its arguments, and leaves a Python behind as the real one does. */
function uv(status = 0) {
  const python = own.program("python");
  const create = `/bin/mkdir -p ${dirname(python)}; /bin/cp $0 ${python}`;
  return program(
    "bin/uv",
    `echo "$1 $2" >> ${home}/calls; echo "$@" > ${home}/last; ${create}; echo "no route"; exit ${status}`,
  );
}

beforeEach(() => {
  home = mkdtempSync(join(scratch, "home-"));
  writeFileSync(join(home, "memlens.whl"), "first");
  own = new PrivateEnvironment(join(home, "environment"), home);
  process.env.PATH = join(home, "bin");
});
after(() => rmSync(scratch, { recursive: true }));

it("prefers the setting, then PATH, then the private environment", async () => {
  assert.equal(findServer("", own), undefined);
  await own.install({ uv: uv() }, "base", {});
  assert.equal(findServer("", own).program, own.program("memlens"));
  const onPath = program("bin/memlens");
  assert.equal(findServer("", own).program, onPath);
  assert.equal(findServer(program("mine"), own).program, join(home, "mine"));
});

it("takes no program from a relative path", () => {
  program("bin/memlens");
  process.chdir(home);
  process.env.PATH = "bin";
  assert.equal(findServer("", own), undefined);
  assert.throws(() => findServer("bin/memlens", own), /full path/);
});

it("prefers uv, passes over an old Python, and says what to do without one", async () => {
  program("bin/python3", "exit 1");
  await assert.rejects(findInstaller(), /Python 3\.11 or later.*Install one/);
  const python = program("bin/python3.12");
  assert.deepEqual(await findInstaller(), { python });
  const preferred = uv();
  assert.deepEqual(await findInstaller(), { uv: preferred });
});

it("uses no failed install, and upgrades in place for a new wheel", async () => {
  await assert.rejects(own.install({ uv: uv(1) }, "base", {}), /no route/);
  assert.equal(own.isCurrent, false);
  await own.install({ uv: uv() }, "base", {});
  writeFileSync(join(home, "memlens.whl"), "second");
  assert.equal(own.isCurrent, false);
  await own.install({ uv: uv() }, "base", {});
  assert.equal(own.isCurrent, true);
  const calls = readFileSync(join(home, "calls"), "utf8").trim().split("\n");
  assert.deepEqual(calls, ["venv --python", "venv --python", "pip install", "pip install"]);
});

it("installs the wheel alone, or with its extra", async () => {
  const requirement = () => readFileSync(join(home, "last"), "utf8").trim().split(" ").pop();
  await own.install({ uv: uv() }, "base", {});
  assert.equal(requirement(), join(home, "memlens.whl"));
  await own.install({ uv: uv() }, "model", {});
  assert.equal(requirement(), join(home, "memlens.whl[model]"));
});

it("offers both installs, but only the model to someone who has it", async () => {
  assert.deepEqual(await editionsFor(own), ["model", "base"]);
  execFileSync(PYTHON, ["-m", "venv", "--without-pip", own.folder]);
  assert.deepEqual(await editionsFor(own), ["model", "base"]);
  const [version] = readdirSync(join(own.folder, "lib"));
  writeFileSync(join(own.folder, "lib", version, "site-packages/torch.py"), "");
  assert.deepEqual(await editionsFor(own), ["model"]);
});
