/** What the user has typed or picked and not yet sent. It is kept in memory and written through to the database. */
import * as z from "zod/mini";
import { putBlob } from "../../sync/blobs";
import type { Bytes, Platform } from "../../sync/ports";
import { SerialQueue } from "../../sync/serial-queue";
import { Signal } from "../../sync/signal";
import { Attachment } from "../task/records";

/** A file that the user picked, and has not yet sent. */
export interface PickedFile {
  attachment: Attachment;
  bytes: Bytes;
}

export class SavedInput {
  /** Fires with the key whose text or files have been read, or have changed. */
  readonly changed = new Signal<string>();
  private readonly texts = new Map<string, string>();
  private readonly picked = new Map<string, PickedFile[]>();
  private readonly serial = new SerialQueue();

  constructor(private readonly platform: Pick<Platform, "store" | "blobs" | "report">) {}

  /** Undefined until `load` has read it. */
  text(key: string): string | undefined {
    return this.texts.get(key);
  }

  async load(key: string): Promise<string> {
    if (!this.texts.has(key)) {
      const stored = await this.platform.store.get(key);
      if (!this.texts.has(key)) this.texts.set(key, stored ?? "");
      this.changed.emit(key);
    }
    return this.texts.get(key) ?? "";
  }

  save(key: string, text: string): void {
    this.texts.set(key, text);
    this.changed.emit(key);
    this.platform.store.set(key, text).catch((error) => this.platform.report("saving text", error));
  }

  files(key: string): PickedFile[] {
    return this.picked.get(key) ?? [];
  }

  /** The contents share the store of blobs under `key`, which is no task's id, so that no peer is served them. */
  changeFiles(key: string, change: (files: PickedFile[]) => PickedFile[]): Promise<void> {
    const { store, blobs } = this.platform;
    return this.serial.run(async () => {
      const before = this.picked.get(key) ?? (await this.readFiles(key));
      const after = change(before);
      this.picked.set(key, after);
      this.changed.emit(key);
      if (after === before) return;
      for (const file of after) if (!before.includes(file)) await putBlob(blobs, key, file.bytes);
      await store.set(`${key} files`, JSON.stringify(after.map(({ attachment }) => attachment)));
      const kept = new Set(after.map(({ attachment }) => attachment.hash));
      await blobs.remove(
        key,
        before.flatMap(({ attachment: { hash } }) => (kept.has(hash) ? [] : hash)),
      );
    });
  }

  /** Drops from memory what the database has erased. */
  forget(prefix: string): void {
    for (const held of [this.texts, this.picked])
      for (const key of held.keys()) if (key.startsWith(prefix)) held.delete(key);
  }

  private async readFiles(key: string): Promise<PickedFile[]> {
    const { store, blobs } = this.platform;
    const files: PickedFile[] = [];
    for (const attachment of z.array(Attachment).parse(JSON.parse((await store.get(`${key} files`)) ?? "[]"))) {
      const bytes = await blobs.read(key, attachment.hash);
      if (bytes) files.push({ attachment, bytes });
    }
    return files;
  }
}
