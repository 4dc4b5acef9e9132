/**
 * Stats many files in the order of a walk. On Linux it calls statx(2) relative to each open folder, which takes half
 * the time of `lstatSync`: the kernel resolves one name, and no `Stats` object is built.
 */
import { dlopen, ptr } from "bun:ffi";
import { closeSync, constants, openSync, type Stats } from "node:fs";
import { onDisk } from "./file-names";
import { ifAccessible, lstatIfPresent } from "./fs";

export type Status = Pick<
  Stats,
  "ino" | "size" | "mode" | "nlink" | "uid" | "gid" | "mtimeMs" | "ctimeMs" | "birthtimeMs"
>;

/** By its number, since glibc has had a wrapper only from 2.28. */
const STATX =
  process.platform === "linux"
    ? new Map([
        ["x64", 332],
        ["arm64", 291],
      ]).get(process.arch)
    : undefined;
const [NO_FOLLOW_OR_AUTOMOUNT, BASIC_AND_BIRTH, HAS_BIRTH] = [0x900, 0xfff, 0x800];
/** Where the fields of `struct statx` are, in 32-bit words. */
const [MASK, NLINK, UID, GID, MODE, INO, SIZE, BIRTH, CTIME, MTIME] = [0, 4, 5, 6, 7, 8, 10, 20, 24, 28];
const NAME_BYTES = 1024;
/** Fewer take less time than setting up the call. */
const MIN_FILES = 200;

function loadStatx() {
  const signature = { args: ["i32", "i32", "ptr", "i32", "i32", "ptr"], returns: "i32" } as const;
  const { syscall } = dlopen("libc.so.6", { syscall: signature }).symbols;
  const [name, words] = [Buffer.from(new ArrayBuffer(NAME_BYTES)), new Uint32Array(new ArrayBuffer(256))];
  const [nameAt, wordsAt] = [ptr(name), ptr(words)];
  const word = (at: number) => words[at] ?? 0;
  const long = (at: number) => word(at) + (word(at + 1) | 0) * 2 ** 32;
  const time = (at: number) => long(at) * 1000 + word(at + 2) / 1e6;
  /** Undefined on any error, and for values that `lstatSync` may round in another way. */
  return (number: number, folder: number, text: string): Status | undefined => {
    name[name.write(text, 0, NAME_BYTES - 1)] = 0;
    if (syscall(number, folder, nameAt, NO_FOLLOW_OR_AUTOMOUNT, BASIC_AND_BIRTH, wordsAt) !== 0) return undefined;
    if (word(INO + 1) >= 2 ** 21 || word(MTIME + 1) !== 0) return undefined;
    return {
      ino: long(INO),
      size: long(SIZE),
      mode: word(MODE) & 0xffff,
      nlink: word(NLINK),
      uid: word(UID),
      gid: word(GID),
      mtimeMs: time(MTIME),
      ctimeMs: time(CTIME),
      birthtimeMs: word(MASK) & HAS_BIRTH ? time(BIRTH) : 0,
    };
  };
}
let statx: ReturnType<typeof loadStatx> | undefined;

export class FolderStats {
  /** With its slash. */
  private folder: string | undefined;
  private descriptor: number | undefined;

  private count = 0;

  constructor(private readonly root: string) {}

  /** As `lstatIfPresent`, for a path under the root. */
  at(path: string): Status | undefined {
    if (!STATX || ++this.count < MIN_FILES || !path.isWellFormed()) return lstatIfPresent(onDisk(this.root, path));
    const start = path.lastIndexOf("/") + 1;
    if (start !== this.folder?.length || !path.startsWith(this.folder)) this.enter(path.slice(0, start));
    statx ??= loadStatx();
    const found = this.descriptor === undefined ? undefined : statx(STATX, this.descriptor, path.slice(start));
    return found ?? lstatIfPresent(onDisk(this.root, path));
  }

  [Symbol.dispose](): void {
    if (this.descriptor !== undefined) closeSync(this.descriptor);
    this.folder = this.descriptor = undefined;
  }

  private enter(folder: string): void {
    this[Symbol.dispose]();
    this.folder = folder;
    this.descriptor = ifAccessible(() =>
      openSync(`${this.root}/${folder}`, constants.O_RDONLY | constants.O_DIRECTORY),
    );
  }
}
