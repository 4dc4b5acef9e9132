/**
 * Keeps files that have no copy open while a command runs. If the command deletes one, as gzip does, the descriptor
 * still reads it, so it is copied only then. A hard link would do the same, but gzip refuses a file that has one.
 */
import { closeSync, fstatSync, type Stats } from "node:fs";
import type { Version } from "../../../agent/history/version";
import { onDisk } from "../../os/file-names";
import { hasCode, ifAccessible, openToRead } from "../../os/fs";
import { isSecretFile } from "../../workspace/secret-files";
import { lstatWithin } from "../../workspace/version";
import { MAX_FOLDER_BYTES } from "../store/space";
import type { Storage } from "../store/storage";
import { isOnLocalDisk } from "./inotify";

const MAX_OPEN_FILES = 128;

export class OpenFiles {
  private readonly open = new Map<string, { descriptor: number; stats: Stats }>();

  constructor(
    private readonly workspace: string,
    private readonly storage: Storage,
  ) {}

  /** On NFS, a folder with an open file in it could not be removed, so this is for local disks only. */
  hold(paths: string[]): void {
    if (paths.length === 0 || !isOnLocalDisk(this.workspace)) return;
    for (const path of paths.slice(0, MAX_OPEN_FILES)) {
      if (this.open.has(path) || isSecretFile(this.workspace, path)) continue;
      const isFile = ifAccessible(() => lstatWithin(this.workspace, path))?.isFile();
      const descriptor = isFile ? ifAccessible(() => openToRead(onDisk(this.workspace, path))) : undefined;
      if (descriptor !== undefined) this.open.set(path, { descriptor, stats: fstatSync(descriptor) });
    }
  }

  /** Copies the file that was at this path. Undefined if it was not held, has been written to, or does not fit. */
  async rescue(path: string): Promise<Version | undefined> {
    const { descriptor, stats } = this.open.get(path) ?? {};
    if (descriptor === undefined || !stats) return undefined;
    const { size, mtimeMs } = fstatSync(descriptor);
    const fits = size <= Math.min(MAX_FOLDER_BYTES, this.storage.room(true));
    if (!fits || size !== stats.size || mtimeMs !== stats.mtimeMs) return undefined;
    const content = await this.storage.store
      .addOpenFile(descriptor, path)
      .catch((error) => (hasCode(error, "ENOSPC", "EDQUOT") ? undefined : Promise.reject(error)));
    return content && { kind: "file", ...content, mode: stats.mode & 0o7777 };
  }

  close(): void {
    for (const { descriptor } of this.open.values()) closeSync(descriptor);
    this.open.clear();
  }
}
