/** The bounds on one reply: how long it is waited for, and how large it may grow. */
export const LIMITS = {
  /** The wait after a failure doubles from the first to the longest. */
  firstWaitMs: 500,
  longestWaitMs: 30_000,
  /** How long outages and rate limits are waited out, unless the config says otherwise. */
  patienceMs: 30 * 60_000,
  /** In place of that, where a person is waiting for the answer. */
  attendedPatienceMs: 15_000,
  /** A fallback model is turned to when the wait for an earlier one is longer than this. */
  fallbackAfterMs: 3000,
  /** Replies that cannot be used, in a row. */
  unusableReplies: 4,
  /** With no output for this long, every view says what is being waited for. */
  quietMs: 10_000,
  /** A local model may work on a long prompt for minutes before its first token. */
  silenceMs: 300_000,
  /** With the events' framing, which is most of it. It ends a stream that would never end. */
  streamBytes: 128 * 1024 * 1024,
  calls: 1000,
};
export type Limits = typeof LIMITS;
