import { afterAll, expect, test } from "bun:test";
import { copyFileSync, mkdtempSync, readFileSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { MIGRATIONS, openStore } from "../src/host/store";

const folder = mkdtempSync(join(tmpdir(), "baton-store-"));
afterAll(() => rmSync(folder, { recursive: true }));

const row = (seq: number, value = "") => ({
  author: "a",
  seq,
  hash: `h${seq}`,
  envelope: "{}",
  sig: "s",
  body: JSON.stringify(value),
});

/** The files as kill -9 would leave them, under a name whose lock is free. */
function afterCrash(path: string, name: string): string {
  for (const suffix of ["", "-wal"]) copyFileSync(path + suffix, join(folder, name + suffix));
  return join(folder, name);
}

test("rows come back whole and in order, NULs and lone surrogates included", async () => {
  const path = join(folder, "whole.db");
  const rows = Array.from({ length: 1200 }, (_, seq) => row(seq, `a\0b 한글 \ud800 ${seq}`));
  await (await openStore(path)).append("t", rows, { a: [1200, "h"] });
  const store = await openStore(afterCrash(path, "whole-again.db"));
  expect(await store.rows("t")).toEqual(rows);
  expect(await store.tasks()).toEqual([{ task: "t", heads: { a: [1200, "h"] }, summary: null }]);
});

test("a batch that repeats a place stores nothing, and later writes still last", async () => {
  const path = join(folder, "twice.db");
  const store = await openStore(path);
  await store.append("t", [row(0)], {});
  await expect(store.append("t", [row(1), row(0)], {})).rejects.toThrow("UNIQUE");
  await store.append("t", [row(1, "kept")], {});
  expect(await (await openStore(afterCrash(path, "twice-again.db"))).rows("t")).toEqual([row(0), row(1, "kept")]);
});

test("a second opener is refused", async () => {
  await openStore(join(folder, "held.db"));
  await expect(openStore(join(folder, "held.db"))).rejects.toMatchObject({ code: "held" });
});

test("a later version migrates the store with its rows, and an earlier one refuses it", async () => {
  const path = join(folder, "old.db");
  await (await openStore(path)).append("t", [row(0, "kept")], {});
  const later = [...MIGRATIONS, ["INSERT INTO settings VALUES ('migrated', 'yes')"]];
  const upgraded = afterCrash(path, "upgraded.db");
  const store = await openStore(upgraded, later);
  expect([await store.rows("t"), await store.get("migrated")]).toEqual([[row(0, "kept")], "yes"]);
  await openStore(afterCrash(upgraded, "reopened.db"), later);
  await expect(openStore(afterCrash(upgraded, "downgraded.db"))).rejects.toThrow("newer baton");
});

test("a blanked body is in neither the database nor its log", async () => {
  const path = join(folder, "blank.db");
  const store = await openStore(path);
  const rows = Array.from({ length: 300 }, (_, seq) => row(seq, seq % 2 ? "erase-me ".repeat(seq * 5) : "keep-me"));
  for (const one of rows) await store.append("t", [one], {});
  await store.summarize("t", '"erase-me"');
  await store.blank(
    "t",
    rows.filter(({ seq }) => seq % 2),
  );
  const bytes = ["", "-wal"].map((suffix) => readFileSync(path + suffix, "latin1")).join();
  expect([bytes.includes("erase-me"), bytes.includes("keep-me")]).toEqual([false, true]);
});

test("a task rests until its next record, and not at all on a summary that is behind", async () => {
  const store = await openStore(join(folder, "rest.db"));
  const restless = async () => (await store.restless?.())?.map(({ task }) => task);
  await store.append("t", [row(0, "it's")], { a: [1, "h0"] });
  await store.summarize("t", "{}", { a: [1, "h0"] });
  expect(await restless()).toEqual([]);
  await store.append("t", [row(1)], { a: [2, "h1"] });
  expect(await restless()).toEqual(["t"]);
  await store.summarize("t", "{}", { a: [1, "h0"] });
  expect(await restless()).toEqual(["t"]);
});
