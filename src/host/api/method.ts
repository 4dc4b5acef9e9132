/** How a method of the control socket is declared, and the session and notices that it works with. */
import * as z from "zod/mini";
import type { Row } from "../../../sync/record";
import type { LivePiece } from "../../task/messages/live";
import type { Presence } from "../../task/view/status-lines";
import type { Summary } from "../../task/view/summary";

/** What the daemon tells a terminal unasked. With `reset`, the rows replace all that came before. */
export type Notice =
  | { event: "rows"; task: string; rows: Row[]; frozen: boolean; reset: boolean }
  | { event: "live"; piece: LivePiece }
  | { event: "output"; source: "stdout" | "stderr"; base64: string }
  | { event: "texts"; task: string; epoch: string; state: string }
  | { event: "presence"; presence: Presence }
  | { event: "summary"; summary: Summary };

/** What a command says of itself. `launched`: it runs inside an app that the desktop tool started. */
export const Caller = z.object({ terminal: z.boolean(), launched: z.boolean(), display: z.optional(z.string()) });
export type Caller = z.infer<typeof Caller>;

/** One terminal's connection to the daemon. */
export interface ClientSession {
  caller?: Caller;
  /** Resolves when the terminal has taken the notice. */
  notify(notice: Notice): Promise<void>;
  /** Bytes that the terminal has yet to take. */
  backlog(): number;
  onClose(action: () => void): void;
}

export interface Method<P = never, R = unknown> {
  run(params: P, session: ClientSession): R;
  /** Checks a terminal's parameters, then runs. */
  serve(params: unknown, session: ClientSession): R;
}

export const OfTask = z.object({ task: z.string() });
/** The environment variables of the shell that ran the command. */
export const ShellVariables = z.record(z.string(), z.string());

export function method<P, R>(schema: z.ZodMiniType<P>, run: (params: P, session: ClientSession) => R): Method<P, R> {
  return { run, serve: (params, session) => run(schema.parse(params), session) };
}
