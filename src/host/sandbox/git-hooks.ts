/** The user's git hooks run in the sandbox, where a file that one looks for in the home is missing. */
import { basename, join } from "node:path";
import { SIGNING } from "../../task/shell/git";
import { canAccess, pathAndParents, tryLstat, tryReaddir, tryReadText, tryRealpath } from "../os/fs";
import type { Confinement } from "../shell/shell";
import type { Note } from "../shell/worker-pool";
import type { Layout } from "./layout";

const MAX_SCRIPT_BYTES = 64 * 1024;
const MAX_NAMED = 8;

export interface Hook {
  path: string;
  real: string;
  /** The paths in the user's home that its text names. */
  named: string[];
}

function namedIn(script: string, home: string): string[] {
  const text = (tryLstat(script)?.size ?? 0) <= MAX_SCRIPT_BYTES ? (tryReadText(script) ?? "") : "";
  const code = text.replace(/^[ \t]*#.*/gm, "").replaceAll(`${home}/`, "~/");
  return [...code.matchAll(/(?:~|\$HOME|\$\{HOME\})"?\/([\w./@+-]+)/g)].map(([, path = ""]) => join(home, path, "."));
}

export const hooksIn = (folder: string, home: string): Hook[] =>
  tryReaddir(folder).flatMap((name) => {
    const path = join(folder, name);
    const real = /^(pre|post|prepare|commit|applypatch|reference)-[a-z-]+$/.test(name) && tryRealpath(path);
    return real && tryLstat(real)?.isFile() && canAccess(real) ? { path, real, named: namedIn(real, home) } : [];
  });

function mayRun(hook: string, subcommand: string): boolean {
  if (hook === "pre-push") return subcommand === "push";
  return hook === "post-checkout" ? /^(checkout|switch|worktree)$/.test(subcommand) : SIGNING.test(subcommand);
}

/** Showing those files would show them to every command, and a hook may well name one that holds a key. */
export function explainBlindHooks(hooks: Hook[], { git = [] }: Confinement, { rules }: Layout): Note[] {
  const run = hooks.filter(({ path }) => git.some((subcommand) => mayRun(basename(path), subcommand)));
  if (run.length === 0) return [];
  const access = new Map(rules);
  const isShown = (path: string) =>
    /^(read|write|cache)$/.test(access.get(pathAndParents(path).find((outer) => access.has(outer)) ?? "") ?? "");
  return run.flatMap(({ path, named }) => {
    const real = [...new Set(named.flatMap((one) => tryRealpath(one) ?? []))];
    const unseen = real.filter((one) => !isShown(one)).slice(0, MAX_NAMED);
    const needs = JSON.stringify(unseen.map((one) => `read:${one}`));
    const text = `The user's ${basename(path)} hook names ${unseen.join(", ")}, which the sandbox does not show, so it may have passed what it would refuse outside. Tell the user, or do it again with \`needs: ${needs}\`, which asks them.`;
    return unseen.length > 0 ? { text } : [];
  });
}
