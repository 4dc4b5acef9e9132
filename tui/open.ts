/** Opens the terminal UI, which draws and takes keys while the daemon is still starting. */
import { connect } from "../src/cli/client";
import type { Connection } from "../src/cli/connection";
import { print } from "../src/cli/print";
import type { TuiStart } from "../src/cli/program";
import type { Notice } from "../src/host/method";
import { Signal } from "../sync/signal";
import { breathe, type Greeting } from "./greeting";

/** Connects at the first call. */
function patientConnection(): Connection {
  const [events, lost] = [new Signal<Notice>(), new Signal()];
  let connecting: Promise<Connection> | undefined;
  const connected = () => {
    connecting ??= connect().then((connection) => {
      connection.events.on((notice) => void events.emit(notice));
      connection.lost.on(() => void lost.emit());
      return connection;
    });
    return connecting;
  };
  return {
    events,
    lost,
    call: (method, params) => connected().then((connection) => connection.call(method, params)),
    close: () => void connecting?.then((connection) => connection.close()),
  };
}

/** Returns when the user closes it, with the terminal as it was. Tasks go on in the daemon. */
export async function openTui(start: TuiStart, greeting?: Greeting): Promise<void> {
  if (greeting) await breathe();
  const { App } = await import("./app");
  if (greeting) await breathe();
  const typed = greeting?.() ?? "";
  const farewell = await new App(patientConnection()).run(start, typed);
  if (farewell) print(farewell);
}
