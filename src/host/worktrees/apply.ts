/** Merges a worktree's changes into its project's folder, by the conflict rules of a handoff and through the one writer. */
import { readdirSync } from "node:fs";
import { Refusal } from "../../../sync/refusal";
import { type Edit, isOfFolder, shownPath } from "../../agent/history/edits";
import type { Applying, TaskFiles } from "../../agent/history/task-files";
import { isFolder, same } from "../../agent/history/version";
import { chooser, versionsDigest } from "../../agent/transfer/settlement";
import type { ApplyChoices, Conflict as ShownConflict } from "../../task/records";
import { FILES_WORDING, type Reason } from "../../task/wording/files";
import { type History, historyOf } from "../history/history";
import { taskFilesOf } from "../history/task-files";
import type { Home } from "../home/home";
import { covers, onDisk, parentsOf } from "../os/file-names";
import type { Variables } from "../os/variables";
import { MERGEABLE, SHOWN_CONFLICTS, tryMerge } from "../transfer/receive/conflicts";
import { landed } from "../transfer/receive/reconcile";
import { isSecretFile } from "../workspace/secret-files";
import { type Difference, differencesIn } from "./differences";
import { projectFolderOf, type Worktree } from "./worktree";

const MAX_CONFLICTS_LISTED = 1000;

interface MergePlan {
  edits: Edit[];
  conflicts: (ShownConflict & { obstacle?: string })[];
  left: Map<string, Reason>;
  /** The files that get conflict markers. */
  marked: Set<string>;
}

/** Why a difference cannot be applied whatever the user chooses. */
function whyStays({ path, before, after }: Difference, { project, top }: Worktree): Reason | undefined {
  if ((before && isSecretFile(project, path)) || (after && isSecretFile(top, path))) return "secret";
  return [before, after].flatMap((version) => (version?.kind === "unkept" ? version.why : []))[0];
}

/** Paths in the result are from the task's folder. What was changed outside that is left. */
async function planMerge(
  history: History,
  worktree: Worktree,
  project: TaskFiles,
  choices: ApplyChoices,
  variables: Variables,
): Promise<MergePlan> {
  const plan: MergePlan = { edits: [], conflicts: [], left: new Map(), marked: new Set() };
  const differences = await differencesIn(history, worktree, variables);
  const [choose, prefix] = [chooser(choices), worktree.inner && `${worktree.inner}/`];
  const deleted = new Set(differences.flatMap(({ path, after }) => (after ? [] : path)));
  const isEmptied = (path: string) =>
    readdirSync(onDisk(worktree.project, path), { recursive: true, encoding: "utf8" }).every((name) =>
      deleted.has(`${path}/${name}`),
    );
  for (const found of differences) {
    const { before, base } = found;
    const path = found.path.slice(prefix.length);
    const why = found.path.startsWith(prefix) ? whyStays(found, worktree) : "outside";
    if (why && !isOfFolder(found)) plan.left.set(why === "outside" ? found.path : path, why);
    if (why || covers(plan.left, path)) continue;
    if (isFolder(before) && !isEmptied(found.path)) {
      if (found.after) plan.left.set(path, "occupied");
      continue;
    }
    const edit = { path, before, after: landed(found.after, before) };
    if (same(before, base) || isOfFolder(edit)) {
      plan.edits.push(edit);
      continue;
    }
    const conflict = { path: path.toWellFormed(), versions: versionsDigest(edit) };
    const choice = choose(path, conflict.versions);
    const isExamined = choice === "merge" || choice === "markers" || plan.conflicts.length < SHOWN_CONFLICTS;
    const { obstacle, stage } = isExamined ? await tryMerge({ ...edit, base }, project) : {};
    if (choice === "keep") plan.left.set(path, "declined");
    else if (choice === "take") plan.edits.push(edit);
    else if (stage && (choice === "markers" || (choice === "merge" && !obstacle))) {
      const merged = stage(history.store);
      if (!same(merged.after, before)) plan.edits.push({ ...merged, merged: edit.after });
      if (obstacle) plan.marked.add(path);
    } else if (!stage || obstacle || !same(stage(history.store).after, before))
      plan.conflicts.push({ ...conflict, obstacle: isExamined ? (obstacle ?? MERGEABLE) : undefined });
  }
  // A folder is made or removed only for the sake of the files in it.
  const needed = new Set(plan.edits.flatMap((edit) => (isOfFolder(edit) ? [] : parentsOf(edit.path))));
  plan.edits = plan.edits.filter((edit) => !isOfFolder(edit) || needed.has(edit.path));
  return plan;
}

/** The paths that `apply` would change, has a conflict in, or leaves. */
export async function unapplied(home: Home, worktree: Worktree, variables: Variables): Promise<string[]> {
  const [history, project] = [historyOf(home), await taskFilesOf(home, worktree.task, projectFolderOf(worktree))];
  const { edits, conflicts, left } = await history.using(() => planMerge(history, worktree, project, {}, variables));
  const files = edits.filter((edit) => !isOfFolder(edit));
  return [...[...files, ...conflicts].map(({ path }) => path), ...left.keys()];
}

export async function applyingOf(home: Home, worktree: Worktree, variables: Variables): Promise<Applying> {
  const history = historyOf(home);
  const project = await taskFilesOf(home, worktree.task, projectFolderOf(worktree));
  const planned = <T>(choices: ApplyChoices, use: (plan: MergePlan) => Promise<T> | T) => {
    if (worktree.isRemoved) throw new Refusal("The task's worktree was removed, when it held nothing unmerged.");
    return history.using(async () => use(await planMerge(history, worktree, project, choices, variables)));
  };
  const leftOf = (left: Map<string, Reason>, language: keyof typeof FILES_WORDING) =>
    [...left].map(([path, why]) => ({ path, reason: FILES_WORDING[language].reason[why] }));
  const listedOf = ({ conflicts }: MergePlan) => conflicts.slice(0, MAX_CONFLICTS_LISTED);
  return {
    project,
    isRemoved: !!worktree.isRemoved,
    preview: (choices, language) =>
      planned(choices, (plan) => ({
        files: plan.edits.map((edit) => ({
          path: shownPath(edit),
          action: plan.marked.has(edit.path) ? "mark" : edit.merged ? "combine" : edit.after ? "write" : "remove",
        })),
        kept: leftOf(plan.left, language),
        conflicts: listedOf(plan),
      })),
    apply: (choices, { id, at, language }) =>
      planned(choices, async (plan) => {
        const { edits, left, marked } = plan;
        if (plan.conflicts.length > 0)
          return {
            restored: [],
            kept: [],
            conflicts: listedOf(plan).map(({ path, versions }) => ({ path, versions })),
          };
        const skipped =
          edits.length > 0 ? await project.write({ id, kind: "apply", at, edits, changes: edits }, []) : new Map();
        const done = edits.filter(({ path }) => !skipped.has(path));
        return {
          ...(done.length > 0 && { entry: id }),
          restored: done.map(shownPath),
          kept: leftOf(new Map([...left, ...skipped]), language),
          ...(marked.size > 0 && { marked: [...marked].filter((path) => !skipped.has(path)) }),
        };
      }),
  };
}
