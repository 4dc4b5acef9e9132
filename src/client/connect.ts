/** Connects to the daemon's control socket. Starts a daemon if there is none, and replaces one from an older build. */

import { openSync } from "node:fs";
import { isatty } from "node:tty";
import { parseRefusalCode, Refusal } from "../../sync/refusal";
import { Signal } from "../../sync/signal";
import { JsonLines } from "../host/api/json-lines";
import type { Caller, Notice } from "../host/api/method";
import { displayOf } from "../host/desktop/display";
import { type Home, homeOf, makeHome } from "../host/home/home";
import type { Connection } from "./connection";
import { backlog, flushed } from "./stdio";

const START_MS = 20_000;
const RETRY_MS = 15;
/** Backpressure: with more output than this unwritten, the client stops reading the socket, which slows the daemon. */
const MAX_BACKLOG_BYTES = 1024 * 1024;
const MAX_LOG_BYTES = 1024 * 1024;

/** Windows ignores the case of a variable's name, and has `Path`. */
const normalizedName = (name: string): string => (process.platform === "win32" ? name.toUpperCase() : name);

export const variables = (): Record<string, string> =>
  Object.fromEntries(
    Object.entries(process.env).flatMap(([name, value]) =>
      value === undefined ? [] : [[normalizedName(name), value]],
    ),
  );

export const daemonLost = (): Refusal =>
  new Refusal("The daemon stopped. Nothing saved is lost: run baton ls to start it again and see the tasks.", "lost");

function connectionOver(lines: JsonLines): Connection {
  const calls = new Map<number, { resolve(result: never): void; reject(error: Error): void }>();
  const events = new Signal<Notice>();
  const lost = new Signal();
  const { env } = process;
  const caller: Caller = { terminal: [0, 1, 2].some(isatty), launched: !!env.BATON_LAUNCHED, display: displayOf(env) };
  let [lastId, isOpen] = [0, true];
  lines.onLine = (line) => {
    const message: { id: number; result: never; error?: string; code?: string; notice?: Notice } = JSON.parse(line);
    if (message.notice) events.emit(message.notice);
    if (backlog() > MAX_BACKLOG_BYTES) lines.pauseUntil(flushed());
    const call = calls.get(message.id);
    calls.delete(message.id);
    if (message.error === undefined) call?.resolve(message.result);
    else call?.reject(new Refusal(message.error, parseRefusalCode(message.code)));
  };
  lines.onClose = () => {
    if (isOpen) lost.emit();
    isOpen = false;
    for (const call of calls.values()) call.reject(daemonLost());
  };
  return {
    events,
    lost,
    call: (method, params) =>
      new Promise<never>((resolve, reject) => {
        if (!isOpen) return reject(daemonLost());
        calls.set(++lastId, { resolve, reject });
        void lines.send({ id: lastId, method, params, caller });
      }),
    close() {
      isOpen = false;
      lines.close();
    },
  };
}

/** Undefined if no daemon is listening. */
export async function connectIfRunning(home: Home): Promise<Connection | undefined> {
  const unix = process.platform === "win32" ? (await import("../host/windows/pipe")).pipeOf(home) : home.socket;
  if (!unix) return undefined;
  return new Promise((resolve) => {
    const socket = JsonLines.handlers((lines) => resolve(connectionOver(lines)));
    Bun.connect({ unix, socket }).catch(() => resolve(undefined));
  });
}

/** Returns once the daemon is gone, or false if it stays because a command is running. */
export function requestExit(connection: Connection, unlessExecuting: boolean): Promise<boolean> {
  return connection.call("exit", { unlessExecuting }).then(
    () => true,
    (error: Refusal) => error.code === "lost",
  );
}

/** The daemon prints one line, when it is ready or has failed. */
async function spawnDaemon(home: Home): Promise<void> {
  makeHome(home);
  const log = openSync(home.log, Bun.file(home.log).size > MAX_LOG_BYTES ? "w" : "a", 0o600);
  const child = Bun.spawn([process.execPath, "daemon", "--background"], {
    cwd: home.root,
    env: { ...variables(), ...(process.env.BATON_HOME && { BATON_HOME: home.root }) },
    stdio: ["ignore", "pipe", log],
    detached: true,
    windowsHide: true,
  });
  child.unref();
  const reader = child.stdout.getReader();
  const line = new TextDecoder().decode((await reader.read()).value).trim();
  void reader.cancel();
  if (line === "locked") await Bun.sleep(RETRY_MS * (1 + Math.random()));
  else if (line !== "ready") throw new Refusal(line || `The daemon did not start. See ${home.log}`);
}

export async function connect(): Promise<Connection> {
  const home = homeOf(process.env);
  for (const deadline = Date.now() + START_MS; Date.now() < deadline; ) {
    const connection = await connectIfRunning(home);
    if (!connection) {
      await spawnDaemon(home);
      continue;
    }
    const hello = await connection.call("hello", {}).catch(() => undefined);
    if (!hello) continue;
    if (hello.build >= BUILD) return connection;
    if (await requestExit(connection, true)) continue;
    // An older daemon stays while one of its commands runs. One of another version would ignore new options in silence.
    if (hello.version === VERSION) return connection;
    connection.close();
    throw new Refusal(
      "An older version of baton is still running a step of a task, and cannot serve this command. Try again once " +
        "that step has ended, or cut it short with: baton daemon stop",
    );
  }
  throw new Refusal(`Another process holds ${home.database} but does not answer. End it, then try again.`);
}
