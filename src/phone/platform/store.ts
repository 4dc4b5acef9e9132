/** Records and blobs in IndexedDB. */
import { concat } from "../../../sync/bytes";
import type { Blobs, Crypto, Store } from "../../../sync/ports";
import type { Row } from "../../../sync/record";
import { type Database, within } from "./database";

/** Each append writes the last page again, so a page is closed at this size. */
const PAGE_CHARS = 64 * 1024;

const sizeOf = (row: Row): number => row.envelope.length + (row.body?.length ?? 0);

function paginate(rows: Row[]): Row[][] {
  const pages: Row[][] = [];
  let room = 0;
  for (const row of rows) {
    if (sizeOf(row) > room) {
      pages.push([]);
      room = PAGE_CHARS;
    }
    pages.at(-1)?.push(row);
    room -= sizeOf(row);
  }
  return pages;
}

export function storeIn(database: Database): Store {
  return {
    append: (task, rows, heads) =>
      database.write(async (writing) => {
        const [tasks, pages] = [writing.objectStore("tasks"), writing.objectStore("pages")];
        const [stored, last] = await Promise.all([tasks.get(task), pages.openCursor(within(task), "prev")]);
        const places = new Set(rows.map(({ author, seq }) => `${author} ${seq}`));
        if (places.size < rows.length || rows.some(({ author, seq }) => seq < (stored?.heads[author]?.[0] ?? 0)))
          throw new Error(`a place in a lane of task ${task} is taken`);
        const first = last?.key[1] ?? 0;
        await Promise.all([
          ...paginate([...(last?.value ?? []), ...rows]).map((page, index) => pages.put(page, [task, first + index])),
          tasks.put({ task, heads, summary: stored?.summary ?? null }, task),
        ]);
      }),
    rows: async (task) => (await database.read((db) => db.getAll("pages", within(task)))).flat(),
    tasks: () => database.read((db) => db.getAll("tasks")),
    summarize: (task, summary) =>
      database.write(async (writing) => {
        const stored = await writing.objectStore("tasks").get(task);
        if (stored) await writing.objectStore("tasks").put({ ...stored, summary }, task);
      }),
    blank: (task, rows) =>
      database.write(async (writing) => {
        const erased = new Set(rows.map(({ hash }) => hash));
        for await (const page of writing.objectStore("pages").iterate(within(task))) {
          if (!page.value.some(({ hash }) => erased.has(hash))) continue;
          await page.update(page.value.map((row) => (erased.has(row.hash) ? { ...row, body: null } : row)));
        }
        const stored = await writing.objectStore("tasks").get(task);
        if (stored) await writing.objectStore("tasks").put({ ...stored, summary: null }, task);
      }),
    get: (key) => database.read((db) => db.get("values", key)),
    set: (key, value) => database.write((writing) => writing.objectStore("values").put(value, key)),
  };
}

export function blobsIn(database: Database, crypto: Crypto): Blobs {
  // A blob is read in consecutive pieces, and IndexedDB hands over only whole values.
  let recent: { task: string; hash: string; buffer: ArrayBuffer } | undefined;
  return {
    writer(task) {
      const chunks: Uint8Array[] = [];
      return {
        write: async (chunk) => void chunks.push(chunk),
        abort: async () => void chunks.splice(0),
        async close(expected) {
          const bytes = concat(chunks);
          const hash = crypto.hash(bytes);
          if (hash === (expected ?? hash))
            await database.write((writing) => writing.objectStore("blobs").put(bytes.buffer, [task, hash]));
          return { hash, size: bytes.length };
        },
      };
    },
    async read(task, hash, offset = 0, length = Infinity) {
      const held = recent?.task === task && recent.hash === hash ? recent.buffer : undefined;
      const buffer = held ?? (await database.read((db) => db.get("blobs", [task, hash])));
      if (!buffer) return undefined;
      recent = { task, hash, buffer };
      return new Uint8Array(buffer).subarray(offset, offset + length);
    },
    async remove(task, hashes) {
      await database.write((writing) => {
        const keys = hashes?.map((hash) => IDBKeyRange.only([task, hash])) ?? [within(task)];
        return Promise.all(keys.map((key) => writing.objectStore("blobs").delete(key)));
      });
      recent = undefined;
    },
  };
}
