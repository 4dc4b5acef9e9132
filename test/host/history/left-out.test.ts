import { expect, test } from "bun:test";
import { join } from "node:path";
import { MAX_FILE_BYTES } from "../../../src/host/history/store/space";
import { taskFilesOf } from "../../../src/host/history/task-files";
import { CLOCK_LAG_MS } from "../../../src/host/history/watch/seen";
import { homeOf } from "../../../src/host/home/home";
import { taskIn, tasks } from "../../support/folder-task";
import { COMMIT_ALL, fill, picture, sh } from "../../support/tree";

const { folder, task, outlast } = tasks();

test("changing .gitignore neither deletes nor resurrects the user's files", async () => {
  const t = task({ ".gitignore": "data/\n", "data/mine": "precious", "src/a": "a" });
  const before = picture(t.workspace);
  await t.step("echo src/ > .gitignore; echo b >> src/a");
  expect((await t.undo()).restored).toEqual([".gitignore", "src/a"]);
  expect(picture(t.workspace)).toBe(before);
});

test("a tracked file is covered even where a rule ignores it", async () => {
  const t = task({ ".gitignore": "dist/", "dist/a": "a" }, `${COMMIT_ALL}; git add -f dist`);
  await t.step("echo b > dist/a");
  await t.undo();
  expect(t.read("dist/a")).toBe("a");
});

test("secrets are never copied, and one that was only renamed gets its name back", async () => {
  const t = task({ ".gitignore": "*.db", ".env": "TOKEN=sesame", "k.pem": "sesame", "only.db": "rows" });
  outlast(Date.now() + 2 * CLOCK_LAG_MS);
  await t.step("echo sesame >> k.pem; mv .env env.txt; mv only.db moved");
  const { restored, kept } = await t.undo();
  expect(restored).toEqual([".env", "env.txt", "moved", "only.db"]);
  expect([t.read("only.db"), t.read(".env")]).toEqual(["rows", "TOKEN=sesame"]);
  expect(kept.map(({ path }) => path)).toEqual(["k.pem"]);
  expect(sh(t.home.root, "grep -rl sesame . || true")).toBe("");
});

test("a moved secret that the step also changed stays, and is said to be gone from its old place", async () => {
  const t = task({ ".gitignore": ".env", "conf/.env": "TOKEN=sesame" });
  outlast(Date.now() + 2 * CLOCK_LAG_MS);
  await t.step("mv conf conf2; echo more >> conf2/.env");
  expect((await t.undo()).kept).toMatchObject([{ path: "conf/.env", lost: true }]);
  expect(t.read("conf2/.env")).toBe("TOKEN=sesamemore\n");
});

test("a secret file that the task made and then removed is no change", async () => {
  const t = task({ a: "a" });
  await t.step("echo sesame > k.pem");
  await t.step("rm k.pem");
  expect((await t.undo()).kept).toEqual([]);
});

test("an ignored file's edit in the journal of version 0.2.0 is marked as local, unless git tracks it", async () => {
  const t = task({ ".gitignore": "*.cfg", "own.cfg": "", "kept.cfg": "" }, `${COMMIT_ALL}; git add -f kept.cfg`);
  const after = { kind: "file", hash: Bun.SHA256.hash("", "hex"), size: 0, mode: 0o644 };
  const edits = ["kept.cfg", "own.cfg"].map((path) => ({ path, before: null, after }));
  fill(join(t.home.task("t"), "snapshots"), { edits: `${JSON.stringify(edits)}\t\n`, [`objects/${after.hash}`]: "" });
  const [entry] = await (await taskFilesOf(t.home, "t", t.workspace)).entries();
  expect(entry.changes.flatMap(({ path, isLocal }) => (isLocal ? path : []))).toEqual(["own.cfg"]);
});

test("a file that is too large to copy in advance comes back after it is deleted", async () => {
  const t = task({}, `truncate -s ${MAX_FILE_BYTES + 1} data.txt`);
  await t.step("cksum data.txt > sum; rm data.txt");
  const sum = t.read("sum");
  expect([(await t.undo()).kept, t.user("cksum data.txt")]).toEqual([[], sum]);
});

test("in the home folder, private files are neither copied nor undone", async () => {
  const workspace = folder({ ".npmrc": "sesame", ".config/browser/Login Data": "sesame", "Documents/a": "0" });
  const t = taskIn(workspace, homeOf({ HOME: workspace, BATON_HOME: join(workspace, "state") }), "t");
  await t.step("echo 1 | tee Documents/a >> '.config/browser/Login Data'");
  expect((await t.undo()).restored).toEqual(["Documents/a"]);
  expect(t.user("grep -rl sesame state || true")).toBe("");
});
