/** Blobs as files: FOLDER/TASK/HASH. One appears under its name only when it is whole and fsynced. */
import { rmSync } from "node:fs";
import { type FileHandle, mkdir, open, rename, rm } from "node:fs/promises";
import { join } from "node:path";
import type { Blobs } from "../../../sync/ports";
import { isMissing } from "../os/fs";

/** Only the daemon that holds the home may call this: it clears away what a crash left half written. */
export function fileBlobs(folder: string): Blobs {
  const partials = join(folder, "partial");
  rmSync(partials, { recursive: true, force: true });
  return {
    writer(task) {
      const partial = join(partials, crypto.randomUUID());
      const hasher = new Bun.CryptoHasher("sha256");
      let size = 0;
      let opening: Promise<FileHandle> | undefined;
      const file = () => {
        // The task's folder is made now, so that a blob whose task is forgotten meanwhile has nowhere to go.
        opening ??= Promise.all([partials, join(folder, task)].map((path) => mkdir(path, { recursive: true }))).then(
          () => open(partial, "ax", 0o600),
        );
        return opening;
      };
      const abort = async () => {
        await opening?.then(
          (handle) => handle.close(),
          () => undefined,
        );
        await rm(partial, { force: true });
      };
      const fail = async (error: unknown): Promise<never> => {
        await abort();
        throw error;
      };
      const store = async (hash: string) => {
        const handle = await file();
        await handle.datasync().finally(() => handle.close());
        await rename(partial, join(folder, task, hash));
      };
      return {
        async write(chunk) {
          hasher.update(chunk);
          size += chunk.length;
          await (await file()).appendFile(chunk).catch(fail);
        },
        async close(expected) {
          const hash = hasher.digest("hex");
          await (hash === (expected ?? hash) ? store(hash).catch(fail) : abort());
          return { hash, size };
        },
        abort,
      };
    },
    async read(task, hash, offset = 0, length = Number.MAX_SAFE_INTEGER - offset) {
      const file = Bun.file(join(folder, task, hash));
      try {
        const { size } = await file.stat();
        return await file.slice(Math.min(offset, size), Math.min(offset + length, size)).bytes();
      } catch (error) {
        if (isMissing(error)) return undefined;
        throw error;
      }
    },
    async remove(task, hashes) {
      for (const hash of hashes ?? [""]) await rm(join(folder, task, hash), { recursive: true, force: true });
    },
  };
}
