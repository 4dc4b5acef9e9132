/**
 * Writes to standard output and standard error, and counts what their readers have yet to take. The connection to the
 * daemon applies backpressure by that count.
 */
import { Signal } from "../../sync/signal";

/** What a shell reports of a program whose reader has left, as `head` does. */
const BROKEN_PIPE = 141;
const DONE = Promise.resolve();

/** Fires when output can no longer be written. The process exits once the listeners have finished. */
export const outputBroken = new Signal();
const latest = new Map<"stdout" | "stderr", Promise<void>>();
let unwritten = 0;
let isBroken = false;
let gathered: string[] | undefined;

async function exitOnWriteError(error: NodeJS.ErrnoException): Promise<void> {
  if (isBroken) return;
  isBroken = true;
  const hasLeft = error.code === "EPIPE" || error.code === "ECONNRESET";
  if (!hasLeft) console.error(`baton: Cannot write the output (${error.message}). Send it somewhere else.`);
  process.on("exit", () => {
    process.exitCode = hasLeft ? BROKEN_PIPE : 1;
  });
  await Promise.allSettled(outputBroken.emit());
  process.exit();
}

/** Resolves when the reader has taken the data. */
export function write(data: string | Uint8Array, name: "stdout" | "stderr" = "stdout"): Promise<void> {
  if (isBroken) return DONE;
  if (gathered && name === "stdout" && typeof data === "string") {
    gathered.push(data);
    return DONE;
  }
  if (gathered?.length && name === "stderr") void send(gathered.splice(0).join(""), "stdout");
  return send(data, name);
}

function send(data: string | Uint8Array, name: "stdout" | "stderr"): Promise<void> {
  if (!latest.has(name)) process[name].on("error", exitOnWriteError);
  unwritten += data.length;
  const written = new Promise<void>((resolve) =>
    process[name].write(data, (error) => {
      unwritten -= data.length;
      if (error) void exitOnWriteError(error);
      resolve();
    }),
  );
  latest.set(name, written);
  return written;
}

/** How much the readers have yet to take. */
export const backlog = (): number => unwritten;

export const flushed = (): Promise<unknown> => Promise.all(latest.values());

/** Writes what `work` prints in one go, which for thousands of lines is many times as fast. */
export function batched(work: () => void): void {
  gathered = [];
  try {
    work();
  } finally {
    const text = gathered.join("");
    gathered = undefined;
    if (text !== "") void write(text);
  }
}
