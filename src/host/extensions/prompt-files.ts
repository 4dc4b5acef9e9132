/** Finds the skills and the custom commands of the user and of a project. Both are Markdown files that hold a prompt. */
import { basename, join } from "node:path";
import type { Scope } from "../../agent/instructions/instructions";
import type { ToolContext } from "../home/tool-context";
import { skillFoldersIn, userFoldersOf, userSkillRoots } from "../home/user-folders";
import { markdownUnder, projectFoldersOf, realFileOf, shownPath } from "./files";

const PROJECT_SKILLS = [".agents/skills", ".claude/skills", ".codex/skills"];

export interface PromptFile {
  name: string;
  /** `codex` is one of Codex's custom prompts, whose placeholders are its own. */
  kind: "skill" | "command" | "codex";
  scope: Scope;
  real: string;
  shown: string;
}

function found(context: ToolContext, kind: PromptFile["kind"], scope: Scope, name: string, path: string): PromptFile[] {
  const real = realFileOf(context, scope, path);
  const shown = shownPath(context, scope, path);
  return real ? [{ name: name.normalize().replace(/\s+/g, "-"), kind, scope, real, shown }] : [];
}

/** Of those that share a name the first wins, so a repository cannot replace one of the user's. */
export function skillFilesOf(context: ToolContext): PromptFile[] {
  const under = (scope: Scope) => (root: string) =>
    skillFoldersIn(root).flatMap((folder) =>
      found(context, "skill", scope, basename(folder), join(folder, "SKILL.md")),
    );
  const projects = projectFoldersOf(context.workspace).flatMap((top) => PROJECT_SKILLS.map((name) => join(top, name)));
  const all = [...userSkillRoots(context).flatMap(under("user")), ...projects.flatMap(under("project"))];
  return all.filter((file, at) => all.findIndex(({ real }) => real === file.real) === at);
}

/** `git/sync.md` is the command `git:sync`. */
export function commandFilesOf(context: ToolContext): PromptFile[] {
  const { baton, claude, codex } = userFoldersOf(context);
  const under = (folder: string, scope: Scope, kind: PromptFile["kind"] = "command") =>
    markdownUnder(folder).flatMap((path) =>
      found(context, kind, scope, path.slice(0, -3).replaceAll("/", ":"), join(folder, path)),
    );
  return [
    ...under(join(baton, "commands"), "user"),
    ...under(join(claude, "commands"), "user"),
    ...under(join(codex, "prompts"), "user", "codex"),
    ...projectFoldersOf(context.workspace).flatMap((top) => under(join(top, ".claude/commands"), "project")),
  ];
}
