/** The control socket. Its folder's permissions are the authentication: only the user can reach it. */

import { chmodSync, lstatSync, mkdirSync, rmSync } from "node:fs";
import { dirname } from "node:path";
import * as z from "zod/mini";
import { decoded, messageOf, Refusal, refusalCodeOf } from "../../../sync/refusal";
import { Signal } from "../../../sync/signal";
import { listenOnPipe } from "../windows/pipe";
import { JsonLines } from "./json-lines";
import { Caller, type ClientSession, type Method } from "./method";

const Call = z.object({
  id: z.number(),
  method: z.string(),
  params: z.optional(z.unknown()),
  caller: z.optional(Caller),
});

export function serveControl(
  path: string,
  api: Record<string, Method>,
  report: (context: string, error: unknown) => void,
) {
  const folder = dirname(path);
  mkdirSync(folder, { recursive: true, mode: 0o700 });
  const stats = lstatSync(folder);
  if (!stats.isDirectory() || stats.uid !== (process.getuid?.() ?? stats.uid))
    throw new Refusal(`${folder} belongs to another user, so the control socket cannot go there. Remove it.`);
  chmodSync(folder, 0o700);
  rmSync(path, { force: true });

  const methods = new Map(Object.entries(api));
  const answer = async (lines: JsonLines, session: ClientSession, line: string) => {
    let id: number | undefined;
    try {
      const call = Call.parse(decoded("The call", () => JSON.parse(line)));
      id = call.id;
      session.caller = call.caller;
      const method = methods.get(call.method);
      if (!method) throw new Refusal("The running daemon is another version. Replace it with: baton daemon stop");
      await lines.send({ id, result: await method.serve(call.params, session) });
    } catch (error) {
      const isBadCall = error instanceof z.core.$ZodError;
      if (!(error instanceof Refusal || isBadCall)) report("a command", error);
      const message = isBadCall ? z.prettifyError(error) : messageOf(error);
      await lines.send({ id, error: message, code: refusalCodeOf(error) });
    }
  };
  const socket = JsonLines.handlers((lines) => {
    const closed = new Signal();
    let isOpen = true;
    const session: ClientSession = {
      notify: (notice) => lines.send({ notice }),
      backlog: () => lines.backlog,
      onClose: (action) => void (isOpen ? closed.on(action) : action()),
    };
    lines.onLine = (line) => void answer(lines, session, line);
    lines.onClose = () => {
      isOpen = false;
      closed.emit();
    };
  });
  if (process.platform === "win32") return listenOnPipe(path, (unix) => Bun.listen({ unix, socket }));
  const server = Bun.listen({ unix: path, socket });
  chmodSync(path, 0o600);
  return server;
}
