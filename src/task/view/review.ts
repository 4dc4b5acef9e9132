/** The short review of a finished task. The phone loads this on demand, so it imports little. */

import { type Boundary, includes } from "../boundary";
import { type Change, changesOf, listChanges, mayHaveChangedMore } from "../changes";
import { oneLine } from "../plain";
import { isReminder } from "../scheduled-run";
import { type Grant, type Item, isCommand, isForgotten, type Step, type TaskState, titleOf } from "../state";
import { REVIEW_WORDING } from "../wording/review";
import { WORKTREE_WORDING } from "../wording/worktree";
import { worktreeIn, worktreeLines } from "./worktree";

const MAX_LINES = 8;

const brief = (step: Step) => ({ step: step.id, run: step.call.run.id, tool: step.tool, title: titleOf(step) });

/** Each file once, as the task left it. One that came and went is left out, as is what an undo or a conflict dropped. */
export function netChanges({ timeline }: TaskState): Change[] {
  const standing = (item: Item) =>
    item.kind === "event" &&
    (item.record.kind === "reverted" || item.record.kind === "claim") &&
    item.record.body?.changes;
  const since = timeline.slice(Math.max(0, timeline.findLastIndex(standing)));
  const changesIn = (item: Item, changes = standing(item)) =>
    item.kind === "step" ? changesOf(item.step) : changes ? listChanges(changes) : [];
  const net = new Map<string, Change["how"]>();
  for (const { path, how } of since.flatMap((item) => changesIn(item))) {
    const first = net.get(path);
    if (first === "added" && how === "deleted") net.delete(path);
    else net.set(path, first === "added" ? first : first === "deleted" ? "changed" : how);
  }
  return [...net].map(([path, how]) => ({ path, how }));
}

/** Every grant that the user gave, whether or not it still holds. */
function grantsGiven({ root, timeline, asks }: TaskState): Grant[] {
  const given: Grant[] = root.ctl.allow.map((boundary) => ({ boundary, from: root }));
  for (const item of timeline) {
    const from = item.kind === "event" ? item.record : undefined;
    if (from?.kind === "mode" && from.ctl.mode === "auto") given.push({ boundary: "run", from });
    if (from?.kind === "grant") given.push({ boundary: from.ctl.boundary, from });
    if (from?.kind !== "decision" || from.ctl.verdict !== "task") continue;
    const ask = asks.get(from.ctl.ask);
    const { boundary, grantable } = ask?.record.ctl ?? {};
    // The step that was asked about is a use of it.
    if (boundary && grantable && ask?.state !== "used") given.push({ boundary, from });
  }
  return given;
}

function unusedGrants(state: TaskState): Grant[] {
  const lastUse = new Map<Boundary, number>();
  const drawnOn = new Set<string>();
  for (const { intent } of state.steps) {
    if (intent?.ctl.warrant.by !== "grant") continue;
    for (const boundary of intent.ctl.boundaries) {
      lastUse.set(boundary, intent.at);
      for (const hash of intent.ctl.warrant.grants) drawnOn.add(`${hash} ${boundary}`);
    }
  }
  return grantsGiven(state).filter(
    ({ boundary, from }) =>
      ![...lastUse].some(
        ([used, at]) =>
          includes(boundary, used) && (drawnOn.has(`${from.hash} ${used}`) || (used === boundary && at > from.at)),
      ),
  );
}

/** Undefined until the task has ended. */
export function reviewOf(state: TaskState) {
  const { phase, steps } = state;
  if ((phase !== "done" && phase !== "failed" && phase !== "stopped") || isForgotten(state) || isReminder(state))
    return undefined;
  const leavesWorkspace = ({ intent, call, outcome }: Step) =>
    !call.child &&
    intent?.ctl.boundaries.some((boundary) =>
      boundary === "phone:share" ? outcome === "ok" : /^(network$|host$|desktop$|mcp:)/.test(boundary),
    );
  const worktree = worktreeIn(state);
  return {
    changes: netChanges(state),
    /** Set if they are in a worktree of the task's own. */
    worktree: worktree && { ...worktree, task: state.id },
    /** Steps that `baton undo` cannot take back in full, or whose changes were not all seen. */
    otherEffects: isCommand(state)
      ? []
      : steps.filter((one) => leavesWorkspace(one) || mayHaveChangedMore(one)).map(brief),
    unknownOutcomes: steps
      .filter(({ outcome, settled, receipt }) => outcome === "unknown" || settled || receipt?.ctl.unfinished)
      .map((step) => ({ ...brief(step), settled: step.settled?.ctl.how ?? null })),
    scopeDrift: {
      /** Attempts to pass a sub-agent's scope or the task's ceiling. */
      refused: steps.flatMap((step) =>
        step.receipt?.ctl.beyond ? { ...brief(step), beyond: step.receipt.ctl.beyond } : [],
      ),
      /** Scope that a sub-agent was given and had no use for. */
      spare: [...state.runs.values()].flatMap(({ id, closed }) => {
        const { scope = [], used = [] } = closed?.ctl ?? {};
        const unused = scope.filter((given) => given !== "read" && !used.some((one) => includes(given, one)));
        return unused.length > 0 ? { run: id, unused } : [];
      }),
    },
    unusedGrants: [...new Set(unusedGrants(state).map(({ boundary }) => boundary))],
  };
}
export type Review = NonNullable<ReturnType<typeof reviewOf>>;

export interface ShownReview {
  title: string;
  /** Whether there is nothing at all to report. */
  isEmpty: boolean;
  /** A row with nothing to report has no lines, and `none` is shown for it. */
  rows: { label: string; lines: string[]; warns: boolean }[];
  none: string;
}

/** Its lines hold other people's text, which a view must make safe. */
export function showReview(review: Review, language: TaskState["language"], { hasShell = true } = {}): ShownReview {
  const words = REVIEW_WORDING[language];
  const { changes, otherEffects, unknownOutcomes, scopeDrift, unusedGrants, worktree } = review;
  const apart = WORKTREE_WORDING[language];
  const what = ({ tool, title }: { tool: string; title: string }) => `${tool} ${oneLine(title, 60)}`;
  const row = <T>(label: string, warns: boolean, items: T[], line: (item: T) => string) => {
    const more = items.length > MAX_LINES ? [words.more(items.length - MAX_LINES)] : [];
    return { label, lines: [...items.slice(0, MAX_LINES).map(line), ...more], warns: warns && items.length > 0 };
  };
  const rows = [
    // Deletions come first, so that none hides behind "and more".
    row(
      words.changes,
      false,
      changes.toSorted((a, b) => Number(b.how === "deleted") - Number(a.how === "deleted")),
      ({ path, how }) => words.how[how](path),
    ),
    ...(worktree && changes.length > 0
      ? [
          {
            label: apart.name,
            lines: [
              ...worktreeLines(worktree, language),
              hasShell ? apart.howToApply(worktree.task.slice(0, 8)) : apart.whereToApply,
            ],
            warns: false,
          },
        ]
      : []),
    ...(otherEffects.length > 0 ? [row(words.otherEffects, false, otherEffects, what)] : []),
    row(words.unknown, true, unknownOutcomes, (step) => `${what(step)} (${words.settled[step.settled ?? "open"]})`),
    row(words.drift, scopeDrift.refused.length > 0, [...scopeDrift.refused, ...scopeDrift.spare], (drift) =>
      "beyond" in drift
        ? words.refused(drift.run, drift.beyond, what(drift))
        : words.spare(drift.run, drift.unused.join(", ")),
    ),
    row(words.unusedGrants, false, unusedGrants, String),
  ];
  return { title: words.title, isEmpty: rows.every(({ lines }) => lines.length === 0), rows, none: words.none };
}
