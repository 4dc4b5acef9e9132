/** What both chat stand-ins keep: the bot's calls, the messages that its users now see, and scripted failures. */
import { until } from "./until";

export interface Shown {
  user: string;
  id: string;
  text: string;
  /** Each one's data, by its label. */
  buttons: Record<string, string>;
  /** The call that last set it. */
  // biome-ignore lint/suspicious/noExplicitAny: tests look into it freely
  body: any;
}

export interface Saying {
  replyTo?: Shown;
  picture?: Uint8Array;
  /** The text is somebody else's message. */
  forwarded?: boolean;
  inGroup?: boolean;
  at?: number;
}

export interface Failure {
  status: number;
  seconds?: number;
}

export function chatLog() {
  const shown: Shown[] = [];
  const calls: { method: string; at: number; body: Shown["body"] }[] = [];
  const failures: (Failure & { method: RegExp })[] = [];
  const violations: string[] = [];
  let limitedUntil = 0;
  return {
    shown,
    calls,
    violations,
    toasts: [] as string[],
    /** Fails the next call of such a method. */
    failNext: (method: RegExp, status: number, seconds?: number) => void failures.push({ method, status, seconds }),
    /** Returns how the call is to fail, if it is. */
    note(method: string, body: unknown): Failure | undefined {
      calls.push({ method, at: Date.now(), body });
      if (/Message|chat\./.test(method) && Date.now() < limitedUntil) violations.push(`${method} during a rate limit`);
      const at = failures.findIndex((failure) => failure.method.test(method));
      const [failure] = at < 0 ? [] : failures.splice(at, 1);
      if (failure?.seconds) limitedUntil = Date.now() + failure.seconds * 1000 - 20;
      return failure;
    },
    find: (user: string | undefined, id: string) =>
      shown.find((one) => one.id === id && one.user === (user ?? one.user)),
    remove: (message: Shown) => shown.splice(shown.indexOf(message), 1).length > 0,
    viewOf(user: string) {
      const inbox = () => shown.filter((one) => one.user === user);
      /** Waits for a message that holds the text, and returns it as it is then. */
      async function sees(wanted: string | RegExp): Promise<Shown> {
        const check = () => {
          const found = inbox().findLast(({ text }) =>
            typeof wanted === "string" ? text.includes(wanted) : wanted.test(text),
          );
          if (!found)
            throw new Error(
              JSON.stringify(
                inbox()
                  .slice(-5)
                  .map(({ text }) => text.slice(0, 300)),
              ),
            );
          return { ...found };
        };
        return until(check, String(wanted));
      }
      return { inbox, sees };
    },
  };
}
