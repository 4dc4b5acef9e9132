/** Opens the terminal UI, which draws and takes keys while the daemon is still starting. */

import { connect } from "../src/client/connect";
import type { Connection } from "../src/client/connection";
import { write } from "../src/client/stdio";
import type { TuiStart } from "../src/client/tui-start";
import type { Notice } from "../src/host/api/method";
import { Signal } from "../sync/signal";
import { type EarlyInput, yieldToKeys } from "./early-input";

/** A connection that is usable at once: calls wait for the daemon, and fail if it does not start. */
function pendingConnection(): Connection {
  const [events, lost] = [new Signal<Notice>(), new Signal()];
  const connecting = connect();
  connecting.then(
    (connection) => {
      connection.events.on((notice) => void events.emit(notice));
      connection.lost.on(() => void lost.emit());
    },
    () => undefined,
  );
  return {
    events,
    lost,
    call: (method, params) => connecting.then((connection) => connection.call(method, params)),
    close: () => void connecting.then((connection) => connection.close()),
  };
}

/** Returns when the user closes it, with the terminal as it was. Tasks go on in the daemon. */
export async function openTui(start: TuiStart, earlyInput?: EarlyInput): Promise<void> {
  const connection = pendingConnection();
  await yieldToKeys();
  const { App } = await import("./app");
  if (earlyInput) await yieldToKeys();
  const typed = earlyInput?.() ?? "";
  const exitMessage = await new App(connection).run(start, typed);
  if (exitMessage) void write(`${exitMessage}\n`);
}
