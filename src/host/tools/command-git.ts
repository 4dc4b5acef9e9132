/** Which of git's subcommands a command line runs: itself, through the user's aliases, and in the scripts that it runs. */
import { basename, dirname } from "node:path";
import * as z from "zod/mini";
import { isSecretPath, isWithin } from "../../task/policy/paths";
import type { Effects } from "../../task/shell/effects";
import { GIT_COMMANDS, REWRITING } from "../../task/shell/git";
import { effectsOf } from "../../task/shell/script";
import { GitConfig } from "../git/config";
import type { ToolContext } from "../home/tool-context";
import { tryRealpath } from "../os/fs";
import { bytesOf } from "./command-files";

/** No more scripts than this are read for one command. */
const MAX_SCRIPTS = 40;
const MAKEFILE = /^(makefile|justfile)$|\.mk$/i;
const INSTALLS = /\b(npm|pnpm|yarn|bun) (install|i|ci|add)\b/;
const Package = z.object({ scripts: z.record(z.string(), z.string()) });

/** The subcommands that other programs run. */
const impliedBy = (text: string): string[] => [
  ...(/\b(npm|pnpm|yarn) version\b/.test(text) ? ["commit"] : []),
  ...(/\bgh pr (checkout|merge)\b/.test(text) ? ["checkout"] : []),
];

/** A script is not parsed, since it may be in any language. This also finds `["git", "stash"]` and `git -C x stash`. */
const gitCommandsIn = (text: string): string[] => [
  ...[...text.matchAll(/\bgit["', ]+(?:-[Cc]["', ]+\S+["', ]+)*([a-z-]+)/g)].map(([, name = ""]) => name),
  ...impliedBy(text),
];

/** The texts of the recipes that `names` lead to, directly or by a word in another recipe. */
function recipesRun(recipes: Map<string, string>, names: string[], companions = (name: string) => [name]): string[] {
  const run = new Set(names.flatMap(companions));
  for (const name of run) for (const word of wordsOf(recipes.get(name) ?? "").flatMap(companions)) run.add(word);
  return [...run].flatMap((name) => recipes.get(name) ?? []);
}

const wordsOf = (text: string): string[] => text.match(/[\w:./-]+/g) ?? [];

function packageScriptsRun(text: string, caller: string): string[] {
  try {
    const recipes = new Map(Object.entries(Package.parse(JSON.parse(text.trimStart())).scripts));
    const names = [...wordsOf(caller), ...(INSTALLS.test(caller) ? ["install", "prepare"] : [])];
    return recipesRun(recipes, names, (name) => [`pre${name}`, name, `post${name}`]);
  } catch {
    // It has no scripts, or the package manager will say what is wrong with it.
    return [];
  }
}

/** With no target among the caller's words, the first one runs. */
function targetsRun(text: string, caller: string): string[] {
  const recipes = new Map<string, string>();
  for (const [, targets = "", recipe] of text.matchAll(/^(\w[^:=\n]*):(?!=)(.*(?:\n+[\t ].*)*)/gm))
    for (const name of wordsOf(targets)) recipes.set(name, `${recipes.get(name) ?? ""}\n${recipe}`);
  const named = wordsOf(caller).filter((word) => recipes.has(word));
  return recipesRun(recipes, named.length > 0 ? named : [...recipes.keys()].slice(0, 1));
}

/** The texts that a command runs from the files that it names. A package's script or a make target may name more. */
function scriptsRun(workspace: string, command: string, effects: Effects, named: Map<string, string>): string[] {
  const texts: string[] = [];
  const queue = [{ caller: command, effects }];
  for (const { caller, effects: each } of queue)
    for (const path of new Set(each.paths.flatMap(({ path, use }) => (use === "script" ? path : [])))) {
      const real = tryRealpath(path);
      const isReadable = real && isWithin(workspace, real) && !isSecretPath(real);
      const text = named.get(path) ?? (isReadable ? bytesOf(real)?.toString() : undefined);
      if (!text) continue;
      const pick = basename(path) === "package.json" ? packageScriptsRun : MAKEFILE.test(basename(path)) && targetsRun;
      for (const script of pick ? pick(text, caller) : [text]) {
        if (texts.length >= MAX_SCRIPTS || texts.includes(script)) continue;
        texts.push(script);
        if (pick) queue.push({ caller: script, effects: effectsOf(script, dirname(path), {}) });
      }
    }
  return texts;
}

/** `named` has the texts of the scripts that the command line names, by their paths. Unset, no script counts. */
export async function gitCommandsOf(
  context: ToolContext,
  command: string,
  effects: Effects,
  named: Map<string, string> | undefined,
): Promise<string[]> {
  const scripts = named ? scriptsRun(context.workspace, command, effects, named) : [];
  const names = [...effects.git, ...impliedBy(command), ...scripts.flatMap(gitCommandsIn)];
  const unknown = names.filter((name) => name !== "add" && !GIT_COMMANDS.has(name) && !REWRITING.test(name));
  if (unknown.length === 0) return names;
  const config = await GitConfig.read(context, context.workspace);
  const aliases = unknown.flatMap((name) => config.get(`alias.${name}`) ?? []);
  return [...names, ...aliases.flatMap((line) => gitCommandsIn(`git ${line}`))];
}
