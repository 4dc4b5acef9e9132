/** Reads git's index file, which is quicker than having git print it. See gitformat-index(5). */
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { nameOf } from "../os/file-names";
import { ifAccessible, textIfPresent, tryLstat, withFile } from "../os/fs";
import { configValues, type Repository } from "./repository";

const [HEADER_BYTES, STAT_BYTES] = [12, 40];
const [CTIME, MTIME, INODE, SIZE] = [0, 8, 20, 36];
const [EXTENDED, NAME_LENGTH] = [0x4000, 0xfff];

export class IndexFile {
  /** Relative to the top of the repository. */
  readonly paths: string[] = [];
  /** A split index holds only its differences from a shared one. */
  readonly isSplit: boolean;
  private readonly offsets: number[] = [];

  private constructor(
    private readonly bytes: Buffer,
    readonly format: "sha1" | "sha256",
    private readonly writtenAt: number,
  ) {
    const [version, count] = [bytes.readUInt32BE(4), bytes.readUInt32BE(8)];
    const text = bytes.toString("latin1");
    let [at, name] = [HEADER_BYTES, ""];
    for (let left = count; left > 0; left--) {
      const flags = bytes.readUInt16BE(at + STAT_BYTES + this.idBytes);
      let start = at + STAT_BYTES + this.idBytes + (flags & EXTENDED ? 4 : 2);
      // Version 4 writes how much of the previous name to drop, as a varint, and then the rest.
      let dropped = version === 4 ? bytes.readUInt8(start) & 0x7f : name.length;
      while (version === 4 && bytes.readUInt8(start++) & 0x80)
        dropped = ((dropped + 1) << 7) | (bytes.readUInt8(start) & 0x7f);
      const isWritten = version !== 4 && (flags & NAME_LENGTH) < NAME_LENGTH;
      const end = isWritten ? start + (flags & NAME_LENGTH) : bytes.indexOf(0, start);
      name = version === 4 ? name.slice(0, name.length - dropped) + text.slice(start, end) : text.slice(start, end);
      this.paths.push(/[\x80-\xff]/.test(name) ? decoded(name) : name);
      this.offsets.push(at);
      at = version === 4 ? end + 1 : at + ((end - at + 8) & ~7);
    }
    this.isSplit = text.startsWith("link", at);
  }

  /** Undefined if there is none, or it cannot be read as one. */
  static of({ gitDir, commonDir }: Repository): IndexFile | undefined {
    const file = join(gitDir, "index");
    const stats = tryLstat(file);
    const bytes = stats?.isFile() ? ifAccessible(() => withFile(file, (open) => readFileSync(open))) : undefined;
    if (!stats || bytes?.toString("latin1", 0, 4) !== "DIRC") return undefined;
    const isSha256 = configValues(textIfPresent(join(commonDir, "config")), "objectformat").includes("sha256");
    try {
      return new IndexFile(bytes, isSha256 ? "sha256" : "sha1", stats.mtimeMs);
    } catch (error) {
      if (error instanceof RangeError) return undefined;
      throw error;
    }
  }

  private get idBytes(): number {
    return this.format === "sha256" ? 32 : 20;
  }

  idAt(index: number): string {
    const start = (this.offsets[index] ?? 0) + STAT_BYTES;
    return this.bytes.toString("hex", start, start + this.idBytes);
  }

  /** Whether the file is as git last read it. As in git, one as new as the index could have changed unseen. */
  matches(index: number, file: { ino: number; size: number; mtimeMs: number; ctimeMs: number }): boolean {
    const at = this.offsets[index] ?? 0;
    return (
      file.mtimeMs < this.writtenAt &&
      this.bytes.readUInt32BE(at + SIZE) === file.size &&
      this.bytes.readUInt32BE(at + INODE) === file.ino % 2 ** 32 &&
      this.isTime(at + MTIME, file.mtimeMs) &&
      this.isTime(at + CTIME, file.ctimeMs)
    );
  }

  private isTime(at: number, ms: number): boolean {
    return Math.abs(this.bytes.readUInt32BE(at) * 1000 + this.bytes.readUInt32BE(at + 4) / 1e6 - ms) < 0.002;
  }
}

const decoded = (path: string): string =>
  path
    .split("/")
    .map((name) => nameOf(Buffer.from(name, "latin1")))
    .join("/");
