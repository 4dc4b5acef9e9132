/** Opens a link's socket over ssh, and upgrades the host's baton if it is older than this one. */
import { existsSync } from "node:fs";
import type { Platform, Socket } from "../../../../sync/ports";
import { Refusal } from "../../../../sync/refusal";
import { failureOf, REMOTE_BINARY, SshHost, spawnSsh } from "./command";
import { framed, frameReader } from "./frames";
import { install, survey } from "./install";

/** What `baton __link` prints before the first frame. A login script may have printed other things. */
const READY = /baton-link (\d+)\n/;
const READY_MS = 45_000;
const MAX_NOISE_BYTES = 64 * 1024;
const NOT_FOUND = 127;
/** A login takes more round trips than a WebSocket, and a proxy command may take many seconds. */
const connectSeconds = (timeoutMs: number): number => (timeoutMs < 2000 ? 2 : 30);

/** Each host is upgraded at most once in a daemon's life, so one that cannot be is not sent the binary again and again. */
const upgrades = new Map<string, "running" | "over">();

export async function dialSsh(
  platform: Pick<Platform, "store" | "report">,
  destination: string,
  timeoutMs: number,
): Promise<Socket> {
  const saved = SshHost.parse(JSON.parse((await platform.store.get(`ssh ${destination}`)) ?? "null"));
  // An agent's socket changes with each login, and the daemon's own may be the live one.
  const { SSH_AUTH_SOCK = "", ...others } = saved.variables;
  const host = {
    ...saved,
    folder: existsSync(saved.folder) ? saved.folder : ".",
    variables: existsSync(SSH_AUTH_SOCK) ? saved.variables : others,
  };
  if (upgrades.get(destination) === "running")
    throw new Refusal(`baton is being upgraded on ${destination}.`, "unreachable");
  const { socket, build } = await openSession(host, timeoutMs);
  if (build >= BUILD || upgrades.get(destination) === "over") return socket;
  socket.close();
  if (!upgrades.has(destination)) {
    upgrades.set(destination, "running");
    await survey(host)
      .then((found) => install(host, found))
      .catch((error) => platform.report(`upgrading baton on ${destination}`, error));
    upgrades.set(destination, "over");
  }
  return dialSsh(platform, destination, timeoutMs);
}

function openSession(host: SshHost, timeoutMs: number): Promise<{ socket: Socket; build: number }> {
  const { promise, resolve, reject } = Promise.withResolvers<{ socket: Socket; build: number }>();
  const child = spawnSsh(host, `exec ${REMOTE_BINARY} __link`, connectSeconds(timeoutMs));
  const errors = new Response(child.stderr).text();
  const timer = setTimeout(() => child.kill(), READY_MS);
  let unsent = 0;
  const write = async (bytes: Uint8Array) => {
    unsent += bytes.length;
    await Promise.all([child.stdin.write(bytes), child.stdin.flush()]);
    unsent -= bytes.length;
  };
  const socket: Socket = {
    send: (frame) => void write(framed(frame)).catch(() => child.kill()),
    close() {
      // ssh gets a moment to pass on the last frames. On a dead network it would never end by itself.
      void Promise.allSettled([Promise.try(() => child.stdin.end())]);
      setTimeout(() => child.kill(), 1000);
    },
    buffered: () => unsent,
    onFrame: () => undefined,
    onClose: () => undefined,
  };
  async function read(): Promise<void> {
    const take = frameReader(socket);
    let noise: string | undefined = "";
    for await (const chunk of child.stdout) {
      if (noise === undefined) take(chunk);
      else {
        noise = (noise + Buffer.from(chunk).toString("latin1")).slice(-MAX_NOISE_BYTES);
        const build = READY.exec(noise)?.[1];
        if (!build) continue;
        // The other side sends no frame until it has been sent one.
        noise = undefined;
        clearTimeout(timer);
        resolve({ socket, build: Number(build) });
      }
    }
  }
  void Promise.allSettled([read()]).then(async () => {
    socket.onClose();
    const status = await child.exited;
    clearTimeout(timer);
    const gone = new Refusal(`baton is no longer installed on ${host.destination}. Run: baton add ${host.destination}`);
    reject(status === NOT_FOUND ? gone : failureOf(host, status, await errors));
  });
  return promise;
}
