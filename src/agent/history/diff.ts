/** The diff of a step, a turn or a whole task. */
import { Refusal } from "../../../sync/refusal";
import { changesOf } from "../../task/changes";
import { byPrefix, shortId } from "../../task/commands";
import type { DiffScope, FileDiff } from "../../task/messages/files";
import type { Language } from "../../task/records";
import type { TaskState } from "../../task/state";
import { turnsOf } from "../../task/turns";
import { FILES_WORDING } from "../../task/wording/files";
import { destroysRepository, type Edit, type Entry, isCredited, net, netOf, shownPath } from "./edits";
import { gitFolderOf } from "./names";
import { patchOf } from "./patch";
import type { TaskFiles } from "./task-files";
import { differsInProtection, protectionOf } from "./version";

/** An outside agent does not wait between steps, so its entries name only a turn, and its receipts the files. */
function editsOfStep(state: TaskState, entries: Entry[], prefix: string): Edit[] {
  const step = byPrefix(state.steps, prefix, "step", `See them with: baton show ${shortId(state.id)}`);
  const own = entries.filter((entry) => entry.step === step.id);
  if (own.length > 0) return netOf(own);
  const named = new Set(changesOf(step).map(({ path }) => path));
  const earlier = entries.filter(
    (entry) => entry.kind === "step" && !entry.step && entry.at <= (step.receipt?.at ?? 0),
  );
  const edits = earlier.flatMap(({ changes }) => changes.filter(({ path }) => named.has(path)));
  return net([...new Map(edits.map((edit) => [edit.path, edit])).values()]);
}

export function editsIn(state: TaskState, entries: Entry[], { step, turn }: DiffScope): Edit[] {
  if (step !== undefined) return editsOfStep(state, entries, step);
  if (turn === undefined) return netOf(entries);
  const turns = turnsOf(state);
  const id = turns[turn - 1]?.id;
  if (!id) throw new Refusal(`There is no turn ${turn}. The task has had ${turns.length}.`);
  return netOf(entries.filter((entry) => entry.kind === "step" && entry.turn === id));
}

function protectionNote({ before, after }: Edit, language: Language): string | undefined {
  if (!differsInProtection(before, after)) return undefined;
  const [was = "", is = ""] = [before, after].map((version) => protectionOf(version)?.mode.toString(8));
  const isInPatch = before?.kind === "file" && [was, is].every((mode) => mode === "644" || mode === "755");
  return was === is ? FILES_WORDING[language].access : isInPatch ? undefined : FILES_WORDING[language].mode(was, is);
}

/** `isErased`: the task's artifacts were deleted, which explains a copy that is missing. */
export async function diffOf(
  edits: Edit[],
  files: Pick<TaskFiles, "read">,
  language: Language,
  isErased = false,
): Promise<FileDiff[]> {
  const { reason } = FILES_WORDING[language];
  const parents = new Set(edits.map(({ path }) => path.slice(0, path.lastIndexOf("/") + 1)));
  const diffs: FileDiff[] = [];
  const rankOf = (edit: Edit) => (isCredited(edit) ? Number(!!edit.isLocal) : 2);
  for (const edit of edits.toSorted((a, b) => rankOf(a) - rankOf(b))) {
    const path = shownPath(edit);
    if (gitFolderOf(edit.path)) {
      if (diffs.at(-1)?.path === path) continue;
      const isDestroyed = destroysRepository(edits.filter((other) => shownPath(other) === path));
      const how = isDestroyed ? { change: "deleted" as const } : { change: "modified" as const, note: reason.dropped };
      diffs.push({ path, ...how, patch: "", ...(edit.doubt && { doubted: true }) });
      continue;
    }
    const protection = protectionNote(edit, language);
    if (parents.has(path) && !protection) continue;
    const change = !edit.before ? "added" : edit.after ? "modified" : "deleted";
    const { patch, why } = await patchOf(edit, files);
    const missing = why === "damaged" && isErased ? "erased" : why;
    const notes = [edit.doubt, missing].flatMap((one) => (one ? reason[one] : []));
    const note = [...notes, ...(protection ? [protection] : [])].join("; ");
    diffs.push({ path, change, patch, ...(note && { note }), ...(edit.doubt && { doubted: true }) });
  }
  return diffs;
}
