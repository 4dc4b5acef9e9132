/** A task's way back to a folder that it left under a lease. */
import { existsSync } from "node:fs";
import { discardSteps } from "../../agent/history/revert";
import type { Checkout } from "../../agent/transfer/checkout";
import { pastFoldersOn } from "../../agent/transfer/lineage";
import { discardedOn, spanOf } from "../../task/lease";
import type { TaskState } from "../../task/state";
import { type Repository, repositoryAt } from "../git/repository";
import { git } from "../git/run-git";
import { taskFilesOf } from "../history/task-files";
import type { Home } from "../home/home";
import type { Base } from "./receive/reconcile";
import { readRepository, userOf } from "./repository/read";
import { SET_ASIDE, setAside, unfinishedIn } from "./repository/unfinished";

const MAX_MOVES_READ = 1000;

type Span = { from: number; to: number };

/** A reflog counts whole seconds. */
const isIn = ({ from, to }: Span, at: number): boolean => at > from - 1000 && at <= to;

/**
 * Takes back what the steps that no longer count did to the folder, so that it does not pass for the user's work.
 * `baton restore` brings it back. A folder in the middle of a merge of the user's own takes no task, and is left as it is.
 */
export async function discardCutSteps(home: Home, state: TaskState, device: string): Promise<void> {
  const [steps, [stay]] = [discardedOn(state, device), pastFoldersOn(state, device)];
  if (!stay?.term || steps.length === 0 || !existsSync(stay.workspace)) return;
  const files = await taskFilesOf(home, state.id, stay.workspace);
  const [repository, span] = [repositoryAt(stay.workspace), spanOf(state, device)];
  const unfinished = repository && (await unfinishedIn(repository));
  if (repository && unfinished) {
    const { times, conflicts } = unfinished;
    const entries = (await files.entries()).filter(({ step }) => steps.includes(step ?? ""));
    const changed = new Set(entries.flatMap(({ changes }) => changes.map(({ path }) => path)));
    // A conflict from `git stash pop` leaves no mark to tell its time by.
    const isTheirs =
      times.length > 0 ? times.every((at) => span && isIn(span, at)) : conflicts.every((path) => changed.has(path));
    if (!isTheirs) return;
    await setAside(repository);
  }
  await discardSteps(files, steps, { id: stay.term.slice(0, 16), at: Date.now() });
}

/** Newest first. `from` is set for a checkout. */
async function movesOf(repository: Repository, ref: string) {
  const format = ["--date=unix", "--format=%H %gd %gs", "--no-show-signature"];
  const lines = await git(repository, ["log", "--walk-reflogs", `--max-count=${MAX_MOVES_READ}`, ...format, ref]);
  return lines.map((line) => {
    const [, id, seconds, from] = /^(\w+) \S*\{(\d+)\} (?:checkout: moving from (\S+))?/.exec(line) ?? [];
    return { id, at: Number(seconds) * 1000, from, isBatons: line.endsWith(SET_ASIDE) };
  });
}

/** Whether, by the reflog, HEAD left `left` within the span, and has not moved since. */
async function hasMovedOnlyIn(repository: Repository, left: Checkout, now: Checkout, span: Span) {
  if (!now.head) return false;
  const moves = await movesOf(repository, "HEAD");
  const recent = moves.filter(({ at }) => at > span.from - 1000);
  // The move that led to `left` can be in the same second as the first step's start.
  const wasAtLeft = moves.slice(1, recent.length + 1).some(({ id }) => id === left.head);
  const leavesBranch = recent.some(({ from }) => from && (`refs/heads/${from}` === left.branch || from === left.head));
  return (
    wasAtLeft &&
    recent.every(({ at, isBatons }) => isBatons || at <= span.to) &&
    (now.branch === left.branch || leavesBranch)
  );
}

/**
 * `base` with what those steps did to the folder's stashes, branch, commit and index, so that this is no conflict either.
 * What the landing then replaces stays under refs/baton/kept. If the user has moved HEAD too, only the stashes count.
 */
export async function withCutCommits(home: Home, state: TaskState, device: string, workspace: string, base?: Base) {
  const [span, [stay], left] = [spanOf(state, device), pastFoldersOn(state, device), base?.git];
  const repository = span && stay?.workspace === workspace && repositoryAt(workspace);
  if (!repository || !base || !left) return base;
  const { checkout: now } = await readRepository(repository, userOf(home));
  const { branch, head, staged, stashes = [] } = now;
  const fresh = stashes.filter(({ id }) => !left.stashes?.some((old) => old.id === id));
  const pushes = fresh.length > 0 ? await movesOf(repository, "refs/stash") : [];
  const cut = fresh.filter((stash) => pushes.some(({ id, at }) => id === stash.id && isIn(span, at)));
  const stashed = { ...base, git: { ...left, stashes: [...(left.stashes ?? []), ...cut] } };
  const hasStayed = branch === left.branch && head === left.head;
  if (!hasStayed && !(await hasMovedOnlyIn(repository, left, now, span))) return stashed;
  const entries = await (await taskFilesOf(home, state.id, workspace)).entries();
  const own = new Set(entries.flatMap(({ kind, changes }) => (kind === "step" ? changes.map(({ path }) => path) : [])));
  if (!staged.every((one) => own.has(one.path) || left.staged.some((old) => Bun.deepEquals(old, one)))) return stashed;
  const refs = { ...left.refs, ...(branch && head && { [branch]: head }) };
  return { ...base, git: { ...stashed.git, branch, head, staged, refs } };
}
