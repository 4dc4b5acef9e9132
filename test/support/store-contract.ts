/**
 * What every store of records and blobs must do. It uses nothing of Bun, so that a browser can run it too. Each clause
 * returns pairs of what it saw and what it should have seen.
 */
import { putBlob } from "../../sync/blobs";
import { text, utf8 } from "../../sync/bytes";
import type { Blobs, Store } from "../../sync/ports";
import type { Heads, Row } from "../../sync/record";

export interface Subject {
  store: Store;
  blobs: Blobs;
  /** The same storage, as a program finds it after a crash. */
  reopen(): Promise<Subject>;
}

export type Findings = [seen: unknown, expected: unknown][];

const row = (seq: number, value = "", author = "a"): Row => {
  return { author, seq, hash: `${author}${seq}`, envelope: "{}", sig: "s", body: JSON.stringify(value) };
};
const heads = (count: number): Heads => ({ a: [count, `a${count - 1}`] });
const fate = (write: Promise<unknown>) => write.then(() => "stored").catch(() => "refused");

export const CONTRACT: Record<string, (subject: Subject) => Promise<Findings>> = {
  async "rows come back whole and in order, NULs and lone surrogates included"({ store, reopen }) {
    const rows = Array.from({ length: 1200 }, (_, seq) => row(seq, `a\0b 한글 \ud800 ${"x".repeat(seq % 300)}`));
    await store.append("t", rows.slice(0, 1000), heads(1000));
    await store.append("t", [row(0, "other", "b")], { ...heads(1000), b: [1, "b0"] });
    await store.append("t", rows.slice(1000), { ...heads(1200), b: [1, "b0"] });
    await store.append("t2", [row(0)], heads(1));
    const again = (await reopen()).store;
    return [
      [await again.rows("t"), [...rows.slice(0, 1000), row(0, "other", "b"), ...rows.slice(1000)]],
      [await again.rows("none"), []],
      [
        (await again.tasks()).find(({ task }) => task === "t"),
        { task: "t", heads: { ...heads(1200), b: [1, "b0"] }, summary: null },
      ],
    ];
  },

  async "a batch that repeats a place stores nothing, and later writes still last"({ store, reopen }) {
    await store.append("t", [row(0)], heads(1));
    const fates = [
      await fate(store.append("t", [row(1), row(0)], heads(2))),
      await fate(store.append("t", [row(1), row(1, "twin")], heads(2))),
    ];
    await store.append("t", [row(1, "kept")], heads(2));
    return [
      [fates, ["refused", "refused"]],
      [await (await reopen()).store.rows("t"), [row(0), row(1, "kept")]],
    ];
  },

  async "of two writes at once to one place, one is stored"({ store }) {
    const fates = await Promise.all(["x", "y"].map((value) => fate(store.append("t", [row(0, value)], heads(1)))));
    return [
      [fates.toSorted(), ["refused", "stored"]],
      [(await store.rows("t")).length, 1],
    ];
  },

  async "a summary outlives later rows, and goes with blanked bodies"({ store, reopen }) {
    await store.append("t", [row(0, "erase"), row(1, "keep")], heads(2));
    await store.summarize("t", '"erase"');
    await store.append("t", [row(2, "keep")], heads(3));
    const before = await store.tasks();
    await store.blank("t", [row(0, "erase")]);
    const again = (await reopen()).store;
    return [
      [before, [{ task: "t", heads: heads(3), summary: '"erase"' }]],
      [await again.tasks(), [{ task: "t", heads: heads(3), summary: null }]],
      [await again.rows("t"), [{ ...row(0), body: null }, row(1, "keep"), row(2, "keep")]],
    ];
  },

  async "a value is the last one set"({ store, reopen }) {
    for (const value of ["first", "둘째"]) await store.set("name", value);
    const again = (await reopen()).store;
    return [
      [
        [await again.get("name"), (await again.get("other")) === undefined],
        ["둘째", true],
      ],
    ];
  },

  async "a blob that does not have the expected hash is stored under no name"({ blobs }) {
    const held = await putBlob(blobs, "expecting", utf8("held"));
    const stored = async (content: string, expected: string) => {
      const writer = blobs.writer("expecting");
      await writer.write(utf8(content));
      const { hash } = await writer.close(expected);
      return (await blobs.read("expecting", hash)) !== undefined;
    };
    const abc = "ba7816bf8f01cfea414140de5dae2223b00361a396177a9cb410ff61f20015ad";
    return [
      [await stored("damaged", abc), false],
      [await stored("held", abc), true],
      [await blobs.read("expecting", abc).then(Boolean), false],
      [await stored("abc", abc), true],
      [text((await blobs.read("expecting", held.hash)) ?? new Uint8Array()), "held"],
    ];
  },

  async "a blob is named by its hash, read in ranges, kept per task, and removed"({ blobs, reopen }) {
    const writer = blobs.writer("t");
    for (const piece of ["a", "bc"]) await writer.write(utf8(piece));
    const abc = await writer.close();
    const other = await putBlob(blobs, "t", utf8("other"));
    await putBlob(blobs, "t2", utf8("abc"));
    const again = (await reopen()).blobs;
    const read = async (...where: Parameters<Blobs["read"]>) => {
      const bytes = await again.read(...where);
      return bytes ? text(bytes) : null;
    };
    const before = [await read("t", abc.hash), await read("t", abc.hash, 1, 1), await read("t2", other.hash)];
    await again.remove("t", [abc.hash]);
    const afterOne = [await read("t", abc.hash), await read("t", other.hash)];
    await again.remove("t");
    return [
      [abc, { hash: "ba7816bf8f01cfea414140de5dae2223b00361a396177a9cb410ff61f20015ad", size: 3 }],
      [before, ["abc", "b", null]],
      [afterOne, [null, "other"]],
      [
        [await read("t", other.hash), await read("t2", abc.hash)],
        [null, "abc"],
      ],
    ];
  },
};
