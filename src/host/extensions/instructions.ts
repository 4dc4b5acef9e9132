/** The instruction files on this computer's disk. */
import { join, resolve } from "node:path";
import { utf8 } from "../../../sync/bytes";
import { type GuideSource, guidesFrom, type Scope } from "../../agent/instructions/instructions";
import type { ToolContext } from "../home/tool-context";
import { userFoldersOf, withTilde } from "../home/user-folders";
import { tryLstat } from "../os/fs";
import { markdownUnder, projectFoldersOf, realFileOf, shownPath, startOf } from "./files";

/** Where a path that an `InstructionFile` has is on the disk. */
export const pathOnDisk = (context: ToolContext, path: string, scope: Scope): string =>
  scope === "user" && path.startsWith("~/")
    ? join(userFoldersOf(context).user, path.slice(2))
    : resolve(context.workspace, path);

/** The later ones hold where they differ, so baton's own comes last. */
function usersOwn(context: ToolContext): ReturnType<NonNullable<GuideSource["user"]>> {
  const { baton, claude, codex } = userFoldersOf(context);
  const override = join(codex, "AGENTS.override.md");
  const ofCodex = tryLstat(override)?.size ? override : join(codex, "AGENTS.md");
  return {
    files: [ofCodex, join(claude, "CLAUDE.md"), join(baton, "AGENTS.md")].map((path) => withTilde(context, path)),
    rules: [`${withTilde(context, join(claude, "rules"))}/`],
  };
}

export function instructionsOf(context: ToolContext) {
  const realOf = (path: string, scope: Scope) =>
    path.includes("\0") ? undefined : realFileOf(context, scope, pathOnDisk(context, path, scope));
  return guidesFrom({
    workspace: context.workspace,
    depth: () => projectFoldersOf(context.workspace).length - 1,
    user: () => usersOwn(context),
    markdownUnder: (folder, scope) => markdownUnder(pathOnDisk(context, folder, scope)),
    realPath(path, scope) {
      const real = realOf(path, scope);
      return real && shownPath(context, scope, real);
    },
    async start(path, most, scope) {
      const real = realOf(path, scope);
      return real ? (startOf(real, most) ?? { bytes: utf8("[It cannot be read.]"), size: 0 }) : undefined;
    },
  });
}
