// Needs: python3
import { describe, expect, test } from "bun:test";
import { statSync } from "node:fs";
import { join } from "node:path";
import { replaceFile } from "../../../src/host/tools/safe-open";

import { tasks } from "../../support/folder-task";

const { task } = tasks();

describe("protection", () => {
  const MODES = "find . -mindepth 1 -printf '%p %m\\n' | sort";
  const ACL = "system.posix_acl_access";
  /** user::rw- user:12345:rw- group::r-- mask::rw- other::--- */
  const ENTRIES = "0200000001000600ffffffff020006003930000004000400ffffffff10000600ffffffff20000000ffffffff";
  const setAcl = (path: string) =>
    `python3 -c 'import os; os.setxattr("${path}", "${ACL}", bytes.fromhex("${ENTRIES}"))'`;
  const aclOf = (t: ReturnType<typeof task>, path: string) =>
    t.user(`python3 -c 'import os; print(os.getxattr("${path}", "${ACL}").hex(), end="")'`);

  test("of a deleted folder and its files comes back, and a chmod is shown and undone", async () => {
    const t = task(
      { "own/key": "k", "shut/in": "i", a: "a", "d/x": "x" },
      "chmod 700 own d; chmod 600 own/key a; chmod 555 shut",
    );
    const before = t.user(MODES);
    await t.step("chmod u+w shut; rm -r own shut; chmod 664 a; chmod 777 d");
    const notes = (await t.diff()).flatMap(({ path, note }) =>
      note?.includes("permissions") ? `${path} ${note.split("; ").at(-1)}` : [],
    );
    expect(notes).toEqual(["a permissions 600 → 664", "d/ permissions 700 → 777"]);
    await t.undo();
    expect(t.user(`${MODES}; chmod u+w shut`)).toBe(before);
  });

  test("does not stop undo in folders that the task made read-only", async () => {
    const t = task({ "d/x": "mine" });
    const before = t.user(MODES);
    await t.step("printf task > d/x; mkdir -p n/m; touch n/m/y; chmod 555 d n/m n");
    expect((await t.undo()).kept).toEqual([]);
    expect([t.user(MODES), t.read("d/x")]).toEqual([before, "mine"]);
  });

  test("by an ACL outlasts an edit, an undo and a deletion", async () => {
    const t = task({ edited: "0", deleted: "0" }, `${setAcl("edited")}; ${setAcl("deleted")}`);
    const file = join(t.workspace, "edited");
    await t.around(async () => replaceFile(file, "1", statSync(file), 0o666), { paths: ["edited"] });
    expect(aclOf(t, "edited")).toBe(ENTRIES);
    await t.step("rm deleted");
    await t.undo();
    expect([t.read("edited"), aclOf(t, "edited"), aclOf(t, "deleted")]).toEqual(["0", ENTRIES, ENTRIES]);
  });
});
