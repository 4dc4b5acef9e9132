/** Transient messages: the model's reasoning and words, a command's output and a transfer's progress. They are never stored. */

import { lastReply, runningSteps, type TaskState } from "../state";

export const LIVE_TAIL_CHARS = 16_384;

export interface LivePiece {
  task: string;
  /** Names the stream: see `currentStream`. */
  after: string;
  source: "model" | "reasoning" | "stdout" | "stderr" | "progress";
  /** How much of this stream came before. */
  offset: number;
  text: string;
  /** Says why the owner cannot go on, and is no part of the output. */
  fault?: true;
}

/** The end of the latest stream. */
export interface Live extends LivePiece {
  /** When its last piece arrived, on this device's clock. */
  at: number;
  /** For the model's words, the end of the reasoning that came before them. */
  reasoning?: string;
}

/** The reasoning of the reply that is arriving. */
export const reasoningOf = (live: Live | undefined): string | undefined =>
  live?.source === "reasoning" ? live.text : live?.reasoning;

export function extendLive(live: Live | undefined, piece: LivePiece, at: number): Live {
  const isSame = live?.after === piece.after;
  const follows = isSame && live.offset + live.text.length === piece.offset;
  const whole = follows ? live.text + piece.text : piece.text;
  const text = whole.slice(-LIVE_TAIL_CHARS);
  const reasoning = isSame && piece.source === "model" && reasoningOf(live);
  return {
    ...piece,
    ...(reasoning && { reasoning }),
    at,
    text,
    offset: piece.offset + piece.text.length - text.length,
  };
}

/**
 * A step's output is named for its intent, and the model's words for the reply before them. A task shows one stream
 * at a time: of several running steps, the oldest.
 */
export function currentStream(state: TaskState): string | undefined {
  const [running] = runningSteps(state).sort((a, b) => (a.intent?.seq ?? 0) - (b.intent?.seq ?? 0));
  if (running) return running.id;
  if (state.phase !== "active" || state.handoff || state.main.calls.length > 0) return undefined;
  return lastReply(state.main)?.record.hash ?? state.root.hash;
}

const BAR_CELLS = 20;

/** Has no words, so that it reads the same in every language. Each one replaces the one before. */
export function progressBar(done: number, total: number): string {
  const share = Math.min(1, done / Math.max(1, total));
  const bar = "█".repeat(Math.round(share * BAR_CELLS)).padEnd(BAR_CELLS, "░");
  const megabytes = (bytes: number) => (bytes / 2 ** 20).toFixed(1);
  return `${bar} ${Math.floor(share * 100)}% · ${megabytes(done)} / ${megabytes(total)} MB`;
}

/** Output can outrun the records before it, so a stream that the history does not mention yet is not over. */
export function isStreamOver(state: TaskState, { after, source }: Live): boolean {
  if (source === "progress") return state.handoff?.phase !== "offered";
  if (state.phase === "new" || after === currentStream(state)) return false;
  if (after === state.root.hash || state.phase !== "active") return true;
  // The model's next words can also outrun the receipts of its last reply's calls.
  if (after === state.main.calls[0]?.reply.hash) return false;
  return (
    undefined !==
    state.timeline.findLast(
      (item) =>
        (item.kind === "step" && item.step.id === after) || (item.kind === "reply" && item.record.hash === after),
    )
  );
}
