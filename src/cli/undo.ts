/** `baton undo`, `baton rewind` and `baton restore`: each shows what it will do, and can itself be taken back. */
import { normalize, relative, resolve } from "node:path";
import { Refusal } from "../../sync/refusal";
import { connect } from "../client/connect";
import type { Connection } from "../client/connection";
import { byPrefix, shortId } from "../task/commands";
import { oneLine, visible } from "../task/plain";
import { isWithin } from "../task/policy/paths";
import type { Revert } from "../task/records";
import { listed } from "../task/view/environment-change";
import { doubtedIn } from "../task/view/revert";
import { leftLine } from "../task/view/reverted";
import { nextKey } from "./keypress";
import { type Output, print, report, table } from "./print";

interface Options extends Output {
  yes?: boolean;
  dryRun?: boolean;
}

const MAX_ROWS = 50;

/** At a terminal it asks first. In a script it goes ahead, unless `needsYes`. */
async function revertTask(
  connection: Connection,
  asked: { task: string; revert: Revert; folder?: string },
  options: Options & { verb: string; needsYes?: boolean },
): Promise<void> {
  const params = { ...asked, language: "en" as const };
  const preview = await connection.call("previewRevert", params);
  if (preview.movedTo)
    console.error(visible(`The task is now on ${preview.movedTo}, and its files there are not touched.`));
  const plan = visible(preview.lines.join("\n"));
  if (options.dryRun) return report(options, preview, () => plan);
  const doubted = doubtedIn(preview);
  let except: string[] | undefined;
  if (
    !options.yes &&
    (preview.files.length > 0 || asked.revert.conversation) &&
    (process.stdin.isTTY || options.needsYes)
  ) {
    (options.json ? console.error : print)(plan);
    if (!process.stdin.isTTY) throw new Refusal("Nothing was changed. To confirm, add --yes.");
    if ((await nextKey("Go ahead? [y/N] ")) !== "y") throw new Refusal("Nothing was changed.");
    const hasOthers =
      asked.revert.conversation || preview.files.some((file) => !file.doubted && !file.path.endsWith("/"));
    if (doubted.length > 0 && hasOthers && (await nextKey("Also those that you may have changed? [y/N] ")) !== "y")
      except = doubted;
  }
  const done = await connection.call("revert", { ...params, revert: { ...asked.revert, except }, saw: preview.saw });
  const { restored, kept, entry } = done;
  const apart = restored.filter((path) => doubted.includes(path));
  report(options, { ...done, doubted: apart }, () => {
    const lines = [
      ...(asked.revert.conversation ? ["The conversation is rewound."] : []),
      ...(done.folder ? [`In ${done.folder}, and not in the task's worktree:`] : []),
      ...restored.flatMap((path) => (apart.includes(path) ? [] : `${options.verb}: ${path}`)),
      ...apart.map((path) => `${options.verb}: ${path} (no step named it, so the change may have been yours)`),
      ...kept.map((left) => leftLine(left, "en")),
      ...(entry
        ? [
            `To take this back: baton restore ${shortId(entry)}${preview.isHere ? "" : ` --task ${shortId(asked.task)}`}`,
          ]
        : []),
    ];
    return visible(lines.join("\n")) || "Nothing to undo.";
  });
  if (kept.some(({ lost }) => lost)) process.exitCode = 1;
}

/** A path is taken from the current folder if that is in the task's, and otherwise from the top of the task's. */
function within(workspace: string | null | undefined, paths: string[]): string[] | undefined {
  if (paths.length === 0) return undefined;
  return paths.map((path) =>
    workspace && isWithin(workspace, resolve(path))
      ? relative(workspace, resolve(path))
      : normalize(path).replace(/^\.\/?$/, ""),
  );
}

export async function undo(task: string, paths: string[], options: Options & { all?: boolean }): Promise<void> {
  const connection = await connect();
  const workspace = paths.length > 0 ? (await connection.call("show", { task, recent: 0 })).workspace : null;
  const revert = { files: true, conversation: false, all: options.all, only: within(workspace, paths) };
  await revertTask(connection, { task, revert }, { ...options, verb: "Undone" });
}

export async function rewind(
  task: string,
  options: Options & { turns?: number; only?: string; all?: boolean },
): Promise<void> {
  const connection = await connect();
  const [turns, count] = [await connection.call("turns", { task }), options.turns ?? 1];
  const turn = turns.at(-count)?.id;
  if (!turn)
    throw new Refusal(
      `The task has ${turns.length} ${turns.length === 1 ? "turn" : "turns"} to take back, not ${count}.`,
    );
  const revert = {
    turn,
    files: options.only !== "conversation",
    conversation: options.only !== "files",
    all: options.all,
  };
  await revertTask(connection, { task, revert }, { ...options, verb: "Undone", needsYes: true });
}

async function list(connection: Connection, options: Options & { task?: string; file?: string }): Promise<void> {
  const { task, file } = options;
  const all = await (task
    ? connection.call("replacedBy", { task, language: "en" })
    : connection.call("replacedIn", { folder: resolve(file ?? ".") }));
  const rows = all.flatMap((row) => {
    const top = "workspace" in row ? `${row.workspace}` : process.cwd();
    const paths = row.paths.filter((path) => isWithin(resolve(file ?? "."), resolve(top, path)));
    return paths.length > 0 ? { ...row, paths, shown: paths.map((path) => relative(".", resolve(top, path))) } : [];
  });
  report(
    options,
    rows.map(({ shown, ...row }) => row),
    () => {
      if (rows.length === 0) return "baton has replaced nothing here.";
      const cells = rows
        .slice(0, file ? undefined : MAX_ROWS)
        .map(({ id, at, task, by, shown }) =>
          [shortId(id), new Date(at).toLocaleString(), shortId(task), by, oneLine(listed(shown), 80)].map(visible),
        );
      const more = rows.length - cells.length;
      const rest = more > 0 ? `${more} earlier entries are left out. Narrow the list with --file or --task.\n` : "";
      return `${table([["ENTRY", "WHEN", "TASK", "BY", "REPLACED"], ...cells])}\n${rest}Bring one back with: baton restore ENTRY [FILE...]${task ? ` --task ${task}` : ""}`;
    },
  );
}

export async function restore(
  entry: string | undefined,
  paths: string[],
  options: Options & { task?: string; file?: string },
): Promise<void> {
  const connection = await connect();
  if (!entry) return list(connection, options);
  const { task } = options;
  const listedOnes = task ? await connection.call("replacedBy", { task, language: "en" }) : undefined;
  const found = listedOnes
    ? { ...byPrefix(listedOnes, entry, "entry", `See the list with: baton restore --task ${task}`), folder: undefined }
    : await connection.call("findEntry", { entry });
  const revert = { entry: found.id, files: true, conversation: false, only: within(found.folder, paths) };
  await revertTask(connection, { task: found.task, folder: found.folder, revert }, { ...options, verb: "Restored" });
}
