/** Claude Code's settings files, and baton's own file of hooks, which has the same form. */
import { dirname, join } from "node:path";
import * as z from "zod/mini";
import { messageOf } from "../../../sync/refusal";
import type { Scope } from "../../agent/instructions/instructions";
import type { ToolContext } from "../home/tool-context";
import { userFoldersOf } from "../home/user-folders";
import { projectFoldersOf, realFileOf, shownPath, wholeText } from "./files";

const Settings = z.record(z.string(), z.unknown());

export interface SettingsFile {
  scope: Scope;
  shown: string;
  /** The folder that a project's file is for. */
  project?: string;
  values: z.infer<typeof Settings>;
  /** Why it has no values. */
  fault?: string;
}

/** The user's first, then each project folder's from the repository's root down. */
export function settingsFilesOf(context: ToolContext): SettingsFile[] {
  const { baton, claude } = userFoldersOf(context);
  const seen = new Set<string>();
  const read = (scope: Scope) => (path: string) => {
    const real = realFileOf(context, scope, path);
    if (!real || seen.has(real)) return [];
    seen.add(real);
    const project = scope === "project" ? dirname(dirname(path)) : undefined;
    const file: SettingsFile = { scope, shown: shownPath(context, scope, path), project, values: {} };
    try {
      const text = wholeText(real).trim() || "{}";
      return { ...file, values: Settings.parse(Bun.JSONC.parse(text)) };
    } catch (error) {
      const why = error instanceof z.core.$ZodError ? "it holds no object" : messageOf(error);
      return { ...file, fault: `${file.shown} cannot be read as JSON (${why}), so its hooks do not run.` };
    }
  };
  const ofProjects = projectFoldersOf(context.workspace)
    .toReversed()
    .flatMap((top) => ["settings.json", "settings.local.json"].map((name) => join(top, ".claude", name)));
  return [
    ...[join(claude, "settings.json"), join(baton, "hooks.json")].flatMap(read("user")),
    ...ofProjects.flatMap(read("project")),
  ];
}

/** One of Claude Code's permission rules, such as `Bash(git *)`. */
export function ruleParts(rule: string): { tool: string; pattern?: string } {
  const [, tool = rule.trim(), pattern] = /^\s*([\w-]+)\((.*)\)\s*$/s.exec(rule) ?? [];
  return { tool, pattern };
}
