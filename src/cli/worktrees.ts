/** `baton apply` and `baton worktrees`. */
import { Refusal } from "../../sync/refusal";
import { connect } from "../client/connect";
import { shortId } from "../task/commands";
import { parseChoices } from "../task/conflicts";
import { oneLine, visible } from "../task/plain";
import { listed } from "../task/view/environment-change";
import { leftLine } from "../task/view/reverted";
import { WORKTREE_WORDING } from "../task/wording/worktree";
import { nextKey } from "./keypress";
import { type Output, print, report, table } from "./print";

interface ApplyOptions extends Output {
  yes?: boolean;
  dryRun?: boolean;
  conflicts?: string[];
}

/** At a terminal it asks first. In a script it goes ahead. */
export async function apply(task: string, options: ApplyOptions): Promise<void> {
  const chosen = parseChoices(options.conflicts ?? []);
  const connection = await connect();
  const choices = await connection.call("applyChoices", { task, ...chosen });
  const params = { task, revert: { files: true, conversation: false, apply: choices }, language: "en" as const };
  const preview = await connection.call("previewRevert", params);
  const plan = visible(preview.lines.join("\n"));
  if (options.dryRun) return report(options, preview, () => plan);
  if (!options.yes && process.stdin.isTTY && preview.files.length > 0 && !preview.conflicts?.length) {
    (options.json ? console.error : print)(plan);
    if ((await nextKey("Go ahead? [y/N] ")) !== "y") throw new Refusal("Nothing was changed.");
  }
  // One that meets conflicts changes nothing, and puts on record which versions were shown.
  const done = await connection.call("revert", { ...params, saw: preview.saw });
  const { restored, kept, entry, conflicts = [], marked = [] } = done;
  if (conflicts.length > 0) {
    if (options.json) report(options, done, () => "");
    const shown = preview.conflicts?.length ? plan : visible(listed(conflicts.map(({ path }) => path)));
    const again = `baton apply ${shortId(task)} --conflicts`;
    throw new Refusal(`Nothing was changed. ${shown}\nChoose with: ${again} keep, take, merge, markers or FILE=CHOICE`);
  }
  report(options, done, () => {
    const files = restored.filter((path) => !path.endsWith("/"));
    const lines = [
      ...files.map((path) => `Applied: ${path}${marked.includes(path) ? " (with conflict markers)" : ""}`),
      ...kept.map((left) => leftLine(left, "en")),
      ...(entry ? [`They are in ${done.folder}, uncommitted. To take this back: baton undo ${shortId(task)}`] : []),
    ];
    return visible(lines.join("\n")) || WORKTREE_WORDING.en.nothing;
  });
}

export async function list(options: Output): Promise<void> {
  const rows = await (await connect()).call("worktrees", {});
  report(options, rows, () => {
    if (rows.length === 0) return 'No task has a worktree here. Start one with: baton run --worktree "PROMPT"';
    const cells = rows.map(({ task, branch, unmerged, path }) =>
      [shortId(task), branch, unmerged ? oneLine(listed(unmerged), 30) || "nothing" : "unknown", path].map(visible),
    );
    return table([["TASK", "BRANCH", "UNMERGED", "WORKTREE"], ...cells]);
  });
}

export async function remove(task: string, options: Output): Promise<void> {
  const done = await (await connect()).call("removeWorktree", { task });
  if (done.unmerged.length > 0)
    throw new Refusal(
      `That worktree stays, since it holds what its project lacks: ${visible(listed(done.unmerged))}\n` +
        `Merge the changes with baton apply ${task}, or drop them with baton undo ${task}. Move or delete ignored files yourself.`,
    );
  report(options, done, () => `Removed the worktree.${done.branch ? ` Its commits stay on ${done.branch}.` : ""}`);
}
