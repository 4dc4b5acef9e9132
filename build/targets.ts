/** The platforms that baton is built for, and the parts of each that are not JavaScript. */
import { mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { version as libsqlVersion } from "../node_modules/libsql/package.json";

export const TARGETS = [
  { name: "linux-x64", platform: "linux", arch: "x64", runtime: "linux-x64", libsql: "linux-x64-gnu" },
  { name: "linux-arm64", platform: "linux", arch: "arm64", runtime: "linux-aarch64", libsql: "linux-arm64-gnu" },
  { name: "darwin-x64", platform: "darwin", arch: "x64", runtime: "darwin-x64", libsql: "darwin-x64" },
  { name: "darwin-arm64", platform: "darwin", arch: "arm64", runtime: "darwin-aarch64", libsql: "darwin-arm64" },
  { name: "windows-x64", platform: "win32", arch: "x64", runtime: "windows-x64", libsql: "win32-x64-msvc" },
] as const;
export type Target = (typeof TARGETS)[number];

const MODULES = join(import.meta.dir, "../node_modules");

export const isNative = ({ platform, arch }: Target): boolean => platform === process.platform && arch === process.arch;

export const executable = (name: string, { platform }: Target): string => (platform === "win32" ? `${name}.exe` : name);

/** With no name, this machine's. */
export function targetNamed(name?: string): Target {
  const target = TARGETS.find((each) => (name ? each.name === name : isNative(each)));
  if (target) return target;
  const known = TARGETS.map((each) => each.name).join(", ");
  throw new Error(`baton has no build for ${name ?? `${process.platform}-${process.arch}`}. It has: ${known}`);
}

/** Bun's runtime and libSQL's addon. Another platform's come from the npm registry, in the versions used here. */
export function partsOf(target: Target): { runtime?: string; libsql: string } {
  const [runtime, libsql] = [`@oven/bun-${target.runtime}`, `@libsql/${target.libsql}`];
  if (isNative(target)) return { libsql: join(MODULES, libsql, "index.node") };
  const cwd = join(MODULES, ".cache", target.name);
  mkdirSync(cwd, { recursive: true });
  const dependencies = { [runtime]: Bun.version, [libsql]: libsqlVersion };
  writeFileSync(join(cwd, "package.json"), JSON.stringify({ dependencies }));
  const install = [process.execPath, "install", "--no-save", `--os=${target.platform}`, `--cpu=${target.arch}`];
  const { success, stderr } = Bun.spawnSync(install, { cwd });
  if (!success) throw new Error(`The parts for ${target.name} could not be installed:\n${stderr}`);
  return {
    runtime: join(cwd, "node_modules", runtime, "bin", executable("bun", target)),
    libsql: join(cwd, "node_modules", libsql, "index.node"),
  };
}
