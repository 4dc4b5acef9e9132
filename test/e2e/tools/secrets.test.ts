/** Known secret values stay out of records, and masking them harms no work. On the compiled binary. */
import { expect, test } from "bun:test";
import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { MASK } from "../../../src/task/policy/secrets";
import { call } from "../../support/model";
import { world } from "../../support/world";

const TOKEN = "tok_0123456789'abcdef";
const FILES = { ".env": `API_TOKEN="${TOKEN}"\nDB_PASSWORD=postgres\nAUTH_HOST=auth.test\n` };

test("stock passwords and settings are ordinary words, and a call that holds a secret is refused, not garbled", async () => {
  await using w = await world();
  const [laptop, cwd] = [w.device("laptop"), w.folder(FILES)];
  w.model.script(
    call("bash", { command: "echo postgres auth.test > plain" }),
    call("bash", { command: `echo "${TOKEN}" > copy` }),
    call("write", { path: "copy", content: TOKEN }),
    call("fetch", { url: `${w.model.url}/?key=${TOKEN}` }),
    "Done.",
  );
  const { steps } = await laptop.reaches(await laptop.start("go", { cwd, flags: ["--auto"] }), "done");
  expect(steps.map(({ outcome }) => outcome)).toEqual(["ok", "failed", "failed", "failed"]);
  expect(readFileSync(join(cwd, "plain"), "utf8")).toBe("postgres auth.test\n");
  expect(existsSync(join(cwd, "copy"))).toBe(false);
});

test("a workspace's secrets are masked in a diff and in input after a restart too", async () => {
  await using w = await world();
  const [laptop, cwd] = [w.device("laptop"), w.folder({ ...FILES, "old.txt": TOKEN })];
  w.model.script(call("bash", { command: "rm old.txt" }), "Done.", "Noted.");
  const task = await laptop.start("go", { cwd, flags: ["--auto"] });
  await laptop.reaches(task, "done");
  await laptop.kill();
  expect(await laptop.ok(["diff", task])).toContain(`-${MASK}`);
  await laptop.kill();
  await laptop.ok(["send", task, `the token is ${TOKEN}`]);
  expect(await laptop.ok(["audit", task, "--json"])).not.toContain("tok_0123");
});

test("neither a card for a secret file nor a typed command's title holds a secret", async () => {
  await using w = await world();
  const [laptop, cwd] = [w.device("laptop"), w.folder({ ...FILES, "tls.key": "MIIEvQIBADANBgkqhkiG9w0B\n" })];
  w.model.script(call("write", { path: "tls.key", content: "a-replacement-key\n" }));
  const task = await laptop.start("go", { cwd });
  await laptop.asked(task);
  expect(await laptop.ok(["audit", task, "--json"])).toContain(`-${MASK}\\n+a-replacement-key`);

  await laptop.ok(["exec", "--", "true", TOKEN], { cwd });
  for (const { id } of await laptop.json(["ls"]))
    expect(await laptop.ok(["audit", id, "--json"])).not.toMatch(/tok_0123|MIIEvQ/);
});
