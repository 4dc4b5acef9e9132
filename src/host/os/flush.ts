/**
 * Forces files to disk (fsync, or syncfs for many), so that a power cut finds them whole.
 */
import { closeSync, constants, fsyncSync, openSync, readdirSync } from "node:fs";
import { open } from "node:fs/promises";
import { join } from "node:path";
import { Refusal } from "../../../sync/refusal";
import { hasCode, ifPresent } from "./fs";

/** Past this many, one syncfs is quicker than an fsync for each. */
const MAX_SINGLE_FLUSHES = 64;
const WRITEBACK_BYTES = 32 * 1024 * 1024;

/** It is gone; or is a symbolic link, which its folder's fsync covers; or its file system has no fsync. */
const UNSYNCABLE = ["ENOENT", "ENOTDIR", "ELOOP", "EACCES", "EPERM", "EISDIR", "EINVAL", "ENOTSUP"];

/** For baton's own files and folders. Windows syncs only what is open for writing, and no folder. */
export function flushSync(path: string): void {
  let descriptor: number | undefined;
  try {
    descriptor = openSync(path, process.platform === "win32" ? "r+" : "r");
    fsyncSync(descriptor);
  } catch (error) {
    if (!hasCode(error, ...UNSYNCABLE)) throw error;
  } finally {
    if (descriptor !== undefined) closeSync(descriptor);
  }
}

async function flushOne(path: string | Buffer): Promise<void> {
  try {
    await using file = await open(path, constants.O_RDONLY | constants.O_NOFOLLOW | constants.O_NONBLOCK);
    await file.sync();
  } catch (error) {
    if (!hasCode(error, ...UNSYNCABLE)) throw error;
  }
}

/** Runs syncfs while a large transfer is still arriving, so that the flush at its end has little left. */
export class Writeback {
  private bytes = 0;
  private isBusy = false;
  private last = Promise.resolve();

  constructor(private readonly folder: string) {}

  wrote(bytes: number): void {
    this.bytes += bytes;
    if (this.bytes < WRITEBACK_BYTES || this.isBusy || process.platform !== "linux") return;
    [this.bytes, this.isBusy] = [0, true];
    this.last = flush(this.folder).then(() => {
      this.isBusy = false;
    });
    this.last.catch(() => {});
  }

  /** The kernel reports a write-back error only once, so the caller must await this. */
  end(): Promise<void> {
    return this.last;
  }
}

/**
 * Windows has no call that syncs a whole disk without an administrator's rights, and no `sync` program, so there each
 * file is synced by itself.
 */
export function syncCommand(folder: string, platform = process.platform): string[] | undefined {
  return platform === "win32" ? undefined : platform === "linux" ? ["sync", "-f", folder] : ["sync"];
}

/** `paths` are the files and folders that changed on the disk of `folder`. Unset: they are not all known. */
export async function flush(folder: string, paths?: (string | Buffer)[]): Promise<void> {
  const command = syncCommand(folder);
  if (!command) return void paths?.forEach((path) => void flushSync(`${path}`));
  if (paths && paths.length <= MAX_SINGLE_FLUSHES) return void (await Promise.all(paths.map(flushOne)));
  const child = Bun.spawn(command, { env: { PATH: "/usr/bin:/bin:/run/current-system/sw/bin" }, stderr: "pipe" });
  if ((await child.exited) !== 0)
    throw new Refusal(`The files could not be written to disk: ${(await new Response(child.stderr).text()).trim()}`);
}

/** A folder and all that it holds, with the `more` that changed on the same disk. */
export function flushTree(folder: string, more: string[] = []): Promise<void> {
  const inside = ifPresent(() => readdirSync(folder, { recursive: true, encoding: "utf8" })) ?? [];
  return flush(folder, [folder, ...inside.map((name) => join(folder, name)), ...more]);
}
