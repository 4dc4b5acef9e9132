/** A project with a failing test, and the packages of its lock file. */
import { createHash } from "node:crypto";
import { cpSync, mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { git, writeFiles } from "../../support/world";

export interface Project {
  /** A repository with a lock file, and its packages installed. */
  source: string;
  /** The file of each tarball, by its path on the registry. */
  tarballs: Record<string, string>;
  env: string;
  test: string;
  fix: { path: string; old: string; new: string };
}

const REAL = { name: "omichelsen/compare-versions", commit: "98e81116ef4197b42dca8c3fde8d1e8166e2a81f" };

export function run(cwd: string, ...command: string[]): void {
  const { success, stderr } = Bun.spawnSync(command, { cwd });
  if (!success) throw new Error(`${command.join(" ")}: ${stderr}`);
}

/** Clones from `host`, downloads the packages with npm, and commits a bug. */
export function realProject(folder: string, host: string): Project {
  const [source, cache] = [join(folder, "source"), join(folder, "cache")];
  run(folder, "git", "clone", "-qn", `${host}/${REAL.name}`, source);
  git(source, "checkout", "-qB", "main", REAL.commit);
  run(source, "npm", "ci", "--ignore-scripts", "--no-audit", "--cache", cache);
  const lock = JSON.parse(readFileSync(join(source, "package-lock.json"), "utf8"));
  const tarballs: Project["tarballs"] = {};
  for (const { resolved, integrity } of Object.values<Record<string, string>>(lock.packages)) {
    if (!resolved) continue;
    const [algorithm, digest] = integrity.split("-");
    const hex = Buffer.from(digest, "base64").toString("hex");
    const parts = [algorithm, hex.slice(0, 2), hex.slice(2, 4), hex.slice(4)];
    tarballs[new URL(resolved).pathname] = join(cache, "_cacache/content-v2", ...parts);
  }
  const fix = { path: "src/compare.ts", old: "'>=': [1],", new: "'>=': [0, 1]," };
  const file = join(source, fix.path);
  writeFileSync(file, readFileSync(file, "utf8").replace(fix.new, fix.old));
  git(source, "commit", "-qam", "Simplify the operators");
  return { source, tarballs, env: "TS_NODE_TRANSPILE_ONLY=true\n", test: "node_modules/.bin/mocha -R dot", fix };
}

/** For the test suite, which downloads nothing. */
export function sampleProject(folder: string): Project {
  const [source, tarball] = [join(folder, "source"), join(folder, "check.tgz")];
  writeFiles(folder, {
    "package/package.json": JSON.stringify({ name: "check", version: "1.0.0" }),
    "package/index.js": "module.exports = require('assert').equal;\n",
  });
  run(folder, "tar", "czf", tarball, "package");
  const own = { name: "sum", version: "1.0.0", devDependencies: { check: "1.0.0" } };
  const path = "/check/-/check-1.0.0.tgz";
  const integrity = `sha512-${createHash("sha512").update(readFileSync(tarball)).digest("base64")}`;
  const check = { version: "1.0.0", resolved: `https://registry.npmjs.org${path}`, integrity, dev: true };
  mkdirSync(source);
  writeFiles(source, {
    "package.json": JSON.stringify(own),
    "package-lock.json": JSON.stringify({ lockfileVersion: 3, packages: { "": own, "node_modules/check": check } }),
    ".gitignore": "node_modules/\nlib/\n",
    "sum.js": "module.exports = (a, b) => a - b;\n",
    "test.js": "require('check')(require('./sum')(1, 2), 3);\n",
  });
  cpSync(join(folder, "package"), join(source, "node_modules/check"), { recursive: true });
  git(source, "init", "-q", "-b", "main");
  git(source, "add", "-A");
  git(source, "commit", "-qm", "Start");
  const fix = { path: "sum.js", old: "a - b", new: "a + b" };
  return { source, tarballs: { [path]: tarball }, env: "MODE=test\n", test: "node test.js", fix };
}
