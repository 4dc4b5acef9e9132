/** What a button sends back. It names its task and its ask, so nothing has to be remembered to tell a stale one. */

const ACTS = ["once", "task", "deny", "stop", "show"] as const;
/** Enough that no second ask of the task has the same, and short enough for Telegram's 64 bytes. */
const ASK_CHARS = 40;
const FORM = new RegExp(`^(\\w+):([0-9a-f]{16})(?::([0-9a-f]{${ASK_CHARS}}))?$`);

export type Tap = { task: string } & ({ act: "once" | "task" | "deny"; ask: string } | { act: "stop" | "show" });

export const dataOf = (tap: Tap): string =>
  [tap.act, tap.task, ...("ask" in tap ? [tap.ask.slice(0, ASK_CHARS)] : [])].join(":");

export function tapIn(data: string): Tap | undefined {
  const [, word, task, ask] = FORM.exec(data) ?? [];
  const act = ACTS.find((known) => known === word);
  if (!act || !task) return undefined;
  if (act === "stop" || act === "show") return { act, task };
  return ask ? { act, task, ask } : undefined;
}
