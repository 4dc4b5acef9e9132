import { afterAll, expect, test } from "bun:test";
import { copyFileSync, mkdtempSync, readdirSync, readFileSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { fileBlobs } from "../../src/host/home/blobs";
import { MIGRATIONS, openStore } from "../../src/host/home/store";
import { fetchBlob } from "../../sync/blobs";
import { CONTRACT, type Subject } from "../support/store-contract";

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

async function subjectAt(path: string): Promise<Subject> {
  const reopen = () => subjectAt(afterCrash(path, crypto.randomUUID()));
  return { store: await openStore(path), blobs: fileBlobs(join(folder, "blobs")), reopen };
}

test.each(Object.entries(CONTRACT))("libSQL: %s", async (_, clause) => {
  const findings = await clause(await subjectAt(join(folder, crypto.randomUUID())));
  expect(findings.map(([seen]) => seen)).toEqual(findings.map(([, expected]) => expected));
});

test("an erased body or a missing summary does not shift the fields of the rows after it", async () => {
  const store = await openStore(join(folder, "empty.db"));
  const rows = [{ ...row(0), body: null }, row(1, "kept"), { ...row(2), body: null }];
  for (const task of ["a", "b", "c"]) await store.append(task, rows, {});
  await store.summarize("b", "{}");
  expect(await store.rows("a")).toEqual(rows);
  expect((await store.tasks()).map(({ task, summary }) => [task, summary])).toEqual([
    ["a", null],
    ["b", "{}"],
    ["c", null],
  ]);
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
  const activeTasks = async () => (await store.activeTasks?.())?.map(({ task }) => task);
  await store.append("t", [row(0, "it's")], { a: [1, "h0"] });
  await store.summarize("t", "{}", { a: [1, "h0"] });
  expect(await activeTasks()).toEqual([]);
  await store.append("t", [row(1)], { a: [2, "h1"] });
  expect(await activeTasks()).toEqual(["t"]);
  await store.summarize("t", "{}", { a: [1, "h0"] });
  expect(await activeTasks()).toEqual(["t"]);
});

test("text with quotes and SQL in it is stored as it is, in an append of any length", async () => {
  const store = await openStore(join(folder, "bound.db"));
  const text = "'); -- ? :name \\ 한";
  const rows = Array.from({ length: 5000 }, (_, seq) => ({ ...row(seq, text), author: text }));
  await store.append(text, rows, {});
  await store.set(text, text);
  expect([await store.rows(text), await store.get(text)]).toEqual([rows, text]);
});

test("an append that fails stores none of its rows, and the store goes on working", async () => {
  const store = await openStore(join(folder, "failed.db"));
  const rows = Array.from({ length: 300 }, (_, seq) => row(seq));
  await expect(store.append("t", [...rows, row(0)], {})).rejects.toMatchObject({ code: "store" });
  await store.append("t", [row(0)], {});
  await store.blank("t", [row(0)]);
  expect(await store.rows("t")).toEqual([{ ...row(0), body: null }]);
});

test("a file that is no database is refused as damaged", async () => {
  await Bun.write(join(folder, "text.db"), "not a database ".repeat(100));
  await expect(openStore(join(folder, "text.db"))).rejects.toMatchObject({ code: "damaged" });
});

const filesIn = (root: string) =>
  readdirSync(root, { recursive: true, withFileTypes: true }).filter((one) => one.isFile());

test("a blob that arrives damaged leaves no file", async () => {
  const root = join(folder, "damaged-blobs");
  const link = { peer: { name: "desk" }, call: async () => ({ bytes: Buffer.from("abd") }) };
  const ref = { hash: Bun.CryptoHasher.hash("sha256", "abc", "hex"), size: 3 };
  await expect(fetchBlob(fileBlobs(root), [link], "t", ref)).rejects.toThrow("desk sent a damaged file");
  expect(filesIn(root)).toEqual([]);
});

test("a blob whose task is forgotten while it is written leaves no file", async () => {
  const root = join(folder, "forgotten-blobs");
  const blobs = fileBlobs(root);
  const writer = blobs.writer("t");
  await writer.write(Buffer.from("secret"));
  await blobs.remove("t");
  await expect(writer.close()).rejects.toMatchObject({ code: "ENOENT" });
  expect(filesIn(root)).toEqual([]);
});
