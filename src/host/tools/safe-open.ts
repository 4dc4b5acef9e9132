/**
 * Opens exactly the real path that was judged. A command in the sandbox can swap a folder for a symlink at any moment,
 * so each open is checked after the fact. Calls are synchronous because a step is short and a thread hop is not.
 */
import * as fs from "node:fs";
import { basename, dirname } from "node:path";
import { messageOf, Refusal } from "../../../sync/refusal";
import type { OpenFile } from "../../agent/files/folder";
import { inheritProtection } from "../os/attributes";
import { isTimeToYield, yieldToLoop } from "../os/event-loop";
import { codeOf } from "../os/fs";

const { O_RDONLY, O_WRONLY, O_CREAT, O_EXCL, O_DIRECTORY, O_NOFOLLOW, O_NONBLOCK, O_NOCTTY } = fs.constants;
const LINUX = process.platform === "linux";
/**
 * macOS refuses a symlink anywhere in the path with O_NOFOLLOW_ANY. Linux says afterwards what was opened. Windows has
 * neither, and no sandbox that a link could lead out of.
 */
const NO_LINKS = process.platform === "darwin" ? 0x20000000 : O_NOFOLLOW;
const CHUNK_BYTES = 1024 * 1024;

const moved = (real: string) => new Refusal(`${real} was moved or replaced by a link meanwhile. Try again.`);

const CAUSES = new Map<unknown, string>([
  ["EACCES", "permission is denied"],
  ["EPERM", "permission is denied"],
  ["ENOTDIR", "part of the path is not a folder"],
  ["ENAMETOOLONG", "the name is too long"],
  ["ENOSPC", "the disk is full. Free some space, then try again"],
  ["EROFS", "the file system is read-only"],
  ["ENXIO", "it is a socket or a device, not a file"],
]);

function explained(real: string, error: unknown): Refusal {
  if (error instanceof Refusal) return error;
  if (codeOf(error) === "ELOOP") return moved(real);
  return new Refusal(`Cannot use ${real}: ${CAUSES.get(codeOf(error)) ?? messageOf(error)}.`);
}

/** Undefined if there is nothing there. Never waits, as a plain open of a FIFO would. */
function openExactly(real: string, flags: number): number | undefined {
  let fd: number;
  try {
    fd = fs.openSync(real, flags | NO_LINKS | O_NONBLOCK | O_NOCTTY);
  } catch (error) {
    if (codeOf(error) === "ENOENT") return undefined;
    throw explained(real, error);
  }
  if (!LINUX || fs.readlinkSync(`/proc/self/fd/${fd}`) === real) return fd;
  fs.closeSync(fd);
  throw moved(real);
}

export class Opened implements OpenFile {
  readonly stats: fs.Stats;

  private constructor(private readonly fd: number) {
    this.stats = fs.fstatSync(fd);
  }

  get size(): number {
    return this.stats.size;
  }

  get readOnly(): boolean {
    return (this.stats.mode & 0o222) === 0;
  }

  static at(real: string): Opened | undefined {
    const fd = openExactly(real, O_RDONLY);
    return fd === undefined ? undefined : new Opened(fd);
  }

  /** Refuses anything but a regular file. */
  static file(real: string, name: string): Opened | undefined {
    const opened = Opened.at(real);
    if (!opened || opened.stats.isFile()) return opened;
    opened[Symbol.dispose]();
    if (opened.stats.isDirectory()) throw new Refusal(`${name} is a folder. See what it holds with list.`);
    throw new Refusal(`${name} is ${opened.stats.isFIFO() ? "a named pipe" : "a device"}, not a file.`);
  }

  read(start = 0, most = this.stats.size): Buffer {
    const buffer = Buffer.allocUnsafe(Math.max(0, Math.min(most, this.stats.size - start)));
    let filled = 0;
    while (filled < buffer.length) {
      const got = fs.readSync(this.fd, buffer, filled, buffer.length - filled, start + filled);
      if (got === 0) break;
      filled += got;
    }
    return buffer.subarray(0, filled);
  }

  /** Lets the daemon's other work run between chunks. */
  async *chunks(): AsyncGenerator<Buffer> {
    for (let start = 0; start < this.stats.size; start += CHUNK_BYTES) {
      if (start > 0 && isTimeToYield()) await yieldToLoop();
      yield this.read(start, CHUNK_BYTES);
    }
  }

  async hash(): Promise<string> {
    const hasher = new Bun.CryptoHasher("sha256");
    for await (const chunk of this.chunks()) hasher.update(chunk);
    return hasher.digest("hex");
  }

  [Symbol.dispose](): void {
    fs.closeSync(this.fd);
  }
}

/** Makes the folder if need be, and gives `use` a path that keeps meaning that folder whatever is swapped above it. */
function inFolder(real: string, use: (folder: string) => void): void {
  if (process.platform === "win32") {
    if (!fs.existsSync(real)) fs.mkdirSync(real, { recursive: true });
    return use(real);
  }
  let fd = openExactly(real, O_RDONLY | O_DIRECTORY);
  if (fd === undefined) {
    inFolder(dirname(real), (parent) => fs.mkdirSync(`${parent}/${basename(real)}`));
    fd = openExactly(real, O_RDONLY | O_DIRECTORY);
  }
  if (fd === undefined) throw moved(real);
  try {
    use(LINUX ? `/proc/self/fd/${fd}` : real);
    fs.fsyncSync(fd);
  } finally {
    fs.closeSync(fd);
  }
}

/** Leaves either the old content or the new, never a mix. It keeps the permissions of the file that `was` describes. */
export function replaceFile(real: string, content: Uint8Array, was: fs.Stats | undefined, newMode: number): void {
  try {
    inFolder(dirname(real), (folder) => {
      const draft = `${folder}/.baton-${crypto.randomUUID()}`;
      const fd = fs.openSync(draft, O_WRONLY | O_CREAT | O_EXCL | NO_LINKS, was ? 0o600 : newMode);
      try {
        fs.writeFileSync(fd, content);
        if (was && process.platform !== "win32") {
          inheritProtection(draft, `${folder}/${basename(real)}`, was);
          fs.fchmodSync(fd, was.mode & 0o7777);
        }
        fs.fsyncSync(fd);
        fs.renameSync(draft, `${folder}/${basename(real)}`);
      } catch (error) {
        fs.rmSync(draft, { force: true });
        throw error;
      } finally {
        fs.closeSync(fd);
      }
    });
  } catch (error) {
    throw explained(real, error);
  }
}
