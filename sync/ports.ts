/** What the portable code needs from a platform. The daemon and the phone each supply their own. */
import type { Bytes } from "./bytes";
import type { Crypto, Signer } from "./crypto";
import type { Heads, Row } from "./record";

export type { Bytes, Crypto, Signer };

export interface Clock {
  now(): number;
  /** Runs `action` once, later. Returns the function that cancels it. */
  after(ms: number, action: () => void): () => void;
}

export interface StoredTask {
  task: string;
  heads: Heads;
  /** Whatever was last given to `summarize`. It may lag behind `heads` after a crash. */
  summary: string | null;
}

/** Every write is atomic and, but for a summary, durable once its promise resolves. */
export interface Store {
  /** Rejects, storing nothing, if a row's sequence number in its lane is taken. */
  append(task: string, rows: Row[], heads: Heads): Promise<void>;
  /** If a store has it, what was appended survives a crash at once, but a power cut only after this. */
  sync?(): Promise<void>;
  /** In the order they were appended. */
  rows(task: string): Promise<Row[]>;
  tasks(): Promise<StoredTask[]>;
  /** The tasks that are not idle, where a store can find those without reading the others. */
  activeTasks?(): Promise<StoredTask[]>;
  /** With `idleAt`, the task is idle for as long as those are its heads. */
  summarize(task: string, summary: string, idleAt?: Heads): Promise<void>;
  /** Erases these rows' bodies and the task's summary, leaving no copy behind. */
  blank(task: string, rows: Row[]): Promise<void>;
  get(key: string): Promise<string | undefined>;
  set(key: string, value: string): Promise<void>;
}

export interface BlobRef {
  hash: string;
  size: number;
}

export interface BlobWriter {
  write(chunk: Uint8Array): Promise<void>;
  /** Returns what was written. With `expected`, that is stored only if it has this hash. */
  close(expected?: string): Promise<BlobRef>;
  abort(): Promise<void>;
}

/** Content-addressed bytes, kept per task. */
export interface Blobs {
  writer(task: string): BlobWriter;
  /** Undefined when this device does not hold the blob. */
  read(task: string, hash: string, offset?: number, length?: number): Promise<Bytes | undefined>;
  /** Removes the named blobs, or all of the task's. */
  remove(task: string, hashes?: string[]): Promise<void>;
}

/** An open, ordered, message-framed connection. Whoever opened it calls the two handlers. */
export interface Socket {
  send(frame: Bytes): void;
  close(): void;
  /** Bytes accepted by `send` that have not left yet. */
  buffered(): number;
  /** The other end seems to be on this machine. That is ground for more caution, never for trust. */
  isLocal?: boolean;
  /** The key of the member that forwards it, unless it is direct. */
  through?: string;
  onFrame: (frame: Uint8Array) => void;
  onClose: () => void;
}

export interface Platform {
  crypto: Crypto;
  clock: Clock;
  store: Store;
  blobs: Blobs;
  /** A device that is pairing gives its link's `ticket`, in case another member made the link. */
  dial(url: string, timeoutMs: number, ticket?: string): Promise<Socket>;
  /** Asks the local network where the device with this link key, which was at `url`, is now. */
  locate?(url: string, dh: string): Promise<string | undefined>;
  /** For faults that have no caller to return to. */
  report(context: string, error: unknown): void;
}

export const systemClock: Clock = {
  now: () => Date.now(),
  after(ms, action) {
    const timer = setTimeout(action, ms);
    return () => clearTimeout(timer);
  },
};
